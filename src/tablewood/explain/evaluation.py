"""Scoring a fitted model against labels."""

from math import isnan
from numbers import Real
from typing import Any

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain import intervals
from tablewood.explain.evaluation_result import OUT_OF_BAG, TRAINING, VALIDATION
from tablewood.explain.evaluation_result import Evaluation as Evaluation
from tablewood.explain.large.scoring import Scoring, score_parts
from tablewood.explain.large.tables import open_for, was_fitted_on
from tablewood.explain.scored import (
    Scored,
    choose_metric,
    has_probabilities,
    is_training_table,
    predict_labelled,
    predict_out_of_bag,
    take_target,
)
from tablewood.explain.subject import Subject, as_subject
from tablewood.models.metrics import METRICS, Metric
from tablewood.table.notices import warn_of_unseen
from tablewood.table.parts.beside import in_one_run
from tablewood.table.parts.parts import Parts
from tablewood.threads import run_all

_CELLS_FOR_THREADS = 50_000


def evaluate(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    metric: str | None = None,
    train: Any = None,
    sample_weight: Any = None,
    level: float = 0.95,
    sheet: str | None = None,
) -> Evaluation:
    """Score any fitted model on the rows of `X`: the usual metrics with intervals, beside a baseline.

    Given its own training table, a tablewood forest is scored out of bag; our other models report a training score.

    Args:
        y: the labels, or the name of their column; by default, the column that the model was fitted to.
        metric: the one that `.score` reports; by default, the one that the model was validated with.
        train: the training rows, to be scored side by side: a table that holds the target, (X, y) or (X, y, weights).
        sample_weight: each row's weight in the scores.
        level: the confidence of the intervals.
    """
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 < level < 1:
        raise TablewoodError(f"level={level!r:.60} is not allowed. It takes a share between 0 and 1, such as 0.95.")
    if (large := open_for(model, X, y, sample_weight, sheet)) is not None:
        return _evaluate_parts(as_subject(model), *large, metric, train, float(level))
    X, y, sample_weight = in_one_run(X, y=y, sample_weight=sample_weight)
    X, y, target = take_target(model, X, y, sheet)
    subject = as_subject(model, X).holding(X)
    chosen = choose_metric(subject, metric)

    given = predict_labelled(subject, X, y, target, sample_weight)
    sets = _sets(subject, X, y, sample_weight, given)
    if train is not None and VALIDATION in sets:
        sets = _training_sets(subject, train, target) | sets
    frame = _table_of_scores(subject, chosen, sets, target, float(level))
    without = len(y) - len(given.truth)
    return Evaluation(target, subject.classes, has_probabilities(subject), sets, frame, float(level), without)


def _evaluate_parts(
    subject: Subject, parts: Parts, names: dict[str, str], metric: str | None, train: Any, level: float
) -> Evaluation:
    if "y" not in names:
        raise TablewoodError("This model does not record the name of its target. Name it with y= or --target.")
    if train is not None:
        raise TablewoodError("train= needs both tables in memory, and X is not. Evaluate each of them alone.")
    target = subject.target_name or "target" if names["y"].startswith("\0") else names["y"]
    found = score_parts(subject.model, parts, names, chosen := choose_metric(subject, metric))
    if not found.rows:
        raise TablewoodError(f"No row to be scored has a value in {target!r}. Give a table with labels.")
    warn_of_unseen(found.unseen)
    sets = {TRAINING if was_fitted_on(subject.model, found.targets) else VALIDATION: found.sample}
    whole = found if found.rows > len(found.keys) else None
    frame, without = _table_of_scores(subject, chosen, sets, target, level, whole), found.given - found.rows
    counts = None if whole is None else (whole.rows, whole.confusion)
    return Evaluation(target, subject.classes, has_probabilities(subject), sets, frame, level, without, counts)


def _table_of_scores(
    subject: Subject, chosen: Metric, sets: dict[str, Scored], target: str, level: float, whole: Scoring | None = None
) -> pl.DataFrame:
    """With `whole`, the one set is a sample of its rows."""
    headline = list(sets)[-1]
    rows, learned_from = sets[headline], sets.get(TRAINING, sets[headline])

    def record(one: Metric) -> dict[str, Any]:
        value, low, high = intervals.estimate(one, rows, level)
        if whole is not None and (exact := whole.whole(one.name)) is not None:
            narrowing = (len(rows.truth) / whole.rows) ** 0.5
            value, low, high = exact, exact + (low - value) * narrowing, exact + (high - value) * narrowing
        others = {name: intervals.score(one, scored) for name, scored in sets.items() if name != headline}
        scores = {"baseline": intervals.baseline(one, learned_from, rows), **others, headline: value}
        scores |= {"low": low, "high": high}
        return {"metric": one.name} | {name: None if isnan(figure) else figure for name, figure in scores.items()}

    threads = subject.threads if rows.predicted.size > _CELLS_FOR_THREADS else 1
    records = run_all(record, _usual_metrics(subject, chosen, sets), threads)
    frame = pl.DataFrame(records, schema=dict.fromkeys(records[0], pl.Float64) | {"metric": pl.String})
    if frame[headline][0] is None:
        raise TablewoodError(
            f"The metric {chosen.name} is undefined here, since every row has the same {target}. "
            "Add rows, or choose another metric."
        )
    return frame


def _sets(subject: Subject, X: Any, y: Any, weights: Any, given: Scored) -> dict[str, Scored]:
    if (out_of_bag := predict_out_of_bag(subject, X, y, weights)) is not None:
        return {TRAINING: given, OUT_OF_BAG: out_of_bag}
    return {TRAINING if is_training_table(subject, X, y) else VALIDATION: given}


def _training_sets(subject: Subject, train: Any, target: str) -> dict[str, Scored]:
    if isinstance(train, tuple) and len(train) not in (2, 3):
        raise TablewoodError("train= takes a table that holds the target, or (X, y), or (X, y, sample_weight).")
    X, y, weights = (*train, None)[:3] if isinstance(train, tuple) else (train, target, None)
    X, y, _ = take_target(subject.model, X, y)
    given, out_of_bag = predict_labelled(subject, X, y, target, weights), predict_out_of_bag(subject, X, y, weights)
    return {TRAINING: given} | ({} if out_of_bag is None else {OUT_OF_BAG: out_of_bag})


def _usual_metrics(subject: Subject, chosen: Metric, sets: dict[str, Scored]) -> list[Metric]:
    """The chosen one, then those of its task that mean something here."""
    others = [one for one in METRICS.values() if one.task == chosen.task and one != chosen]
    if subject.classes is None:
        positive = all(rows.truth.min() > 0 and rows.predicted.min() >= 0 for rows in sets.values())
        return [chosen, *(one for one in others if one.name != "rmsle" or positive)]
    if has_probabilities(subject):
        return [chosen, *others]
    if chosen.name != "accuracy":
        raise TablewoodError(f"{chosen.name} needs probabilities, and this model has no predict_proba. Use accuracy.")
    return [chosen]
