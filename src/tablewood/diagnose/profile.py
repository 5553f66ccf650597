"""What was understood of a table, column by column."""

import heapq
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
import polars as pl

from tablewood.explain.result import Result
from tablewood.explain.wording import count
from tablewood.table.cells import spell_moment
from tablewood.table.column import Column
from tablewood.table.encoders.levels import find_levels
from tablewood.table.parsing.words import show
from tablewood.table.preparation import DateOrder, Preparation
from tablewood.table.threads import each
from tablewood.table.typed import type_table

_BARS, _NAMED = 30, 3
_VALUES_WIDTH = 56


@dataclass(frozen=True)
class ColumnProfile:
    column: str
    kind: str
    gaps: int
    distinct: int
    minimum: float | None  # these three are for numbers
    median: float | None
    maximum: float | None
    values: str  # the range, or the most frequent levels
    read_with: str  # the date order, the marks in numbers, and the words taken as gaps


@dataclass(frozen=True, repr=False, eq=False)
class Profile(Result):
    rows_shown: ClassVar[int] = 120
    widest_cell: ClassVar[int | None] = None

    n_rows: int
    columns: tuple[ColumnProfile, ...]
    shapes: tuple[np.ndarray, ...]  # per column: a histogram, or the counts of its commonest levels
    notices: tuple[str, ...]

    def title(self) -> str:
        return f"{count(self.n_rows, 'row')}, {count(len(self.columns), 'column')}"

    def notes(self) -> list[str]:
        return list(self.notices)

    def to_frame(self) -> pl.DataFrame:
        """One row per column of the table."""
        types = {str: pl.String, int: pl.Int64}
        schema = {field.name: types.get(field.type, pl.Float64) for field in fields(ColumnProfile)}  # type: ignore[arg-type]
        return pl.DataFrame([vars(column) for column in self.columns], schema=schema)

    def shown(self) -> pl.DataFrame:
        names = [one.column if one.column.isprintable() else repr(one.column) for one in self.columns]
        frame = self.to_frame().select("kind", "gaps", "distinct", "values", pl.col("read_with").alias("read with"))
        return frame.insert_column(0, pl.Series("column", names, pl.String))

    def plot(self, ax: Any = None) -> Any:
        from tablewood.plots.overview import draw_overview

        drawn = self.to_frame().head(self.rows_shown)
        gaps, shapes = drawn["gaps"].to_numpy() / max(self.n_rows, 1), self.shapes[: len(drawn)]
        title = self.title() + f"; the first {len(drawn)} are drawn" * (len(drawn) < len(self.columns))
        return draw_overview(ax, drawn["column"].to_list(), gaps, shapes, drawn["values"].to_list(), title)


def profile(
    table: Any,
    *,
    kinds: Mapping[str, str] | None = None,
    date_order: DateOrder = None,
    sheet: str | int | None = None,
) -> Profile:
    """Each column's kind, gaps and values, and how it was read. The options are those of `read_table`.

    A column that `read_table` would refuse is shown as text, with the reason among the notices.
    """
    problems: dict[str, str] = {}
    typed = type_table(table, Preparation().with_options(kinds, date_order), sheet=sheet, problems=problems)
    found = each(_look_at, typed.typed.values(), len(typed))
    columns, shapes = tuple(column for column, _ in found), tuple(shape for _, shape in found)
    return Profile(len(typed), columns, shapes, (*problems.values(), *typed.notices))


def _look_at(column: Column) -> tuple[ColumnProfile, np.ndarray]:
    return _levels(column) if column.reading.has_levels else _values(column)


def _levels(column: Column) -> tuple[ColumnProfile, np.ndarray]:
    levels = find_levels(column, column.reading, Preparation())[1]
    counts = levels.counts[:-1]
    bars = np.sort(counts)[::-1][:_BARS]
    tied = np.flatnonzero(counts >= bars[:_NAMED].min(initial=np.inf)).tolist()
    named = heapq.nsmallest(_NAMED, zip((-counts[tied]).tolist(), map(levels.keys.__getitem__, tied), strict=True))
    labels = column.labels({key for _, key in named})
    shown = [f"{show([labels[key]])} ({-rows:,.0f})" for rows, key in named]
    while len(values := ", ".join(shown)) > _VALUES_WIDTH and len(shown) > 1:
        shown.pop()
    gaps, distinct = int(levels.counts[-1]), len(levels.keys)
    summary = ColumnProfile(column.name, column.reading.kind, gaps, distinct, None, None, None, values, "")
    return summary, bars


def _values(column: Column) -> tuple[ColumnProfile, np.ndarray]:
    reading, values = column.reading, np.sort(column.values.astype(np.float64, copy=False))
    values = values[: np.searchsorted(values, np.nan)]
    distinct = int(np.count_nonzero(values[1:] != values[:-1])) + bool(len(values))
    distinct = distinct if column.remainders is None else len(column.as_levels().cells.texts)
    low = middle = high = None
    text = ""
    if len(values) and reading.kind == "date":
        text = f"{spell_moment(values[0])} to {spell_moment(values[-1])}"
    elif len(values):
        low, high = float(values[0]), float(values[-1])
        middle = float(values[(len(values) - 1) // 2]) / 2 + float(values[len(values) // 2]) / 2
        text = f"{low:.10g} to {high:.10g}, median {middle:.10g}"
    notes = [
        reading.date_order,
        reading.decimal == "," and "decimal comma",
        reading.thousands and f"{reading.thousands!r} between thousands",
        reading.percent and "percent signs",
        reading.gap_words and f"gaps {show(reading.gap_words, 3)}",
    ]
    read_with = "; ".join(note for note in notes if isinstance(note, str))
    gaps = len(column) - len(values)
    summary = ColumnProfile(column.name, reading.kind, gaps, distinct, low, middle, high, text, read_with)
    finite = values[np.searchsorted(values, -np.inf, "right") : np.searchsorted(values, np.inf)]
    return summary, _histogram(finite, min(distinct, _BARS))


def _histogram(ascending: np.ndarray, bins: int) -> np.ndarray:
    if not len(ascending):
        return np.zeros(0)
    steps = np.arange(1, bins) / bins
    starts = np.searchsorted(ascending, ascending[0] * (1 - steps) + ascending[-1] * steps)
    return np.diff(np.sort([0, *starts, len(ascending)]))
