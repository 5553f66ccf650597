"""A table and its target, however the user gave them."""

from typing import Any

from tablewood.diagnose.fields import typed
from tablewood.explain.labelled import Labelled, infer_task, read_labelled
from tablewood.models.metrics import Metric, checked_log1p, find_metric
from tablewood.notices import quietly
from tablewood.table.typed import TypedTable


def read_problem(X: Any, y: Any, task: str | None, metric: str | None) -> tuple[TypedTable, Labelled, Metric]:
    """`y` is the values, or a column's name. The table has every row; the results say which had no target."""
    table = typed(X)
    if isinstance(y, str):
        table, y = table.drop(y), table.target(y)
    chosen = infer_task(y, task, metric)
    scorer = find_metric(metric, chosen)
    with quietly():
        labelled = read_labelled(table, y, chosen, None)
    if scorer.name == "rmsle":
        checked_log1p(labelled.training.values, "target")
    return table, labelled, scorer
