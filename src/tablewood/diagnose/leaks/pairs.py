"""Comparing two dates, or two numbers. One date may be spread over columns for its year, month and day."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tablewood.diagnose.fields import Field, listed
from tablewood.diagnose.leaks.clue import Clue, Grade
from tablewood.diagnose.leaks.sample import Sample
from tablewood.diagnose.leaks.single import gives_target
from tablewood.explain.wording import percent
from tablewood.table.parsing.dates import DAY, parse_date
from tablewood.table.parsing.words import show

_MOST_DATES = 16
_ROWS_GLANCED, _ROWS_SCREENED = 32, 1_000  # of each class
_MOST_PAIRS = 2_000
_AFTERWARDS = frozenset(
    "actual status end ended closed close final last completed finished resolved updated modified paid delivered "  # noqa: SIM905
    "returned cancelled canceled discharge discharged".split()
)
_BEFOREHAND = frozenset("due deadline promised planned scheduled expected estimated start created limit".split())  # noqa: SIM905


class _Side(NamedTuple):
    field: Field  # dates are in days
    columns: tuple[str, ...]

    def __str__(self) -> str:
        return show(self.columns) if len(self.columns) == 1 else f"the date in {listed(self.columns)}"


def date_clues(fields: Sequence[Field], sample: Sample, time: str | None) -> Iterator[Clue]:
    sides = [_Side(Field(one.name, "number", one.values / DAY), (one.name,)) for one in fields if one.kind == "date"]
    sides = [*sides[:_MOST_DATES], *_spread_dates(fields)] if sides else []
    pairs = list(combinations(sides, 2))
    for pair in pairs:
        clue = _difference(*pair, sample, len(pairs))
        if clue is not None and clue.mechanism != "missingness":  # which is one column's doing
            culprit, other = _culprit_first(*pair, sides, sample, time)
            clue = _difference(culprit, other, sample, len(pairs), "The days from {1} to {0}") or clue
            message = clue.message.replace(" gives ", " give ", 1).replace(": it is ", ": they are ", 1)
            message = message.replace(" rises with ", " rise with ", 1).replace(" falls with ", " fall with ", 1)
            yield _blame(replace(clue, mechanism="dates", message=message, is_measured=False), culprit, other)


def comparison_clues(fields: Sequence[Field], sample: Sample) -> Iterator[Clue]:
    """Two classes that say whether one number is above another, as "underpaid" does."""
    numbers = [one for one in fields if one.kind == "number" and len(one.distinct) > 10]
    if sample.n_classes != 2 or len(numbers) < 2:
        return
    for left, right in _telling_pairs(np.array([one.values for one in numbers]).T, sample.classes)[:20]:
        pair = [_Side(numbers[place], (numbers[place].name,)) for place in (left, right)]
        culprit, other = _culprit_first(pair[0], pair[1], [], sample, None)
        order = Field("", "number", np.sign(culprit.field.values - other.field.values))
        clue = gives_target(order, sample, len(numbers) ** 2)
        if clue is not None and clue.grade > Grade.WEAK and not clue.classes:
            share, name = percent(1 - clue.unexplained), show([sample.target.name])
            message = f"Whether {culprit} is above {other} explains {share} of {name}."
            clue = replace(clue, mechanism="comparison", grade=Grade.STRONG, message=message, is_measured=True)
            yield _blame(clue, culprit, other)


def _telling_pairs(matrix: np.ndarray, classes: np.ndarray) -> list[tuple[int, int]]:
    """Columns of which one is above the other in one class alone. A glance at a few rows rules out most pairs."""
    sides = [np.flatnonzero(classes == code) for code in range(2)]

    def glance(rows: np.ndarray) -> np.ndarray:
        some = matrix[rows[:: len(rows) // _ROWS_GLANCED + 1]]
        above = np.zeros((matrix.shape[1],) * 2, np.uint8)
        for row in some:
            above += row[:, None] > row
        return above / np.float32(max(len(some), 1))

    def screen(rows: np.ndarray) -> np.ndarray:
        some = matrix[rows[:: len(rows) // _ROWS_SCREENED + 1]]
        return (some[:, pairs[:, 0]] > some[:, pairs[:, 1]]).sum(axis=0) / max(len(some), 1)

    leads = np.abs(glance(sides[0]) - glance(sides[1]))
    pairs = np.argwhere(leads > 0.65)
    pairs = pairs[np.argsort(-leads[tuple(pairs.T)], kind="stable")[:_MOST_PAIRS]]
    return sorted(
        {(min(pair), max(pair)) for pair in pairs[np.abs(screen(sides[0]) - screen(sides[1])) > 0.9].tolist()}
    )


def _difference(left: _Side, right: _Side, sample: Sample, tries: int, subject: str = "") -> Clue | None:
    field = Field("", "number", left.field.values - right.field.values)
    return gives_target(field, sample, tries, subject.format(left, right)) if field.varies else None


def _blame(clue: Clue, culprit: _Side, other: _Side) -> Clue:
    return replace(clue, columns=culprit.columns, partners=other.columns)


def _culprit_first(
    left: _Side, right: _Side, sides: list[_Side], sample: Sample, time: str | None
) -> tuple[_Side, _Side]:
    """The one that is known later: it moves with the target, is named for an ending, or simply comes later."""
    anchors = [0.0, *(side.field.values for side in sides if side is not left and side is not right)]
    ties = [
        max(abs(sample.association(Field("", "number", side.field.values - at))) for at in anchors)
        for side in (left, right)
    ]

    def guilt(side: _Side, other: _Side, own: float, theirs: float) -> tuple[float, ...]:
        lag, words = side.field.values - other.field.values, side.field.words
        return (
            time not in side.columns and len(side.columns) == 1,
            bool(words & _AFTERWARDS) - bool(words & _BEFOREHAND),
            own > max(4, 2 * theirs),
            side.field.known.mean() < other.field.known.mean() - 0.01,
            (lag > 0).mean() > 0.9,
        )

    return (left, right) if guilt(left, right, *ties) > guilt(right, left, *ties[::-1]) else (right, left)


def _spread_dates(fields: Sequence[Field]) -> Iterator[_Side]:
    """Each column of years, with the columns of months and of days whose names are most like its own."""
    years = [one for one in fields if _whole_within(one, 1900, 2100)]
    months = [found for one in fields if (found := _as_months(one)) is not None] if years else []
    days = [one for one in fields if _whole_within(one, 1, 31) and one.distinct[-1] >= 28]
    for year in years[:4] if months and days else ():
        month, day = (max(parts, key=lambda part: _likeness(year, part, fields)) for parts in (months, days))
        count = (year.values - 1970) * 12 + month.values - 1
        first = np.nan_to_num(count).astype(np.int64).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
        values = np.where(np.isnan(count), np.nan, first + day.values - 1)
        yield _Side(Field(year.name, "number", values), (year.name, month.name, day.name))


def _likeness(year: Field, part: Field, fields: Sequence[Field]) -> float:
    names = [one.name for one in fields]
    shared = SequenceMatcher(None, year.name.lower(), part.name.lower()).find_longest_match().size
    is_named = bool(part.words & {"month", "mnth", "mo", "day"})
    return max(shared, 2) + 2 * is_named - abs(names.index(year.name) - names.index(part.name)) / len(names)


def _whole_within(field: Field, low: int, high: int) -> bool:
    values = field.distinct
    return field.kind == "number" and len(values) > 0 and low <= values[0] <= values[-1] <= high and not any(values % 1)


def _as_months(field: Field) -> Field | None:
    if field.kind != "levels" or not 0 < len(field.labels) <= 12:
        return field if _whole_within(field, 1, 12) else None
    texts = [f"2000-{label}-01" if label.isdecimal() else f"1 {label} 2000" for label in field.labels]
    moments = [parse_date(text)[0] for text in texts]
    if None in moments:
        return None
    numbers = np.array(moments, "datetime64[us]").astype("datetime64[M]").astype(np.int64) % 12 + 1
    places = np.where(field.known, field.values, -1).astype(np.intp)
    return Field(field.name, "number", np.append(numbers, np.nan)[places])
