"""Whether a target holds amounts or classes."""

from typing import get_args

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.models.metrics import Task, find_metric

_LARGEST_CODE = 20  # whole numbers beyond this are amounts, however few of them differ
_FEW_CLASSES = 10
_ROWS_A_CLASS = 5  # with fewer, a handful of values is only the mark of a small table


def choose_task(column: pl.Series, task: str | None, metric: str | None) -> tuple[Task, str]:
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
        return "classification", "The target holds labels."
    if _are_codes(column.drop_nulls().cast(pl.Float64).to_numpy()):
        return "classification", "The target holds a few codes; if they are amounts, set task to regression."
    return "regression", f"The target has {len(values):,} different numbers."


def _are_codes(numbers: np.ndarray) -> bool:
    """Class codes are small, whole and nearly consecutive. Prices skip values; counts trail off into rare ones."""
    values, rows = np.unique(numbers, return_counts=True)
    if len(values) == 0 or not np.isin(values, np.arange(-1, _LARGEST_CODE + 1)).all():
        return False
    typical_rows = rows.mean() if len(values) <= _FEW_CLASSES else rows.min()
    return bool(np.ptp(values) < 1.5 * len(values) and typical_rows >= _ROWS_A_CLASS)
