"""Columns as the checks see them: one array of numbers each, on a sample of the rows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from tablewood.diagnose.source import Source
from tablewood.errors import TablewoodError
from tablewood.explain.wording import joined
from tablewood.table.cells import spell_moment
from tablewood.table.column import Column
from tablewood.table.encoders.cleaning import learn_cleaning
from tablewood.table.names import find_column
from tablewood.table.parsing.words import natural_order, show
from tablewood.table.preparation import Preparation
from tablewood.table.typed import TypedTable

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ID_WORDS = frozenset({"id", "key", "index", "idx", "serial", "seq", "rowid", "ref"})


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    kind: Literal["number", "date", "levels"]
    values: np.ndarray  # float64, with NaN for a gap; a level is its position in `labels`
    labels: Sequence[str] = ()  # in natural order
    gap: str = "empty"  # what the user's cells hold where this has a gap, such as "empty or 1000"

    @cached_property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @cached_property
    def _ranked(self) -> tuple[np.ndarray, np.ndarray]:
        known = self.values if self.known.all() else self.values[self.known]  # NaN makes a sort several times slower
        distinct, places = _counted(known) or np.unique(known, return_inverse=True)
        if len(known) == len(self.values):
            return distinct, places
        codes = np.full(len(self.values), len(distinct))
        codes[self.known] = places
        return distinct, codes

    @property
    def distinct(self) -> np.ndarray:
        return self._ranked[0]

    @property
    def codes(self) -> np.ndarray:
        """Each row's position in `distinct`; a gap comes after the last."""
        return self._ranked[1]

    @cached_property
    def counts(self) -> np.ndarray:
        """The rows of each code, the gap's last."""
        return np.bincount(self.codes, minlength=len(self.distinct) + 1)

    @cached_property
    def ranks(self) -> np.ndarray:
        """From 0 to 1, equal values sharing their mean."""
        counts = self.counts[:-1]
        return np.append((np.cumsum(counts) - counts / 2) / max(counts.sum(), 1), np.nan)[self.codes]

    @property
    def filled(self) -> str:
        """The opposite of `gap`."""
        return (
            "filled in"
            if self.gap == "empty"
            else f"{'neither' if ' or ' in self.gap else 'not'} {self.gap}".replace(" or ", " nor ")
        )

    @property
    def varies(self) -> bool:
        return bool(np.count_nonzero(self.counts) > 1)

    @property
    def words(self) -> set[str]:
        return {word.lower() for word in _WORDS.findall(self.name)}

    @cached_property
    def is_id(self) -> bool:
        """Whole numbers or text that name rows: by the column's name, or by never repeating while they count up."""
        distinct, rows = self.distinct, int(self.known.sum())
        if self.kind == "date" or len(distinct) < max(20, rows / 5) or (distinct != np.floor(distinct)).any():
            return False
        if self.words & _ID_WORDS:
            return True
        if len(distinct) < rows:
            return False
        if self.kind == "levels":
            return not any(" " in label for label in self.labels[:20])
        rising = (np.diff(self.values[self.known]) > 0).mean()
        return bool(rising > 0.99 or rising < 0.01 or distinct[-1] - distinct[0] < 10 * rows)

    def take(self, rows: np.ndarray) -> "Field":
        return replace(self, values=self.values[rows])

    def bins(self, most: int) -> np.ndarray:
        """Codes from 0 to `most`, which is the gap's: ranges of equal size, or the commonest levels and the rest."""
        counts = self.counts[:-1]
        if len(counts) <= most:
            table = np.arange(len(counts))
        elif self.kind == "levels":
            table = np.argsort(np.argsort(-counts, kind="stable")).clip(max=most - 1)
        else:
            table = ((np.cumsum(counts) - counts / 2) * most / counts.sum()).astype(np.intp)
        return np.append(table, most)[self.codes]

    def spell(self, value: float) -> str:
        """One of the values, as the user wrote it."""
        if self.kind == "levels":
            return show([self.labels[int(value)]])
        if self.kind == "date":
            return spell_moment(value)
        return f"{value:,.0f}" if 10_000 <= abs(value) < 1e15 else f"{value:.6g}"


def _counted(values: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """What `np.unique` gives, without a sort, for whole numbers that lie close together."""
    if not len(values) or not values[0].is_integer() or not values.max() < (low := values.min()) + 2 * len(values):
        return None
    if not ((steps := (values - low).astype(np.intp)) + low == values).all():
        return None
    present = np.bincount(steps) > 0
    return np.flatnonzero(present) + low, (np.cumsum(present) - 1)[steps]


def named_columns(names: Any, known: Iterable[str], option: str) -> list[str]:
    """What an option names: one column, or several."""
    known = list(known)
    try:
        several = [] if names is None else [names] if isinstance(names, str | int) else list(names)
        return [find_column(name, known) for name in several]
    except (TablewoodError, TypeError) as error:
        raise TablewoodError(f"{option}= takes names of columns. {error}") from None


def fields_of(table: TypedTable) -> list[Field]:
    return [field_of([column], table.preparation) for column in table.typed.values()]


def field_of(parts: Sequence[Column], preparation: Preparation) -> Field:
    """Columns that are read alike, end to end. The placeholders that the user has named are gaps."""
    first = parts[0]
    if first.keys is None:
        cells = first.values if len(parts) == 1 else np.concatenate([part.values for part in parts])
        values = cells.astype(np.float64, copy=False)
        field = Field(first.name, "date" if first.reading.kind == "date" else "number", values)
        if (cleaning := learn_cleaning(first, preparation, None)) is None:
            return field
        cleaned, gaps = cleaning.apply(values)
        held = ["empty" if np.isnan(one) else field.spell(one) for one in np.unique(values[gaps])[::-1]]
        return replace(field, values=cleaned, gap=" or ".join(held) or "empty")
    labels: dict[str | None, str] = {}
    used = [np.flatnonzero(np.bincount(part.values + 1)[1:]).tolist() for part in parts]
    for part, codes in zip(parts, used, strict=True):
        for code in codes:
            labels.setdefault(part.keys[code], part.cells.texts[code])  # type: ignore[index]
    order = sorted(filter(None, labels), key=natural_order)
    places: dict[str | None, int] = {key: place for place, key in enumerate(order)}
    pieces = []
    for part, codes in zip(parts, used, strict=True):
        table = np.full(len(part.cells.texts) + 1, np.nan)
        table[codes] = [places.get(part.keys[code], np.nan) for code in codes]  # type: ignore[index]
        pieces.append(table[part.values])
    return Field(first.name, "levels", np.concatenate(pieces), [labels[key].strip() for key in order])


def time_column(table: Source, time: Any) -> Column:
    column = table.column(time)
    if column.keys is not None:
        raise TablewoodError(
            f"The time column {column.name!r} holds {column.reading.kind}, not dates or numbers. Choose another, or "
            f"read it with kinds={{{column.name!r}: 'date'}}."
        )
    return column


def rows_allowed(columns: int, most: int, cells: int) -> int:
    """A wide table gets a smaller sample."""
    return min(most, max(1_000, cells // max(columns, 1)))


def listed(names: Sequence[str]) -> str:
    return joined([show([name]) for name in names])
