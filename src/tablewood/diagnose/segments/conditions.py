"""The readable conditions that a segment is made of."""

import math
from typing import NamedTuple

import numpy as np

from tablewood.diagnose.fields import Field

_SHARES = np.array([0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98])
_OTHERS_AND_GAPS = np.array([np.finfo(float).max, np.nan])
_MOST_LEVELS = 16


class Condition(NamedTuple):
    field: Field
    relation: str  # "=", "<=" or ">"; without a value, what the cell is
    value: float | None
    bins: np.ndarray  # each row's; the conditions on one column share them
    holds: np.ndarray  # bool, for each bin

    @property
    def column(self) -> str:
        return self.field.name

    @property
    def text(self) -> str:
        if self.value is None:
            return f"{self.column} is {self.relation}"
        is_lowest = self.relation == "<=" and self.value == self.field.distinct[0]
        return f"{self.column} {'=' if is_lowest else self.relation} {self.field.spell(self.value)}"

    @property
    def rows(self) -> np.ndarray:
        return self.holds.take(self.bins)


def conditions_on(field: Field, fewest: int) -> list[Condition]:
    """Those that hold in at least `fewest` rows, and fail in as many."""
    distinct, counts, cuts = field.distinct, field.counts[:-1], np.array(_cuts(field))
    if field.kind == "levels" or len(distinct) <= _MOST_LEVELS:
        named = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        marks = equals = distinct[named]
        places = np.full(len(distinct), len(named))
        places[named] = np.arange(len(named))
    else:
        marks, equals, places = cuts, cuts[:0], cuts.searchsorted(distinct)
    # A mark stands for each bin. The last two bins are the other values and the gaps.
    marks, places = np.append(marks, _OTHERS_AND_GAPS), np.append(places, len(marks) + 1)
    tests: list[tuple[str, float | None]] = [("=", value) for value in equals.tolist()]
    tests += [(relation, cut) for cut in cuts.tolist() for relation in ("<=", ">")]
    tests += [(field.gap, None), (field.filled, None)]
    sides = np.concatenate([marks <= cuts[:, None], marks > cuts[:, None]], axis=1).reshape(-1, len(marks))
    holds = np.concatenate([marks == equals[:, None], sides, [np.isnan(marks), ~np.isnan(marks)]])
    bins, sizes = places.take(field.codes), holds @ np.bincount(places, field.counts)
    return [
        Condition(field, relation, value, bins, own)
        for (relation, value), own, size in zip(tests, holds, sizes.tolist(), strict=True)
        if fewest <= size <= len(bins) - fewest
    ]


def _cuts(field: Field) -> list[float]:
    if field.kind == "levels" or len(field.distinct) <= 2:
        return []
    below = field.counts[:-1].cumsum()
    low, high = field.distinct[below.searchsorted([0.25 * below[-1], 0.75 * below[-1]])].tolist()
    places = np.minimum(below.searchsorted(_SHARES * below[-1]), len(below) - 2)
    return sorted({_plain(value, (high - low) / 20, field) for value in field.distinct[places].tolist()})


def _plain(value: float, slack: float, field: Field) -> float:
    """A number nearby with few digits, so that the condition is exactly what it says."""
    if field.kind == "date" or not math.isfinite(value):
        return value
    for digits in range(1, 7):
        if abs((near := float(f"{value:.{digits}g}")) - value) <= slack:
            return near
    return float(field.spell(value).replace(",", ""))
