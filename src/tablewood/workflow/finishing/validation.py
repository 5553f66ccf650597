"""Scoring models on held-out rows, and pooling the folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tablewood.explain.changes.sampling import sample_rows
from tablewood.explain.intervals import baseline, score
from tablewood.explain.scored import Scored
from tablewood.workflow.budget import Effort
from tablewood.workflow.finishing.training import fit_model, out_of_bag_score, predict_all
from tablewood.workflow.framing.holdout import single_split
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.improving.recipe import Recipe
from tablewood.workflow.scores import HeldOut, Score, Scores

_MOST_ROWS = 20_000  # that give the training score, and that are kept for explanations


@dataclass(frozen=True, eq=False)
class Fold:
    positions: np.ndarray  # of the scored rows, in the user's table
    predictions: dict[str, np.ndarray]  # by model
    training: dict[str, float]
    out_of_bag: float


@dataclass(frozen=True, eq=False)
class Validation:
    train: Problem  # from which the baseline is learned
    scored: Problem
    predictions: np.ndarray
    scores: Scores
    held_out: HeldOut


def validate(train: Problem, valid: Problem, recipe: Recipe, effort: Effort) -> tuple[Any, Fold]:
    model = fit_model(train, recipe, effort)
    return model, score_fold(model, train, valid, out_of_bag_score(model, train, recipe))


def score_fold(model: Any, train: Problem, valid: Problem, out_of_bag: float) -> Fold:
    some = train if len(train) <= _MOST_ROWS else train.take(_some(len(train)))
    training = {name: score(train.metric, some.scored(found)) for name, found in predict_all(model, some).items()}
    return Fold(valid.positions, predict_all(model, valid), training, out_of_bag)


def pool(train: Problem, scored: Problem, folds: list[Fold], model: Any) -> Validation:
    """`scored` holds the rows of all the folds, and `model` is that of the last."""
    metric, order = train.metric, np.argsort(np.concatenate([fold.positions for fold in folds]))
    learned = constant_rows(train)
    pooled = {name: np.concatenate([fold.predictions[name] for fold in folds])[order] for name in folds[-1].predictions}
    *_, predictions = pooled.values()
    plain = (baseline(metric, learned, rows) for rows in (learned, scored.scored(predictions)))
    models = [Score("baseline", next(plain), np.nan, next(plain))]
    for name, found in pooled.items():
        training = float(np.mean([fold.training[name] for fold in folds]))
        out_of_bag = float(np.mean([fold.out_of_bag for fold in folds])) if name == "forest" else np.nan
        models.append(Score(name, training, out_of_bag, score(metric, scored.scored(found))))
    rows = np.searchsorted(scored.positions, folds[-1].positions[_some(len(folds[-1].positions))])
    times = None if scored.time is None else scored.time.to_series()
    table = scored.table.take(rows)
    held_out = HeldOut(scored.truth, predictions, scored.positions, times, model, table, rows, scored.weights)
    return Validation(train, scored, predictions, Scores(metric.name, tuple(models)), held_out)


def score_on_a_fifth(problem: Problem, recipe: Recipe, effort: Effort) -> float | None:
    if (split := single_split(problem)) is None:
        return None
    valid = problem.take(split.valid)
    (predictions,) = predict_all(fit_model(problem.take(split.train), recipe, effort), valid, False).values()
    return score(problem.metric, valid.scored(predictions))


def constant_rows(problem: Problem) -> Scored:
    """The rows, each predicted by their mean or by the classes' shares."""
    if problem.n_classes:
        totals = np.bincount(problem.truth, problem.weights, problem.n_classes)
        return problem.scored(np.broadcast_to(totals / totals.sum(), (len(problem), problem.n_classes)))
    mean = np.average(problem.values, weights=problem.weights)
    return problem.scored(np.full(len(problem), np.expm1(mean) if problem.takes_logs else mean))


def _some(n_rows: int) -> np.ndarray:
    return np.sort(sample_rows(n_rows, _MOST_ROWS, np.random.default_rng(0)))
