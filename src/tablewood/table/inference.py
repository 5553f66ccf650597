"""Deciding how a column is read, from all of its cells. Row order plays no part."""

import re
from calendar import monthrange
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.table.cells import Cells
from tablewood.table.column import Column, read_column
from tablewood.table.floats import any_of, has_fractions
from tablewood.table.parsing.dates import parse_date
from tablewood.table.parsing.numbers import parse_number
from tablewood.table.parsing.words import TRUTHS, VALUE_GAPS, fold, level_key, show
from tablewood.table.reading import MARKS, Pair, Reading, ambiguous, looks_grouped, proven_marks, proven_order
from tablewood.table.spellings import cased_keys

LEVEL_KINDS = ("text", "category", "boolean")
_WHOLE, _FRACTIONAL = Reading("number"), Reading("number", decimal=".")
_CHOSEN_MARKS = {"decimal-point": ".", "decimal-comma": ","}
# Letters from two families, such as F and N, are codes and not two spellings of "no".
_BOOLEAN_FAMILIES = ({"yes", "no", "y", "n"}, {"true", "false", "t", "f"}, {"yes", "no", "true", "false", "1", "0"})
_OPEN_ENDED = re.compile(r"[<>≤≥]=? ?[0-9.,]+|[0-9.,]+ ?(?:\+|or more|more|plus)")
_THREE_PAIRS = re.compile(r"\s*([0-9]{2})([-/.])([0-9]{2})\2([0-9]{2})(?![0-9])")
_MOST_CASED_TEXTS = 1_000  # more are names or ids, of which no spelling may be stored
_ZERO_PADDED = re.compile(r"\s*0[0-9]+\s*")


@dataclass(slots=True)
class Survey:
    """What a column's texts turned out to be."""

    kind: str
    pairs: list[Pair]
    words: dict[str, int]  # the rows of each text that is neither a value nor a usual marker of a gap


def survey(name: str, cells: Cells, kind: str | None) -> Survey:
    """Find a column's kind, or hold it to the one that the user chose."""
    if kind is not None:
        return _survey_as(name, cells, kind)
    if not cells.texts and cells.numbers is not None:
        is_empty = not any_of(lambda part: part == part, cells.numbers)
        return Survey("empty" if is_empty else "date" if cells.moments else "number", [], {})
    size = len(cells)
    kinds = ("number", "date") if cells.numbers is None else ("date",) if cells.moments else ("number",)
    for kind in kinds:
        found = _parse(cells, kind, lambda words, rows: words <= 3 or rows * (10 if words <= 10 else 100) <= size)
        if found and _holds_values(cells, found):
            return found
    return Survey(_kind_of_levels(cells), [], {})


def _survey_as(name: str, cells: Cells, kind: str) -> Survey:
    if kind in LEVEL_KINDS:
        found = Survey("boolean" if kind == "boolean" else "text", [], {})
        misfits = [text for text in cells.texts if kind == "boolean" and (level_key(text) or "no") not in TRUTHS]
    else:
        found = _parse(cells, "date" if kind == "date" else "number", lambda words, rows: True)  # type: ignore[assignment]
        misfits = [] if _count_values(cells, found.pairs)[0] else list(found.words)
    if misfits:
        raise TablewoodError(
            f"Column {name!r} was given the kind {kind!r}, but holds {show(sorted(misfits))}. "
            "Choose another kind in kinds= / --kind."
        )
    return found


def decide(name: str, cells: Cells, found: Survey, kind: str | None, order: Any, marks: set[str]) -> Column:
    """Type a column. `marks` are the decimal marks that the whole table proves."""
    if found.kind not in ("number", "date"):
        return _with_case(read_column(name, Reading(found.kind), cells))  # type: ignore[arg-type]
    if not cells.texts and found.kind == "number" and kind not in _CHOSEN_MARKS:
        return read_column(name, _FRACTIONAL if has_fractions(cells.numbers) else _WHOLE, cells)
    words = tuple(sorted({fold(word) for word in found.words}))
    if found.kind == "date":
        if order is None:
            _refuse_years_first(name, cells.texts)
        reading = Reading("date", date_order=order or proven_order(name, cells.texts, found.pairs), gap_words=words)
    else:
        reading = replace(_number_reading(cells, found.pairs, _CHOSEN_MARKS.get(kind or ""), marks), gap_words=words)
    return read_column(name, reading, cells, reading.choose(cells.texts, found.pairs, name, cells.pointed))


def _with_case(column: Column) -> Column:
    keys = column.keys or []
    if column.reading.kind != "text" or len(keys) > _MOST_CASED_TEXTS or len(set(keys)) == len(keys):
        return column
    cased = cased_keys(column.cells.texts)
    return read_column(column.name, Reading("text", cased=cased), column.cells) if cased else column


