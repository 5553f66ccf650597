"""Scoring a fitted model against labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.wording import aligned, count, direction, figure
from tablewood.models.metrics import Task, find_metric
from tablewood.table.names import find_column
from tablewood.table.preparation import Preparation
from tablewood.table.sources import as_frame
from tablewood.table.target import match_labels, read_numbers
from tablewood.table.typed import type_table


@dataclass(frozen=True, repr=False)
class Evaluation:
    target: str
    metric: str
    score: float
    baseline: float  # of the constant that suits these very rows best
    rows: int  # labelled
    rows_without_target: int

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame([vars(self)])

    def __repr__(self) -> str:
        headline = f"{self.target}: {direction(self.metric)} on {count(self.rows, 'row')}"
        lines = [headline, aligned([["  baseline", figure(self.baseline)], ["  model", figure(self.score)]])]
        if self.rows_without_target:
            lines.append(f"Left out: {count(self.rows_without_target, 'row')} with no {self.target}.")
        return "\n".join(lines)


def evaluate(model: Any, X: Any, y: Any = None, *, metric: str | None = None, sheet: str | None = None) -> Evaluation:
    """Score `model` on the rows of `X`, beside a baseline.

    `y` is the labels or the name of their column; by default, the column that the model was fitted to.
    `metric` defaults to the one that the model was validated with.
    """
    task: Task = "classification" if hasattr(model, "predict_proba") else "regression"
    scorer = find_metric(metric or getattr(model, "metric_", None), task)
    target = y if isinstance(y, str) else getattr(model, "target_name_", None)
    if y is None and target is None:
        raise TablewoodError("This model does not record the name of its target. Name it with y= or --target.")
    if y is None or isinstance(y, str) or sheet is not None:
        X = as_frame(X, sheet=sheet)
    if y is None or isinstance(y, str):
        y = read_target(X, str(target))
    target = target or "target"

    truth, predicted = truth_and_predictions(model, X, y, target)
    score = scorer(truth, predicted)
    if np.isnan(score):
        raise TablewoodError(
            f"The metric {scorer.name} is undefined here, since every row has the same {target}. "
            "Add rows, or choose another metric."
        )
    return Evaluation(target, scorer.name, score, scorer.baseline(truth, truth), len(truth), len(y) - len(truth))


def read_target(frame: pl.DataFrame, name: str, kind: str | None = None) -> pl.Series:
    """Read as tw.fit reads it: among the other columns, which may be what shows that 12.500 means 12500."""
    try:
        name = find_column(name, frame.columns)
    except TablewoodError as error:
        raise TablewoodError(f"The table to be scored must hold the true values of the target. {error}") from None
    return type_table(frame, Preparation(kinds={name: kind} if kind else {}), problems={}).target(name)


def truth_and_predictions(model: Any, X: Any, y: Any, target: str) -> tuple[np.ndarray, np.ndarray]:
    """What a metric takes, for the rows that have a label. Classes are coded as the model codes them."""
    if hasattr(model, "predict_proba"):
        predicted, truth = model.predict_proba(X), match_labels(y, model.classes_, target)
        labelled = truth >= 0
    else:
        predicted, truth = model.predict(X), read_numbers(y, target)
        labelled = ~np.isnan(truth)
    if len(truth) != len(predicted):
        raise TablewoodError(
            f"There are {count(len(truth), 'label')} for {count(len(predicted), 'row')}; give one each."
        )
    if not labelled.any():
        raise TablewoodError(f"No row to be scored has a value in {target!r}. Give a table with labels.")
    return truth[labelled], predicted[labelled]
