"""Fitting the study's model to a problem's rows under a recipe, and asking it."""

from dataclasses import replace
from typing import Any

import numpy as np

from tablewood.engine.bags import bagging, out_of_bag
from tablewood.engine.predict import mean_of_leaves
from tablewood.explain.intervals import score
from tablewood.models.blend.blend import Blend
from tablewood.models.blend.estimators import BlendClassifier, BlendRegressor
from tablewood.models.forests import ForestClassifier, ForestRegressor
from tablewood.models.job import Rows
from tablewood.models.settings import settle
from tablewood.notices import quietly
from tablewood.table.preparation import Preparation
from tablewood.workflow.budget import Effort
from tablewood.workflow.framing.holdout import single_split
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.improving.lab import FEWEST_ROWS
from tablewood.workflow.improving.recipe import Recipe

_RARE, _FEWEST_TO_CALIBRATE = 0.05, 500  # a class's share; rows
_MOST_OUT_OF_BAG = 100_000  # rows
_FEWEST_GROUPS = 3  # with fewer, an estimator cannot hold one out and still draw bags from the rest


def fit_model(problem: Problem, recipe: Recipe, effort: Effort) -> Any:
    """A blend or a forest.

    Even a lone forest is put into a blend over time, which makes it fit for later rows, and where a class is rare,
    since its votes alone would often give that class no chance at all.
    """
    table, weights = recipe.applied_to(problem.table), recipe.weights(problem)
    settings: dict[str, Any] = {"n_jobs": problem.n_jobs, "random_state": problem.seed}
    settings |= {"log_target": True} if problem.takes_logs else {}
    forest: Any = ForestClassifier if problem.n_classes else ForestRegressor
    blend: Any = BlendClassifier if problem.n_classes else BlendRegressor
    own = settings | {"preparation": None if table.preparation == Preparation() else table.preparation}
    looks_ahead, trees = can_look_ahead(problem, weights), effort.trees or "auto"
    with quietly():
        if effort.blends or looks_ahead or _has_rare_class(problem):
            is_read = looks_ahead and problem.time_name in table.typed
            members = None if effort.blends else [forest(trees)]
            model = blend(members, time=problem.time_name if is_read else None, **own)
            times = problem.times if looks_ahead and not is_read else None
            model._fit(table, problem.labels, weights, None if looks_ahead else binding_groups(problem), times)
        else:
            model = forest(trees, **own).fit(table, problem.labels, weights, binding_groups(problem))
    for fitted in (model, *getattr(model, "members_", ())):
        fitted.target_name_, fitted.metric_ = problem.target, problem.metric.name
    return model


def predict_all(model: Any, problem: Problem, with_members: bool = True) -> dict[str, np.ndarray]:
    """By name: any members, then the model itself. There is a column for every class of the problem."""
    # A level that only held-out rows have is no news: the final model is fitted on those rows too.
    with quietly():
        found = model.predict_members(problem.table) if with_members and name_of(model) == "blend" else {}
        found[name_of(model)] = (model.predict_proba if problem.n_classes else model.predict)(problem.table)
    return {name: _as_scored(predictions, model, problem) for name, predictions in found.items()}


def name_of(model: Any) -> str:
    return "blend" if isinstance(model, Blend) and len(model.members_) > 1 else "forest"


def forest_of(model: Any) -> Any:
    return model.members_[0] if isinstance(model, Blend) else model


def out_of_bag_score(model: Any, problem: Problem, recipe: Recipe) -> float:
    """Of the model's forest, which `fit_model` fitted to these rows. Its bags are drawn again from their seeds."""
    forest, weights = forest_of(model), recipe.weights(problem)
    groups = None if can_look_ahead(problem, weights) else binding_groups(problem)
    if (groups is None and problem.groups is not None) or forest.sampling_ is not None:
        return np.nan  # its bags split the groups, or were drawn from a table that is not in memory
    with quietly():
        table = recipe.applied_to(problem.table)
        training = model._choose_training(table, problem.labels, weights, groups, problem.target)[1]
        rows = Rows(training.encode()[1], training.values, training.weights)
    if trend := getattr(model, "trend_", None):  # growth changes the weights, and so the bags
        rows = trend.taken_from(rows, rows.matrix[:, trend.feature])
    draws = settle(forest._settings(), len(rows.matrix), rows.matrix.shape[1], training.n_classes).draws
    flags = out_of_bag(bagging(len(rows.values), draws, rows.weights, training.groups), forest.tree_seeds_, 1)
    step = len(rows.values) // _MOST_OUT_OF_BAG + 1  # of the flags' bytes, each of which holds eight rows
    some = np.flatnonzero(np.arange(len(rows.values)) // 8 % step == 0)
    matrix = rows.matrix if step == 1 else rows.matrix[some]
    raw = mean_of_leaves(forest.ensemble_, matrix, problem.threads, np.ascontiguousarray(flags[:, ::step]))
    raw = trend.put_back(raw, matrix[:, trend.feature]) if trend else raw
    own = problem.without_columns().take(np.arange(len(problem))[training.used][some])
    scored = own.scored(_as_scored(_finished(model, raw), model, problem)).where_predicted()
    return score(problem.metric, scored) if len(scored.truth) else np.nan


def binding_groups(problem: Problem) -> np.ndarray | None:
    return problem.groups if problem.groups is not None and problem.groups.max() + 1 >= _FEWEST_GROUPS else None


def can_look_ahead(problem: Problem, weights: np.ndarray | None) -> bool:
    """Whether the rows that count have an earlier part to learn from and a later part to check on."""
    if problem.time is None or len(problem) < FEWEST_ROWS:
        return False
    bare = replace(problem.without_columns(), groups=None)
    return single_split(bare if weights is None else bare.take(np.flatnonzero(weights))) is not None


def _has_rare_class(problem: Problem) -> bool:
    if not problem.n_classes or len(problem) < _FEWEST_TO_CALIBRATE:
        return False
    return bool(np.bincount(problem.truth).min() < _RARE * len(problem))


def _finished(model: Any, raw: np.ndarray) -> np.ndarray:
    """The forest's outputs, as `predict_all` gives them."""
    if not isinstance(model, BlendClassifier):
        return forest_of(model)._finish(raw)
    if len(model.members_) > 1:
        return model.mixer_.chances(raw, "probability")
    return model._finish(model.mixer_.mix([raw], ["probability"]))


def _as_scored(predictions: np.ndarray, model: Any, problem: Problem) -> np.ndarray:
    """The training rows may lack a class, which then gets no chance. Logarithms need predictions from zero."""
    if problem.classes is None:
        return np.maximum(predictions, 0) if problem.takes_logs else predictions
    places = {label: place for place, label in enumerate(problem.classes.tolist())}
    widened = np.zeros((len(predictions), len(places)))
    widened[:, [places[label] for label in model.classes_.tolist()]] = predictions
    return widened
