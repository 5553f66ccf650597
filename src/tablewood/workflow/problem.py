"""What is to be predicted, and how it is scored."""

from dataclasses import dataclass

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.explain.task import choose_task
from tablewood.models.metrics import Metric, find_metric
from tablewood.table.target import read_labels, read_numbers
from tablewood.table.typed import TypedTable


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
    chosen, reason = choose_task(table.column(target).to_series(), task, metric)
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
