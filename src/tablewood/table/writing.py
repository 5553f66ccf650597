"""Writing a table that a spreadsheet can open safely."""

import os

import polars as pl

from tablewood.atomic import write_atomically
from tablewood.table.forks import require_polars
from tablewood.table.names import unique_names
from tablewood.table.plain import side_by_side

_FORMULA = r"^(\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])"
_NEGATIVE_NUMBER = r"^ *-[$€£¥]?[.,]?[0-9]([0-9.,]|[' \u00a0][0-9]{3})*([eE][-+]?[0-9]+)? ?[%$€£¥]? *$"


def write_csv(frame: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write the whole file or nothing. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    require_polars()
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    safe = side_by_side(frame.to_dict()).with_columns(_defused(text).name.keep())
    names = pl.DataFrame({"name": frame.columns}, schema={"name": pl.String}).select(_defused(pl.col("name")))
    safe.columns = unique_names(names.to_series())
    with write_atomically(path) as file:
        safe.write_csv(file)


def _defused(text: pl.Expr) -> pl.Expr:
    return pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_NEGATIVE_NUMBER)).then("'" + text).otherwise(text)
