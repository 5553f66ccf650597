"""`tw.segments`: one or two conditions that mark out the rows on which a model does worst."""

from typing import Any

import numpy as np

from tablewood.diagnose.fields import fields_of, rows_allowed
from tablewood.diagnose.finding import Finding
from tablewood.diagnose.segments.conditions import Condition
from tablewood.diagnose.segments.result import Segment, Segments
from tablewood.diagnose.segments.scan import scan
from tablewood.errors import TablewoodError
from tablewood.explain import intervals
from tablewood.explain.changes.sampling import rows_used, sample_rows
from tablewood.explain.changes.tables import pickable, take_rows
from tablewood.explain.losses import Losses
from tablewood.explain.scored import (
    Scored,
    choose_metric,
    is_training_table,
    is_whole_training_table,
    predict_labelled,
    predict_out_of_bag,
    read_scorable,
    take_target,
)
from tablewood.explain.subject import as_subject
from tablewood.explain.wording import count, figure, percent
from tablewood.models.inputs import read_weights
from tablewood.models.metrics import METRICS, Metric, find_metric
from tablewood.notices import quietly
from tablewood.table.typed import TypedTable, type_table

_MOST_ROWS = 20_000
_MOST_CELLS = 2_000_000
_STAND_INS = {"r2": "rmse", "auc": "log_loss"}  # within a segment, these two measure how alike its rows are


def segments(model: Any, X: Any, y: Any = None, *, metric: str | None = None, sample_weight: Any = None) -> Segments:
    """Find the segments of the rows, of one or two conditions, where any fitted model does worst.

    Args:
        X: rows that the model has not learned from; a tablewood forest's own rows are judged out of bag.
        y: the labels, or the name of their column; by default, the column that the model was fitted to.
        metric: by default, the one that the model was validated with. For r2 and auc, rmse and log_loss stand in.
    """
    X, y, target = take_target(model, X, y)
    subject = as_subject(model, X)
    chosen, table = choose_metric(subject, metric), pickable(X)
    truth, usable, weights = read_scorable(subject, y, len(table), target, sample_weight)
    remarks, given = list[str](), int(usable.sum())
    picked = _sample(given, len(table.columns) if hasattr(table, "columns") else table.shape[-1])
    rows = np.flatnonzero(usable)[picked]
    some = X if len(rows) == len(table) else take_rows(table, rows)
    labels = truth[rows] if subject.classes is None else subject.classes[truth[rows]]
    with quietly():
        own = predict_out_of_bag(subject, X, y, sample_weight)
    if own is not None and len(own.truth) == given:
        scored = own.take(_mask(picked, given))
        remarks.append("These are the forest's own rows, so they are predicted out of bag.")
    else:
        subject = subject.holding(some)
        scored = predict_labelled(subject, some, labels, target, None if weights is None else weights[rows])
        with quietly():
            if own is not None or is_whole_training_table(subject, X, y) or is_training_table(subject, some, labels):
                remarks.append("The model learned from these rows, so its errors on new rows will be larger.")
    return _search(type_table(some, problems={}), scored, chosen, given, remarks)


def segments_of(table: Any, truth: Any, predictions: Any, metric: Metric | str, weights: Any = None) -> Segments:
    """The same, for predictions at hand: numbers, or positions among the classes and a probability for each class."""
    chosen = metric if isinstance(metric, Metric) else find_metric(metric)
    table, predictions = type_table(table), np.asarray(predictions, np.float64)
    truth = np.asarray(truth, np.float64 if chosen.task == "regression" else np.intp)
    chosen(truth, predictions)  # refuses shapes that do not match
    if len(truth) != len(table):
        raise TablewoodError(f"There are {count(len(truth), 'label')} for {count(len(table), 'row')}; give one each.")
    rows = Scored(truth, predictions, None if weights is None else read_weights(weights, len(truth), "weights"))
    usable = ~np.isnan(truth) & (rows.weights is None or rows.weights > 0)
    picked = np.flatnonzero(usable)[_sample(int(usable.sum()), len(table.columns))]
    return _search(table.take(picked), rows.take(_mask(picked, len(table))), chosen, int(usable.sum()), [])


def _sample(rows: int, columns: int) -> np.ndarray:
    return sample_rows(rows, rows_allowed(columns, _MOST_ROWS, _MOST_CELLS), np.random.default_rng(0))


def _mask(positions: np.ndarray, rows: int) -> np.ndarray:
    return np.bincount(positions, minlength=rows) > 0


def _search(table: TypedTable, scored: Scored, metric: Metric, given: int, remarks: list[str]) -> Segments:
    """`table` is a sample of so many `given` rows."""
    metric = METRICS[_STAND_INS.get(metric.name, metric.name)]
    losses = Losses(metric, scored.truth, None).of(scored.predicted.reshape(len(table), 1, -1))[:, 0]
    fields = [field for field in fields_of(table) if field.varies and not field.is_id]
    described = [_describe(conditions, scored, metric) for conditions in scan(fields, losses)]
    found = [(one, finding) for one, finding in described if (one.score < one.rest) == metric.higher_is_better]
    bias = "Bias is the mean prediction less the mean truth." if scored.predicted.shape[1:] in ((), (2,)) else ""
    bias = bias or "Bias is the mean confidence less the accuracy."
    notes = (*[bias] * bool(found), f"Searched: {rows_used(len(table), given)}.", *remarks)
    return Segments(metric.name, tuple(one for one, _ in found), tuple(finding for _, finding in found), notes)


def _describe(conditions: tuple[Condition, ...], scored: Scored, metric: Metric) -> tuple[Segment, Finding]:
    rows = np.all([one.rows for one in conditions], axis=0)
    inside, text = scored.take(rows), " and ".join(one.text for one in conditions)
    score, rest = intervals.score(metric, inside), intervals.score(metric, scored.take(~rows))
    bias, leaning = _bias(inside)
    segment = Segment(text, int(rows.sum()), float(rows.mean()), score, rest, bias)
    message = (
        f"Where {text} ({count(segment.rows, 'row')}, {percent(segment.share)}), {metric.name} is {figure(score)}, "
        f"against {figure(rest)} elsewhere.{leaning}"
    )
    evidence = {"segment": text, "rows": segment.rows, "share of rows": segment.share, "metric": metric.name}
    evidence |= {"score": score, "score elsewhere": rest, "bias": bias}
    columns = tuple(dict.fromkeys(one.column for one in conditions))
    return segment, Finding("segment", columns, message, "medium" if leaning else "low", evidence)


def _bias(rows: Scored) -> tuple[float, str]:
    """The mean miss, and a sentence if it is a large part of the error."""
    if rows.predicted.ndim == 1:
        misses, what = rows.predicted - rows.truth, "Predictions there are"
    elif rows.predicted.shape[1] == 2:
        misses, what = rows.predicted[:, 1] - rows.truth, "The probability of the second class there is"
    else:
        misses, what = rows.predicted.max(axis=1) - (rows.labels == rows.truth), "Confidence there is"
    bias = float(np.average(misses, weights=rows.weights))
    if abs(bias) <= misses.std() * max(0.25, 3 / np.sqrt(len(misses))):
        return bias, ""
    return bias, f" {what} too {'high' if bias > 0 else 'low'} by {figure(abs(bias))} on average."
