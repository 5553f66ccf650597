"""The study's one ranking of the columns: how much worse held-out rows are predicted with each one shuffled.

Samples are sized from the model, and never by the clock, so that one table always gives one ranking.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tablewood.explain.importance.asking import importance
from tablewood.explain.importance.result import Importance, noise_floor
from tablewood.explain.subject import Subject, as_subject
from tablewood.explain.wording import count
from tablewood.notices import quietly
from tablewood.workflow.framing.problem import Problem

_SHUFFLING_TIME = 250_000  # microseconds of one core, as the three costs below
_PER_TREE, _PER_OUTPUT, _PER_NET = 0.05, 0.1, 5.0  # for one row: of a tree; of a column's output; of asking a net
_FEWEST_SHUFFLED, _MOST_SHUFFLED, _MOST_SHUFFLES = 400, 8_000, 5
_STAND_INS = {"auc": "log_loss", "r2": "rmse"}  # these are undefined on rows of one value, and erratic on a few


def shuffle_columns(model: Any, valid: Problem, folds: int) -> Importance | None:
    """For one of so many folds. None where it has too few rows to exchange their values."""
    subject = as_subject(model)
    affordable = int(np.clip(_SHUFFLING_TIME / cost_of_a_row(subject), _FEWEST_SHUFFLED, _MOST_SHUFFLED)) // folds
    chances = _chances(valid, model, affordable)
    if len(rows := np.flatnonzero(np.random.default_rng(0).random(len(valid)) < chances)) < 2:
        return None
    some, metric = valid.take(rows), valid.metric.name
    weights = some.weights
    if np.ptp(chances[rows]):
        weights = (1 if weights is None else weights) / chances[rows]
    if folds > 1 or np.ptp(some.truth) == 0:
        metric = _STAND_INS.get(metric, metric)
    repeats = int(np.clip(affordable // len(rows), 1, _MOST_SHUFFLES if folds == 1 else 2))
    with quietly():  # a level that only held-out rows have is no news: the final model knows it
        return importance(subject, some.table, some.labels, metric=metric, repeats=repeats, sample_weight=weights)


def pool_importance(folds: Sequence[Importance | None], columns: Sequence[str]) -> Importance | None:
    """Of the final model's `columns`. One that a fold did without counts as nothing there."""
    if not (found := [one for one in folds if one is not None]):
        return None
    rows, sums = sum(one.rows for one in found), {name: np.zeros(2) for name in columns}
    for one in found:
        for name, value, error in zip(one.columns, one.values, one.errors, strict=True):
            if name in sums:
                sums[name] += value * one.rows / rows, (error * one.rows / rows) ** 2
    ranked = tuple(sorted(sums, key=lambda name: -sums[name][0]))
    values, variances = np.array([sums[name] for name in ranked]).T
    errors = np.sqrt(variances)
    pooled = replace(found[-1], columns=ranked, values=values, errors=errors, noise_floor=noise_floor(values, errors))
    if len(found) == 1:
        return pooled
    basis = f"Scored on {count(rows, 'row')}, each by the model of its fold."
    return replace(pooled, measure=pooled.measure.partition(" from ")[0], basis=basis, rows=rows, score=None)


def shares_of(found: Importance | None, columns: Sequence[str]) -> dict[str, float]:
    """The largest first. They add up to 1, unless no column matters."""
    if found is None:
        return dict.fromkeys(columns, 0.0)
    rises = found.values.clip(0)
    return dict(zip(found.columns, (rises / (rises.sum() or 1)).tolist(), strict=True))


def cost_of_a_row(subject: Subject) -> float:
    """In microseconds, with each column changed once."""
    columns, classes = len(subject.column_features), subject.classes
    outputs = 1 if classes is None or len(classes) == 2 else len(classes)
    walks = sum(part.trees.n_trees * _PER_TREE if part.trees else columns * _PER_NET for part in subject.parts.parts)
    return walks + columns * outputs * _PER_OUTPUT


def _chances(valid: Problem, model: Any, size: int) -> np.ndarray:
    """Of each row to be drawn: more in a rare class, and none in a class that the model has never seen."""
    if valid.classes is None:
        return np.full(len(valid), size / len(valid))
    counts = np.bincount(valid.truth, minlength=valid.n_classes).clip(1)
    chances = np.maximum(size / len(valid), size / (4 * valid.n_classes * counts)).clip(max=1)
    return (chances * np.isin(valid.classes, model.classes_))[valid.truth]
