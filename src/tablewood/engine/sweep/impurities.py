"""The impurity of both sides of every cut of one feature."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.jit import at, inlined, kernel

CRITERIA = ("std", "variance", "gini")
_STD, _VARIANCE, _GINI, _GINI_OF_TWO = range(4)  # the last is twice the variance of the codes, and needs no counts


class Cuts(NamedTuple):
    """Cut i sends the lowest i + 1 distinct values left. Gaps take the side that scores better."""

    gaps_right: np.ndarray
    left_rows: np.ndarray
    left: np.ndarray  # rows times impurity
    right: np.ndarray


def score_cuts(ranks: np.ndarray, n_values: int, target: np.ndarray, criterion: str, n_classes: int) -> Cuts:
    """Ranks run from 1 to `n_values`, with 0 for a gap. For Gini, `target` holds class codes below `n_classes`."""
    ends, grouped = np.zeros(n_values + 2, np.int64), np.empty(len(target))
    _group(ranks.astype(np.uint32), np.require(target, np.float64, ["C", "W"]), ends, grouped)
    kind = _GINI_OF_TWO if (criterion, n_classes) == ("gini", 2) else CRITERIA.index(criterion)

    def running(step: int, with_gaps: bool) -> np.ndarray:
        totals = np.zeros(n_values + 2)
        _accumulate(grouped, ends, step, with_gaps, kind, np.zeros(n_classes), totals)
        return totals

    gaps, below, above = ends[1], running(1, False)[1:-1], running(-1, False)[2:]
    if not gaps:  # a gap that these rows never show follows the larger side, as in a tree
        return Cuts(2 * ends[2:-1] <= len(target), ends[2:-1], below[:-1], above[:-1])
    gaps_below, gaps_above = running(1, True)[1:-1], running(-1, True)[2:]
    right = below + gaps_above < gaps_below + above
    right[-1:] = True  # the last cut parts the values from the gaps
    return Cuts(right, ends[2:] - gaps * right, np.where(right, below, gaps_below), np.where(right, gaps_above, above))


@kernel
def _group(ranks: np.ndarray, target: np.ndarray, ends: np.ndarray, grouped: np.ndarray) -> None:
    """A counting sort. The targets of rank r end up in `grouped[ends[r]:ends[r + 1]]`."""
    for row in range(len(ranks)):
        ends[at(ranks[row] + 1)] += 1
    start = 0
    for rank in range(1, len(ends)):
        ends[rank], start = start, start + ends[rank]
    for row in range(len(ranks)):
        slot = at(ranks[row] + 1)
        grouped[at(ends[slot])] = target[row]
        ends[slot] += 1


@kernel
def _accumulate(
    grouped: np.ndarray, ends: np.ndarray, step: int, with_gaps: bool, kind: int, counts: np.ndarray, totals: np.ndarray
) -> None:
    """Take in the gaps if asked, then rank after rank, upwards or downwards, noting the total after each."""
    last = len(ends) - 2
    rows, origin, total, squares = 0, 0.0, 0.0, 0.0
    for turn in range(0 if with_gaps else 1, last + 1):
        slot = turn if step > 0 else last + 1 - turn
        rank = slot if turn else 0
        if rows == 0:  # distances from one of the targets keep precision, and make a pure side exactly 0
            origin = grouped[at(ends[rank])]
        for index in range(ends[rank], ends[rank + 1]):
            value = grouped[at(index)]
            if kind == _GINI:
                squares += 2 * counts[at(value)] + 1
                counts[at(value)] += 1
            else:
                total += value - origin
                squares += (value - origin) * (value - origin)
        rows += ends[rank + 1] - ends[rank]
        totals[slot] = _rows_times_impurity(kind, rows, total, squares)


@inlined
def _rows_times_impurity(kind: int, rows: int, total: float, squares: float) -> float:
    if kind == _GINI:
        return rows - squares / rows
    deviations = max(squares - total * total / rows, 0.0)
    if kind == _STD:
        return rows * np.sqrt(deviations / max(rows - 1, 1))
    return deviations if kind == _VARIANCE else 2 * deviations
