"""Writing a table that a spreadsheet can open safely."""

import io
import os
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from tablewood.atomic import write_atomically
from tablewood.errors import TablewoodError
from tablewood.table.forks import require_polars
from tablewood.table.names import unique_names
from tablewood.table.plain import side_by_side

_FORMULA = r"^(\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])"
_NEGATIVE_NUMBER = r"^ *-[$€£¥]?[.,]?[0-9]([0-9.,]|[' \u00a0][0-9]{3})*([eE][-+]?[0-9]+)? ?[%$€£¥]? *$"
_OTHER_FORMATS = {".tsv", ".parquet", ".pq", ".feather", ".arrow", ".xlsx", ".xls", ".ods", ".json", ".jsonl"}
_OTHER_FORMATS |= {".ndjson", ".gz", ".zip", ".bz2", ".xz", ".zst", ".tw", ".html"}


def check_csv_name(path: str | os.PathLike[str]) -> None:
    if (suffix := Path(path).suffix.lower()) in _OTHER_FORMATS:
        raise TablewoodError(f"tablewood writes CSV, which a {suffix} file is not. End the name in .csv.")


def write_csv(table: pl.DataFrame | Iterable[pl.DataFrame], path: str | os.PathLike[str]) -> int:
    """Write a frame or its blocks, whole or not at all, and return the number of rows.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    require_polars()
    rows = 0
    with write_atomically(path) as file:
        for number, block in enumerate([table] if isinstance(table, pl.DataFrame) else table):
            text = io.BytesIO()  # so that a full disk is an OSError of Python's
            _safe(block).write_csv(text, include_header=not number)
            file.write(text.getbuffer())
            rows += block.height
    return rows


def _safe(frame: pl.DataFrame) -> pl.DataFrame:
    for name, dtype in frame.schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object, pl.Duration):
            raise TablewoodError(f"Column {name!r} is of the type {dtype}, which CSV cannot hold. Leave it out.")
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    safe = side_by_side(frame.to_dict()).with_columns(_defused(text).name.keep())
    names = pl.DataFrame({"name": frame.columns}, schema={"name": pl.String}).select(_defused(pl.col("name")))
    safe.columns = unique_names(names.to_series())
    return safe


def _defused(text: pl.Expr) -> pl.Expr:
    return pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_NEGATIVE_NUMBER)).then("'" + text).otherwise(text)
