"""How one column moved between the old rows and the new."""

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.special import chdtrc, ndtr

from tablewood.diagnose.fields import Field
from tablewood.explain.wording import percent

_RANGES = 10
_LEVELS = 200
_ROWS_A_BIN = 10
_FALSE_ALARMS = 0.002  # the chance that any column of an unchanged table is named


class Shift:
    """`tries` is the number of columns that are compared."""

    def __init__(self, field: Field, is_new: np.ndarray, tries: int) -> None:
        new_rows = int(np.count_nonzero(is_new))
        old_rows, is_nominal = len(is_new) - new_rows, field.kind == "levels" and not field.is_id
        most = min(_LEVELS if field.kind == "levels" else _RANGES, max(2, min(old_rows, new_rows) // _ROWS_A_BIN))
        if is_nominal:
            bins = np.where(field.known & (field.counts[field.codes] < _ROWS_A_BIN), most + 1, field.bins(most))
        else:
            bins = Field("", "number", field.values).bins(most) if field.kind == "levels" else field.bins(most)
        cells = (_halves(len(bins)) + is_new) * (most + 2) + bins
        self._counts = np.bincount(cells, minlength=4 * (most + 2)).reshape(2, 2, -1)
        new = np.bincount(field.codes[is_new], minlength=len(field.counts))
        old, chance, self._by_rank = field.counts - new, _chance_of(self._counts.sum(axis=0)), 0.5
        before, after = old_rows - old[-1], new_rows - new[-1]
        if not is_nominal and len(field.distinct) > 1 and before and after:
            counts = field.counts[:-1]
            ranks = (np.cumsum(counts) - counts / 2) / (before + after) - 0.5
            lead, spread = abs((ranks * new[:-1]).sum()) * (1 / before + 1 / after), (ranks**2 * counts).sum()
            chance = min(chance, 2 * ndtr(-lead / math.sqrt(spread / (before * after))))
            self._by_rank = 0.5 + lead * before * after / (old_rows * new_rows)
        # The share of the new rows with a value or a gap that the old rows have next to none of.
        self.novel = _novel_rows(field, old, new_rows / len(is_new), tries) / new_rows
        self.is_real = bool(2 * chance * tries < _FALSE_ALARMS) or self.novel > 0

    @cached_property
    def auc(self) -> float:
        """Of this column alone. Each half of the rows is scored by the other's rates, so that noise earns nothing."""
        by_bin = (_area(*self._counts) + _area(*self._counts[::-1])) / 2
        return float(max(by_bin, self._by_rank, 0.5 + self.novel / 2))


@lru_cache(1)
def _halves(rows: int) -> np.ndarray:
    """0 or 2, by chance. Not by turns, since rows may come in cycles."""
    return 2 * np.random.default_rng(0).integers(2, size=rows)


def _area(scored: np.ndarray, learned: np.ndarray) -> float:
    if not scored.sum(axis=1).all():
        return 0.5
    prior = learned[1].sum() / max(learned.sum(), 1)
    ranks = np.unique((learned[1] + prior) / (learned.sum(axis=0) + 1), return_inverse=True)[1]
    old, new = (np.bincount(ranks, side) / side.sum() for side in scored)
    return float(np.dot(new, np.cumsum(old) - old / 2))


def _chance_of(counts: np.ndarray) -> float:
    """A chi-squared test, with the bins that expect few rows pooled."""
    shares = counts.sum(axis=1, keepdims=True) / counts.sum()
    large = counts.sum(axis=0) * shares.min() >= 5
    pooled = counts[:, ~large].sum(axis=1, keepdims=True)
    counts = np.hstack([counts[:, large], pooled]) if pooled.sum() * shares.min() >= 5 else counts[:, large]
    if counts.shape[1] < 2 or not counts.sum(axis=1).all():
        return 1.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return float(chdtrc(counts.shape[1] - 1, (np.square(counts - expected) / expected).sum()))


def _novel_rows(field: Field, old: np.ndarray, share_new: float, tries: int) -> int:
    """The most rows that are all new, of those past either end, of one level, or empty; if chance cannot do that."""
    unseen, seen = np.where(old == 0, field.counts, 0), np.flatnonzero(old[:-1])
    if field.kind != "levels" and len(seen):
        unseen = np.array([unseen[: seen[0]].sum(), unseen[seen[-1] : -1].sum(), unseen[-1]])
    return int(unseen[unseen > math.log(_FALSE_ALARMS / (tries * len(unseen))) / math.log(share_new)].sum())


def describe_shift(field: Field, is_new: np.ndarray) -> tuple[str, dict[str, Any]]:
    """The changes in plain words, the largest first, and as figures."""
    old, new = field.values[~is_new & field.known], field.values[is_new & field.known]
    gaps = [float(1 - field.known[side].mean()) for side in (~is_new, is_new)]
    cells = "its empty cells" if field.gap == "empty" else f"its cells that are {field.gap}"
    changes = [(abs(gaps[1] - gaps[0]), f"{cells} went from {percent(gaps[0])} to {percent(gaps[1])}")]
    evidence: dict[str, Any] = {"gaps before": gaps[0], "gaps after": gaps[1]} if any(gaps) else {}
    if len(old) and len(new):
        compare = _compare_levels if field.kind == "levels" else _compare_values
        changes += [(size * (1 - max(gaps)), text) for size, text in compare(field, old, new, evidence)]
    changes.sort(key=lambda change: -change[0])
    return "; ".join(text for size, text in changes[:2] if size >= changes[0][0] / 2), evidence


def _compare_levels(
    field: Field, old: np.ndarray, new: np.ndarray, evidence: dict[str, Any]
) -> list[tuple[float, str]]:
    before, after = (np.bincount(side.astype(np.intp), minlength=len(field.labels)) / len(side) for side in (old, new))
    unseen = np.where(before == 0, after, 0)
    expected = np.count_nonzero(before * len(old) < 1.5) - np.count_nonzero(before == 0)  # Good and Turing's estimate
    evidence["new levels"] = float(unseen.sum())
    text = (
        f"{percent(unseen.sum())} of its new values were not seen before, such as {field.spell(int(unseen.argmax()))}"
    )
    moves = np.where(before > 0, after - before, 0)
    return [(unseen.sum() - expected / len(old), text)] + [
        (abs(moves[at]), f"{field.spell(at)} went from {percent(before[at])} to {percent(after[at])} of its values")
        for at in np.argsort(-np.abs(moves), kind="stable")[: 1 + (len(moves) > 2)]
    ]


def _compare_values(
    field: Field, old: np.ndarray, new: np.ndarray, evidence: dict[str, Any]
) -> list[tuple[float, str]]:
    shares = [0.1, 0.5, 0.9]
    before, after = (list(map(field.spell, np.quantile(side, shares, method="lower"))) for side in (old, new))
    outside = float(((new < old.min()) | (new > old.max())).mean())
    evidence |= {"median before": before[1], "median after": after[1], "outside the old range": outside}
    counts = [np.bincount(np.searchsorted(field.distinct, side), minlength=len(field.distinct)) for side in (old, new)]
    was, now = (side / side.sum() for side in counts)
    moved, apart = np.cumsum(now - was), int(np.abs(now - was).argmax())
    span, value = f"{field.spell(old.min())} to {field.spell(old.max())}", field.spell(field.distinct[apart])
    changes = [
        (outside, f"{percent(outside)} of its new values lie outside {span}"),
        (abs(now - was)[apart], f"the share of {value} went from {percent(was[apart])} to {percent(now[apart])}"),
    ]
    at_median = abs(moved[np.searchsorted(np.cumsum(was), 0.5).clip(max=len(was) - 1)])
    if before[1] != after[1] and (at_median >= 0.7 * np.abs(moved).max() or outside > 0.4):
        changes.append((np.abs(moved).max(), f"its median went from {before[1]} to {after[1]}"))
    elif before != after:
        middle = (
            f"four in five of its values were from {before[0]} to {before[2]}, and now from {after[0]} to {after[2]}"
        )
        changes.append((np.abs(moved).max(), middle))
    return changes
