"""Where the table lies in a grid of cells: under its title, and among empty rows and columns."""

from collections.abc import Sequence

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.names import unique_names
from tablewood.table.parsing.numbers import numeric_value
from tablewood.table.parsing.words import GAPS, fold, show

TOP_ROWS = 40  # the header is looked for among these
_TOTALS = {"total", "totals", "grand total", "sum"}

Row = Sequence[str | None]


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell and not cell.isspace()]


def find_header(rows: Sequence[Row]) -> int:
    """The position of the header among a file's first rows."""
    used = [position for position, row in enumerate(rows) if filled(row)]
    if not used:
        raise TablewoodError("It is empty. Give a table with a header row and rows of data.")
    width = sorted(len(filled(rows[position])) for position in used)[-2:][0]  # one ragged row does not set it
    for place, position in enumerate(used):
        cells = filled(rows[position])
        is_remark = cells[0].startswith("# ") and len(rows[position]) != len(rows[used[-1]])
        if is_remark or len(cells) * 2 <= width:
            continue
        if place and _is_sparse_header(rows[used[place - 1]], rows[position], rows[position + 1 :]):
            return used[place - 1]
        return position
    return used[0]


def _is_sparse_header(above: Row, row: Row, below: Sequence[Row]) -> bool:
    """A header with mostly blank names looks like a title; what tells them apart is that data follows it."""
    if any(cell and cell == other for later in below for cell, other in zip(row, later, strict=False)):
        return True
    is_title = len(filled(above)) == 1 and len(row) > 2 and above.index(filled(above)[0]) <= row.index(filled(row)[0])
    return not is_title and any(numeric_value(cell) is not None for cell in filled(row))


def name_and_trim(header: Row, body: pl.DataFrame) -> pl.DataFrame:
    """Name the columns, and leave out rows without any cell and columns without a name or any cell."""
    names = dict(zip(body.columns, unique_names((name or "").strip() for name in header), strict=True))
    unnamed = [name for name, given in zip(body.columns, header, strict=True) if not filled([given])]
    body = body.drop(name for name in unnamed if _is_blank(body[name]).all())
    if body.width > 1:  # with one column, an empty cell is a gap
        empty = _is_blank(body.to_series(0))
        for column in body.get_columns()[1:]:
            if not empty.any():
                break
            empty &= _is_blank(column)
        if empty.any():
            body = body.filter(~empty)
    body.columns = [names[name] for name in body.columns]  # only now: Polars takes a name such as "*" for a pattern
    if body.height > 2:
        _refuse_units(body.head(TOP_ROWS))
        _refuse_totals(body)
    return body


def _is_blank(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars() == "").fill_null(True)


def _refuse_units(top: pl.DataFrame) -> None:
    """Units are words that stand, once, above numbers, in a row that has nothing else."""
    units = filled(top.row(0))
    if len(units) < 2 or any(fold(cell) in GAPS or numeric_value(cell) is not None for cell in units):
        return
    columns = [filled(cells)[1:] for cells in zip(*top.rows(), strict=True) if filled(cells[:1])]
    if all(fold(cell) in GAPS or numeric_value(cell) is not None for below in columns for cell in below) and all(
        columns
    ):
        raise TablewoodError(f"The row below its header holds units ({show(units)}) and is not data. Delete that row.")


def _refuse_totals(body: pl.DataFrame) -> None:
    cells = filled(body.row(-1))
    if not cells or fold(cells[0]).rstrip(":") not in _TOTALS:
        return
    for column in body.get_columns():
        if total := numeric_value(column[-1] or ""):
            above = sum(numeric_value(cell or "") or 0 for cell in column[:-1])
            if abs(above - total) <= 1e-3 * abs(total):
                raise TablewoodError(
                    f"Its last row, {cells[0]!r}, holds the sum of {column.name!r} and is not data. Delete that row."
                )
