"""Choosing the rows on which a study is scored."""

from typing import NamedTuple

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.explain.wording import count
from tablewood.models.folds import random_folds
from tablewood.models.training import Training
from tablewood.table.splits import Split, grouped_split, random_split, stratified_split, time_split
from tablewood.workflow.framing.problem import Problem

SMALL = 2_000  # rows. Up to here a fifth would give too vague a score, so the table is cross-validated.
_FEWEST_ROWS = 5
_FEW_GROUPS = 50
_ROLLS = 3  # periods in which a small table with a time is scored, each a sixth of it


class Design(NamedTuple):
    splits: list[Split]  # over time, the earliest first
    words: str  # the held-out rows
    why: str = ""  # there are several splits


def hold_out(problem: Problem) -> Design:
    if len(problem) < _FEWEST_ROWS:
        raise TablewoodError(
            f"Only {len(problem)} rows have a value in {problem.target!r}; validation needs at least {_FEWEST_ROWS}. "
            "Add rows."
        )
    if problem.groups is not None and not problem.groups.any():
        raise TablewoodError("All rows are in one group, so none can be held out. Choose another group column.")
    design = _at_random(problem) if problem.time is None else _over_time(problem)
    for split in design.splits:
        problem.require_variety(split.train, "every training row")
    few = "The table is small" if len(problem) <= SMALL else "The table has few groups"
    return design._replace(why=f"{few}, so it is cross-validated.") if len(design.splits) > 1 else design


def single_split(problem: Problem) -> Split | None:
    """A fifth of the rows: the latest, if there is a time. None where the rest would have nothing to teach."""
    try:
        split = _random_fifth(problem) if problem.time is None else _latest(problem, 0.2)
    except TablewoodError:
        return None
    return split if np.ptp(problem.truth[split.train]) else None


def _random_fifth(problem: Problem) -> Split:
    if problem.groups is not None:
        return grouped_split(problem.groups, random_state=problem.seed)
    if problem.n_classes:
        return stratified_split(problem.truth, random_state=problem.seed)
    return random_split(len(problem), random_state=problem.seed)


def _at_random(problem: Problem) -> Design:
    groups, rows = problem.groups, len(problem)
    if rows <= SMALL:
        splits = _folds(problem.truth, problem.n_classes, groups, problem.seed)
    elif groups is not None and groups.max() < _FEW_GROUPS:
        parts = _folds(np.zeros(groups.max() + 1), 0, None, problem.seed)
        splits = [Split(*(np.flatnonzero(np.isin(groups, some)) for some in part)) for part in parts]
    else:
        split = _random_fifth(problem)
        within = " within each class" if groups is None and problem.n_classes else ""
        return Design([split], f"{len(split.valid):,} drawn at random{within}")
    scored = sum(len(split.valid) for split in splits)
    return Design(splits, f"{'all ' * (scored == rows)}{scored:,} in turn, in {len(splits)} folds")


def _folds(truth: np.ndarray, n_classes: int, groups: np.ndarray | None, seed: int) -> list[Split]:
    return random_folds(Training(slice(None), np.empty((len(truth), 0)), truth, n_classes, None, groups), seed)


def _over_time(problem: Problem) -> Design:
    assert problem.time is not None
    times, name = problem.time.to_series(), problem.time.name
    splits = _rolling(problem) if len(problem) <= SMALL else [_latest(problem, 0.2)]
    held = np.concatenate([split.valid for split in splits])
    first = str(times[held].min()).removesuffix(" 00:00:00").removesuffix(".0")
    words = f"the latest {len(held):,} ({name} from {first})"
    if len(splits) > 1:
        words += f" in {len(splits)} periods, each predicted from the rows before it"
    if times.null_count():
        words += f", leaving aside {count(times.null_count(), 'row')} with no {name}"
    return Design(splits, words)


def _rolling(problem: Problem) -> list[Split]:
    size = max(1, int(np.isfinite(problem.times).sum()) // (2 * _ROLLS))  # type: ignore[arg-type]
    splits = [_latest(problem, size)]
    while len(splits) < _ROLLS and 3 * size <= len(before := splits[0].train):
        try:
            train, valid = _latest(problem.take(before), size)
        except TablewoodError:  # those rows share one time, or one group
            break
        if 2 * len(train) < len(before) or np.ptp(problem.truth[before[train]]) == 0:
            break
        splits.insert(0, Split(before[train], before[valid]))
    return splits


def _latest(problem: Problem, size: float) -> Split:
    """No group is on both sides: the earlier rows of a held-out group are in neither part."""
    train, valid = time_split(problem.times, size)  # type: ignore[arg-type]
    if (groups := problem.groups) is None:
        return Split(train, valid)
    if 2 * np.isin(groups[train], groups[valid]).sum() > len(train):  # groups last long, so only some can be spared
        valid = valid[grouped_split(groups[valid], 1 / 3, problem.seed).valid]
    if not len(train := train[~np.isin(groups[train], groups[valid])]):
        raise TablewoodError("No group has only earlier rows to learn from. Leave out group or time, or add rows.")
    return Split(train, valid)
