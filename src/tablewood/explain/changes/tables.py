"""Changing the user's own table. A plain model gets the kind of table, and the types, that it was given."""

import os
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.mixture import mixture_of
from tablewood.explain.subject import Subject, fitted_model
from tablewood.models.base import Model
from tablewood.models.imported.tables import read_plainly
from tablewood.notices import quietly
from tablewood.table.frames import frame_of, is_pandas
from tablewood.table.names import find_column, unique_names
from tablewood.table.sources import as_columns, as_frame, has_no_names
from tablewood.table.typed import TypedTable


def opened(model: Any, X: Any) -> Any:
    """X in memory. Our own models type a file's cells as they were fitted; for others it is typed here."""
    if isinstance(X, (str, os.PathLike)):
        return as_frame(X) if reads_cells(model) else read_plainly(X)
    if isinstance(X, TypedTable):
        return X if reads_cells(model) else X.frame
    X = X.collect() if isinstance(X, pl.LazyFrame) else X
    has_blank = (isinstance(X, pl.DataFrame) or is_pandas(X)) and not all(str(name).strip() for name in X.columns)
    return as_frame(X) if has_blank and reads_cells(model) else X  # named now, before any column is left out


def reads_cells(model: Any) -> bool:
    """Whether the model's schema is all that reads a table."""
    model = fitted_model(model)
    is_ours = isinstance(model, Model) and getattr(model, "schema_", None) is not None
    return is_ours and not mixture_of(model).reads_table


def pickable(X: Any) -> Any:
    """X in a form that `take_rows` takes."""
    return X if isinstance(X, TypedTable) else changeable(X)


def changeable(X: Any) -> Any:
    """X as an array, a pandas frame or a Polars frame."""
    if is_pandas(X) or isinstance(X, pl.DataFrame):
        return X
    if isinstance(X, TypedTable):
        return X.frame
    if has_no_names(X):
        array = np.asarray(X)
        return np.array(X, object) if array.dtype.kind == "U" and array is not X else array
    return as_frame(X)


def name_column(asked: Any, names: Iterable[str]) -> str:
    """The one of `names` that is meant by a name, or by a position among them."""
    names = list(names)
    is_position = isinstance(asked, int | np.integer) and str(asked) not in names and -len(names) <= asked < len(names)
    return names[asked] if is_position else find_column(asked, names)


def is_list(value: Any) -> bool:
    """Whether several columns are named: by a list, a tuple, an array or a frame's index."""
    return isinstance(value, (list, tuple, pl.Series)) or getattr(value, "ndim", 0) == 1


def declared_levels(X: Any, name: str) -> list[str]:
    """A column's levels, where its type gives them an order."""
    if isinstance(X, pl.DataFrame) and isinstance(dtype := X.schema.get(name), pl.Enum):
        return dtype.categories.to_list()
    if is_pandas(X) and getattr(dtype := dict(X.dtypes.items()).get(name), "ordered", False):
        return list(map(str, dtype.categories))  # type: ignore[union-attr]
    return []


def without_column(X: Any, name: str) -> Any:
    table = changeable(X)
    names = unique_names(table.columns) if isinstance(table, pl.DataFrame) else list(as_columns(table[:1]))
    position = names.index(find_column(name, names))
    return take_columns(table, [index for index in range(len(names)) if index != position])


def take_columns(table: Any, positions: list[int]) -> Any:
    if isinstance(table, pl.DataFrame):
        return frame_of(map(table.to_series, positions))
    return table.take(positions, axis=1)


def take_rows(table: Any, rows: np.ndarray) -> Any:
    """A copy of some rows, or of some values of one column."""
    if isinstance(table, TypedTable):
        return table.take(rows)
    return table.take(rows).reset_index(drop=True) if hasattr(table, "iloc") else table[rows]


def stack_rows(first: Any, second: Any) -> Any:
    """Two tables with the same columns in the same order, as one."""
    if type(first) is not type(second):
        raise TablewoodError(f"X is a {type(first).__module__.split('.')[0]} table. Give background= as one too.")
    if is_pandas(first):
        return sys.modules["pandas"].concat([first, second.set_axis(first.columns, axis=1)], ignore_index=True)
    if isinstance(first, pl.DataFrame):
        second = second.rename(dict(zip(second.columns, first.columns, strict=True)))
        return pl.concat([first, second], how="vertical_relaxed")
    return np.concatenate((first, second))


def column_at(table: Any, position: int) -> Any:
    if isinstance(table, pl.DataFrame):
        return table.to_series(position)
    return table.iloc[:, position] if is_pandas(table) else table[:, position]


def replace_column(table: Any, position: int, values: Any) -> Any:
    """May change `table`, so give it a copy. The values are an array, or come from `column_at` and `take_rows`."""
    if isinstance(table, pl.DataFrame):
        return table.replace_column(position, pl.Series(table.columns[position], values, nan_to_null=True))
    if is_pandas(table):
        table.isetitem(position, values)
        return table
    table = table.astype(np.result_type(table, values), copy=False)
    table[:, position] = values
    return table


def plain_outputs(subject: Subject, table: Any) -> np.ndarray:
    """A plain model's predictions as trees would give them: (rows, outputs), with one output for two classes."""
    with quietly():  # changed rows would repeat every notice
        return as_outputs(subject.predict(table))


def as_outputs(predictions: np.ndarray) -> np.ndarray:
    if predictions.ndim == 1:
        return predictions[:, None]
    return predictions[:, 1:] if predictions.shape[1] == 2 else predictions


def count_outputs(subject: Subject) -> int:
    return 1 if subject.classes is None or len(subject.classes) == 2 else len(subject.classes)
