"""When each row happened. A placeholder such as 9999-12-31 is no time at all, and must not pass for the latest."""

from dataclasses import replace

import numpy as np

from tablewood.notices import notify
from tablewood.table.column import Column
from tablewood.table.encoders.cleaning import learn_cleaning
from tablewood.table.parsing.dates import DAY, to_datetime
from tablewood.table.parsing.words import show, spell
from tablewood.table.preparation import Preparation
from tablewood.table.typed import TypedTable

_MOST_STRAYS = 3  # different values at each end
_LEAST_STEPS = 20  # of the usual distance between two times
_LEAST_DAYS = 20 * 365


def times_of(column: Column, preparation: Preparation | None = None) -> np.ndarray:
    """Numbers, or days for dates; NaN for a gap, an infinity, or a value that `preparation` calls missing."""
    cleaning = learn_cleaning(column, preparation or Preparation(), None)
    times = column.values / (DAY if column.reading.kind == "date" else 1.0)
    is_known = np.isfinite(times) if cleaning is None else np.isfinite(times) & ~cleaning.apply(column.values)[1]
    return np.where(is_known, times, np.nan)


def are_strays(times: np.ndarray, are_days: bool) -> np.ndarray:
    """Which rows have one of a few values at either end that lie further from the rest than the rest reach.

    This is stricter than `tablewood.placeholders`, since nothing checks it: a census every ten years has no strays.
    """
    values = np.unique(times[np.isfinite(times)])
    if len(values) < 3:
        return np.zeros(len(times), bool)
    gaps, before = np.diff(values), np.arange(1, len(values))
    after = before[::-1]
    # Among numbers the size counts, since 20200101 lies far from 20191231.
    least = _LEAST_DAYS if are_days else np.abs(np.where(before < after, values[1:], values[:-1])) / 2
    is_far = gaps > np.maximum(least, _LEAST_STEPS * np.quantile(gaps, 0.5, method="lower"))
    is_far &= np.minimum(before, after) <= _MOST_STRAYS
    is_far &= gaps > gaps[~is_far].sum()
    first = values[1:][is_far & (before < after)].max(initial=-np.inf)
    last = values[:-1][is_far & (before > after)].min(initial=np.inf)
    return (times < first) | (times > last)


def strays_as_gaps(table: TypedTable, name: str) -> TypedTable:
    """The table with its time column's strays declared missing, so that a model reads them as gaps ever after."""
    column, preparation = table.typed[name], table.preparation
    rows = np.flatnonzero(are_strays(times_of(column, preparation), column.reading.kind == "date"))
    if not len(rows):
        return table
    strays = np.unique(column.values[rows]).tolist()
    cells = list(map(to_datetime, strays)) if column.reading.kind == "date" else strays
    tell_of_strays(name, cells, len(rows))
    missing = {**preparation.missing, name: (*(preparation.choice("missing", name) or ()), *cells)}
    return replace(table, preparation=replace(preparation, missing=missing))


def tell_of_strays(name: str | int, cells: list, n_rows: int) -> None:
    notify(
        f"The time column {name!r} is {show(map(spell, cells))} in {n_rows:,} of the rows. That is far from every "
        "other time, so those rows count as having none."
    )
