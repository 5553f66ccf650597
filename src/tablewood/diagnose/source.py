"""A table that is typed only as far as a check looks at it, so that a check on a sample costs what the sample does."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.models.inputs import training_rows
from tablewood.notices import notify
from tablewood.table.column import Column
from tablewood.table.floats import as_floats
from tablewood.table.frames import RawColumn, RawColumns
from tablewood.table.names import find_column
from tablewood.table.notices import DATE_NAME
from tablewood.table.parsing.dates import parse_date
from tablewood.table.parsing.numbers import parse_number
from tablewood.table.plain import side_by_side
from tablewood.table.preparation import EVERY_OTHER, Preparation, as_preparation
from tablewood.table.sources import open_to_type
from tablewood.table.typed import TypedTable, raw_cells, type_cells, type_table
from tablewood.threads import blocks

_GLANCE = 500  # rows that show whether a column of text holds levels
_TEXTS_TRIED = 20  # more words than a column of values can have
_BLOCK_CELLS = 2**15
_AS_LEVELS = Preparation(kinds={EVERY_OTHER: "text"})


@dataclass(frozen=True, eq=False)
class Source:
    """Text that spells numbers or dates is typed whole, since one cell may settle the marks or the order of all."""

    columns: tuple[str, ...]
    whole: TypedTable
    raw: RawColumns  # the other columns: numbers, dates and levels, which any of their rows show as such
    matrix: np.ndarray | None = None  # whose columns `raw` holds, where the table is an array of floats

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
        own = set(self.columns)
        dropped = {name if name in own else find_column(name, self.columns) for name in names}
        return replace(self, columns=tuple(name for name in self.columns if name not in dropped))

    def without_levels(self) -> "Source":
        levels = {name for name, column in self.whole.typed.items() if column.keys is not None}
        levels |= {name for name, column in self.raw.items() if is_text(column)}
        return replace(self, columns=tuple(name for name in self.columns if name not in levels))

    def take(self, rows: np.ndarray) -> TypedTable:
        """`rows` are positions."""
        is_all = self._is_all(rows)
        whole = {name: self.whole.typed[name] for name in self.columns if name not in self.raw}
        typed = whole if is_all else {name: column.take(rows) for name, column in whole.items()}
        untyped = [name for name in self.columns if name in self.raw]
        levels = [name for name in untyped if is_text(self.raw[name])]
        typed |= _typed(self._cells([name for name in untyped if not is_text(self.raw[name])], rows), None)
        typed |= _typed(self._cells(levels, rows), _AS_LEVELS)
        return replace(self.whole, typed={name: typed[name] for name in self.columns}, n_rows=len(rows))

    def take_floats(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """The columns to which typing would do nothing but `widen` them. A gap is NaN."""
        names = [name for name in self.columns if _is_float(self.raw.get(name)) and not DATE_NAME.search(name)]
        cells = self._cells(names, rows)
        return {name: one if isinstance(one, np.ndarray) else as_floats(one) for name, one in cells.items()}

    def _cells(self, names: list[str], rows: np.ndarray) -> RawColumns:
        if self.matrix is not None and names:
            taken = dict(zip(self.raw, _columns_of(self.matrix, rows), strict=True))
            return {name: taken[name] for name in names}
        raw = {name: self.raw[name] for name in names}
        return raw if not raw or self._is_all(rows) else take_cells(raw, rows)

    def _is_all(self, rows: np.ndarray) -> bool:
        return len(rows) == len(self) and bool((rows == np.arange(len(rows))).all())

    def _holding(self, name: str) -> TypedTable:
        name = name if name in self.columns else find_column(name, self.columns)
        return type_table({name: self.raw[name]}) if name in self.raw else self.whole


def open_source(X: Any, preparation: Preparation | None = None) -> Source:
    """Any table or array. Its notices are given once."""
    if isinstance(X, TypedTable) or preparation is not None:
        table = training_rows(X, as_preparation(preparation))
        table = table if isinstance(table, TypedTable) else type_table(table)
        return Source(tuple(table.columns), table, {})
    opened = open_to_type(X, ())
    raw, names = opened.columns, tuple(opened.columns)
    if not (n_rows := len(next(iter(raw.values()), ()))):
        raise TablewoodError("The table is empty: it has no rows. Check that this is the right file or sheet.")
    texts = {name: column for name, column in raw.items() if is_text(column)}
    if texts and n_rows > 4 * _GLANCE:
        problems: dict[str, str] = {}
        rows = np.random.default_rng(0).integers(n_rows, size=_GLANCE)
        seen = type_table(take_cells(texts, rows), problems=problems).typed
        texts = {name: raw[name] for name, one in seen.items() if name in problems or _may_hold_values(one)}
    cells = raw_cells(texts, dict.fromkeys(texts))
    whole = type_cells(cells, Preparation(), names, n_rows, opened=opened, has_semicolons=opened.has_semicolons)
    if whole.notices:
        notify(" ".join(whole.notices))
    matrix = X if type(X) is np.ndarray and X.dtype.kind == "f" and X.flags.c_contiguous else None
    return Source(names, whole, {name: column for name, column in raw.items() if name not in texts}, matrix)


def _may_hold_values(glanced: Column) -> bool:
    """A few numbers or dates beside a word such as "unknown" are levels, but those of all the rows may be values."""
    texts = glanced.cells.texts[:_TEXTS_TRIED]
    pairs = (parse(text) for text in texts for parse in (parse_number, parse_date))
    return glanced.reading.kind != "text" or any(pair != (None, None) for pair in pairs)


def _columns_of(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Transposed a block at a time. Column by column, each would pull all the rows through the cache."""
    columns = np.empty((matrix.shape[1], len(rows)), matrix.dtype)
    for part in blocks(len(rows), max(64, _BLOCK_CELLS // len(columns))):
        columns[:, part] = matrix.take(rows[part], axis=0).T
    return columns


def take_cells(raw: RawColumns, rows: np.ndarray) -> RawColumns:
    series = {name: column for name, column in raw.items() if isinstance(column, pl.Series)}
    taken = dict(zip(series, side_by_side(series)[rows], strict=True)) if series else {}
    return {name: taken[name] if name in series else column[rows] for name, column in raw.items()}


def is_text(column: RawColumn) -> bool:
    return isinstance(column, pl.Series) and not (column.dtype.is_numeric() or column.dtype in (pl.Date, pl.Datetime))


def _is_float(column: RawColumn | None) -> bool:
    if isinstance(column, pl.Series):
        return column.dtype.is_float()
    return column is not None and column.dtype.kind == "f"


def _typed(raw: RawColumns, preparation: Preparation | None) -> dict[str, Column]:
    if not raw:
        return {}
    if (table := type_table(raw, preparation)).notices:
        notify(" ".join(table.notices))
    return table.typed
