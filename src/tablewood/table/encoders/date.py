"""A column of dates: elapsed time and its place in the calendar."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any

import numpy as np

from tablewood.table.column import Column
from tablewood.table.encoders.base import ColumnEncoder, count_gaps, varies
from tablewood.table.encoders.cleaning import Cleaning, learn_cleaning
from tablewood.table.notices import Unseen
from tablewood.table.parsing.dates import DAY, EPOCH, to_datetime
from tablewood.table.preparation import Preparation
from tablewood.table.stored import require

_CALENDAR = ("year", "month", "week", "day", "day_of_week", "day_of_year")
_CALENDAR += tuple(f"{period}_{edge}" for period in ("month", "quarter", "year") for edge in ("start", "end"))  # type: ignore[assignment]
DATE_PARTS = ("elapsed", "hour", *_CALENDAR)  # elapsed is days since 1970; it and hour have fractions
_PARTS = (*DATE_PARTS, "missing")
_HOUR = DAY // 24
_GAP = np.full((len(_CALENDAR), 1), np.nan)
_RUN, _CACHED_RUNS = 512, 64  # the calendar is kept in runs of this many days
_FIRST_DAY, _LAST_DAY = (day.toordinal() - EPOCH.toordinal() for day in (date.min, date.max))


@dataclass(frozen=True)
class DateEncoder(ColumnEncoder):
    parts: tuple[str, ...] = DATE_PARTS
    had_gaps: bool = True
    cleaning: Cleaning | None = None

    def __post_init__(self) -> None:
        require(self.reading.kind == "date" and set(self.parts) <= set(_PARTS), f"{self.name!r} is not a date")

    @property
    def features(self) -> tuple[str, ...]:
        return self.parts

    @cached_property
    def _positions(self) -> list[int]:
        return [_PARTS.index(part) for part in self.parts]

    def encode(self, column: Column, out: np.ndarray, unseen: Unseen) -> None:
        if not self.had_gaps and (count := count_gaps(column.values)):
            unseen[self.name, None] += count
        moments, gaps = (self.cleaning or Cleaning()).apply(column.values)
        table, codes = _calendar_table(moments)
        for feature, part in zip(out, self.parts, strict=True):
            if part in _CALENDAR:
                table[_CALENDAR.index(part)].take(codes, out=feature, mode="clip")
            else:
                feature[:] = gaps if part == "missing" else _CLOCK[part](moments)

    def encode_cell(self, cell: Any, unseen: Unseen) -> Sequence[float]:
        moment = float(self.reading.value(cell, self.name))
        gap = moment != moment
        if gap and not self.had_gaps:
            unseen[self.name, None] += 1
        if self.cleaning is not None:
            moment, gap = (array.item() for array in self.cleaning.apply(np.array([moment])))
        parts = (_CLOCK["elapsed"](moment), _CLOCK["hour"](moment), *_calendar_of(moment // DAY), gap)
        return [parts[position] for position in self._positions]

    def decode(self, part: str, threshold: float) -> Any:
        return to_datetime(min(max(threshold, _FIRST_DAY), _LAST_DAY) * DAY) if part == "elapsed" else threshold


def learn_date(column: Column, preparation: Preparation) -> DateEncoder:
    fill = preparation.choice("fill", column.name)
    had_gaps = bool(count_gaps(column.values))
    encoder = DateEncoder(column.name, column.reading, _PARTS, had_gaps, learn_cleaning(column, preparation, fill))
    moments, gaps = (encoder.cleaning or Cleaning()).apply(column.values)
    # Gaps are left out when judging the calendar's parts, or every part would vary through them alone.
    known = moments[~np.isnan(moments)]
    parts = {"elapsed": moments, "hour": _CLOCK["hour"](known)}
    kept = [part for part, values in parts.items() if varies(values)]
    table, codes = _calendar_table(known)
    days = table.take(np.flatnonzero(np.bincount(codes)), axis=1)
    kept += compress(_CALENDAR, (days != days[:, :1]).any(axis=1))
    kept += ["missing"] if fill == "median" and varies(gaps) else []
    return replace(encoder, parts=tuple(kept))


# Each takes a float or an array.
_CLOCK = {
    "elapsed": lambda moment: moment / DAY,
    "hour": lambda moment: (moment - np.floor(moment / DAY) * DAY) / _HOUR,
}


def _calendar(days: np.ndarray) -> np.ndarray:
    """Of days since 1970, in shape (parts, days)."""

    def start_of(unit: str, days: np.ndarray) -> np.ndarray:
        return days.view("M8[D]").astype(f"M8[{unit}]").astype("M8[D]").view(np.int64)

    years, month = np.divmod(days.view("M8[D]").astype("M8[M]").view(np.int64), 12)
    day, weekday = days - start_of("M", days) + 1, (days + 3) % 7
    thursday = days - weekday + 3  # an ISO week belongs to the year of its Thursday
    week, day_of_year = (thursday - start_of("Y", thursday)) // 7 + 1, days - start_of("Y", days) + 1
    start, end = day == 1, start_of("M", days + 1) > days
    edges = start, end, start & (month % 3 == 0), end & (month % 3 == 2), start & (month == 0), end & (month == 11)
    return np.array([years + 1970, month + 1, week, day, weekday, day_of_year, *edges], np.float64)


def _calendar_of(day: float) -> list[float]:
    if day != day:
        return [math.nan] * len(_CALENDAR)
    run, place = divmod(int(min(max(day, _FIRST_DAY), _LAST_DAY)), _RUN)
    return _run_of_days(run)[:, place].tolist()


@lru_cache(maxsize=_CACHED_RUNS)
def _run_of_days(run: int) -> np.ndarray:
    return _calendar(np.arange(_RUN, dtype=np.int64) + run * _RUN)


def _calendar_table(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A calendar of shape (parts, days + 1) with the gap last, and each row's place in it."""
    if not count_gaps(moments):
        return _calendar_around(moments)
    known = ~np.isnan(moments)
    table, places = _calendar_around(moments[known])
    codes = np.full(len(moments), table.shape[1] - 1)
    codes[known] = places
    return table, codes


def _calendar_around(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `_calendar_table`, without gaps. It has every day of a few decades; of a longer span, only those present."""
    days = moments.astype(np.int64)
    days //= DAY
    first, last = (int(days.min()), int(days.max())) if len(days) else (0, 0)
    runs = range(first // _RUN, last // _RUN + 1)
    if len(runs) <= _CACHED_RUNS // 2 and _FIRST_DAY <= first <= last <= _LAST_DAY:
        days -= runs[0] * _RUN
        return np.concatenate([*map(_run_of_days, runs), _GAP], axis=1), days
    days = days.clip(_FIRST_DAY, _LAST_DAY)
    days -= (first := days.min())
    present = np.bincount(days) > 0
    table = np.concatenate([_calendar(np.flatnonzero(present) + first), _GAP], axis=1)
    return table, (np.cumsum(present) - 1).take(days)
