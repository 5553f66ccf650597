"""Reading a new table as the fitted one was read."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.cells import Cells, gather_cells, with_days_cast
from tablewood.table.column import Column, read_column
from tablewood.table.frames import RawColumn
from tablewood.table.names import match_columns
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
    unread = {name for name in idle if _is_faultless(given[name], readings[name])}
    cells = gather_cells({name: given[name] for name in given if name not in unread}, _with_levels(readings), pointed)
    cells |= {name: with_days_cast(one) for name, one in cells.items() if readings[name].kind == "date"}
    cells |= {name: Cells(numbers=np.zeros(0), pointed=True) for name in unread & pointed}
    return _read(cells, readings), n_rows


def read_blocks_as_fitted(
    blocks: Iterable[pl.DataFrame],
    readings: dict[str, Reading],
    fitted: Sequence[str],
    date_order: DateOrder,
    chosen: Iterable[pl.DataFrame] | None = None,
) -> Iterator[tuple[pl.DataFrame, TypedTable]]:
    """Each block, or each of the frames `chosen` from them, and its needed columns as the whole table has them.

    A cell that only later blocks could settle, such as 1,234, costs one more loop over `blocks`.
    """
    readings = _with_date_order(readings, fitted, date_order)
    witnesses = {name: Witnesses(reading) for name, reading in readings.items() if Witnesses.matter_to(reading)}

    def look_at(block: pl.DataFrame, names: Iterable[str]) -> dict[str, Cells]:
        given = _needed(as_columns(block), readings, fitted)
        cells = gather_cells({name: given[name] for name in names}, _with_levels(readings))
        for name, found in witnesses.items():
            found.gather(cells[name])
        return cells

    has_seen_all = False
    for block in blocks if chosen is None else chosen:
        cells = look_at(block, readings)
        if not has_seen_all and any(found.leave_doubt for found in witnesses.values()):
            for other in blocks:
                look_at(other, witnesses)
            has_seen_all = True
        cells |= {name: found.beside(cells[name]) for name, found in witnesses.items()}
        yield block, TypedTable(_read(cells, readings), block.height, Preparation(), tuple(fitted))


def _needed(given: dict[str, Any], readings: dict[str, Reading], fitted: Sequence[str]) -> dict[str, Any]:
    found = match_columns(list(readings), fitted, list(given))
    return {name: given[other] for name, other in zip(readings, found, strict=True)}


def _is_faultless(column: RawColumn, reading: Reading) -> bool:
    if reading.has_levels:
        return True
    if isinstance(column, np.ndarray):
        return reading.kind == "number" and not reading.percent
    if reading.kind == "date":
        return column.dtype in (pl.Date, pl.Datetime)
    return column.dtype.is_numeric() and not reading.percent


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
    own = column.reading
    if own.kind == reading.kind == "date":
        reading = replace(reading, date_order=own.date_order or reading.date_order)
    elif own.kind == reading.kind == "number" and "," in (own.decimal, own.thousands):
        reading = replace(reading, decimal=own.decimal, thousands=own.thousands)
    return column.read_as(reading)
