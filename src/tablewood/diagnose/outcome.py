"""A table and its target, however the user gave them."""

from typing import Any, NamedTuple

import numpy as np

from tablewood.diagnose.source import Source
from tablewood.explain.labelled import infer_task, read_labelled
from tablewood.models.metrics import Metric, Task, checked_log1p, find_metric
from tablewood.models.training import Target
from tablewood.notices import quietly


class Outcome(NamedTuple):
    target: Target  # for every row of the table
    rows: np.ndarray  # the positions of those that have one
    values: np.ndarray  # theirs
    metric: Metric
    notes: list[str]


def read_outcome(
    table: Source, y: Any, task: str | None, metric: str | None, defaults: dict[Task, str] | None = None
) -> tuple[Source, Outcome]:
    """`y` is the values, or the name of a column, which the table then loses. `defaults` are metrics, by task."""
    if isinstance(y, str):
        table, y = table.drop(y), table.target(y)
    chosen = infer_task(y, task, metric)
    scorer = find_metric(metric or (defaults or {}).get(chosen), chosen)
    with quietly():
        labelled = read_labelled(np.empty((len(table), 1), np.float32), y, chosen, None)
    training = labelled.training
    if scorer.name == "rmsle":
        checked_log1p(training.values, "target")
    rows = np.arange(len(table))[training.used]
    return table, Outcome(labelled.target, rows, training.values, scorer, labelled.notes())
