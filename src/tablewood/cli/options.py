"""The arguments that several commands share, and checks on what was typed."""

from pathlib import Path
from typing import Annotated

import typer

from tablewood.errors import TablewoodError

Table = Annotated[Path, typer.Argument(metavar="TABLE", help="A CSV, Parquet, Feather, xlsx or JSON Lines file.")]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A model.tw written by `tablewood fit`.")]
Folder = Annotated[Path | None, typer.Option(metavar="FOLDER", help="Where to write model.tw and summary.json.")]
Metric = Annotated[
    str | None, typer.Option(metavar="NAME", help="rmse, rmsle, mae or r2; for classes, log_loss, auc or accuracy.")
]
DateOrder = Annotated[
    str | None, typer.Option(metavar="ORDER", help="day-first or month-first, for dates such as 03/04/2020.")
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook to read.")]
Seed = Annotated[int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="The same seed gives the same result.")]


def parse_kinds(pairs: list[str]) -> dict[str, str]:
    kinds = {}
    for pair in pairs:
        column, _, kind = pair.rpartition("=")  # a column's name may hold "=", and a kind's never does
        if not column or not kind:
            raise TablewoodError(f"--kind takes COLUMN=KIND, such as --kind zip=category; got {pair!r}.")
        kinds[column] = kind
    return kinds


def check_csv_name(path: Path) -> None:
    if path.suffix.lower() in {".tsv", ".gz", ".zip", ".parquet", ".feather", ".xlsx", ".json", ".jsonl", ".tw"}:
        raise TablewoodError(f"This command writes CSV, which a {path.suffix} file is not. End --out in .csv.")


def check_outputs(outputs: list[Path], inputs: list[Path | None]) -> None:
    """Refuse, before any work is done, an output that cannot be a file or that is one of the inputs."""
    sources = [path.expanduser() for path in inputs if path is not None]
    for output in (path.expanduser() for path in outputs):
        folder = next(parent for parent in output.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise TablewoodError(f"Cannot write {output}: {folder} is not a folder. Choose another --out.")
        if not output.exists():
            continue
        if not output.is_file():
            raise TablewoodError(f"Cannot write {output}: it exists, and is not a file. Choose another --out.")
        if any(source.exists() and output.samefile(source) for source in sources):
            raise TablewoodError(
                f"{output} is an input of this command, and is never overwritten. Choose another --out."
            )
