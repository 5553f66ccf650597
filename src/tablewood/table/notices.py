"""What the user should know about how cells were read."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from tablewood.notices import notify
from tablewood.table.column import Column
from tablewood.table.inference import Survey
from tablewood.table.parsing.words import show
from tablewood.table.reading import ambiguous

Unseen = Counter[tuple[str, str | None]]  # (column, level or None for a gap) -> rows

_TALLY = ContextVar[Unseen | None]("tally", default=None)
DATE_NAME = re.compile(r"date(?![a-z])|(?<![a-z])date", re.IGNORECASE)
_SERIAL_DAYS = (20_000, 60_000)  # 1954 to 2064, as spreadsheets count


def notices_about(column: Column, found: Survey, guessed: bool) -> list[str]:
    """`guessed`: nothing in the table or from the user says which mark is the decimal one."""
    name, notices = column.name, []
    if found.words:
        notices.append(
            f"Column {name!r} holds {found.kind}s; {sum(found.words.values()):,} of its cells are words, and are read "
            f"as gaps: {show(sorted(found.words))}. To keep them as levels, give kinds= / --kind '{name}=text'."
        )
    if guessed and column.reading.thousands == "," and (doubtful := ambiguous(column.cells.texts, found.pairs)):
        notices.append(
            f"Column {name!r} is read with commas between thousands: {show(doubtful, 2)}. "
            f"If they are decimal commas, give kinds= / --kind '{name}=decimal-comma'."
        )
    if found.kind == "number" and DATE_NAME.search(name) and len(column):
        low, high = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
        if _SERIAL_DAYS[0] < low and high < _SERIAL_DAYS[1]:
            notices.append(
                f"Column {name!r} is read as numbers, from {low:g} to {high:g}. "
                "If those are a spreadsheet's serial dates, format them as dates and save the file again."
            )
    return notices


@contextmanager
def counting_unseen(tally: Unseen) -> Iterator[None]:
    """Add to `tally` in place of giving notices, so that many blocks can share one. It keeps one example a column."""
    token = _TALLY.set(tally)
    try:
        yield
    finally:
        _TALLY.reset(token)


def warn_of_unseen(unseen: Unseen) -> None:
    """One short notice for a whole batch."""
    if not unseen:
        return
    if (tally := _TALLY.get()) is not None:
        examples_so_far = dict(tally.keys())
        for (column, level), count in unseen.items():
            tally[column, examples_so_far.setdefault(column, level)] += count
        return
    rows: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for (column, level), count in unseen.items():
        rows[column] += count
        examples.setdefault(column, "a gap" if level is None else show([level]))
    listed = ", ".join(f"{count:,} in {column!r} (such as {examples[column]})" for column, count in rows.most_common(3))
    more = f", and some in {len(rows) - 3} more columns" if len(rows) > 3 else ""
    message = f"Cells with a level or a gap not seen in training are treated as unknown: {listed}{more}."
    notify(message)
