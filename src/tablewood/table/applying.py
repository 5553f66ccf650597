"""Reading a new table as the fitted one was read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tablewood.errors import TablewoodError
from tablewood.table.cells import Cells, gather_cells
from tablewood.table.column import Column, read_column
from tablewood.table.names import match_columns
from tablewood.table.parsing.numbers import parse_number
from tablewood.table.preparation import DateOrder, Preparation
from tablewood.table.reading import MARKS, Reading, proven_marks
from tablewood.table.sources import as_columns, has_no_names
from tablewood.table.typed import TypedTable


def read_as_fitted(
    source: Any, readings: dict[str, Reading], fitted: Sequence[str], date_order: DateOrder
) -> tuple[dict[str, Column], int]:
    """The columns of `readings` under their fitted names, and the number of rows."""
    is_typed = isinstance(source, TypedTable)
    given: dict[str, Any] = source.typed if is_typed else as_columns(source)
    n_rows = len(source if is_typed else next(iter(given.values()), ()))
    if not is_typed and has_no_names(source):
        if len(given) != len(fitted):
            raise TablewoodError(
                f"X has {len(given)} features, but the model is expecting {len(fitted)} features as input. "
                "Give every column in the order of fitting, or a table with named columns."
            )
        given = dict(zip(fitted, given.values(), strict=True))
    found = match_columns(list(readings), fitted, list(given))
    given = {name: given[other] for name, other in zip(readings, found, strict=True)}
    if date_order is not None:
        readings = _with_date_order(readings, Preparation(date_order=date_order).for_columns(fitted))
    if is_typed:
        return {name: _read_again(column, readings[name]) for name, column in given.items()}, n_rows
    cells = gather_cells(given, {name for name, reading in readings.items() if reading.has_levels})
    readings = _with_marks_of(cells, readings)
    return {name: read_column(name, readings[name], cells[name]) for name in given}, n_rows


def _with_date_order(readings: dict[str, Reading], chosen: Preparation) -> dict[str, Reading]:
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
        texts = cells[name].texts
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
