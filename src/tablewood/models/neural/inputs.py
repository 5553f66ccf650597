"""From the matrix that trees read to what a net reads. choosing.py learns this; any matrix gives bounded inputs."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.perceptrons.finding import find
from tablewood.table.stored import require

REACH = 3.0  # scaled numbers approach this, however far out they lie
UNKNOWN, GAP = 0, 1  # the first two slots of each lookup
_FAR = 1e4
_POSITIONS = ("numbers", "ramps", "flags", "gaps", "lookups", "lookup_sizes")


class Inputs(NamedTuple):
    """The dense inputs are the ramps, the flags and the gaps, less their offsets. Each lookup has an embedding."""

    numbers: np.ndarray  # features
    lows: np.ndarray
    highs: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray
    ramps: np.ndarray  # positions among `numbers`. A ramp follows its scaled number from a start to an end.
    starts: np.ndarray
    ends: np.ndarray
    gains: np.ndarray
    flags: np.ndarray  # features, each compared with one value
    flag_values: np.ndarray
    gaps: np.ndarray  # features that were sometimes missing
    offsets: np.ndarray
    lookups: np.ndarray  # features
    lookup_sizes: np.ndarray
    lookup_values: np.ndarray  # sorted within each lookup

    @classmethod
    def from_lists(cls, lists: dict[str, list[float]]) -> "Inputs":
        return cls(*(np.array(lists[name], _dtype(name)) for name in cls._fields))

    @property
    def first_slots(self) -> np.ndarray:
        """Where each lookup begins in the one table of embeddings, and then the table's length."""
        return np.concatenate(([0], np.cumsum(self.lookup_sizes + 2)))

    def dense(self, matrix: np.ndarray) -> np.ndarray:
        """Of shape (inputs, rows)."""
        features = matrix.T
        ends = (self.lows, self.highs, self.centres, self.spreads)
        ramps = scaled(features[self.numbers], *(values[:, None] for values in ends))[self.ramps]
        np.clip(ramps, self.starts[:, None], self.ends[:, None], out=ramps)
        ramps *= self.gains[:, None]
        flags, gaps = features[self.flags] == self.flag_values[:, None], np.isnan(features[self.gaps])
        dense = np.concatenate((ramps, flags, gaps))
        dense -= self.offsets[:, None]
        return dense

    def slots(self, matrix: np.ndarray) -> np.ndarray:
        """Of shape (rows, lookups): positions in the table of embeddings."""
        slots, first = np.empty((len(matrix), len(self.lookups)), np.int64), self.first_slots
        for index, feature in enumerate(self.lookups):
            known = self.lookup_values[first[index] - 2 * index :][: self.lookup_sizes[index]]
            values = matrix[:, feature]
            places = find(known, values)
            slots[:, index] = np.where(places >= 0, places + 2, np.where(np.isnan(values), GAP, UNKNOWN))
        return slots + first[:-1]

    def check(self, n_features: int) -> None:
        """Of arrays that came from a file."""
        for name, array in self._asdict().items():
            require(array.dtype == _dtype(name) and np.isfinite(array).all(), f"the net's {name} are not sound numbers")
        alike = (
            (self.numbers, self.lows, self.highs, self.centres, self.spreads),
            (self.ramps, self.starts, self.ends, self.gains),
            (self.flags, self.flag_values),
            (self.lookups, self.lookup_sizes),
        )
        require(all(len(set(map(len, arrays))) == 1 for arrays in alike), "the net's inputs differ in length")
        require(len(self.offsets) == len(self.ramps) + len(self.flags) + len(self.gaps), "an input lacks its offset")
        features = np.concatenate((self.numbers, self.flags, self.gaps, self.lookups))
        require(_within(features, 0, n_features - 1), "the net reads a feature that does not exist")
        require(_within(self.ramps, 0, len(self.numbers) - 1), "a ramp has no number")
        known = len(self.lookup_values)
        require(_within(self.lookup_sizes, 1, known) and self.lookup_sizes.sum() == known, "a lookup lacks values")
        small = np.concatenate((self.starts, self.ends, self.gains, self.offsets))
        require((self.spreads > 0).all() and _within(small, -1e9, 1e9), "the net's scales are out of range")


def scaled(values: np.ndarray, low: np.ndarray, high: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Numbers kept to their training range, standardised, and bent smoothly towards REACH. A gap becomes 0."""
    with np.errstate(over="ignore"):
        result = np.clip((np.clip(values, low, high, dtype=np.float64) - centre) / spread, -_FAR, _FAR)
    result[np.isnan(result)] = 0
    return result / np.sqrt(1 + result * result / REACH**2)


def _dtype(name: str) -> type:
    return np.int64 if name in _POSITIONS else np.float64


def _within(values: np.ndarray, least: float, most: float) -> bool:
    return bool(((values >= least) & (values <= most)).all())
