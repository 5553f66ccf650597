"""Raw columns to cells: what needs no interpreting as an array of numbers, and the rest as distinct texts.

Parsing then costs time per distinct text, not per row.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from tablewood.table.distinct import distinct_texts
from tablewood.table.floats import SHORT_ROWS, as_floats, remainders_of, widen, widen_together
from tablewood.table.forks import require_polars
from tablewood.table.frames import RawColumn, RawColumns, from_values
from tablewood.table.limits import check_cell_length
from tablewood.table.parsing.dates import DAY, to_datetime
from tablewood.table.parsing.numbers import EXACT
from tablewood.table.parsing.words import spell
from tablewood.table.plain import Plain, cast_days, cast_plain
from tablewood.table.threads import each

_FLOAT32 = {pl.Float32, np.dtypes.Float32DType}


@dataclass(slots=True)
class Cells:
    """Row i holds texts[codes[i]] unless that code is -1; then numbers[i], or a gap if that is NaN or absent."""

    texts: list[str] = field(default_factory=list)
    codes: np.ndarray | None = None
    numbers: np.ndarray | None = None  # float64 or any integer type
    remainders: np.ndarray | None = None  # what float64 rounds off integers beyond 2^53
    moments: bool = False  # the numbers are microseconds since 1970
    pointed: bool = False  # the numbers were text, some with what can only be a decimal point
    _counts: np.ndarray | None = field(default=None, init=False)

    def __len__(self) -> int:
        return len(self.numbers if self.codes is None else self.codes)  # type: ignore[arg-type]

    def counts(self) -> np.ndarray:
        """The rows of each text."""
        if self.codes is None:
            return np.zeros(0, np.intp)
        if self._counts is None:
            self._counts = np.bincount(np.add(self.codes, 1, dtype=np.intp), minlength=len(self.texts) + 1)[1:]
        return self._counts

    def take(self, rows: np.ndarray) -> "Cells":
        codes, numbers, remainders = (
            None if array is None else array[rows] for array in (self.codes, self.numbers, self.remainders)
        )
        return Cells(self.texts, codes, numbers, remainders, self.moments, self.pointed)

    def without_unused_texts(self) -> "Cells":
        used = np.append(self.counts() > 0, False)
        if self.codes is None or used[:-1].all():
            return self
        codes = np.where(used, np.cumsum(used) - 1, -1)[self.codes]
        return replace(self, texts=[self.texts[code] for code in np.flatnonzero(used)], codes=codes)

    def as_texts(self) -> "Cells":
        """The same cells with the numbers spelled out."""
        if self.numbers is None:
            return self
        present = ~np.isnan(self.numbers)
        codes = np.full(len(self), -1, np.int32) if self.codes is None else self.codes.copy()
        exact = self.numbers if self.remainders is None else self.numbers + 1j * self.remainders
        distinct, positions = np.unique(exact[present], return_inverse=True)
        codes[present] = positions + len(self.texts)
        values = [int(value.real) + int(value.imag) if value.imag else value.real for value in distinct.tolist()]
        if self.moments:
            return Cells(self.texts + [spell_moment(value) for value in values], codes)
        return Cells(self.texts + [spell(value) or "" for value in values], codes)


def with_days_cast(cells: Cells) -> Cells:
    """Texts that are all such as 2024-01-31 become moments, which spares parsing them one by one."""
    if cells.codes is None or cells.numbers is not None or (days := cast_days(cells.texts)) is None:
        return cells
    return Cells(numbers=np.append(days, np.nan).take(cells.codes), moments=True)


def spell_moment(moment: float) -> str:
    return spell(to_datetime(moment)) or ""


def gather_cells(
    columns: RawColumns, as_written: Collection[str] = (), pointed: Collection[str] = ()
) -> dict[str, Cells]:
    """The cells of each column. Text in the columns `as_written` is never cast, even where it is a plain number.

    The columns `pointed` were cast by the reader of a file, from text with a decimal point.
    """
    if any(isinstance(column, pl.Series) for column in columns.values()):
        require_polars()
    types = {name: type(column.dtype) for name, column in columns.items()}
    n_rows = len(next(iter(columns.values()), ()))
    narrow = [name for name, kind in types.items() if kind in _FLOAT32] if n_rows < SHORT_ROWS else []
    widened = widen_together([_as_array(columns[name]) for name in narrow])
    found = {name: Cells(numbers=row, pointed=name in pointed) for name, row in zip(narrow, widened, strict=True)}
    columns = {name: _unnamed(column) for name, column in columns.items() if name not in found}
    texts = {name: columns[name] for name, kind in types.items() if kind is pl.String and name not in as_written}
    plain = cast_plain(texts)  # type: ignore[arg-type]

    def gather(name: str) -> Cells:
        cells = _from_plain(plain[name]) if name in plain else _cells(columns[name])
        cells.pointed |= name in pointed
        if cells.texts:
            check_cell_length(max(map(len, cells.texts)), f"Column {name!r}")
        return cells

    found.update(zip(columns, each(gather, columns, n_rows), strict=True))
    return {name: found[name] for name in types}


def _unnamed(column: RawColumn) -> RawColumn:
    """Polars takes a name such as "*" for a pattern."""
    return column.alias("cells") if isinstance(column, pl.Series) and column.name.startswith(("*", "^")) else column


def _as_array(column: RawColumn) -> np.ndarray:
    return column if isinstance(column, np.ndarray) else column.to_numpy()


def _from_plain(cast: Plain) -> Cells:
    texts, codes = distinct_texts(cast.rest) if len(cast.rest) else ([], None)
    return Cells(texts, codes, cast.numbers, cast.remainders, cast.moments, cast.pointed)


def _cells(column: RawColumn) -> Cells:
    if isinstance(column, np.ndarray):
        return _from_numbers(column)
    dtype = column.dtype
    if dtype.is_float():
        return _from_numbers(as_floats(column))
    if dtype.is_integer():
        if not column.has_nulls() and dtype not in (pl.Int128, pl.UInt128):
            return _from_numbers(column.to_numpy())
        numbers = as_floats(column.cast(pl.Float64))
        return Cells(numbers=numbers, remainders=remainders_of(column, numbers))
    if dtype in (pl.String, pl.Boolean, pl.Categorical, pl.Enum, pl.Null):
        return Cells(*distinct_texts(column))
    if dtype == pl.Date:
        return Cells(numbers=column.cast(pl.Float64).to_numpy() * DAY, moments=True)
    if dtype == pl.Datetime:
        micros = column if dtype.time_unit == "us" else column.dt.epoch("us")  # type: ignore[attr-defined]
        return Cells(numbers=micros.cast(pl.Float64).to_numpy(), moments=True)
    if dtype == pl.Duration:
        return Cells(numbers=column.dt.total_microseconds().cast(pl.Float64).to_numpy() / 1e6)
    if dtype == pl.Decimal:
        exact = column.cast(pl.String)
        numbers = exact.cast(pl.Float64).to_numpy()
        return Cells(numbers=numbers, remainders=remainders_of(exact, numbers))
    return _cells(from_values(column.to_list()))


def _from_numbers(values: np.ndarray) -> Cells:
    if values.dtype.kind == "b":
        return Cells(["False", "True"], values.astype(np.int32))
    if values.dtype.kind == "f":
        return Cells(numbers=widen(values))
    if values.itemsize == 8 and len(values) and (values.max() >= EXACT or values.min() <= -EXACT):
        numbers = values.astype(np.float64)
        low = values & 0xFFFF  # values - low has at most 48 significant bits, so every step is exact
        return Cells(numbers=numbers, remainders=((values - low).astype(np.float64) - numbers) + low)
    return Cells(numbers=values)
