"""Scoring models on held-out rows, and pooling the folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tablewood.explain.changes.sampling import sample_rows
from tablewood.explain.importance.result import Importance
from tablewood.explain.intervals import baseline, score
from tablewood.explain.scored import Scored
from tablewood.workflow.budget import Effort
from tablewood.workflow.finishing.training import fit_model, predict_all
from tablewood.workflow.framing.holdout import single_split
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.improving.recipe import Recipe
from tablewood.workflow.scores import HeldOut, Score, Scores

_MOST_ROWS = 20_000  # that give the training score, and that are kept for explanations


@dataclass(frozen=True, eq=False)
class Fold:
    positions: np.ndarray  # of the scored rows, in the user's table
    predictions: dict[str, np.ndarray]  # by model
    constant: np.ndarray  # the training rows' mean, or their classes' shares
    baseline: float


@dataclass(frozen=True, eq=False)
class Validation:
    scored: Problem
    predictions: np.ndarray
    constants: np.ndarray  # for each scored row, that of its fold
    folds: int
    scores: Scores
    held_out: HeldOut


def score_fold(model: Any, train: Problem, valid: Problem) -> Fold:
    learned = _constant_rows(train)
    plain = baseline(train.metric, learned, _constant_rows(valid))
    return Fold(valid.positions, predict_all(model, valid), learned.predicted[0], plain)


def pool(
    train: Problem, scored: Problem, folds: list[Fold], model: Any, out_of_bag: float, importance: Importance | None
) -> Validation:
    """`scored` holds the rows of all the folds. `train`, `model` and `out_of_bag` are those of the last."""
    metric, order = train.metric, np.argsort(np.concatenate([fold.positions for fold in folds]))
    pooled = {name: np.concatenate([fold.predictions[name] for fold in folds])[order] for name in folds[-1].predictions}
    *_, predictions = pooled.values()
    fold_of = np.repeat(np.arange(len(folds)), [len(fold.positions) for fold in folds])[order]
    constants = np.array([fold.constant for fold in folds])[fold_of]
    learned, some = _constant_rows(train), train if len(train) <= _MOST_ROWS else train.take(_some(len(train)))
    models = [
        Score("baseline", baseline(metric, learned, learned), np.nan, _baseline(scored, folds, constants, fold_of))
    ]
    for name, own in predict_all(model, some).items():
        training, validation = score(metric, some.scored(own)), score(metric, scored.scored(pooled[name]))
        models.append(Score(name, training, out_of_bag if name == "forest" else np.nan, validation))
    rows = np.flatnonzero(fold_of == len(folds) - 1)[_some(len(folds[-1].positions))]
    times = None if scored.time is None else scored.time.to_series()
    held_out = HeldOut(
        scored.truth,
        predictions,
        scored.positions,
        times,
        model,
        scored.table.take(rows),
        rows,
        scored.weights,
        importance,
    )
    return Validation(scored, predictions, constants, len(folds), Scores(metric.name, tuple(models)), held_out)


def score_on_a_fifth(problem: Problem, recipe: Recipe, effort: Effort) -> float | None:
    if (split := single_split(problem)) is None:
        return None
    valid = problem.take(split.valid)
    (predictions,) = predict_all(fit_model(problem.take(split.train), recipe, effort), valid, False).values()
    return score(problem.metric, valid.scored(predictions))


def _baseline(scored: Problem, folds: list[Fold], constants: np.ndarray, fold_of: np.ndarray) -> float:
    """Each row's constant comes from the rows that its model learned, and so has not seen it."""
    if scored.metric.name == "mae":  # whose constant is the median
        return float(np.average([fold.baseline for fold in folds], weights=np.bincount(fold_of, scored.weights)))
    if scored.metric.name == "auc":  # the folds' constants differ, but rank nothing
        return score(scored.metric, _constant_rows(scored))
    return score(scored.metric, scored.scored(constants))


def _constant_rows(problem: Problem) -> Scored:
    """The rows, each predicted by their mean or by the classes' shares."""
    if problem.n_classes:
        totals = np.bincount(problem.truth, problem.weights, problem.n_classes)
        return problem.scored(np.broadcast_to(totals / totals.sum(), (len(problem), problem.n_classes)))
    mean = np.average(problem.values, weights=problem.weights)
    return problem.scored(np.full(len(problem), np.expm1(mean) if problem.takes_logs else mean))


def _some(n_rows: int) -> np.ndarray:
    return sample_rows(n_rows, _MOST_ROWS, np.random.default_rng(0))
