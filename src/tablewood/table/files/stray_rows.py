"""Rows that would be silently misread: data taken for the header, and units, totals or a second header for data."""

import math
import re
from collections.abc import Sequence

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.files.grid import TOP_ROWS, Row, filled, is_word, numeric_columns
from tablewood.table.parsing.dates import parse_date
from tablewood.table.parsing.numbers import numeric_value, parse_number
from tablewood.table.parsing.words import fold, level_key, show, spell

_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum)\b")
_ROUNDING = 1e-3  # the share by which a printed total may differ from the sum


def refuse_stray_rows(names: list[str], body: pl.DataFrame) -> None:
    top = [list(map(spell, row)) for row in body.head(TOP_ROWS).rows()]
    _refuse_no_header(names, top)
    _refuse_second_header(names, body)
    _refuse_units(body, top)
    _refuse_totals(names, body, top)


def _refuse_no_header(names: list[str], top: Sequence[Row]) -> None:
    """Numbers that are names, such as years, are in order, or stand beside a word that is not among the data."""
    words = [(position, name) for position, name in enumerate(names) if is_word(name)]
    numbers = [number for name in names if (number := numeric_value(name)) is not None]
    if not numbers or not all(any(name == (row[position] or "").strip() for row in top) for position, name in words):
        return
    if words or (numbers != sorted(numbers) and numbers != sorted(numbers, reverse=True)):
        raise TablewoodError(f"Its first row ({show(names)}) is data, so it has no header. Add a row of column names.")


def _refuse_second_header(names: list[str], body: pl.DataFrame) -> None:
    """As where files were joined end to end."""
    first = body.to_series(0)
    if body.width > 1 and first.dtype == pl.String and any(map(is_word, names)):
        for position in (first == names[0]).arg_true()[:TOP_ROWS]:
            if [(spell(cell) or "").strip() for cell in body.row(position)] == names:
                raise TablewoodError(f"Row {position + 1:,} below the header is the header again. Delete that row.")


def _refuse_units(body: pl.DataFrame, top: Sequence[Row]) -> None:
    """Units are words that stand, once, above numbers, in a row that has no number or date."""
    first = top[0]
    if any(numeric_value(cell) is not None or parse_date(cell) != (None, None) for cell in filled(first)):
        return
    units = [position for position in numeric_columns(top[1:]) if level_key(first[position] or "")]
    if len(units) > 1 and all((body.to_series(position) == first[position]).sum() == 1 for position in units):
        raise TablewoodError(
            f"The row below its header holds units ({show(first[position] for position in units)}) and is not data. "
            "Delete that row."
        )


def _refuse_totals(names: list[str], body: pl.DataFrame, top: Sequence[Row]) -> None:
    """A row that is called a total needs one column to add up; any other needs two."""
    last = list(map(spell, body.row(-1)))
    start = next((position for position, cell in enumerate(last) if filled([cell])), 0)
    label = last[start] or ""
    if is_word(label) and (body.to_series(start) == label).sum() > 1:  # a level like any other
        return
    is_named = bool(_TOTAL.match(fold(label)))
    if not is_named and start == 0 and not is_word(label):
        return
    above = top[: body.height - 1]
    summed = [
        names[position]
        for position, column in enumerate(body.get_columns())
        if (is_named or _may_be_sum(last[position], [row[position] for row in above])) and _ends_in_its_sum(column)
    ]
    if len(summed) >= (1 if is_named else 2):
        raise TablewoodError(f"Its last row holds the sum of {show(summed)} and is not data. Delete that row.")


def _may_be_sum(total: str | None, top: Row) -> bool:
    """Spares reading the whole column, and short columns that add up by chance, such as 1, 2, 3."""
    if not (size := numeric_value(total or "")):
        return False
    room, parts = abs(size) * (1 + _ROUNDING), 0
    for part in filter(None, map(numeric_value, filled(top))):
        room, parts = room - abs(part), parts + 1
        if room < 0:
            return False
    return parts > 2


def _ends_in_its_sum(column: pl.Series) -> bool:
    if numeric_value(spell(column[-1]) or "") is None:
        return False
    pairs = [parse_number(spell(cell) or "") for cell in column]
    for side in (0, 1):  # the decimal mark is not known yet
        *above, total = (pair[side] or 0 for pair in pairs)
        if 0 < abs(total) < math.inf and abs(sum(above) - total) <= _ROUNDING * abs(total):
            return True
    return False
