"""A table as another library's model was given it."""

import os
from collections.abc import Sequence
from typing import Any

import polars as pl

from tablewood.table.frames import is_pandas
from tablewood.table.names import match_columns, unique_names
from tablewood.table.sources import as_frame
from tablewood.table.typed import type_table


def read_plainly(path: str | os.PathLike[str]) -> pl.DataFrame:
    """Numbers, true and false are typed. Dates, "yes" and "no" stay text, as other readers of files leave them."""
    cells = as_frame(path)
    columns = []
    for raw, typed in zip(cells, type_table(cells, problems={}).frame, strict=True):
        if raw.dtype != pl.String:
            columns.append(raw)
            continue
        text = raw.set(typed.is_null(), None)  # type: ignore[arg-type]
        is_truth = typed.dtype == pl.Boolean and text.str.to_lowercase().is_in(["true", "false"]).all()
        columns.append(typed if typed.dtype.is_numeric() or is_truth else text)
    return pl.DataFrame(columns)


def select_columns(X: Any, fitted: Sequence[str], needed: Sequence[str]) -> Any:
    """A frame of those `fitted` columns that X has, in their order. It must have the `needed` ones."""
    table: Any = X if is_pandas(X) or isinstance(X, pl.DataFrame) else as_frame(X)
    given = {name: position for position, name in enumerate(unique_names(table.columns))}
    found = dict(zip(needed, match_columns(needed, fitted, list(given)), strict=True))
    positions = [given[own] for name in fitted if (own := found.get(name, name)) in given]
    if positions == list(given.values()):
        return table
    return table.iloc[:, positions] if is_pandas(table) else table[:, positions]
