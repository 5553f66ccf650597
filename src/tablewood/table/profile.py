"""What was understood of a table, column by column."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from html import escape
from typing import Any

import numpy as np
import polars as pl

from tablewood.table.cells import spell_moment
from tablewood.table.column import Column
from tablewood.table.encoders.levels import group_levels
from tablewood.table.parsing.words import show
from tablewood.table.preparation import DateOrder, Preparation
from tablewood.table.typed import type_table

_HEADINGS = ("column", "kind", "gaps", "distinct", "values", "read with")
_PRINTED_COLUMNS = 120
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


@dataclass(frozen=True)
class Profile:
    n_rows: int
    columns: tuple[ColumnProfile, ...]
    notices: tuple[str, ...]

    def to_frame(self) -> pl.DataFrame:
        """One row per column of the table."""
        types = {str: pl.String, int: pl.Int64}
        schema = {field.name: types.get(field.type, pl.Float64) for field in fields(ColumnProfile)}  # type: ignore[arg-type]
        return pl.DataFrame([vars(column) for column in self.columns], schema=schema)

    def __repr__(self) -> str:
        rows = [_HEADINGS, *self._rows()[:_PRINTED_COLUMNS]]
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        line = "  ".join(f"{{:{side}{width}}}" for side, width in zip("<<>><<", widths, strict=True))
        lines = [self._title(), *(line.format(*row).rstrip() for row in rows)]
        if len(self.columns) > _PRINTED_COLUMNS:
            lines.append(f"... and {len(self.columns) - _PRINTED_COLUMNS:,} more columns; see .to_frame()")
        return "\n".join([*lines, *self.notices])

    def _repr_html_(self) -> str:
        head = "".join(f"<th>{heading}</th>" for heading in _HEADINGS)
        body = "".join("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in self._rows())
        notices = "".join(f"<p>{escape(notice)}</p>" for notice in self.notices)
        table = f"<table><caption>{self._title()}</caption><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{notices}</div>'

    def _title(self) -> str:
        return f"{self.n_rows:,} rows, {len(self.columns):,} columns"

    def _rows(self) -> list[tuple[str, ...]]:
        return [
            (name, one.kind, f"{one.gaps:,}", f"{one.distinct:,}", one.values, one.read_with)
            for one in self.columns
            for name in [one.column if one.column.isprintable() else repr(one.column)]
        ]


def profile(
    table: Any, *, kinds: Mapping[str, str] | None = None, date_order: DateOrder = None, sheet: str | int | None = None
) -> Profile:
    """Each column's kind, gaps and values, and how it was read. The options are those of `read_table`.

    A column that `read_table` would refuse is shown as text, with the reason among the notices.
    """
    problems: dict[str, str] = {}
    typed = type_table(table, Preparation().with_options(kinds, date_order), sheet=sheet, problems=problems)
    columns = [_levels(column) if column.reading.has_levels else _values(column) for column in typed.typed.values()]
    return Profile(len(typed), tuple(columns), (*problems.values(), *typed.notices))


def _levels(column: Column) -> ColumnProfile:
    _, levels, labels = group_levels(column, Preparation())
    frequent = np.argsort(-levels.counts[:-1], kind="stable")[:3]
    shown = [f"{show([labels[levels.keys[place]]])} ({levels.counts[place]:,.0f})" for place in frequent]
    while len(values := ", ".join(shown)) > _VALUES_WIDTH and len(shown) > 1:
        shown.pop()
    gaps, distinct = int(levels.counts[-1]), len(levels.keys)
    return ColumnProfile(column.name, column.reading.kind, gaps, distinct, None, None, None, values, "")


def _values(column: Column) -> ColumnProfile:
    reading, known = column.reading, ~np.isnan(column.values)
    values = np.sort(column.values[known]).astype(np.float64)
    distinct = len(np.unique(values) if column.remainders is None else column.as_levels().cells.texts)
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
    return ColumnProfile(column.name, reading.kind, int((~known).sum()), distinct, low, middle, high, text, read_with)
