"""Samples of the old and the new rows, column by column and end to end."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from tablewood.diagnose.fields import Field, field_of, fields_of, named_columns, rows_allowed, time_column
from tablewood.diagnose.source import Source, is_text, take_cells
from tablewood.errors import TablewoodError
from tablewood.explain.changes.sampling import sample_rows
from tablewood.table.applying import read_as_fitted
from tablewood.table.column import Column
from tablewood.table.names import match_columns
from tablewood.table.parsing.words import show
from tablewood.table.sources import as_columns, has_no_names
from tablewood.table.splits import time_split
from tablewood.table.typed import TypedTable

_MOST_ROWS = 4_000  # of each side
_MOST_CELLS = 800_000


class Sides(NamedTuple):
    fields: list[Field]
    is_new: np.ndarray
    rows: tuple[int, int]  # old and new, before sampling
    cut: str | None = None  # the time at which the new rows of one table begin
    missing: tuple[str, ...] = ()
    extra: tuple[str, ...] = ()
    unreadable: tuple[tuple[str, str], ...] = ()  # a column, and why


def split_by_time(table: Source, time: str, ignore: Any, random: np.random.Generator) -> Sides:
    ignored = set(named_columns(ignore, table.source_columns, "ignore")) - {time}
    clock = field_of([time_column(table, time)], table.preparation)
    known = clock.values[clock.known]
    if not len(known) or known.min() == known.max():
        raise TablewoodError(
            f"The time column {clock.name!r} needs at least two different values to tell earlier rows from later ones. "
            "Choose another, or give a second table."
        )
    cut = float(known[time_split(known).valid].min())
    sides = np.flatnonzero(clock.values < cut), np.flatnonzero(clock.values >= cut)
    old, new = (rows[_sample(len(rows), table, random)] for rows in sides)
    fields = fields_of(table.drop(*ignored.intersection(table.columns)).take(np.concatenate([old, new])))
    return Sides(fields, np.arange(len(old) + len(new)) >= len(old), (len(sides[0]), len(sides[1])), clock.spell(cut))


def pair_tables(table: Source, source: Any, ignore: Any, random: np.random.Generator) -> Sides:
    is_typed = isinstance(source, TypedTable)
    given = source.typed if is_typed else as_columns(source)
    if not (n_rows := len(next(iter(given.values()), ()))):
        raise TablewoodError("The new table has no rows. Give the rows to compare with the old ones.")
    found = _by_position(table, list(given)) if not is_typed and has_no_names(source) else _by_name(table, list(given))
    extra = [name for name in given if name not in found.values()]
    ignored = set(named_columns(ignore, dict.fromkeys([*table.source_columns, *extra]), "ignore"))
    if not (shared := [name for name in found if name not in ignored]):
        raise TablewoodError(
            f"The tables share no column to compare. The old one has {show(table.columns)}, and the new one "
            f"{show(given)}. Give them the same names."
        )
    old, new = _sample(len(table), table, random), _sample(n_rows, table, random)
    before = table.drop(*set(table.columns).difference(shared)).take(old)
    if is_typed:
        after, unreadable = _read_alike(before, source.take(new), shared)
    else:  # one word among the numbers, in any row, would stop a model
        whole = {name: one for name in shared if is_text(one := given[found[name]]) and before.typed[name].keys is None}
        some = take_cells({name: given[found[name]] for name in shared if name not in whole}, new)
        after, unreadable = _read_alike(before, some, list(some))
        read, unread = _read_alike(before, whole, list(whole))
        after, unreadable = after | {name: column.take(new) for name, column in read.items()}, unreadable | unread
    fields = [field_of([before.typed[name], after[name]], table.preparation) for name in shared if name in after]
    is_new = np.arange(len(old) + len(new)) >= len(old)
    missing = tuple(name for name in table.columns if name not in found and name not in ignored)
    unasked = tuple(name for name in extra if name not in ignored)
    return Sides(fields, is_new, (len(table), n_rows), None, missing, unasked, tuple(unreadable.items()))


def _by_name(table: Source, names: list[str]) -> dict[str, str]:
    """For each old column that the new table has, its name there."""
    found, present = {}, set(names)
    for name in table.columns:
        with suppress(TablewoodError):
            found[name] = name if name in present else match_columns([name], table.source_columns, names)[0]
    return found


def _by_position(table: Source, names: list[str]) -> dict[str, str]:
    if len(names) != len(table.columns):
        raise TablewoodError(
            f"The new array has {len(names):,} columns, and the old table {len(table.columns):,}. Give the same "
            "columns in the same order, or tables with named columns."
        )
    return dict(zip(table.columns, names, strict=True))


def _read_alike(table: TypedTable, source: Any, names: list[str]) -> tuple[dict[str, Column], dict[str, str]]:
    """A column that can no longer be read as it was is a finding, and no reason to stop."""

    def read(some: list[str]) -> dict[str, Column]:
        readings = {name: table.typed[name].reading for name in some}
        return read_as_fitted(source, readings, table.source_columns, None)[0] if some else {}

    try:
        return read(names), {}
    except TablewoodError:
        unreadable = {}
    for name in names:
        try:
            read([name])
        except TablewoodError as error:
            unreadable[name] = str(error)
    return read([name for name in names if name not in unreadable]), unreadable


def _sample(rows: int, table: Source, random: np.random.Generator) -> np.ndarray:
    return sample_rows(rows, rows_allowed(len(table.columns), _MOST_ROWS, _MOST_CELLS), random)
