"""Every accepted kind of table to untyped columns."""

import os
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table import frames
from tablewood.table.forks import require_polars
from tablewood.table.limits import check_width
from tablewood.table.names import unique_names


def as_frame(source: Any, *, sheet: str | int | None = None) -> pl.DataFrame:
    """The table as a Polars frame, with nothing interpreted: a text file's cells are text, as saved.

    Its columns have the same `unique_names` in every form.
    """
    table = _open(source, sheet)
    return frames.with_unique_names(table) if isinstance(table, pl.DataFrame) else frames.to_frame(table)


def as_columns(source: Any, *, sheet: str | int | None = None) -> frames.RawColumns:
    """As `as_frame`, without the cost of building a frame."""
    table = _open(source, sheet)
    return frames.from_polars(table) if isinstance(table, pl.DataFrame) else table


class Opened(NamedTuple):
    columns: frames.RawColumns
    pointed: Collection[str] = ()  # of floats that were text with a certain decimal point
    has_semicolons: bool = False  # between its cells, as where the decimal mark is a comma


def open_to_type(source: Any, as_written: Collection[str], sheet: str | int | None = None) -> Opened:
    """As `as_columns`, but a text file's plain numbers may be numbers already, except in the columns `as_written`."""
    if isinstance(source, (str, os.PathLike)):
        from tablewood.table.files.opening import has_semicolons, read_cast
        from tablewood.table.parts.folders import input_files, names_many

        if not names_many(source):
            require_polars()
            frame, separator = read_cast(source, sheet, as_written)
            floats = [name for name, dtype in frame.schema.items() if dtype == pl.Float64] if separator else []
            return Opened(as_columns(frame), set(floats), separator == ";")
        return Opened(as_columns(source, sheet=sheet), (), has_semicolons(input_files(source)[0]))
    return Opened(as_columns(source, sheet=sheet))


def is_dask(source: Any) -> bool:
    return type(source).__module__.startswith("dask.dataframe")


def has_no_names(source: Any) -> bool:
    """Whether the source's columns are known only by position."""
    if isinstance(source, np.ndarray):
        return not source.dtype.names
    if isinstance(source, (list, tuple)):
        return bool(source) and not isinstance(source[0], Mapping)
    if isinstance(source, pl.DataFrame):  # whose columns take long to list
        return False
    return hasattr(source, "__array__") and not hasattr(source, "columns") and not hasattr(source, "keys")


def _open(source: Any, sheet: str | int | None) -> pl.DataFrame | frames.RawColumns:
    if isinstance(source, (str, os.PathLike)):
        from tablewood.table.files.opening import read_file
        from tablewood.table.parts.folders import names_many, read_files

        require_polars()
        source = read_files(source, sheet) if names_many(source) else read_file(source, sheet)
    elif sheet is not None:
        raise TablewoodError("sheet= goes with the path of a workbook. Leave it out for a table in memory.")
    if hasattr(source, "tocsr"):
        raise TablewoodError("Sparse input is not supported. Make it dense with .toarray().")
    if hasattr(source, "source_columns") and hasattr(type(source), "frame"):  # typed already
        source = source.frame
    if is_dask(source):
        raise TablewoodError(
            "This takes a table in memory, which a Dask DataFrame is not. Give some of its rows, as with "
            ".sample(frac=0.01).compute()."
        )
    if frames.is_pandas(source):
        return frames.from_pandas(source)
    if frames.is_pandas(source, "Series") and source.index.inferred_type == "string":  # one row of a frame
        source = source.to_dict()
    if isinstance(source, Mapping):
        return frames.from_dict(source)
    if has_no_names(source) or isinstance(source, np.ndarray):
        return frames.from_array(_as_array(source))
    if isinstance(source, (list, tuple)):
        return frames.from_records(source)
    require_polars()
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    elif not isinstance(source, pl.DataFrame) and hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema"):
        if hasattr(source, "rename_columns"):
            source = source.rename_columns(unique_names(source.schema.names))
        source = pl.DataFrame(source)
    if not isinstance(source, pl.DataFrame):
        raise TablewoodError(
            f"A {type(source).__name__} is not a table. Give a file's path, a pandas, Polars or Arrow table, "
            f"a two-dimensional array, a dict, or a list of dicts."
        )
    check_width(source.width)
    return source


def _as_array(source: Any) -> np.ndarray:
    if isinstance(source, np.ma.MaskedArray):
        return source
    if not isinstance(source, (list, tuple)):
        return np.asarray(source)
    for number, row in enumerate(source, 1):
        if not frames.is_scalar(row) and not frames.is_scalar(source[0]) and len(row) != len(source[0]):
            raise TablewoodError(f"Row {number} has {len(row)} cells where the first has {len(source[0])}. Fill it up.")
    return np.array(source, dtype=object)
