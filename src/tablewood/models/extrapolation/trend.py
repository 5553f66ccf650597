"""A steady rise or fall over time: taken out before trees learn, and put back on their predictions."""

from dataclasses import dataclass

import numpy as np

from tablewood.models.job import Rows
from tablewood.table.stored import require

STEEPEST_GROWTH = 12.0  # the logarithm of the factor over the training period


@dataclass(frozen=True)
class Trend:
    """Nothing at the last training time, so models of the rest predict for that moment."""

    feature: int  # the time, in the matrix: a number, or days for a date
    slope: float  # per unit of time
    is_growth: bool  # a factor of exp(slope x time), in place of an added slope x time
    first: float
    last: float

    def __post_init__(self) -> None:
        require(self.feature >= 0 and self.first < self.last, "the trend has no period")
        require(not self.is_growth or abs(self.slope) * self.span <= STEEPEST_GROWTH, "the trend is too steep")

    @property
    def span(self) -> float:
        return self.last - self.first

    def effect(self, times: np.ndarray) -> np.ndarray:
        """The factor or the addend. It levels off one training period away, and a gap stands for the middle."""
        since = np.nan_to_num(times.astype(np.float64) - self.last, nan=-self.span / 2).clip(-2 * self.span, self.span)
        return np.exp(self.slope * since) if self.is_growth else self.slope * since

    def put_back(self, raw: np.ndarray, times: np.ndarray) -> np.ndarray:
        """`raw` has the shape (rows, 1)."""
        effect = self.effect(times)[:, None]
        return raw * effect if self.is_growth else raw + effect

    def taken_from(self, rows: Rows, times: np.ndarray) -> Rows:
        effect = self.effect(times)
        if not self.is_growth:
            return rows._replace(values=rows.values - effect)
        # Errors grow with the factor, and the weights keep their squares in the target's units.
        weights = effect**2 * (1.0 if rows.weights is None else rows.weights)
        return Rows(rows.matrix, rows.values / effect, weights / weights.max())
