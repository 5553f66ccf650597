"""The rows that an estimator holds out within its own fit, to stop early, weigh models and size intervals."""

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.models.training import Training
from tablewood.notices import notify
from tablewood.table.splits import Split, time_split

_FEW_ROWS = 6_000  # up to here every row is held out once
_MUCH_WORK = 50_000  # rows x trees per round
_ENOUGH_ROWS, _ENOUGH_SHARE = 100, 0.02  # either will do, on each side of a time split
_NEWCOMER_ROWS, _NEWCOMER_EARLY = 5, 0.05  # a class of that many rows, with at most this share before the split


def random_folds(training: Training, seed: int) -> list[Split]:
    """Splits whose validation parts do not overlap, keep groups whole, and leave every class a row to learn from."""
    n_rows = len(training.values)
    work = n_rows * (training.n_classes if training.n_classes > 2 else 1)
    parts, used = (6, 6) if n_rows <= _FEW_ROWS else (10, 4 if work <= _MUCH_WORK else 2)
    units = np.arange(n_rows) if training.groups is None else training.groups
    order = np.random.default_rng(seed).permutation(units.max() + 1)
    if training.n_classes:  # dealing the units out class by class gives each part its share of each
        order = order[np.argsort((np.bincount(units, training.values) / np.bincount(units))[order], kind="stable")]
    part_of = (np.argsort(order) % parts)[units]
    splits = []
    for part in range(used):
        held = part_of == part
        if training.n_classes:
            classes = training.values.astype(np.intp)
            needed = np.bincount(classes[~held], minlength=training.n_classes)[classes] == 0
            held &= ~np.isin(units, units[needed])
        if held.any() and not held.all():
            splits.append(Split(np.flatnonzero(~held), np.flatnonzero(held)))
    if not splits:
        unit = "rows" if training.groups is None else "groups"
        raise TablewoodError(
            f"None of the {len(order):,} {unit} can be held out, since each is needed to learn from. Add {unit}, or "
            "fit a forest, which holds none out."
        )
    return splits


def time_fold(training: Training, times: np.ndarray, name: str) -> Split | None:
    """The latest fifth of the rows, after those before it; None, with a notice, where they could judge nothing.

    Groups may straddle it, as they will the future.
    """
    known = times[~np.isnan(times)]
    if not len(known) or known.min() == known.max():
        raise TablewoodError(
            f"The time column {name!r} needs at least two different values. Choose another, or leave time out."
        )
    (earlier, later), values = time_split(times), training.values
    if np.ptp(values[earlier]) == 0:
        raise TablewoodError(
            f"The target is constant in all but the latest rows by {name!r}, so no model can be checked over time. "
            "Add rows, or leave time out."
        )
    has_newcomer = training.n_classes and _has_newcomer(values, earlier, later[np.argsort(times[later])])
    if training.n_classes:  # no model of the earlier rows could predict a new class
        later = later[np.isin(values[later], values[earlier])]
    if has_newcomer:
        reason = f"A class has only lately appeared by {name!r}, and the earlier rows cannot teach it"
    elif training.n_classes and len(np.unique(values[later])) < 2:
        reason = f"The latest rows by {name!r} have fewer than two of the earlier rows' classes"
    elif min(len(earlier), len(later)) < min(_ENOUGH_ROWS, _ENOUGH_SHARE * len(values)):
        reason = f"A split by {name!r} leaves {min(len(earlier), len(later)):,} of {len(values):,} rows on one side"
    else:
        return Split(earlier, later)
    notify(f"{reason}, so random rows are held out in place of the latest.")
    return None


def _has_newcomer(values: np.ndarray, earlier: np.ndarray, later: np.ndarray) -> bool:
    """Whether a class that the earlier rows all but lack has been common since it came. `later` is in order of time."""
    classes, first, rows = np.unique(values[later].astype(np.intp), return_index=True, return_counts=True)
    before = np.bincount(values[earlier].astype(np.intp), minlength=classes[-1] + 1)[classes]
    is_common = rows >= np.maximum(_NEWCOMER_ROWS, _ENOUGH_SHARE * (len(later) - first))
    return bool((is_common & (before <= _NEWCOMER_EARLY * rows)).any())
