"""How one column moved between the old rows and the new."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr

from tablewood.diagnose.fields import Field
from tablewood.explain.wording import percent

_RANGES = 10
_LEVELS = 200
_ROWS_A_BIN = 10
_FALSE_ALARMS = 0.002  # the chance that any column of an unchanged table is named


class Shift(NamedTuple):
    auc: float  # of this column alone
    is_real: bool
    novel: float  # the share of the new rows with a value or a gap that the old rows have next to none of


def measure_shift(field: Field, is_new: np.ndarray, tries: int) -> Shift:
    old_rows, new_rows = int((~is_new).sum()), int(is_new.sum())
    most = min(_LEVELS if field.kind == "levels" else _RANGES, max(2, min(old_rows, new_rows) // _ROWS_A_BIN))
    if field.kind == "levels" and not field.is_id:
        bins = np.where(field.known & (field.counts[field.codes] < _ROWS_A_BIN), most + 1, field.bins(most))
    else:
        bins = Field("", "number", field.values).bins(most) if field.kind == "levels" else field.bins(most)
    # Each half of the rows is scored by the other half's rates, so that noise earns nothing.
    half = np.random.default_rng(0).integers(2, size=len(bins))  # not by turns, since rows may come in cycles
    halves = np.bincount((half * 2 + is_new) * (most + 2) + bins, minlength=4 * (most + 2))
    halves = halves.reshape(2, 2, -1)
    auc = float(np.mean([_area(scored, learned) for scored, learned in (halves, halves[::-1])]))
    counts = halves.sum(axis=0)
    chance = _chance_of(counts)
    if (field.kind != "levels" or field.is_id) and len(field.distinct) > 1:
        old, new = field.ranks[field.known & ~is_new], field.ranks[field.known & is_new]
        if len(old) and len(new):
            lead, spread = abs(new.mean() - old.mean()), np.concatenate([old, new]).std()
            chance = min(chance, 2 * ndtr(-lead / spread / np.sqrt(1 / len(old) + 1 / len(new))))
            auc = max(auc, 0.5 + lead * len(old) * len(new) / (old_rows * new_rows))
    novel = _novel_share(field, is_new, tries)
    return Shift(float(max(auc, 0.5 + novel / 2)), bool(2 * chance * tries < _FALSE_ALARMS) or novel > 0, novel)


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


def _novel_share(field: Field, is_new: np.ndarray, tries: int) -> float:
    """The most rows that are all new, of those past either end, of one level, or empty; if chance cannot do that."""
    old = np.bincount(field.codes[~is_new], minlength=len(field.counts))
    unseen = np.where(old == 0, field.counts, 0)
    if field.kind == "levels" or not old[:-1].any():
        least = np.log(_FALSE_ALARMS / (tries * len(old))) / np.log(is_new.mean())
        return float(unseen[unseen > least].sum() / is_new.sum())
    first, last = np.flatnonzero(old[:-1])[[0, -1]]
    runs = np.array([unseen[:first].sum(), unseen[last:-1].sum(), unseen[-1]])
    return float(runs[runs > np.log(_FALSE_ALARMS / (3 * tries)) / np.log(is_new.mean())].sum() / is_new.sum())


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
