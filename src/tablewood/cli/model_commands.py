"""The commands that start from a saved model."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tablewood as tw
from tablewood.cli import options
from tablewood.cli.running import Answer, progress
from tablewood.errors import TablewoodError


def predict(
    model: options.Model,
    table: options.Table,
    out: Annotated[Path, Option(metavar="FILE", help="The CSV file to write.")],
    keep: Annotated[list[str] | None, options.column("Copy a column across, such as an id. Repeatable.")] = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add each class's probability.")] = False,
    interval: Annotated[
        float | None, Option(metavar="LEVEL", help="Add a range that holds this share of true values, such as 0.9.")
    ] = None,
    out_of_range: Annotated[
        bool, Option("--out-of-range", help="Flag rows unlike those of training, and say why.")
    ] = False,
    reasons: Annotated[int, Option(metavar="N", min=0, help="Add the N columns that move each row most.")] = 0,
    method: Annotated[str, Option(metavar="NAME", help="For reasons: shap, or the much quicker path.")] = "shap",
    date_order: options.DateOrder = None,
    sheet: options.Sheet = None,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    threads: options.Threads = None,
    json: options.Json = False,
) -> Answer:
    """Write a prediction for each row of a file of any size."""
    from tablewood.atomic import check_outputs
    from tablewood.cli.views.model import written_in_words
    from tablewood.workflow.predictions.feeding import model_file, open_model

    check_outputs([out], [model_file(model)])
    progress("Predicting", 0.0)
    fitted = open_model(model, date_order, threads, memory)
    with options.located(table, scheduler, memory, sheet) as rows:
        written = tw.write_predictions(
            fitted,
            rows,
            out,
            keep=keep,
            probabilities=probabilities,
            interval=interval,
            out_of_range=out_of_range,
            reasons=reasons,
            method=method,
            sheet=None if scheduler else sheet,
            progress=progress,
        )
    return Answer(lambda: asdict(written), list, written_in_words(written))


def evaluate(
    model: options.Model,
    table: options.Table,
    target: options.Labels = None,
    metric: options.Metric = None,
    date_order: options.DateOrder = None,
    sheet: options.Sheet = None,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    threads: options.Threads = None,
    json: options.Json = False,
) -> Answer:
    """Score a model on a table that has labels."""
    from tablewood.cli.views.model import evaluation_values, evaluation_view
    from tablewood.workflow.predictions.feeding import open_model

    progress("Scoring the model")
    fitted = open_model(model, date_order, threads, memory)
    with options.located(table, scheduler, memory, sheet) as rows:
        found = tw.evaluate(fitted, rows, target, metric=metric, sheet=None if scheduler else sheet)
    return Answer(lambda: evaluation_values(found), lambda: evaluation_view(found))


def explain(
    model: options.Model,
    table: Annotated[Path | None, Argument(metavar="[TABLE]", help=options.TABLE_HELP)] = None,
    row: Annotated[
        int | None,
        Option(metavar="N", help="Explain this row. Row 1 is the first below the header; empty rows do not count."),
    ] = None,
    method: Annotated[
        str | None,
        Option(metavar="NAME", help="shap by default. For a row, also path; for the model, permutation or impurity."),
    ] = None,
    top: Annotated[int, Option(metavar="N", min=1, help="How many columns to show.")] = 12,
    target: options.Labels = None,
    date_order: options.DateOrder = None,
    sheet: options.Sheet = None,
    threads: options.Threads = None,
    json: options.Json = False,
) -> Answer:
    """Show why a row got its prediction, or what drives the model."""
    from tablewood.cli.views import model as views
    from tablewood.workflow.predictions.explaining import drivers, explain_row
    from tablewood.workflow.predictions.feeding import open_model

    progress("Explaining")
    fitted = open_model(model, date_order, threads)
    if row is None:
        ranked = drivers(fitted, table, method, target, sheet, progress)
        return Answer(lambda: views.drivers_values(ranked), lambda: views.drivers_view(ranked, top))
    if table is None:
        raise TablewoodError("--row picks a row of a table. Name the table after the model.")
    found, prediction = explain_row(fitted, table, row, method, sheet, progress)
    return Answer(lambda: views.row_values(found, row, prediction), lambda: views.row_view(found, row, prediction, top))
