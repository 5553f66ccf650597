"""Gathering everything that a study's report holds."""

import math

from tablewood.explain.wording import count, figure
from tablewood.report.charts.kinds import Figure
from tablewood.report.contents import Contents
from tablewood.report.figures.scores import drift_figure, headline_figure, models_figure, segments_figure
from tablewood.report.tables import Table
from tablewood.report.words import SHARES, Units, name
from tablewood.workflow.reporting.explanations import explain_model
from tablewood.workflow.reporting.failures import failure_figures
from tablewood.workflow.reporting.overview import columns_table, overview_of
from tablewood.workflow.reporting.reproducing import recipe_of
from tablewood.workflow.study import Study


def gather_contents(study: Study) -> Contents:
    units = Units.of(study.held_out.truth) if study.task == "regression" else SHARES
    overview, explanations, score = overview_of(study), explain_model(study, units), study.score
    scores = {one.model: one.validation for one in study.scores}
    segments = segments_figure(study.segments) if study.segments and study.segments.segments else None
    roles: dict[str, list[str]] = {"target": [], "used": [], "derived": []}
    for column in study.column_roles:
        roles.setdefault(column.role, []).append(column.name)
    drift, drift_note = _drift(study)
    return Contents(
        overview=overview,
        has_signal=study.has_signal,
        headline=headline_figure(study.metric, score.value, score.baseline, study.has_signal),
        checked=_checked(study),
        models=models_figure(study.metric, scores, score.model, (score.low, score.high), score.level),
        explanations=explanations,
        why_unexplained=_why_unexplained(study),
        segments=segments,
        failures=failure_figures(study, units),
        failure_note=_failure_note(study),
        drift=drift,
        drift_note=drift_note,
        skipped=Table(["Step", "Why"], study.skipped),
        columns=columns_table(study.column_roles),
        roles={role: names for role, names in roles.items() if names},
        recipe=recipe_of(study),
        seconds=study.seconds,
    )


def _checked(study: Study) -> list[str]:
    sentences, score = [f"On rows that the model had not learned from: {study.split}."], study.score
    if math.isfinite(score.low + score.high):
        ends = f"{figure(score.low)} to {figure(score.high)}"
        sentences.append(f"The {score.level:.0%} interval of its {study.metric} is {ends}.")
    return sentences


def _why_unexplained(study: Study) -> str:
    if study.has_signal:
        return "The validated model has too few unseen rows to be asked about its columns: charts would show chance."
    return "The model does no better than the baseline, so its columns are not charted: that would only show noise."


def _failure_note(study: Study) -> str:
    notes = [f"From the {count(study.score.rows, 'held-out row')}."]
    if study.held_out.weights is not None:
        notes.append("Scores and the sizes of misses are weighted; counts, dots and averages take each row once.")
    if study.segments is not None and not study.segments.segments:
        notes.append("No group of them is predicted clearly worse than the rest.")
    return " ".join(notes)


def _drift(study: Study) -> tuple[Figure | None, str]:
    drift = study.drift
    if drift is None:
        reasons = [one.reason for one in study.skipped if one.step == "drift"]
        remedy = "Once there are new rows, tw.drift compares them with these."
        return None, " ".join(["Whether new rows differ from old ones was not checked.", *reasons[:1], remedy])
    by_time = study.time is not None and "valid" not in study.settings
    new = f"the latest training rows, by {name(study.time)}," if by_time else "the rows of the validation table"
    if not drift.columns:
        return None, f"No column clearly tells {new} from the others (AUC {drift.auc:.2f}; 0.5 is chance)."
    chart = drift_figure(drift, new, frozenset(drift.columns) - frozenset(study.kept_columns))
    return chart, "A model can mislead once new rows no longer look like those that it learned from."
