"""What a feature measures: which of its values pass the splits on a path, and the words for those."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from tablewood.explain.trees.phrases import level_words

OR_MISSING = " or is missing"

# The bound that values lie above, if any, and the one that they reach at most; both in words; whether a gap passes.
Span = tuple[float | None, float, str, str, bool]


@dataclass(frozen=True, slots=True)
class Numbers:
    key: tuple[str, str]  # the same for features whose splits merge into one condition
    name: str
    least: float  # the lowest value that a cell can give
    gap: float | None  # the value that a gap gives; None where there can be none
    is_gap_flag: bool
    edge: str  # for a flag such as month_end: "the last day of a month"
    spelled: Callable[[float], str]

    def split(self, span: Span | None, threshold: float, gaps_right: bool) -> tuple[Span, Span]:
        """What is left of `span` on each side. None is everything."""
        gap, bound = self.gap, self.spelled(threshold)
        low, high, above, up_to, with_gaps = span or (None, inf, "", "", gap is not None)
        if gap is not None and gap == gap:
            gaps_right = gap > threshold
        left, right = with_gaps and not gaps_right, with_gaps and gaps_right
        return (
            (low, threshold, above, bound, left) if threshold < high else (low, high, above, up_to, left),
            (threshold, high, bound, up_to, right)
            if low is None or threshold > low
            else (low, high, above, up_to, right),
        )

    def words(self, span: Span, most_levels: int | None = None) -> str:
        low, high, above, up_to, with_gaps = span
        if low == inf or high < self.least or (self.is_gap_flag and low is not None):
            return _nothing(self.name)
        has_low = low is not None and low >= self.least
        if self.is_gap_flag or (high == inf and not has_low):
            return _anything(self.name, with_gaps)
        if self.edge:
            text = f"{self.name} is {'' if has_low else 'not '}{self.edge}"
        elif not has_low:
            text = f"{self.name} <= {up_to}"
        elif high == inf:
            text = f"{self.name} > {above}"
        else:
            text = f"{above} < {self.name} <= {up_to}"
        return text + OR_MISSING if with_gaps else text


@dataclass(frozen=True, slots=True)
class Levels:
    key: tuple[str, str]
    name: str
    labels: tuple[str, ...]
    values: np.ndarray  # of the feature: for each label, then for a gap, then for an unknown level
    is_open: bool  # whether there can be values beyond the labels
    gap: int | None  # the place in `values` of a gap; None where there can be none

    def split(self, taken: np.ndarray | None, threshold: float, gaps_right: bool) -> tuple[np.ndarray, np.ndarray]:
        """Which of `taken` go to each side. None is all. NaN fails either comparison."""
        right = ~(self.values <= threshold) if gaps_right else self.values > threshold
        return (~right, right) if taken is None else (taken & ~right, taken & right)

    def words(self, taken: np.ndarray, most_levels: int | None = None) -> str:
        text = level_words(self.labels, taken, self.is_open, most_levels)
        with_gaps = self.gap is not None and bool(taken[self.gap])
        if text is None:
            return _nothing(self.name)
        return f"{self.name} {text}{OR_MISSING * with_gaps}" if text else _anything(self.name, with_gaps)


Quantity = Numbers | Levels
Passing = Any  # a quantity's own record of what passes: a span, or a mask of levels


def _nothing(name: str) -> str:
    return f"{name} is missing"


def _anything(name: str, with_gaps: bool) -> str:
    return f"{name} is anything" if with_gaps else f"{name} is not missing"