def _refuse_years_first(name: str, texts: list[str]) -> None:
    """24-01-31 could be a day in 2031. A table's years seldom range more widely than its days of the month."""
    found = list(filter(None, map(_THREE_PAIRS.match, texts)))
    firsts, months, lasts = ([int(one[place]) for one in found] for place in (1, 3, 4))
    could_be = found and max(months) <= 12 and min(lasts) > 0 and max(lasts) <= 31 and max(firsts) > 12
    are_month_ends = could_be and all(
        month and day == monthrange(2000 + year, month)[1]
        for day, month, year in zip(firsts, months, lasts, strict=True)
    )
    if could_be and not are_month_ends and max(lasts) - min(lasts) > max(firsts) - min(firsts):
        raise TablewoodError(
            f"Column {name!r} has dates that may start with their year: {show(sorted(one.string for one in found))}. "
            "If so, write them as 2024-01-31; if they end with it, give date_order='day-first' / --date-order."
        )


def _parse(cells: Cells, kind: str, is_few: Callable[[int, int], bool]) -> Survey | None:
    """Parse every text, giving up as soon as there are too many words."""
    parse = parse_date if kind == "date" else parse_number
    found, word_rows, spellings = Survey(kind, [], {}), 0, set()
    for text, rows in zip(cells.texts, cells.counts().tolist(), strict=True):
        found.pairs.append(pair := parse(text))
        if pair == (None, None) and (word := fold(text)) not in VALUE_GAPS:
            found.words[text] = rows
            word_rows += rows
            spellings.add(word)
            if not is_few(len(spellings), word_rows):
                return None
    return found


def _count_values(cells: Cells, pairs: list[Pair]) -> tuple[int, int]:
    """The rows that hold a value, and the distinct values among them (counted up to a thousand or so)."""
    readable = np.array([pair != (None, None) for pair in pairs], dtype=bool)
    rows = int(cells.counts()[readable].sum())
    distinct = {first if first is not None else second for first, second in pairs} - {None}
    if cells.numbers is not None:
        numbers = cells.numbers[~np.isnan(cells.numbers)]
        rows += len(numbers)
        distinct.update(np.unique(numbers)[:1000].tolist())
    return rows, len(distinct)


def _holds_values(cells: Cells, found: Survey) -> bool:
    if found.kind == "number" and not cells.pointed and _holds_codes(cells.texts, found.pairs):
        return False
    if not found.words:
        return cells.numbers is not None or any(pair != (None, None) for pair in found.pairs)
    rows, distinct = _count_values(cells, found.pairs)
    words, word_rows = {fold(word) for word in found.words}, sum(found.words.values())
    if distinct <= 2 and words <= TRUTHS.keys():
        return False
    if distinct < 20 and word_rows > 1 and any(map(_OPEN_ENDED.fullmatch, words)):  # 0, 1, 2, 3+ are levels
        return False
    return (
        word_rows * 100 <= rows
        or (word_rows == 1 and distinct >= 3)
        or (word_rows * 9 <= rows and len(words) <= 10 and len(words) < distinct)
        or (len(words) <= 3 and distinct >= 20)  # "unknown" beside measurements, however often it comes
    )


def _holds_codes(texts: list[str], pairs: list[Pair]) -> bool:
    if not any(map(_ZERO_PADDED.fullmatch, texts)):
        return False
    return all(pair == (None, None) or text.strip().isdigit() for text, pair in zip(texts, pairs, strict=True))


def _kind_of_levels(cells: Cells) -> str:
    keys = filter(None, map(level_key, cells.texts))
    first = next(keys, None)
    if first is None:
        return "empty"
    seen = {first, *keys} if first in TRUTHS else {first}
    return "boolean" if any(seen <= family for family in _BOOLEAN_FAMILIES) else "text"


def _number_reading(cells: Cells, pairs: list[Pair], chosen: str | None, table_marks: set[str]) -> Reading:
    if chosen:
        return Reading("number", decimal=chosen, thousands=MARKS[chosen == "."])  # type: ignore[arg-type]
    marks = proven_marks(cells.texts, pairs, cells.pointed)
    if not marks and ambiguous(cells.texts, pairs):
        marks = table_marks
    if len(marks) != 1 and looks_grouped(cells.texts, pairs):
        return _WHOLE  # which refuses to choose
    side = int(marks == {","})
    decimal, thousands = MARKS[side], MARKS[1 - side]
    read = [(text, pair[side]) for text, pair in zip(cells.texts, pairs, strict=True) if pair[side] is not None]
    return Reading(
        "number",
        decimal=decimal if has_fractions(cells.numbers) or any(value % 1 > 0 for _, value in read) else None,  # type: ignore[arg-type,operator]
        percent=any("%" in text for text, _ in read),
        thousands=thousands if any(thousands in text for text, _ in read) else None,  # type: ignore[arg-type]
    )
