"""Reading a new table as the fitted one was read."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.cells import Cells, gather_cells, with_days_cast
from tablewood.table.column import Column, read_column
from tablewood.table.names import match_columns, unique_names
from tablewood.table.parsing.numbers import parse_number
from tablewood.table.preparation import DateOrder, Preparation
from tablewood.table.reading import MARKS, Reading, proven_marks
from tablewood.table.sources import as_columns, has_no_names, open_to_type
from tablewood.table.typed import TypedTable
from tablewood.table.witnesses import Witnesses


def read_as_fitted(
    source: Any, readings: dict[str, Reading], fitted: Sequence[str], date_order: DateOrder, idle: Collection[str] = ()
) -> tuple[dict[str, Column], int]:
    """The columns of `readings` under their fitted names, and the number of rows.

    The columns `idle` must be there too, but are read only where they could hold a fault or explain a decimal mark.
    """
    is_typed = isinstance(source, TypedTable)
    opened = None if is_typed else open_to_type(source, _with_levels(readings))
    given: dict[str, Any] = source.typed if opened is None else opened.columns
    n_rows = len(source if is_typed else next(iter(given.values()), ()))
    if not is_typed and has_no_names(source):
        if len(given) != len(fitted):
            raise TablewoodError(
                f"X has {len(given)} features, but the model is expecting {len(fitted)} features as input. "
                "Give every column in the order of fitting, or a table with named columns."
            )
        given = dict(zip(fitted, given.values(), strict=True))
    given, readings = _needed(given, readings, fitted), _with_date_order(readings, fitted, date_order)
    if opened is None:
        return {name: _read_again(column, readings[name]) for name, column in given.items()}, n_rows
    pointed = {name for name, column in given.items() if opened.pointed and column.name in opened.pointed}
    unread = {name for name in idle if _is_faultless(given[name].dtype, readings[name])}
    cells = gather_cells({name: given[name] for name in given if name not in unread}, _with_levels(readings), pointed)
    cells |= {name: with_days_cast(one) for name, one in cells.items() if readings[name].kind == "date"}
    cells |= {name: Cells(numbers=np.zeros(0), pointed=True) for name in unread & pointed}
    return _read(cells, readings), n_rows


class BlockReader:
    """Reads the needed columns of a block, or of rows chosen from the blocks, as the whole table has them.

    A cell that only later blocks could settle, such as 1,234, costs one more loop over `blocks`.
    """

    def __init__(
        self, blocks: Iterable[pl.DataFrame], readings: dict[str, Reading], fitted: Sequence[str], date_order: DateOrder
    ) -> None:
        self._blocks, self._fitted = blocks, tuple(fitted)
        self._readings = _with_date_order(readings, fitted, date_order)
        self._witnesses: dict[str, Witnesses] = {}
        self._has_seen_all = False
        self._types: list[pl.DataType] | None = None  # of the last block that `stands_alone` judged
        self._stands_alone = False

    def stands_alone(self, block: pl.DataFrame) -> bool:
        """Whether its numbers and dates are stored as such, so that the rest of the table has no say in them."""
        if (types := block.dtypes) != self._types:
            given = _needed(dict(zip(unique_names(block.columns), types, strict=True)), self._readings, self._fitted)
            self._types, self._stands_alone = types, all(map(_is_faultless, given.values(), self._readings.values()))
        return self._stands_alone

    def read(self, block: pl.DataFrame) -> TypedTable:
        cells = self._cells(block, self._readings)
        # Bare numbers raise no doubt. What they say of one is heard in the loop over all blocks.
        telling = {name: one for name, one in cells.items() if one.texts or one.pointed or self._readings[name].percent}
        self._hear(telling)
        if not self._has_seen_all and any(found.leave_doubt for found in self._witnesses.values()):
            names = [name for name, reading in self._readings.items() if Witnesses.matter_to(reading)]
            for other in self._blocks:
                self._hear(self._cells(other, names))
            self._has_seen_all = True
        cells |= {name: found.beside(cells[name]) for name, found in self._witnesses.items()}
        return TypedTable(_read(cells, self._readings), block.height, Preparation(), self._fitted)

    def _cells(self, block: pl.DataFrame, names: Iterable[str]) -> dict[str, Cells]:
        given = _needed(as_columns(block), self._readings, self._fitted)
        return gather_cells({name: given[name] for name in names}, _with_levels(self._readings))

    def _hear(self, cells: dict[str, Cells]) -> None:
        for name, one in cells.items():
            if Witnesses.matter_to(reading := self._readings[name]):
                if name not in self._witnesses:
                    self._witnesses[name] = Witnesses(reading)
                self._witnesses[name].gather(one)


def read_blocks_as_fitted(
    blocks: Iterable[pl.DataFrame], readings: dict[str, Reading], fitted: Sequence[str], date_order: DateOrder
) -> Iterator[tuple[pl.DataFrame, TypedTable]]:
    """Each block, and its needed columns as the whole table has them."""
    reader = BlockReader(blocks, readings, fitted, date_order)
    return ((block, reader.read(block)) for block in blocks)


def _needed(given: dict[str, Any], readings: dict[str, Reading], fitted: Sequence[str]) -> dict[str, Any]:
    found = match_columns(list(readings), fitted, list(given))
    return {name: given[other] for name, other in zip(readings, found, strict=True)}


def _is_faultless(dtype: Any, reading: Reading) -> bool:
    """Of a raw column's type. NumPy's are all numbers."""
    if reading.has_levels:
        return True
    if isinstance(dtype, np.dtype):
        return reading.kind == "number" and not reading.percent
    if reading.kind == "date":
        return dtype in (pl.Date, pl.Datetime)
    return dtype.is_numeric() and not reading.percent


def _with_levels(readings: dict[str, Reading]) -> set[str]:
    return {name for name, reading in readings.items() if reading.has_levels}


def _read(cells: dict[str, Cells], readings: dict[str, Reading]) -> dict[str, Column]:
    readings = _with_marks_of(cells, {name: readings[name] for name in cells})
    return {name: read_column(name, readings[name], cells[name]) for name in cells}


def _with_date_order(readings: dict[str, Reading], fitted: Sequence[str], date_order: DateOrder) -> dict[str, Reading]:
    if date_order is None:
        return readings
    chosen = Preparation(date_order=date_order).for_columns(fitted)
    return readings | {
        name: replace(reading, date_order=order)
        for name, reading in readings.items()
        if reading.kind == "date" and (order := chosen.choice("date_order", name))
    }


def _with_marks_of(cells: dict[str, Cells], readings: dict[str, Reading]) -> dict[str, Reading]:
    """Where a table proves that it was saved with the other decimal mark, that holds for all of its columns."""
    numeric = {name: reading for name, reading in readings.items() if reading.kind == "number"}
    proven, changed = set(), False
    for name, reading in numeric.items():
        if (texts := cells[name].texts) or cells[name].pointed:
            marks = proven_marks(texts, list(map(parse_number, texts)), cells[name].pointed)
            proven |= marks
            changed |= bool(marks - {reading.decimal or ("," if reading.thousands == "." else ".")})
    if not changed or len(proven) > 1:
        return readings
    decimal: Any = proven.pop()
    thousands: Any = MARKS[decimal == "."]
    return readings | {name: replace(old, decimal=decimal, thousands=thousands) for name, old in numeric.items()}


def _read_again(column: Column, reading: Reading) -> Column:
    """A typed table has settled the order of its own dates, and its own decimal marks."""
    if (own := column.reading) is reading:
        return column
    if own.kind == reading.kind == "date":
        reading = replace(reading, date_order=own.date_order or reading.date_order)
    elif own.kind == reading.kind == "number" and "," in (own.decimal, own.thousands):
        reading = replace(reading, decimal=own.decimal, thousands=own.thousands)
    return column.read_as(reading)
