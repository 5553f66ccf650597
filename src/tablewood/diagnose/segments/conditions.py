"""The readable conditions that a segment is made of."""

import math
from typing import NamedTuple

import numpy as np

from tablewood.diagnose.fields import Field

_SHARES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)
_MOST_LEVELS = 16


class Condition(NamedTuple):
    column: str
    text: str
    bins: np.ndarray  # each row's; the conditions on one column share them
    holds: np.ndarray  # bool, for each bin

    @property
    def rows(self) -> np.ndarray:
        return self.holds[self.bins]


def conditions_on(field: Field, fewest: int) -> list[Condition]:
    """Those that hold in at least `fewest` rows, and fail in as many."""
    distinct, counts, cuts = field.distinct, field.counts[:-1], _cuts(field)
    found: list[tuple[str, float, np.ufunc]]
    if field.kind == "levels" or len(distinct) <= _MOST_LEVELS:
        named = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        marks, places = distinct[named], np.full(len(distinct), len(named))
        places[named] = np.arange(len(named))
        found = [(f"= {field.spell(value)}", value, np.equal) for value in marks]
    else:
        marks, places, found = np.array(cuts), np.searchsorted(cuts, distinct), []
    for cut in cuts:
        found.append((f"{'=' if cut == distinct[0] else '<='} {field.spell(cut)}", cut, np.less_equal))
        found.append((f"> {field.spell(cut)}", cut, np.greater))
    # A mark stands for each bin. The last two bins are the other values and the gaps.
    marks, places = np.append(marks, [np.finfo(float).max, np.nan]), np.append(places, len(marks) + 1)
    tests = [(text, compare(marks, value)) for text, value, compare in found]
    tests += [(f"is {field.gap}", np.isnan(marks)), (f"is {field.filled}", ~np.isnan(marks))]
    bins, sizes = places[field.codes], np.bincount(places, field.counts)
    return [
        Condition(field.name, f"{field.name} {text}", bins, holds)
        for text, holds in tests
        if fewest <= sizes[holds].sum() <= len(bins) - fewest
    ]


def _cuts(field: Field) -> list[float]:
    if field.kind == "levels" or len(field.distinct) <= 2:
        return []
    below = np.cumsum(field.counts[:-1])
    low, high = field.distinct[np.searchsorted(below, np.array([0.25, 0.75]) * below[-1])]
    places = np.searchsorted(below, np.array(_SHARES) * below[-1]).clip(max=len(below) - 2)
    return sorted({_plain(value, (high - low) / 20, field) for value in field.distinct[places].tolist()})


def _plain(value: float, slack: float, field: Field) -> float:
    """A number nearby with few digits, so that the condition is exactly what it says."""
    if field.kind == "date" or not math.isfinite(value):
        return value
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 7))
    return next((near for near in rounded if abs(near - value) <= slack), float(field.spell(value).replace(",", "")))
