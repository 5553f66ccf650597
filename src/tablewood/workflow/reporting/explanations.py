"""The model's answers, as the figures of the report's middle."""

from tablewood.notices import quietly
from tablewood.report.contents import Explanations
from tablewood.report.figures.drivers import clear_columns, drivers_figure
from tablewood.report.figures.effects import effect_figure, interaction_figure
from tablewood.report.figures.examples import example_figure
from tablewood.report.words import Units
from tablewood.workflow.reporting.examples import explained_rows
from tablewood.workflow.reporting.questions import Questions
from tablewood.workflow.study import Study

_CURVES, _MOST_DERIVED = 4, 1
_FEWEST_ROWS = 2  # that can be shuffled


def explain_model(study: Study, units: Units) -> Explanations | None:
    """None where there is nothing to explain: a model with no signal has only fitted noise."""
    if not study.has_signal or len((questions := Questions.about(study)).rows) < _FEWEST_ROWS:
        return None
    with quietly():  # a level that only held-out rows have is no news: the final model knows it
        importance = questions.importance()
        clear = clear_columns(importance)
        # Few rows leave no column clear of chance, though the model as a whole is.
        main = clear or importance.columns[:1]
        columns = [*main[:_CURVES], *questions.derived_columns()[:_MOST_DERIVED]]
        curves = [questions.dependence(column) for column in columns]
        surface = questions.strongest_pair(main)
        examples = explained_rows(study, questions)
    first, in_logs = examples[0].contributions, questions.subject.scale == "log1p"
    return Explanations(
        main_columns=clear,
        drivers=drivers_figure(importance),
        effects=[effect_figure(curve, units, in_logs) for curve in curves],
        interaction=None if surface is None else interaction_figure(surface, units, in_logs),
        examples=[example_figure(example, units) for example in examples],
        scale=first.scale,
        approximation=first.approximation,
    )
