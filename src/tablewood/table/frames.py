"""Tables in memory to raw columns. Numbers stay NumPy arrays, which costs nothing however wide the table is."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.forks import require_polars
from tablewood.table.limits import check_width
from tablewood.table.names import unique_names
from tablewood.table.parsing.numbers import EXACT, spell_among_text

RawColumn = pl.Series | np.ndarray
RawColumns = dict[str, RawColumn]


def is_pandas(source: Any, name: str = "DataFrame") -> bool:
    return isinstance(source, getattr(sys.modules.get("pandas"), name, ()))


def is_arrow_text(values: Any) -> bool:
    """Whether it is a pandas column that holds its text as Polars does."""
    dtype = getattr(values, "dtype", None)
    return is_pandas(values, "Series") and getattr(dtype, "storage", None) == "pyarrow" and dtype.type is str  # type: ignore[union-attr]


def is_scalar(value: Any) -> bool:
    return isinstance(value, (str, bytes)) or not hasattr(value, "__len__")


def to_frame(columns: RawColumns) -> pl.DataFrame:
    require_polars()
    # Given the arrays themselves, Polars starts a pool of threads, which takes three times as long.
    return pl.DataFrame({name: _as_series(column) for name, column in columns.items()})


def _as_series(column: RawColumn) -> pl.Series:
    return pl.Series(column, nan_to_null=True) if isinstance(column, np.ndarray) else column


def frame_of(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Under their own names. Given a list, Polars would change a blank one, which another library may need."""
    return pl.DataFrame({column.name: column for column in columns})


def with_unique_names(frame: pl.DataFrame) -> pl.DataFrame:
    if (names := unique_names(frame.columns)) != frame.columns:
        frame = frame.clone()
        frame.columns = names
    return frame


def from_polars(frame: pl.DataFrame) -> RawColumns:
    return dict(zip(unique_names(frame.columns), frame.get_columns(), strict=True))


def from_pandas(frame: Any) -> RawColumns:
    check_width(frame.shape[1])
    # pandas does not promise this method, which is ten times quicker than making a Series of each column.
    arrays = getattr(frame, "_iter_column_arrays", lambda: (column.array for _, column in frame.items()))()
    return dict(zip(unique_names(frame.columns.tolist()), map(_from_pandas_array, arrays), strict=True))


def from_array(array: np.ndarray) -> RawColumns:
    if array.dtype.names:
        return {name: from_values(array[name]) for name in array.dtype.names}
    if array.ndim != 2:
        raise TablewoodError(
            f"A table has rows and columns, but this array has shape {array.shape}. "
            "Reshape your data with array.reshape(-1, 1) for one column, or array.reshape(1, -1) for one row."
        )
    if not array.shape[1]:
        raise TablewoodError(f"The array has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required.")
    check_width(array.shape[1])
    return {f"x{position}": from_values(column) for position, column in enumerate(array.T)}


def from_dict(source: Mapping[Any, Any]) -> RawColumns:
    """Columns by name, or one row. Beside columns, a single value holds for every row."""
    check_width(len(source))
    keys = dict.fromkeys(key for values in source.values() if isinstance(values, Mapping) for key in values)
    source = {  # pandas' to_dict() gives each column as {row: value}
        name: list(map(values.get, keys)) if isinstance(values, Mapping) else values for name, values in source.items()
    }
    lengths = {len(values): name for name, values in source.items() if not is_scalar(values)}
    if len(lengths) > 1:
        listed = ", ".join(f"{name!r} has {length}" for length, name in lengths.items())
        raise TablewoodError(f"The columns differ in length: {listed}. Give each one value per row.")
    rows = next(iter(lengths), 1)
    columns = [from_values([values] * rows if is_scalar(values) else values) for values in source.values()]
    return dict(zip(unique_names(source), columns, strict=True))


def from_records(records: Sequence[Any]) -> RawColumns:
    """A key that a record lacks is a gap."""
    names: dict[Any, Any] = {}
    for number, record in enumerate(records, 1):
        if type(record) is not dict and not isinstance(record, Mapping):
            raise TablewoodError(f"Row {number} is {record!r:.60}. Give each row as a dict from column name to value.")
        names.update(record)
    check_width(len(names))
    return from_dict({name: [record.get(name) for record in records] for name in names})


def from_values(values: Any) -> RawColumn:
    """Any one-dimensional thing as a raw column."""
    if isinstance(values, pl.Series):
        return values
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    if hasattr(values, "iloc"):
        return _from_pandas_array(values.array)
    if isinstance(values, np.ndarray) and values.ndim == 1 and _is_numeric(values.dtype):
        return np.asarray(values)
    require_polars()
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return pl.Series(values)
    if isinstance(values, np.ndarray) and values.dtype.kind in "mM":
        return pl.Series(values.astype(f"{values.dtype.kind}8[us]"))
    return _from_objects(values.tolist() if isinstance(values, np.ndarray) else list(values))


def _is_numeric(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _from_pandas_array(column: Any) -> RawColumn:
    dtype = column.dtype
    if _is_numeric(dtype):
        return column
    if isinstance(dtype, np.dtype) or type(column).__name__ == "NumpyExtensionArray":
        return from_values(np.asarray(column))
    require_polars()
    if dtype.name == "category":
        levels = pl.Series(from_values(dtype.categories.to_series()))
        codes = pl.Series(column.codes.astype(np.int32))
        return levels.gather(codes.set(codes < 0, None))
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(_ArrowStream(column.__arrow_array__()))
    if dtype.kind == "M":  # with a time zone, or sparse
        return from_values(np.asarray(column.tz_convert(None) if hasattr(dtype, "tz") else column))
    if _is_numeric(plain := getattr(dtype, "numpy_dtype", None)):
        values = pl.Series(column.to_numpy(dtype=plain, na_value=plain.type(0)))  # type: ignore[union-attr]
        return values.scatter(np.flatnonzero(column.isna()), None)
    return _from_objects(column.tolist())


class _ArrowStream:
    """Hands Polars the buffers alone, which is several times quicker than its path for pyarrow's own types."""

    def __init__(self, array: Any) -> None:
        self.__arrow_c_stream__ = array.__arrow_c_stream__


def _from_objects(values: list[Any]) -> RawColumn:
    kinds = set(map(type, values)) - {type(None)}
    if kinds and kinds <= {int, float, Decimal} and (kinds == {float} or not any(map(_is_too_long, values))):
        return pl.Series(values, dtype=pl.Int64) if kinds == {int} else np.array(values, dtype=np.float64)
    if kinds == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if kinds - {str}:
        values = [value if type(value) is str else spell_among_text(value) for value in values]
    try:
        return pl.Series(values, dtype=pl.String)
    except UnicodeEncodeError as error:
        raise TablewoodError(f"The cell {error.object!r:.60} is not valid text. Load it in its own encoding.") from None


def _is_too_long(number: Any) -> bool:
    """Whether float64 may round an exact number."""
    return number is not None and type(number) is not float and number == number and abs(number) >= EXACT
