"""What users pass as X, y and weights, turned into the arrays that the engine takes.

An array of numbers goes straight through, and never meets Polars. Anything else is a table, and gets a schema.
"""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from sklearn.exceptions import DataConversionWarning

from tablewood.errors import TablewoodError
from tablewood.notices import notify
from tablewood.table.limits import check_width
from tablewood.table.parts.chance import value_keys
from tablewood.table.preparation import Preparation
from tablewood.table.sources import has_no_names, is_dask
from tablewood.table.splits import group_codes
from tablewood.table.target import read_numbers
from tablewood.table.typed import TypedTable, type_table

FLOATS = np.dtype(np.float32), np.dtype(np.float64)


def numeric_matrix(X: Any) -> np.ndarray | None:
    """X as a float32 or float64 matrix that keeps its values distinct, or None if it is not an array of numbers."""
    if not has_no_names(X):
        return None
    try:
        array = np.asarray(X)
    except ValueError:  # rows of different lengths: the table layer says which
        return None
    if array.dtype.kind == "c":
        raise TablewoodError("Complex data not supported. Give the real and imaginary parts as two columns.")
    if array.dtype.kind not in "biuf":
        return None
    if array.ndim != 2:
        raise TablewoodError(
            f"X should have rows and columns, but its shape is {array.shape}. Reshape your data: X.reshape(-1, 1) "
            "makes one column, and X.reshape(1, -1) one row."
        )
    if array.dtype.kind in "iu" and array.size and max(int(array.max()), -int(array.min())) > 2**53:
        return None
    if array.dtype not in FLOATS:
        array = array.astype(np.float32 if array.itemsize <= 2 else np.float64)
    return np.where(X.mask, np.nan, array) if np.ma.is_masked(X) else array


def training_rows(X: Any, preparation: Preparation, target: str | None = None) -> np.ndarray | TypedTable:
    matrix = numeric_matrix(X) if preparation == Preparation() else None
    if matrix is None:
        rows: np.ndarray | TypedTable = type_table(X, preparation, target=target)
        if rows is not X and rows.notices:  # type: ignore[union-attr]
            notify(" ".join(rows.notices))  # type: ignore[union-attr]
    else:
        rows = matrix
        check_width(matrix.shape[1])
        if not matrix.shape[1]:
            raise TablewoodError(f"X is empty: 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required.")
    if not len(rows):
        raise TablewoodError("The table is empty: it has no rows to learn from.")
    return rows


def take_columns(X: Any, preparation: Preparation, y: Any, weights: Any, groups: Any) -> tuple[Any, Any, Any, Any]:
    """Where y, the weights or the groups are given by the name of a column, X without it, and its values."""
    given = list(map(_collected, (y, weights, groups)))
    if not (names := [one for one in given if isinstance(one, str)]):
        return X, *given  # type: ignore[return-value]
    if has_no_names(X):
        raise TablewoodError(f"X has no names, so {names[0]!r:.40} names no column. Give the values, one per row.")
    table = training_rows(X, preparation, y if isinstance(y, str) else None)
    assert isinstance(table, TypedTable)
    y, weights, groups = given
    return (
        table.drop(*names),
        table.target(y) if isinstance(y, str) else y,
        read_numbers(table.target(weights), weights) if isinstance(weights, str) else weights,
        value_keys(table.column(groups)) if isinstance(groups, str) else groups,
    )


def _collected(values: Any) -> Any:
    return values.compute() if is_dask(values) else values


def matrix_by_position(X: Any, width: int, model: str) -> np.ndarray:
    """The rows to predict, for a model that was fitted on an array of numbers."""
    matrix = numeric_matrix(X)
    if matrix is None:
        table = type_table(X)
        frame = table.frame
        texts = {column.name for column in frame if not (column.dtype.is_numeric() or column.dtype.to_python() is bool)}
        for name, column in table.typed.items():
            if others := list(frame[name].drop_nulls()[:1] if name in texts else column.reading.gap_words):
                raise TablewoodError(
                    f"The model was fitted on an array of numbers, but column {name!r} holds other values, such as "
                    f"{others[0]!r}. Give numbers, or fit the model on the table itself."
                )
        if not has_no_names(X) and frame.width == width:
            notify("The model was fitted on an array without names, so these columns are matched by position.")
        matrix = frame.cast(float).to_numpy()  # type: ignore[arg-type]
    if matrix.shape[1] != width:
        raise TablewoodError(
            f"X has {matrix.shape[1]} features, but {model} is expecting {width} features as input. "
            "Give the columns that it was fitted on, in the same order."
        )
    return matrix


def target_name(y: Any, model: str) -> str | None:
    """The name that y came with, once it is known to be a column at all."""
    if y is None:
        raise TablewoodError(f"{model} requires y to be passed, but the target y is None.")
    if isinstance(y, pl.LazyFrame):
        return y.collect_schema().names()[0]
    if isinstance(y, (str, Mapping)):
        raise TablewoodError(
            f"y should be the target's values, one per row, not {y!r:.40}. "
            "To name a column of the table, use tablewood.fit(table, target=...)."
        )
    if not is_dask(y) and getattr(y, "shape", ())[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected. It is read as one value per row."
        warnings.warn(message, DataConversionWarning, stacklevel=3)
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else None


def read_weights(weights: Any, n_rows: int, name: str = "sample_weight") -> np.ndarray:
    try:
        array = np.asarray(weights, np.float64)
    except (TypeError, ValueError) as error:
        raise TablewoodError(f"{name} should hold numbers: {error}.") from None
    if array.shape not in ((), (n_rows,)):
        raise TablewoodError(f"{name} has shape {array.shape}, but there are {n_rows:,} rows. Give one weight per row.")
    array = np.broadcast_to(array, n_rows)
    for problem, bad in (("missing or infinite", ~np.isfinite(array)), ("negative", array < 0)):
        if bad.any():
            raise TablewoodError(
                f"{name} is {problem} in {bad.sum():,} rows, such as {array[bad][0]:g} at position {bad.argmax():,}. "
                "Weights must be zero or more; zero leaves a row out."
            )
    if not array.any():
        raise TablewoodError(f"{name} is zero for every row with a target. At least one weight must be above zero.")
    return array


def read_groups(groups: Any, n_rows: int) -> np.ndarray:
    """A code for each row. The rows without a group count as one more."""
    if isinstance(groups, str) or np.shape(groups) != (n_rows,):
        raise TablewoodError(f"groups should hold one value for each of the {n_rows:,} rows, not {groups!r:.60}.")
    return group_codes(groups)
