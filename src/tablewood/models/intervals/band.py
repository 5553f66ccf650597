"""The band around a model's raw outputs: what is kept of its held-out errors, and the intervals that it gives."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from tablewood.engine.ensemble import ARRAYS, MAX_FEATURES, Ensemble
from tablewood.engine.predict import mean_of_leaves
from tablewood.engine.soundness import check_ensemble
from tablewood.errors import TablewoodError
from tablewood.models.saving import Stored
from tablewood.models.settings import refuse
from tablewood.table.stored import from_json, require, to_json
from tablewood.threads import blocks

MOST_POWER_OVER_TIME = 0.5  # where errors are large in one period says less about the next
_CELLS_AT_ONCE = 1 << 23
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Stretch:
    """How much larger errors are once a date, or a counter, has passed its last training value."""

    feature: int
    last: float
    factor: float


@dataclass(frozen=True)
class Shape:
    held_out: int  # independent rows, or groups, behind the scores
    power: float = 0.0  # of the expected size of the error, which the width follows
    skew: float = 1.0  # the reach above the prediction, over that below it
    stops_at_zero: bool = False  # no training target was negative
    stretches: tuple[Stretch, ...] = ()

    @property
    def power_ahead(self) -> float:
        """For the rows that are stretched."""
        return min(self.power, MOST_POWER_OVER_TIME)


@dataclass(frozen=True, eq=False)
class Band:
    """A row's interval reaches score x size ** power below its raw output, and `skew` times as far above it."""

    shape: Shape
    levels: np.ndarray  # rising: the share of new rows that each score is sure to cover
    scores: np.ndarray
    sizes: Ensemble | None  # of errors, from `size_features`; None where the width is constant

    def score_for(self, level: float) -> float:
        if not isinstance(level, Real) or not 0 < level < 1:
            refuse("level", level, "a share between 0 and 1, such as 0.9")
        place = np.searchsorted(self.levels, float(level) - _ROUNDING)
        if place == len(self.levels):
            most = np.floor(self.levels.max(initial=0) * 10_000) / 10_000
            raise TablewoodError(
                f"Too few rows were held out for level={level}: the errors on {self.shape.held_out:,} rows or groups "
                f"support a level of at most {most:g}. Lower the level, or fit on more rows."
            )
        return float(self.scores[place]) * (1 + _ROUNDING)

    def expected_sizes(self, raw: np.ndarray, matrix: np.ndarray, threads: int) -> np.ndarray:
        """Of each row's error, where the mean is about 1. They and `raw` have the shape (rows, 1)."""
        sizes = np.ones(raw.shape)
        if self.sizes is not None:
            for part in blocks(len(raw), _CELLS_AT_ONCE // self.sizes.n_features):
                sizes[part] = mean_of_leaves(self.sizes, size_features(matrix[part], raw[part]), threads)
        return sizes

    def around(self, raw: np.ndarray, matrix: np.ndarray, score: float, threads: int) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends, each of the shape of `raw`."""
        sizes, factors = self.expected_sizes(raw, matrix, threads), np.zeros(raw.shape)
        for stretch in self.shape.stretches:
            factors = np.maximum(factors, (matrix[:, stretch.feature, None] > stretch.last) * stretch.factor)
        reach = np.where(factors > 0, factors * sizes**self.shape.power_ahead, sizes**self.shape.power)
        lower, upper = raw - score * reach, raw + score * reach * self.shape.skew
        if self.shape.stops_at_zero:  # the floor gives way as far again as a trend carries the prediction below it
            lower = np.maximum(lower, np.minimum(2 * raw, 0))
        return lower, upper

    def store(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        trees = {} if self.sizes is None else {name: getattr(self.sizes, name) for name in ARRAYS}
        return to_json(self.shape), {"levels": self.levels, "scores": self.scores} | trees

    @classmethod
    def restore(cls, stored: Stored, width: int) -> "Band":
        shape, levels, scores = from_json(Shape, stored.document), stored.arrays["levels"], stored.arrays["scores"]
        for values in (levels, scores):
            is_sound = values.dtype == np.float64 and len(values) == len(levels) and np.isfinite(values).all()
            require(is_sound and (np.diff(values, prepend=0) >= 0).all(), "the intervals' scores do not rise")
        require(shape.power >= 0 and shape.skew > 0, "the intervals have no shape")
        require(all(0 <= one.feature < width for one in shape.stretches), "the intervals name an unknown feature")
        sizes = None
        if shape.power:
            sizes = Ensemble(min(width + 1, MAX_FEATURES), 1, **{name: stored.arrays[name] for name in ARRAYS})
            check_ensemble(sizes)
            require(sizes.entry_values.min() > 0, "an interval has no width")
        return cls(shape, levels, scores, sizes)


def size_features(matrix: np.ndarray, raw: np.ndarray) -> np.ndarray:
    """What may tell how large a row's error is: its features, and its prediction."""
    return np.hstack((matrix[:, : MAX_FEATURES - 1], raw))
