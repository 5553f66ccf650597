"""What is to be predicted, and how it is scored."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.wording import count
from tablewood.models.metrics import Metric, Task, find_metric
from tablewood.table.target import read_labels, read_numbers
from tablewood.table.typed import TypedTable

_LARGEST_CODE = 20  # whole numbers beyond this are amounts, however few of them differ
_FEW_CLASSES = 10
_ROWS_A_CLASS = 5  # with fewer, a handful of values is only the mark of a small table


@dataclass(frozen=True)
class Problem:
    target: str
    metric: Metric
    reason: str  # why this task
    labelled: np.ndarray  # positions of the rows that have a target
    truth: np.ndarray  # on those rows: numbers, or positions in `classes`
    classes: np.ndarray | None

    def labels(self, rows: np.ndarray) -> np.ndarray:
        """The target as the user gave it."""
        return self.truth[rows] if self.classes is None else self.classes[self.truth[rows]]


def frame_problem(table: TypedTable, target: str, task: str | None, metric: str | None) -> Problem:
    chosen, reason = _choose_task(table.column(target).to_series(), task, metric)
    if chosen == "regression":
        classes, truth = None, read_numbers(table.target(target), target)
        labelled = np.flatnonzero(~np.isnan(truth))
    else:
        classes, truth = read_labels(table.target(target), target)
        labelled = np.flatnonzero(truth >= 0)
    if len(labelled) == 0:
        raise TablewoodError(f"The target {target!r} is empty in every row. Choose another column, or fill it in.")
    problem = Problem(target, find_metric(metric, chosen), reason, labelled, truth[labelled], classes)
    require_variety(problem, np.arange(len(labelled)), "every row", "Choose another column, or add rows.")
    problem.metric.baseline(problem.truth, problem.truth)  # refuses, before any fit, a target that it cannot score
    return problem


def require_variety(problem: Problem, rows: np.ndarray, where: str, remedy: str) -> None:
    if np.ptp(problem.truth[rows]) == 0:
        value = problem.labels(rows[:1]).tolist()[0]
        raise TablewoodError(
            f"The target {problem.target!r} is constant: it is {value!r} in {where}, "
            f"so there is nothing to learn. {remedy}"
        )


def _choose_task(column: pl.Series, task: str | None, metric: str | None) -> tuple[Task, str]:
    if task is not None:
        for known in get_args(Task):
            if task == known:
                return known, "The task was given."
        raise TablewoodError(f"There is no task {task!r}. Choose regression or classification.")
    if metric is not None:
        scorer = find_metric(metric)
        return scorer.task, f"The metric {scorer.name} implies {scorer.task}."
    if column.dtype.is_temporal():
        raise TablewoodError(
            f"The target {column.name!r} holds dates, which cannot be predicted as they are. "
            "Turn them into a number, such as days after another date."
        )
    values = column.drop_nulls().unique()
    if not column.dtype.is_numeric() or len(values) == 2:
        return "classification", f"The target has {count(len(values), 'label')}."
    if _are_codes(column.drop_nulls().cast(pl.Float64).to_numpy()):
        return "classification", f"The target has {len(values)} codes; if they are amounts, set task to regression."
    return "regression", f"The target has {len(values):,} different numbers."


def _are_codes(numbers: np.ndarray) -> bool:
    """Class codes are small, whole and nearly consecutive. Prices skip values; counts trail off into rare ones."""
    values, rows = np.unique(numbers, return_counts=True)
    if len(values) == 0 or not np.isin(values, np.arange(-1, _LARGEST_CODE + 1)).all():
        return False
    typical_rows = rows.mean() if len(values) <= _FEW_CLASSES else rows.min()
    return bool(np.ptp(values) < 1.5 * len(values) and typical_rows >= _ROWS_A_CLASS)
