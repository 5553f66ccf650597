"""The commands. Each imports what it needs when it runs, so that `--help` loads no heavy library."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import tablewood as tw
from tablewood.cli import options
from tablewood.cli.terminal import show, tell

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        show(f"tablewood {tw.__version__}")
        raise typer.Exit


@app.callback()
def about(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """A raw table goes in; a validated model comes out."""


@app.command(epilog="Example: tablewood fit sales.csv --target price --time sale_date --metric rmsle --out prices")
def fit(
    table: options.Table,
    target: Annotated[str, Option(metavar="COLUMN", help="The column to predict.")],
    out: options.Folder = None,
    time: Annotated[str | None, Option(metavar="COLUMN", help="Validate on the latest rows by this column.")] = None,
    valid: Annotated[Path | None, Option(metavar="TABLE", help="Validate on this second file.")] = None,
    metric: options.Metric = None,
    task: Annotated[str | None, Option("--task", metavar="TASK", help="regression or classification.")] = None,
    ignore: Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave a column out. Repeatable.")] = None,
    kind: Annotated[list[str] | None, Option(metavar="COLUMN=KIND", help="Set a column's kind. Repeatable.")] = None,
    date_order: options.DateOrder = None,
    sheet: options.Sheet = None,
    threads: Annotated[int | None, Option(metavar="N", min=1, help="All cores, unless given.")] = None,
    seed: options.Seed = 0,
) -> None:
    """Fit a forest to a table, and validate it."""
    _check_folder(out, [table, valid])
    study = tw.fit(
        table,
        target=target,
        time=time,
        valid=valid,
        metric=metric,
        task=task,
        ignore=ignore or (),
        kinds=options.parse_kinds(kind) if kind else None,
        date_order=date_order,
        sheet=sheet,
        n_jobs=threads,
        random_state=seed,
    )
    _finish(study, out)


@app.command(epilog="Example: tablewood predict prices/model.tw new.csv --out predictions.csv --keep sale_id")
def predict(
    model: options.Model,
    table: options.Table,
    out: Annotated[Path, Option(metavar="FILE", help="The CSV file to write.")],
    keep: Annotated[list[str] | None, Option(metavar="COLUMN", help="Copy a column across. Repeatable.")] = None,
    date_order: options.DateOrder = None,
    sheet: options.Sheet = None,
) -> None:
    """Write a prediction for each row, in the table's order."""
    from tablewood.table.writing import write_csv
    from tablewood.workflow.predictions import prediction_table

    options.check_outputs([out], [model, table])
    options.check_csv_name(out)
    predictions = prediction_table(_load(model, date_order), table, keep or (), sheet)
    write_csv(predictions, out)
    tell(f"Wrote {len(predictions):,} predictions to {out}")


@app.command(epilog="Example: tablewood evaluate prices/model.tw labelled.csv")
def evaluate(
    model: options.Model,
    table: options.Table,
    target: Annotated[str | None, Option(metavar="COLUMN", help="The labels, if not named as at fit.")] = None,
    metric: options.Metric = None,
    date_order: options.DateOrder = None,
    sheet: options.Sheet = None,
) -> None:
    """Score a model on a table that has labels."""
    show(tw.evaluate(_load(model, date_order), table, target, metric=metric, sheet=sheet))


@app.command()
def demo(
    rows: Annotated[int, Option(metavar="N", min=1, help="The size of the table.")] = 20_000,
    out: options.Folder = None,
    seed: options.Seed = 0,
) -> None:
    """Fit a made-up table of machinery auctions. Needs no download."""
    from tablewood.demo.truths import TARGET, TIME

    _check_folder(out, [])
    _finish(tw.fit(tw.demo_table(rows, seed), target=TARGET, time=TIME, metric="rmsle", random_state=seed), out)


def _load(path: Path, date_order: str | None) -> Any:
    model = tw.load(path).set_params(n_jobs=None)  # --threads was meant for the fit, perhaps on another machine
    return model if date_order is None else model.set_params(date_order=date_order)


def _check_folder(out: Path | None, inputs: list[Path | None]) -> None:
    from tablewood.workflow.study import saved_files

    if out is not None:
        options.check_outputs(list(saved_files(out)), inputs)


def _finish(study: "tw.Study", out: Path | None) -> None:
    if out is None:
        show(study)
        tell("Nothing was saved. To keep the model, add --out FOLDER.")
    else:
        model, summary = study.save(out)  # before printing, so that a closed pipe cannot cost the model
        show(study)
        tell(f"Wrote {model} and {summary}")
