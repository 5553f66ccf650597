"""Rows that would be silently misread: data taken for the header, and units, totals or a second header for data."""

import math
import re
from collections.abc import Iterator
from itertools import accumulate

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.files.grid import TOP_ROWS, Pieces, Row, filled, is_word, numeric_columns
from tablewood.table.parsing.dates import parse_date
from tablewood.table.parsing.numbers import numeric_value, parse_number
from tablewood.table.parsing.words import fold, level_key, show, spell

_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum)\b")
_ROUNDING = 1e-3  # the share by which a printed total may differ from the sum


def refuse_stray_rows(names: list[str], bodies: Pieces) -> Iterator[pl.DataFrame]:
    """Pass the pieces on, each once it has been checked. Only a row that looks stray costs another reading."""
    pieces = bodies()
    held, above = next(pieces), 0
    while held.height <= TOP_ROWS and (body := next(pieces, None)) is not None:
        held = pl.concat([held, body]) if held.height else body
    if held.height > 2:
        top = held.head(TOP_ROWS)
        _refuse_no_header(names, top)
        _refuse_second_header(names, held, above)
        _refuse_units(bodies, top)
        for body in filter(len, pieces):
            above += held.height
            _refuse_second_header(names, body, above)
            yield held
            held = body
        _refuse_totals(names, bodies, _spelled(held.tail(1))[0], top[: above + held.height - 1])
    yield held


def _spelled(frame: pl.DataFrame) -> list[Row]:
    return [list(map(spell, row)) for row in frame.rows()]


def _refuse_no_header(names: list[str], top: pl.DataFrame) -> None:
    """Numbers that are names, such as years, are in order, or stand beside a word that is not among the data."""
    if not (numbers := [number for name in names if (number := numeric_value(name)) is not None]):
        return
    words, rows = [(position, name) for position, name in enumerate(names) if is_word(name)], _spelled(top)
    if not all(any(name == (row[position] or "").strip() for row in rows) for position, name in words):
        return
    if words or (numbers != sorted(numbers) and numbers != sorted(numbers, reverse=True)):
        raise TablewoodError(f"Its first row ({show(names)}) is data, so it has no header. Add a row of column names.")


def _refuse_second_header(names: list[str], body: pl.DataFrame, above: int) -> None:
    """As where files were joined end to end."""
    first = body.to_series(0)
    if body.width > 1 and first.dtype == pl.String and any(map(is_word, names)):
        rows = (first == names[0]).arg_true()
        for name, column in zip(names, body.get_columns(), strict=True):
            if rows.is_empty():
                return
            rows = rows.filter(column.gather(rows).cast(pl.String).str.strip_chars() == name)
        if len(rows):
            raise TablewoodError(f"Row {above + rows[0] + 1:,} below the header is the header again. Delete that row.")


def _refuse_units(bodies: Pieces, top: pl.DataFrame) -> None:
    """Units are words that stand, once, above numbers, in a row that has no number or date."""
    (first,) = _spelled(top.head(1))
    if any(numeric_value(cell) is not None or parse_date(cell) != (None, None) for cell in filled(first)):
        return
    units = [position for position in numeric_columns(_spelled(top[1:])) if level_key(first[position] or "")]
    if len(units) > 1 and not any(_is_repeated(bodies, position, first[position]) for position in units):
        raise TablewoodError(
            f"The row below its header holds units ({show(first[position] for position in units)}) and is not data. "
            "Delete that row."
        )


def _refuse_totals(names: list[str], bodies: Pieces, last: Row, top: pl.DataFrame) -> None:
    """A row that is called a total needs one column to add up; any other needs two."""
    start = next((position for position, cell in enumerate(last) if filled([cell])), 0)
    label = last[start] or ""
    is_named = bool(_TOTAL.match(fold(label)))
    if not is_named and start == 0 and not is_word(label):
        return
    totals = {
        position: cell
        for position, cell in enumerate(last)
        if cell and numeric_value(cell) and (is_named or _may_be_sum(cell, list(map(spell, top.to_series(position)))))
    }
    needed = 1 if is_named else 2
    if len(totals) < needed or (is_word(label) and _is_repeated(bodies, start, label)):  # a level like any other
        return
    summed = [names[position] for position in _ending_in_their_sum(bodies, totals)]
    if len(summed) >= needed:
        raise TablewoodError(f"Its last row holds the sum of {show(summed)} and is not data. Delete that row.")


def _is_repeated(bodies: Pieces, position: int, text: str | None) -> bool:
    return any(count > 1 for count in accumulate((body.to_series(position) == text).sum() for body in bodies()))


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


def _ending_in_their_sum(bodies: Pieces, totals: dict[int, str]) -> list[int]:
    sums = {position: [0.0, 0.0] for position in totals}  # with either decimal mark, since it is not known yet
    for body in bodies():
        for position, both in sums.items():
            for cell, count in body.to_series(position).value_counts().iter_rows():
                for side, value in enumerate(parse_number(spell(cell) or "")):
                    both[side] += (value or 0) * count
    return [
        position
        for position, both in sums.items()
        if any(
            total and math.isfinite(total) and abs(with_total - 2 * total) <= _ROUNDING * abs(total)
            for total, with_total in zip(parse_number(totals[position]), both, strict=True)
        )
    ]
