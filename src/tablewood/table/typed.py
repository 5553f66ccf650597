"""A table whose columns have been typed, once; every later fit takes rows and columns from it."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.notices import notify
from tablewood.table.cells import Cells, gather_cells, with_days_cast
from tablewood.table.column import Column, gather
from tablewood.table.floats import has_fractions
from tablewood.table.forks import require_polars
from tablewood.table.frames import RawColumns, frame_of
from tablewood.table.inference import LEVEL_KINDS, Survey, decide, survey
from tablewood.table.names import find_column
from tablewood.table.notices import DATE_NAME, notices_about
from tablewood.table.parsing.words import TRUTHS, show
from tablewood.table.preparation import DateOrder, Preparation, as_preparation
from tablewood.table.reading import ambiguous, proven_marks
from tablewood.table.sources import Opened, open_to_type
from tablewood.table.threads import each

_TOP = 500  # rows that are looked at for a fraction


@dataclass(frozen=True, eq=False, repr=False)
class TypedTable:
    typed: dict[str, Column]
    n_rows: int
    preparation: Preparation
    source_columns: tuple[str, ...]  # before any was dropped; a preparation may name any of these
    notices: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return self.n_rows

    def __repr__(self) -> str:
        return f"TypedTable({self.n_rows:,} rows, {len(self.typed):,} columns)"

    @property
    def columns(self) -> list[str]:
        return list(self.typed)

    @cached_property
    def frame(self) -> pl.DataFrame:
        require_polars()
        return frame_of(each(Column.to_series, self.typed.values(), self.n_rows))

    def column(self, name: str) -> Column:
        return self.typed[name if name in self.typed else find_column(name, self.typed)]

    def take(self, row_indices: Any) -> "TypedTable":
        """The rows at these positions, or those of a boolean mask."""
        rows = np.asarray(row_indices)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)
        taken = each(lambda column: column.take(rows), self.typed.values(), len(rows))
        return replace(self, typed=dict(zip(self.typed, taken, strict=True)), n_rows=len(rows))

    def drop(self, *names: str) -> "TypedTable":
        dropped = {self.column(name).name for name in names}
        return replace(self, typed={name: column for name, column in self.typed.items() if name not in dropped})

    def target(self, name: str) -> pl.Series:
        """A column for `read_numbers` or `read_labels`: numbers as read, and anything else as it was given."""
        require_polars()
        column = self.column(name)
        if column.keys is None and not column.reading.gap_words:
            return column.to_series()
        # A word among numbers may be a class or a mistake; it must not quietly become a row without a target.
        cells = column.cells.as_texts()
        if column.reading.kind == "boolean" and {text.lower() for text in cells.texts} <= {"true", "false"}:
            return gather(column.name, [TRUTHS[text.lower()] == "yes" for text in cells.texts], column.values)
        return gather(column.name, cells.texts, cells.codes).cast(pl.String)  # type: ignore[arg-type]


def type_table(
    source: Any,
    preparation: Preparation | None = None,
    *,
    sheet: str | int | None = None,
    problems: dict[str, str] | None = None,
    target: str | None = None,
    only: Callable[[Sequence[str]], Collection[str]] | None = None,
) -> TypedTable:
    """Type every column. Given `problems`, a column that cannot be read is entered there and kept as text.

    Words among the numbers of `target` get no notice: `TypedTable.target` keeps them, so they never become gaps.
    `only` chooses among the names. Those columns alone are typed, and are read as they are in the whole table.
    """
    if isinstance(source, TypedTable):
        return source
    preparation = as_preparation(preparation)
    opened = open_to_type(source, [*preparation.kinds, *preparation.order], sheet)
    names = tuple(opened.columns)
    return _type_opened(opened, preparation.for_columns(names), only(names) if only else None, problems, target)


def _type_opened(
    opened: Opened,
    preparation: Preparation,
    only: Collection[str] | None,
    problems: dict[str, str] | None = None,
    target: str | None = None,
) -> TypedTable:
    names, n_rows = tuple(opened.columns), len(next(iter(opened.columns.values()), ()))
    raw = opened.columns if only is None else {name: opened.columns[name] for name in names if name in only}
    cells = raw_cells(raw, chosen_kinds(preparation, list(raw)), pointed=opened.pointed)
    return type_cells(
        cells,
        preparation,
        names,
        n_rows,
        opened=opened,
        problems=problems,
        target=target,
        has_semicolons=opened.has_semicolons,
    )


def chosen_kinds(preparation: Preparation, names: Sequence[str]) -> dict[str, Any]:
    kinds = {name: preparation.choice("kinds", name) for name in names}
    return kinds | {name: kinds[name] or "category" for name in preparation.order}


def raw_cells(
    raw: RawColumns, kinds: dict[str, Any], as_written: Collection[str] = (), pointed: Collection[str] = ()
) -> dict[str, Cells]:
    """Of the columns that are not ignored."""
    raw = {name: column for name, column in raw.items() if kinds[name] != "ignore"}
    as_written = {*as_written, *(name for name in raw if kinds[name] in (*LEVEL_KINDS, "decimal-comma"))}
    cells = gather_cells(raw, as_written, pointed)
    return cells | {name: _for_kind(cells[name], kinds[name]) for name in raw if kinds[name]}


def type_cells(
    cells: dict[str, Cells],
    preparation: Preparation,
    names: tuple[str, ...],
    n_rows: int,
    *,
    opened: Opened | None = None,
    problems: dict[str, str] | None = None,
    target: str | None = None,
    has_semicolons: bool = False,
) -> TypedTable:
    kinds = chosen_kinds(preparation, names)
    if opened is not None:
        cells = cells | {name: with_days_cast(one) for name, one in cells.items() if kinds[name] in (None, "date")}
    surveys = {name: survey(name, cells[name], kinds[name]) for name in cells}
    if opened is not None:
        # Casting respells ("1E3", "3.50"), so a column that began like numbers and proved to be text is gathered again.
        again = [name for name in cells if cells[name].texts and surveys[name].kind not in ("number", "date")]
        again = [name for name in again if cells[name].numbers is not None]
        cells = cells | gather_cells({name: opened.columns[name] for name in again}, again) if again else cells

    marks = _marks_in(cells, surveys)
    numeric = (name for name, found in surveys.items() if found.pairs and found.kind == "number")
    if opened is not None and any(ambiguous(cells[name].texts, surveys[name].pairs) for name in numeric):
        untyped = {name: opened.columns[name] for name in names if name not in cells}
        others = raw_cells(untyped, kinds, pointed=opened.pointed)
        marks |= _marks_in(others, {name: survey(name, others[name], kinds[name]) for name in others})
    typed, notices = {}, []
    target = target and find_column(target, names)
    for name, found in surveys.items():
        try:
            typed[name] = decide(name, cells[name], found, kinds[name], preparation.choice("date_order", name), marks)
            if (guessed := not marks and kinds[name] is None) and has_semicolons:
                _refuse_guessed_thousands(typed[name], found)
        except TablewoodError as error:
            if problems is None:
                raise
            problems[name] = str(error)
            typed[name] = decide(name, cells[name], replace(found, kind="text"), None, None, marks)
        else:
            found = replace(found, words={}) if name == target else found
            notices += notices_about(typed[name], found, guessed)
    return TypedTable(typed, n_rows, preparation, names, notices)


def _marks_in(cells: dict[str, Cells], surveys: dict[str, Survey]) -> set[str]:
    marks: set[str] = set()
    for name, found in surveys.items():
        if found.kind == "number" and (found.pairs or cells[name].pointed):
            marks |= proven_marks(cells[name].texts, found.pairs, cells[name].pointed)
    return marks


def read_table(
    source: Any, *, kinds: Mapping[str, str] | None = None, date_order: DateOrder = None, sheet: str | int | None = None
) -> pl.DataFrame:
    """The table as tablewood understands it: a Polars frame of numbers, dates, booleans and text, with nulls for gaps.

    Args:
        source: a file's path; a pandas, Polars or Arrow table; an array; a dict or a list of dicts.
        kinds: column -> kind, where the kind found is not the one meant.
        date_order: "day-first" or "month-first", where dates such as 01/02/2024 cannot tell.
        sheet: a workbook's sheet, by name or by position from 0.
    """
    preparation = Preparation().with_options(kinds, date_order)
    opened = open_to_type(source, list(preparation.kinds), sheet)
    raw, preparation = opened.columns, preparation.for_columns(tuple(opened.columns))
    require_polars()
    ready = {
        name: column.alias(name)
        for name, column in raw.items()
        if isinstance(column, pl.Series) and not preparation.choice("kinds", name) and _is_typed(name, column)
    }
    table = _type_opened(opened, preparation, raw.keys() - ready.keys())
    if table.notices:
        notify(" ".join(table.notices))
    rebuilt = each(lambda column: column.to_series(raw[column.name]), table.typed.values(), len(table))
    ready |= zip(table.typed, rebuilt, strict=True)
    return frame_of(ready[name] for name in raw if name in ready)


def _is_typed(name: str, column: pl.Series) -> bool:
    """Whether typing would give the same column back, and no notice."""
    kind = type(column.dtype)
    if kind is pl.Date:
        return column.null_count() < len(column)
    if DATE_NAME.search(name):
        return False
    if kind is pl.Float64:  # NaN would become null, and whole numbers integers
        return has_fractions(column.head(_TOP).to_numpy()) and not math.isnan(column.sum())
    return kind in (pl.Int64, pl.Int32, pl.Int16, pl.Int8) and column.null_count() == 0 < len(column)


def _refuse_guessed_thousands(column: Column, found: Survey) -> None:
    if column.reading.thousands == "," and (doubtful := ambiguous(column.cells.texts, found.pairs)):
        raise TablewoodError(
            f"Column {column.name!r} has {show(doubtful, 2)}, in a file with semicolons, where a comma may be for "
            f"decimals or for thousands. Give kinds={{{column.name!r}: 'decimal-comma'}} or 'decimal-point' / "
            f"--kind '{column.name}=decimal-comma'."
        )


def _for_kind(cells: Cells, kind: str) -> Cells:
    """Numbers that are to be dates (20240131), or the reverse, are parsed from their spelling."""
    return cells if cells.moments == (kind == "date") else cells.as_texts()
