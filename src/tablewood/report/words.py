"""Numbers and names as the page writes them."""

import math
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any, Self

import numpy as np

from tablewood.explain.contributions.result import value_in_words
from tablewood.explain.wording import percent
from tablewood.plots.shortening import shorten

MINUS = "\N{MINUS SIGN}"
METRIC_MEANINGS = {
    "rmse": "the size of a miss in the target's units, where large misses count most",
    "rmsle": "the size of a miss beside the true value, where 0.1 is about 10%",
    "mae": "the mean size of a miss, in the target's units",
    "r2": "the share of the target's variance that the model explains; 1 is perfect",
    "log_loss": "a penalty for giving a low probability to what happened; 0 is perfect",
    "auc": "how often a row of a class is ranked above a row outside it; 0.5 is chance, 1 is perfect",
    "accuracy": "the share of rows whose likeliest class is the right one",
}


@dataclass(frozen=True)
class Units:
    """Writes predictions with the digits that tell them apart, or as percentages."""

    decimals: int | None  # None for probabilities

    @classmethod
    def of(cls, truth: np.ndarray) -> Self:
        spread = float(np.ptp(np.quantile(truth, [0.1, 0.9])) or np.ptp(truth) or abs(truth[0]) or 1)
        return cls(max(0, 2 - math.floor(math.log10(spread))))

    @property
    def are_shares(self) -> bool:
        return self.decimals is None

    def __call__(self, value: float) -> str:
        if self.decimals is None:
            return percent(value)
        if self.decimals > 6 or abs(value) >= 1e15:
            return f"{value:.4g}".replace("-", MINUS)
        return f"{value:z,.{self.decimals}f}".replace("-", MINUS)

    def change(self, value: float) -> str:
        size = f"{100 * abs(value):.1f} pts" if self.decimals is None else self(abs(value))
        return (MINUS if value < 0 else "+") + size


SHARES = Units(None)


def name(text: object) -> str:
    return shorten(text, 60)


def value(cell: Any) -> str:
    """A cell of the user's table."""
    if isinstance(cell, datetime):
        cell = cell.date() if cell.time() == time() else cell.replace(microsecond=0, tzinfo=None)
    return name(cell if isinstance(cell, str) else value_in_words(cell))
