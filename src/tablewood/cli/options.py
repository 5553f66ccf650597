"""The arguments that several commands share, and the reading of those that have a form of their own."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tablewood.errors import TablewoodError

TABLE_HELP = "A CSV, Parquet, Feather, xlsx or JSON Lines file; a folder or a glob of them."


def column(meaning: str) -> Any:
    return Option(metavar="COLUMN", help=meaning)


def _limit_polars(threads: int | None) -> int | None:
    if threads is not None:
        os.environ.setdefault("POLARS_MAX_THREADS", str(threads))  # read once, when Polars first works
    return threads


Table = Annotated[Path, Argument(metavar="TABLE", help=TABLE_HELP)]
Model = Annotated[Path, Argument(metavar="MODEL", help="A model.tw from `tablewood fit`, or its folder.")]
Folder = Annotated[Path | None, Option(metavar="FOLDER", help="Write model.tw, report.html and summary.json here.")]
Labels = Annotated[str | None, column("The labels, if not named as at fit.")]
Group = Annotated[str | None, column("Keep rows with the same value on one side of every split.")]
Weight = Annotated[str | None, column("How much each row counts.")]
Ignore = Annotated[list[str] | None, column("Leave a column out. Repeatable.")]
Keep = Annotated[list[str] | None, column("Use a column even if it looks like a leak or useless. Repeatable.")]
Metric = Annotated[
    str | None, Option(metavar="NAME", help="rmse, rmsle, mae or r2; for classes, log_loss, auc or accuracy.")
]
Task = Annotated[str | None, Option("--task", metavar="TASK", help="regression or classification.")]
Kinds = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=KIND", help="Read a column as a number, date, text or category. Repeatable."),
]
DateOrder = Annotated[str | None, Option(metavar="ORDER", help="day-first or month-first, for 03/04/2020.")]
Preparation = Annotated[Path | None, Option(metavar="FILE", help="A JSON file of orders, placeholders and formulas.")]
Effort = Annotated[str, Option(metavar="LEVEL", help="standard fits a blend, and quick a forest alone.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook to read.")]
Threads = Annotated[int | None, Option(metavar="N", min=1, callback=_limit_polars, help="All cores, unless given.")]
Memory = Annotated[
    str | None, Option(metavar="AMOUNT", help="The most to use, such as 4GB. Half of all, unless given.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster, which reads the files.")]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="The same seed gives the same result.")]
# Commands only declare this one. running.py reads it itself, so that a bad command line is answered in JSON too.
Json = Annotated[bool, Option("--json", help="Print one JSON object, for scripts.")]


@contextmanager
def located(table: Path, scheduler: str | None, memory: str | None, sheet: str | None) -> Iterator[Any]:
    """The table, as the library takes it."""
    from tablewood.table.parts.opening import files_on_cluster

    with nullcontext(table) if scheduler is None else files_on_cluster(table, scheduler, memory, sheet) as opened:
        yield opened


def reading(kinds: list[str] | None, date_order: str | None, preparation: Path | None, sheet: str | None) -> Any:
    """As keywords of `tw.fit`."""
    return {
        "kinds": dict(map(_kind, kinds)) if kinds else None,
        "date_order": date_order,
        "preparation": preparation and _preparation(preparation),
        "sheet": sheet,
    }


def _kind(pair: str) -> tuple[str, str]:
    name, _, kind = pair.rpartition("=")  # a column's name may hold "=", and a kind's never does
    if not name or not kind:
        raise TablewoodError(f"--kind takes COLUMN=KIND, such as --kind zip=category; got {pair!r}.")
    return name, kind


def _preparation(path: Path) -> Any:
    from tablewood.table.preparation import Preparation

    try:
        choices = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise TablewoodError(
            f'{path} is not JSON ({error}). Write such as {{"missing": {{"year": [1000]}}}}.'
        ) from None
    return Preparation.from_dict(choices)
