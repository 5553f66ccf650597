"""A table that is typed only as far as a check looks at it, so that a check on a sample costs what the sample does."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.models.inputs import training_rows
from tablewood.notices import notify
from tablewood.table.column import Column
from tablewood.table.frames import RawColumn, RawColumns
from tablewood.table.names import find_column
from tablewood.table.plain import side_by_side
from tablewood.table.preparation import EVERY_OTHER, Preparation, as_preparation
from tablewood.table.sources import as_columns
from tablewood.table.typed import TypedTable, type_table

_GLANCE = 500  # rows that show whether a column of text holds levels


@dataclass(frozen=True, eq=False)
class Source:
    """Text that spells numbers or dates is typed whole, since one cell may settle the marks or the order of all."""

    columns: tuple[str, ...]
    whole: TypedTable
    raw: RawColumns  # the other columns: numbers, dates and levels, which any of their rows show as such

    def __len__(self) -> int:
        return len(self.whole)

    @property
    def preparation(self) -> Preparation:
        return self.whole.preparation

    @property
    def source_columns(self) -> tuple[str, ...]:
        return self.whole.source_columns

    def column(self, name: str) -> Column:
        """With every row."""
        return self._holding(name).column(name)

    def target(self, name: str) -> pl.Series:
        return self._holding(name).target(name)

    def drop(self, *names: str) -> "Source":
        dropped = {find_column(name, self.columns) for name in names}
        return replace(self, columns=tuple(name for name in self.columns if name not in dropped))

    def without_levels(self) -> "Source":
        levels = {name for name, column in self.whole.typed.items() if column.keys is not None}
        levels |= {name for name, column in self.raw.items() if is_text(column)}
        return replace(self, columns=tuple(name for name in self.columns if name not in levels))

    def take(self, rows: np.ndarray) -> TypedTable:
        """`rows` are positions."""
        is_all = len(rows) == len(self) and bool((rows == np.arange(len(rows))).all())
        whole = {name: self.whole.typed[name] for name in self.columns if name not in self.raw}
        typed = whole if is_all else {name: column.take(rows) for name, column in whole.items()}
        for are_levels, preparation in enumerate([None, Preparation(kinds={EVERY_OTHER: "text"})]):
            names = [name for name in self.columns if name in self.raw and is_text(self.raw[name]) == are_levels]
            raw = {name: self.raw[name] for name in names}
            typed |= _typed(raw if is_all else take_cells(raw, rows), preparation)
        return replace(self.whole, typed={name: typed[name] for name in self.columns}, n_rows=len(rows))

    def _holding(self, name: str) -> TypedTable:
        name = name if name in self.columns else find_column(name, self.columns)
        return type_table({name: self.raw[name]}) if name in self.raw else self.whole


def open_source(X: Any, preparation: Preparation | None = None) -> Source:
    """Any table or array. Its notices are given once. A file is typed as it is read."""
    if isinstance(X, TypedTable | str | os.PathLike) or preparation is not None:
        table = training_rows(X, as_preparation(preparation))
        table = table if isinstance(table, TypedTable) else type_table(table)
        return Source(tuple(table.columns), table, {})
    raw = as_columns(X)
    if not (n_rows := len(next(iter(raw.values()), ()))):
        raise TablewoodError("The table is empty: it has no rows. Check that this is the right file or sheet.")
    texts = {name: column for name, column in raw.items() if is_text(column)}
    if texts and n_rows > 4 * _GLANCE:
        problems: dict[str, str] = {}
        rows = np.random.default_rng(0).integers(n_rows, size=_GLANCE)
        seen = type_table(take_cells(texts, rows), problems=problems).typed
        texts = {name: raw[name] for name, one in seen.items() if one.reading.kind != "text" or name in problems}
    whole = TypedTable(_typed(texts, None), n_rows, Preparation(), tuple(raw))
    return Source(tuple(raw), whole, {name: column for name, column in raw.items() if name not in texts})


def take_cells(raw: RawColumns, rows: np.ndarray) -> RawColumns:
    series = {name: column for name, column in raw.items() if isinstance(column, pl.Series)}
    taken = dict(zip(series, side_by_side(series)[rows], strict=True)) if series else {}
    return {name: taken[name] if name in series else column[rows] for name, column in raw.items()}


def is_text(column: RawColumn) -> bool:
    return isinstance(column, pl.Series) and not (column.dtype.is_numeric() or column.dtype in (pl.Date, pl.Datetime))


def _typed(raw: RawColumns, preparation: Preparation | None) -> dict[str, Column]:
    if not raw:
        return {}
    if (table := type_table(raw, preparation)).notices:
        notify(" ".join(table.notices))
    return table.typed
