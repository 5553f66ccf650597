"""Whether one of a table's dates says when each row happened, as a sale's does and a birth's does not."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tablewood.models.extrapolation.proxies import directions
from tablewood.models.extrapolation.times import are_strays, times_of
from tablewood.table.column import Column
from tablewood.table.preparation import Preparation
from tablewood.table.typed import TypedTable

# The first are dates that a thing brings with it, or that are written down afterwards. They outrank the second.
_ATTRIBUTE = re.compile(
    r"birth|born|\bdob\b|made|built|manufact|found|hire|join|since|first|last|prev|next|status|updat|modif|expir"
    r"|\bdue\b|\bend|clos|cancel|death"
)
_EVENT = re.compile(
    r"sale|sold|order|transaction|purchase|invoice|creat|event|timestamp|visit|trip|pickup|booking|observ|record"
    r"|measur|posted|\blog|^(date|time|date ?time|day|week|month|period|when|dt|ds)$"
)
_MOST_GAPS = 0.05
_FEWEST_DATES = 5


class Dated(NamedTuple):
    column: Column
    is_event: bool
    reason: str  # a clause


def find_date(table: TypedTable) -> Dated | None:
    """The date that is likeliest to say when rows happened. None where no date could order a split."""
    dates = [real_times(one, table.preparation) for one in table.typed.values() if one.reading.kind == "date"]
    found = [_judge(column, table) for column in dates if _can_order(column)]
    return max(found, key=lambda one: (one.is_event, not _ATTRIBUTE.search(_words(one.column.name))), default=None)


def real_times(column: Column, preparation: Preparation) -> Column:
    """With a gap for each placeholder, such as 9999-12-31, whether it was declared or not."""
    if column.keys is not None:  # it is empty
        return replace(column, values=np.full(len(column), np.nan), keys=None)
    times = times_of(column, preparation)
    is_gap = np.isnan(times) | are_strays(times, column.reading.kind == "date")
    return replace(column, values=np.where(is_gap, np.nan, column.values)) if is_gap.any() else column


def _can_order(column: Column) -> bool:
    known = column.values[~np.isnan(column.values)]
    return 2 * len(known) >= len(column) and len(np.unique(known)) >= _FEWEST_DATES


def _judge(column: Column, table: TypedTable) -> Dated:
    words = _words(column.name)
    if _ATTRIBUTE.search(words):
        return Dated(column, False, "by its name, it is not when each row happened")
    if np.isnan(column.values).mean() > _MOST_GAPS:
        return Dated(column, False, "many rows lack it")
    if _EVENT.search(words):
        return Dated(column, True, "its name says that it is when each row happened")
    if _follows(np.arange(len(column)), column):
        return Dated(column, True, "the rows are in its order")
    for other in table.typed.values():
        if other.reading.kind == "number" and counts_up_with(other.values, column):
            return Dated(column, True, f"the id {other.name} rises with it")
    return Dated(column, False, "nothing shows that it is when the row happened")


def _follows(values: np.ndarray, date: Column) -> int:
    return int(directions(values.astype(np.float64)[:, None], date.values)[0])


def counts_up_with(values: np.ndarray, date: Column) -> bool:
    """Whether these are whole numbers that never repeat, and rise with the date."""
    is_whole = _follows(values, date) > 0 and (values == np.round(values)).all()
    return bool(is_whole and len(np.unique(values)) == len(values))


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).lower().strip()
