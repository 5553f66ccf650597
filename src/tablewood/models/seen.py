"""Knowing training rows again in any order or selection, from checksums of a sample of them."""

from typing import NamedTuple

import numpy as np

from tablewood.table.encoders.text import TARGET_MEANS
from tablewood.table.parts.chance import mixed
from tablewood.table.schema import Schema
from tablewood.table.stored import require

_MARKS, _FEATURES = 1_024, 64  # at most
_PROBED_ROWS, _PROBED_PER_ROOT = 4_096, 20  # among which repeats are counted; more in a long table
_CELLS_AT_ONCE = 2**17


class Seen(NamedTuple):
    marks: np.ndarray  # uint32: the lowest checksums of rows that training seems to have had once only
    features: np.ndarray  # int64: those that go into a checksum, beside the target
    rates: np.ndarray  # float64: how many of the marks a training row has on average, and a new row by chance

    def check(self, width: int) -> None:
        forms = [(array.dtype, array.ndim) for array in self]
        require(forms == [(np.uint32, 1), (np.int64, 1), (np.float64, 1)], "the marks of rows have the wrong form")
        require(len(self.rates) == 2 and ((self.rates >= 0) & (self.rates <= 1)).all(), "a rate is out of range")
        are_features = len(self.features) <= _FEATURES and ((self.features >= 0) & (self.features < width)).all()
        require(are_features, "the marks of rows use a feature that the model lacks")

    def has_most_of(self, matrix: np.ndarray, values: np.ndarray) -> bool:
        """Whether over half of the rows with a target were trained on. In a table of few patterns it cannot tell."""
        if_trained, by_chance = self.rates * np.count_nonzero(~np.isnan(values))
        if len(matrix) != len(values) or if_trained / 2 >= len(self.marks):  # twice as long as the training table
            return False
        sums = _checksums(matrix, values, self.features)
        found = np.count_nonzero(np.isin(self.marks, sums[sums <= self.marks.max(initial=0)]))
        return bool(found > max(if_trained / 2, 2 * by_chance + 3 * by_chance**0.5 + 2))


def learn_seen(matrix: np.ndarray, values: np.ndarray, schema: Schema | None) -> Seen:
    """Means of the target are left out, since training rows get them from other folds."""
    n_rows = len(values)
    size = min(n_rows, max(_PROBED_ROWS, int(_PROBED_PER_ROOT * n_rows**0.5)))
    # At random, since even steps through a sorted table would pass over its repeats.
    rows = np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False)) if size < n_rows else np.arange(size)
    usable = [schema is None or schema.features[place].part not in TARGET_MEANS for place in range(matrix.shape[1])]
    features = _evenly(np.flatnonzero(usable).astype(np.int64), _FEATURES)
    probed = matrix[rows][:, features] if matrix.shape[1] <= _FEATURES else matrix[np.ix_(rows, features)]
    varying = np.flatnonzero((probed != probed[0]).any(axis=0) & ~np.isnan(probed).all(axis=0))  # not cut off
    sums, counts = np.unique(_checksums(probed, values[rows], varying), return_counts=True)
    singles = sums[counts == 1]
    marks = singles[:_MARKS]
    # Good and Turing: a new row is like one that came once as often as rows came twice.
    chance = 2 * (np.count_nonzero(counts == 2) + 1) / len(rows) * len(marks) / max(len(singles), 1)
    return Seen(marks, features[varying], np.array([len(marks) / n_rows, min(chance, 1.0)]))


def _evenly(items: np.ndarray, most: int) -> np.ndarray:
    return items if len(items) <= most else items[np.arange(most) * len(items) // most]


def _checksums(matrix: np.ndarray, values: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Of the values as float32, so that another machine's last bits do not change them."""
    factors = mixed(np.arange(len(features) + 1)) | np.uint64(1)
    sums, step = np.empty(len(values), np.uint32), _CELLS_AT_ONCE // len(factors)
    for start in range(0, len(values), step):
        rows = slice(start, start + step)
        with np.errstate(over="ignore"):
            cells = np.vstack([values[rows], matrix[rows].T[features]], dtype=np.float32, casting="same_kind")
        cells += 0  # no -0
        cells[np.isnan(cells)] = np.nan  # of one bit pattern
        sums[rows] = mixed(np.einsum("i,ij->j", factors, cells.view(np.uint32))) >> np.uint64(32)
    return sums
