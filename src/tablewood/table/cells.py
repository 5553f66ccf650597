"""Raw columns to cells: what needs no interpreting as an array of numbers, and the rest as distinct texts.

Parsing then costs time per distinct text, not per row. All text columns go through Polars in a few shared queries.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from tablewood.table.forks import require_polars
from tablewood.table.frames import RawColumn, RawColumns, from_values
from tablewood.table.limits import check_cell_length
from tablewood.table.parsing.dates import to_datetime
from tablewood.table.parsing.numbers import EXACT
from tablewood.table.parsing.words import spell
from tablewood.table.plain import cast_plain, remainders_of, side_by_side, widen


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


def spell_moment(moment: float) -> str:
    return spell(to_datetime(moment)) or ""


def gather_cells(columns: RawColumns, as_written: Collection[str] = ()) -> dict[str, Cells]:
    """The cells of each column. Text in the columns `as_written` is never cast, even where it is a plain number."""
    if any(isinstance(column, pl.Series) for column in columns.values()):
        require_polars()
    found = {name: _native(column) for name, column in columns.items()}
    texts = {name: column for name, column in found.items() if isinstance(column, pl.Series)}
    plain = cast_plain({name: column for name, column in texts.items() if name not in as_written})
    texts |= {name: cast.rest for name, cast in plain.items()}
    distinct = _factorize({name: column for name, column in texts.items() if column.null_count() < len(column)})
    for name, column in texts.items():
        cells = distinct[name] if name in distinct else Cells()
        if cast := plain.get(name):
            cells = Cells(cells.texts, cells.codes, cast.numbers, cast.remainders, cast.moments, cast.pointed)
        elif cells.codes is None:
            cells.codes = np.full(len(column), -1, np.int32)
        found[name] = cells
    return found  # type: ignore[return-value]


def _native(column: RawColumn) -> Cells | pl.Series:
    """Cells, or a column of text that is still to be looked at."""
    if isinstance(column, np.ndarray):
        return _from_numbers(column)
    column, dtype = column.alias("cells"), column.dtype  # Polars takes a name such as "*" for a pattern
    if dtype == pl.String:
        return column
    if dtype.is_float():
        return _from_numbers(column.to_numpy())
    if dtype.is_integer():
        if not column.has_nulls() and dtype not in (pl.Int128, pl.UInt128):
            return _from_numbers(column.to_numpy())
        numbers = column.cast(pl.Float64).to_numpy()
        return Cells(numbers=numbers, remainders=remainders_of(column, numbers))
    if dtype in (pl.Date, pl.Datetime):
        return Cells(numbers=column.dt.epoch("us").cast(pl.Float64).to_numpy(), moments=True)
    if dtype == pl.Duration:
        return Cells(numbers=column.dt.total_microseconds().cast(pl.Float64).to_numpy() / 1e6)
    if dtype == pl.Decimal:
        exact = column.cast(pl.String)
        numbers = exact.cast(pl.Float64).to_numpy()
        return Cells(numbers=numbers, remainders=remainders_of(exact, numbers))
    if dtype in (pl.Boolean, pl.Categorical, pl.Enum, pl.Null):
        return column.cast(pl.String)
    return _native(from_values(column.to_list()))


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


def _factorize(columns: dict[str, pl.Series]) -> dict[str, Cells]:
    if not columns:
        return {}
    vocabularies = [pl.Categories.random() for _ in columns]
    coded = side_by_side(columns).select(
        pl.nth(position).cast(pl.Categorical(vocabulary)) for position, vocabulary in enumerate(vocabularies)
    )
    # The vocabularies last only as long as `coded` does.
    codes = coded.select(pl.all().to_physical().cast(pl.Int32).fill_null(-1))
    found = {}
    for name, column, vocabulary in zip(columns, codes.get_columns(), vocabularies, strict=True):
        texts = vocabulary.to_series().to_list()
        check_cell_length(max(map(len, texts)), f"Column {name!r}")
        found[name] = Cells(texts, column.to_numpy())
    return found
