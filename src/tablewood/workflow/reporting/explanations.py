"""The model's answers, as the figures of the report's middle."""

from tablewood.notices import quietly
from tablewood.report.charts.kinds import Figure
from tablewood.report.contents import Explanations
from tablewood.report.figures.drivers import clear_columns, drivers_figure
from tablewood.report.figures.effects import effect_figure, interaction_figure
from tablewood.report.figures.examples import example_figure
from tablewood.report.words import Units
from tablewood.workflow.reporting.examples import explained_rows
from tablewood.workflow.reporting.questions import Questions
from tablewood.workflow.study import Study

_CURVES, _CURVES_IF_UNCLEAR = 4, 2
_FEWEST_ROWS = 10  # on fewer, a column of noise often comes first
_TEXT_KINDS = ("text", "category")


def explain_model(study: Study, units: Units) -> Explanations | None:
    """None where charts would show noise: the model has no signal, or has too few unseen rows to be asked about."""
    importance = study.held_out.importance
    if not study.has_signal or importance is None or len((questions := Questions.about(study)).rows) < _FEWEST_ROWS:
        return None
    unquoted, in_logs = identifying_columns(study), questions.subject.scale == "log1p"
    with quietly():  # a level that only held-out rows have is no news: the final model knows it
        explained, final = list(questions.subject.column_features), set(study.kept_columns)
        # Few rows leave few columns clear of chance, so one standard error is enough to earn a curve.
        ranked = zip(importance.columns, importance.values > importance.errors, strict=True)
        main = [column for column, matters in ranked if matters and column in explained] or explained[:1]
        drawn, derived = [column for column in main if column not in unquoted], list(questions.formulas())[:1]
        most = _CURVES if clear_columns(importance) else _CURVES_IF_UNCLEAR
        curves = [questions.dependence(column) for column in [*drawn[: most - len(derived)], *derived]]
        interaction = _interaction(study, questions, drawn, units, in_logs)
        examples = explained_rows(study, questions)
    return Explanations(
        main_columns=clear_columns(importance),
        drivers=drivers_figure(importance),
        only_here=[column for column in explained if column not in final],
        only_final=[column for column in study.kept_columns if column not in explained],
        effects=[effect_figure(curve, units, in_logs) for curve in curves],
        interaction=interaction,
        unquoted=[column for column in main[:most] if column in unquoted],
        examples=[example_figure(example, units, unquoted) for example in examples],
        table="validation table" if "valid" in study.settings else "table",
        scale=examples[0].contributions.scale,
        approximation=examples[0].contributions.approximation,
    )


def identifying_columns(study: Study) -> set[str]:
    """Text in which most rows have a value of their own, such as names. A chart of it would only give people away."""
    rows = dict(study.sampled).get("columns", study.rows)  # among which the values were counted
    return {
        one.name
        for one in study.column_roles
        if one.kind in _TEXT_KINDS and 2 * (one.distinct or 0) > rows * (1 - (one.missing or 0))
    }


def _interaction(study: Study, questions: Questions, columns: list[str], units: Units, in_logs: bool) -> Figure | None:
    """The study's own pair, if it found one. Two columns that a derived one joins have their curve already."""
    joined = list(questions.formulas().values())

    def usable(pairs: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
        return [pair for pair in pairs if set(pair) <= set(columns) and set(pair) not in joined]

    noted = [one.columns for one in study.findings if one.kind == "interaction"]
    pairs = usable(noted) or usable(questions.interacting(columns))
    return interaction_figure(questions.surface(pairs[0]), units, in_logs) if pairs else None
