"""A typed column: its cells, how they are read, and the values that gives."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tablewood.table.cells import Cells
from tablewood.table.distinct import distinct_texts
from tablewood.table.parsing.dates import DAY
from tablewood.table.parsing.numbers import EXACT, Number
from tablewood.table.reading import Reading


@dataclass(slots=True)
class Column:
    """Numbers and dates have `values`, with NaN for a gap. Levels have `keys`, one for each of the cells' texts."""

    name: str
    reading: Reading
    cells: Cells
    values: np.ndarray
    remainders: np.ndarray | None = None
    keys: list[str | None] | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> "Column":
        cells = self.cells.take(rows)
        if self.keys is not None:
            return Column(self.name, self.reading, cells, cells.codes, keys=self.keys)  # type: ignore[arg-type]
        values = cells.numbers if self.values is self.cells.numbers else self.values[rows]
        remainders = None if self.remainders is None else self.remainders[rows]
        return Column(self.name, self.reading, cells, values, remainders)  # type: ignore[arg-type]

    def read_as(self, reading: Reading) -> "Column":
        return self if reading == self.reading else read_column(self.name, reading, self.cells.without_unused_texts())

    def as_levels(self) -> "Column":
        """Each distinct number or date as a level."""
        if self.keys is not None:
            return self
        cells = Cells(numbers=self.values, remainders=self.remainders, moments=self.reading.kind == "date")
        return read_column(self.name, Reading("text"), cells)

    def to_series(self, raw: Any = None) -> pl.Series:
        """`raw` is the column that these cells came from. Text that is already as it should be is not copied."""
        return (self._values_series() if self.keys is None else self._levels_series(raw)).alias(self.name)

    def _values_series(self) -> pl.Series:
        if self.reading.kind == "date":
            days = np.floor(self.values / DAY)
            if (days * DAY < self.values).any():
                return pl.Series(self.values, nan_to_null=True).cast(pl.Int64).cast(pl.Datetime("us"))
            return pl.Series(days, nan_to_null=True).cast(pl.Int32).cast(pl.Date)
        series = pl.Series("values", self.values, nan_to_null=True)
        if self.reading.decimal is None and series.dtype.is_float():
            whole = series.cast(pl.Int64 if self.remainders is None else pl.Int128, strict=False)
            if whole.null_count() == series.null_count() and (whole == series).all():
                whole = whole if self.remainders is None else whole + pl.Series(self.remainders).cast(pl.Int128)
                narrow = whole.cast(pl.Int64, strict=False)
                return narrow if narrow.null_count() == whole.null_count() else whole
        return series

    def labels(self, wanted: Collection[str] | None = None) -> dict[str, str]:
        """Each level's most frequent spelling; of equals, the first in sorted order, whatever the rows' order."""
        keys = self.keys or []
        codes = [code for code, key in enumerate(keys) if key is not None and (wanted is None or key in wanted)]
        labels: dict[Any, str] = {keys[code]: self.cells.texts[code].strip() for code in codes}
        if len(labels) < len(codes):
            counts = self.cells.counts().tolist()
            ranked = sorted(((-counts[code], self.cells.texts[code].strip(), code) for code in codes), reverse=True)
            labels = {keys[code]: text for _, text, code in ranked}
        return labels

    def _levels_series(self, raw: Any) -> pl.Series:
        keys, texts = self.keys or [], self.cells.texts
        if self.reading.kind == "boolean":
            return gather(self.name, [None if key is None else key == "yes" for key in keys], self.values)
        if keys == texts:
            spellings: Sequence[str | None] = texts
        elif len(distinct_texts(keys)[0]) == len(keys):
            spellings = list(map(str.strip, texts))
        else:
            spellings = list(map(self.labels().get, keys))  # type: ignore[arg-type]
        if isinstance(raw, pl.Series) and raw.dtype == pl.String and spellings == texts:
            return raw
        return gather(self.name, spellings, self.values).cast(pl.String)


def gather(name: str, distinct: Sequence[str | bool | None], codes: np.ndarray) -> pl.Series:
    """A value for each code; null for -1."""
    return pl.Series("values", [*distinct, None]).gather(codes).alias(name)


def read_column(name: str, reading: Reading, cells: Cells, parsed: list[Number] | None = None) -> Column:
    """Apply a reading. `parsed` spares parsing the texts again."""
    if reading.has_levels or cells.moments != (reading.kind == "date"):
        cells = cells.as_texts()
    if reading.has_levels:
        return Column(name, reading, cells, cells.codes, keys=reading.keys(cells.texts))  # type: ignore[arg-type]
    if cells.codes is None:
        return Column(name, reading, cells, cells.numbers, cells.remainders)  # type: ignore[arg-type]
    if parsed is None:
        parsed = reading.values(cells.texts, name, cells.pointed)
    distinct = np.array([*parsed, np.nan], dtype=np.float64)
    values, remainders = distinct.take(cells.codes), cells.remainders
    if cells.numbers is not None:
        values = np.where(cells.codes < 0, cells.numbers, values)
    if reading.kind == "number" and (np.abs(distinct) >= EXACT).any():
        lost = np.array([*map(remainder, parsed), 0.0]).take(cells.codes)
        remainders = lost if remainders is None else lost + remainders
    return Column(name, reading, cells, values, remainders)


def remainder(number: Number) -> float:
    return float(number - int(float(number))) if isinstance(number, int) else 0.0
