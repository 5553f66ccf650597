"""Where the table lies in a grid of cells: under its title, and among empty rows and columns."""

from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.files.grid import Pieces, Row, filled, is_word, numeric_columns
from tablewood.table.files.stray_rows import refuse_stray_rows
from tablewood.table.names import unique_names
from tablewood.table.parsing.dates import parse_date
from tablewood.table.parsing.numbers import numeric_value
from tablewood.table.parsing.words import show


def find_header(rows: Sequence[Row]) -> int:
    """The position of the header among a file's first rows."""
    sizes = [len(filled(row)) for row in rows]
    used = [position for position, size in enumerate(sizes) if size]
    if not used:
        raise TablewoodError("It is empty. Give a table with a header row and rows of data.")
    width = sorted(filter(None, sizes))[-2:][0]  # one ragged row does not set it
    for place, position in enumerate(used):
        row, below = rows[position], [rows[later] for later in used[place + 1 :]]
        is_remark = filled(row)[0].startswith("# ") and len(row) != len(rows[used[-1]])
        if is_remark or sizes[position] * 2 <= width or _is_long_title(row, below):
            continue
        if place and _is_sparse_header(rows[used[place - 1] : position], row, rows[position + 1 :]):
            return used[place - 1]
        return position
    return used[0]


def _is_long_title(row: Row, below: Sequence[Row]) -> bool:
    """It stops short of the next row, which is full, has no number, and names every column of numbers."""
    if len(below) < 2 or filled(row[len(below[0]) - 1 :]) or not all(map(is_word, below[0])):
        return False
    return bool(numeric_columns(below[1:]))


def _is_sparse_header(above: Sequence[Row], row: Row, below: Sequence[Row]) -> bool:
    """A header with mostly blank names looks like a title; what tells them apart is that data follows it.

    `above` is that row, and the empty rows after it.
    """
    if len(above) > 1 and below and filled(below[0]):  # only a title is set apart
        return False
    if any(is_word(row[column]) for column in numeric_columns(below) if column < len(row)):
        return False
    if any(cell and cell == other for later in below for cell, other in zip(row, later, strict=False)):
        return True
    names = filled(above[0])
    if above[0].index(names[0]) > row.index(filled(row)[0]) and filled(above[0][len(row) - 1 :]):
        return True  # pandas leaves its index without a name
    has_values = any(numeric_value(cell) is not None or parse_date(cell) != (None, None) for cell in filled(row))
    if len(names) > 1 and len(above[0]) == len(row) and below and not has_values and not numeric_columns(below):
        raise TablewoodError(
            f"Its row of {show(names)} could be a title, or a header with blank names. "
            "Delete that row, or name every column in it."
        )
    return (len(names) > 1 or len(row) == 2) and has_values


def header_names(header: Row) -> list[str]:
    """Without their padding, unless it alone tells two names apart: a frame's "size " is not its "size"."""
    spellings = Counter(name.strip() for name in set(filled(header)))
    return unique_names(name if name and spellings[name.strip()] > 1 else (name or "").strip() for name in header)


def name_and_trim(header: Row, bodies: Pieces) -> Pieces:
    """Name the columns, and leave out rows without any cell and columns without a name or any cell."""
    every_name = header_names(header)
    blank = _blank_among({position for position, name in enumerate(header) if not filled([name])}, bodies)
    names = [name for position, name in enumerate(every_name) if position not in blank]

    def trimmed() -> Iterator[pl.DataFrame]:
        for body in bodies():
            unnamed = [body.to_series(position).name for position in blank]
            yield _without_empty_rows(body.drop(unnamed) if unnamed else body)

    def named() -> Iterator[pl.DataFrame]:
        for body in map(pl.DataFrame.clone, refuse_stray_rows(names, trimmed)):
            body.columns = names  # only now: Polars takes a name such as "*" for a pattern
            yield body

    return named


def _blank_among(positions: set[int], bodies: Pieces) -> set[int]:
    pieces = bodies()
    while positions and (body := next(pieces, None)) is not None:
        positions = {position for position in positions if _is_blank(body.to_series(position)).all()}
    return positions


def _without_empty_rows(body: pl.DataFrame) -> pl.DataFrame:
    if body.width < 2:  # with one column, an empty cell is a gap
        return body
    first, *others = sorted(body.get_columns(), key=pl.Series.null_count)
    empty = _is_blank(first).arg_true()
    for column in others:
        if empty.is_empty():
            return body
        empty = empty.filter(_is_blank(column.gather(empty)))
    return body.filter(pl.repeat(True, body.height, eager=True).scatter(empty, False))


def _is_blank(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars() == "").fill_null(True) if column.dtype == pl.String else column.is_null()
