"""Fitting a forest to some of the labelled rows, and scoring it."""

from typing import Any

import numpy as np

from tablewood.explain.scored import Scored
from tablewood.models.forests import ForestClassifier, ForestRegressor
from tablewood.notices import quietly
from tablewood.table.typed import TypedTable
from tablewood.workflow.problem import Problem
from tablewood.workflow.study import Score, Scores


def fit_forest(problem: Problem, features: TypedTable, rows: np.ndarray, **settings: Any) -> Any:
    if problem.classes is None:
        forest: Any = ForestRegressor(log_target=problem.metric.name == "rmsle", **settings)
    else:
        forest = ForestClassifier(**settings)
    forest.fit(features, problem.labels(rows))
    forest.target_name_, forest.metric_ = problem.target, problem.metric.name
    return forest


def predict_own_rows(problem: Problem, forest: Any, features: TypedTable) -> np.ndarray:
    """Predictions for rows of the table that is being fitted, with a column for every class of the problem."""
    # A level that only held-out rows have is no news: the final model is fitted on those rows too.
    with quietly():
        if problem.classes is None:
            return forest.predict(features)
        return _for_every_class(problem.classes, forest, forest.predict_proba(features))


def score_forest(
    problem: Problem, forest: Any, features: TypedTable, rows: np.ndarray, validation: tuple[np.ndarray, np.ndarray]
) -> Scores:
    """`forest` was fitted to `features`, which are `rows`. `validation` is the truth and predictions elsewhere."""
    metric, truth = problem.metric, problem.truth[rows]
    if problem.classes is None:
        out_of_bag = forest.oob_prediction_
    else:
        out_of_bag = _for_every_class(problem.classes, forest, forest.oob_decision_function_)
    baseline = Score("baseline", metric.baseline(truth, truth), np.nan, metric.baseline(truth, validation[0]))
    fitted = Score(
        "forest",
        training=metric(truth, predict_own_rows(problem, forest, features)),
        out_of_bag=metric(*Scored(truth, out_of_bag, None).where_predicted()[:2]),
        validation=metric(*validation),
    )
    return Scores(metric.name, (baseline, fitted))


def _for_every_class(classes: np.ndarray, forest: Any, probabilities: np.ndarray) -> np.ndarray:
    """After a time split, the training rows may lack a class; the forest gives it no chance."""
    widened = np.zeros((len(probabilities), len(classes)))
    widened[:, np.searchsorted(classes, forest.classes_)] = probabilities
    return widened
