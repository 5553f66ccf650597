"""A column of text: tables that give each level its features. What goes in them is chosen in text_features.py."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, Literal

import numpy as np
import polars as pl

from tablewood.table.cells import spell_moment
from tablewood.table.column import Column
from tablewood.table.distinct import distinct_texts
from tablewood.table.encoders.base import ColumnEncoder
from tablewood.table.forks import require_polars
from tablewood.table.notices import Unseen
from tablewood.table.parsing.numbers import Number, numeric_value
from tablewood.table.parsing.words import spell
from tablewood.table.reading import Reading
from tablewood.table.stored import require

GAP, UNKNOWN = -2, -1  # the last two rows of a lookup
_REMEMBERED_CELLS = 10_000
_MANY_KEYS = 500
_WORDS = re.compile(r"[\W\d_]*([^\W\d_]*)[\W\d_]*([^\W\d_]*)")

# Ways to see nearly unique text. None depends on leading zeros, which other readers drop.
VIEWS: dict[str, Callable[[str], str]] = {
    "first_word": lambda key: _WORDS.match(key)[1],  # type: ignore[index]
    "second_word": lambda key: _WORDS.match(key)[2],  # type: ignore[index]
}
TARGET_MEANS = ("mean", *VIEWS)  # the features that are learned from the target


@dataclass(frozen=True)
class Lookup:
    """Each feature has a value per key, then one for a gap, then one for an unknown key. None stands for NaN."""

    view: Literal["level", "first_word", "second_word"]
    keys: tuple[str, ...]
    labels: tuple[str, ...]
    features: dict[str, tuple[float | None, ...]]

    def __post_init__(self) -> None:
        sizes = {len(values) - 2 for values in self.features.values()} | {len(self.labels), len(self._positions) - 1}
        require(sizes == {len(self.keys)}, "a vocabulary and its features differ in length")

    @cached_property
    def table(self) -> np.ndarray:
        return np.array(list(self.features.values()), dtype=np.float64).reshape(len(self.features), len(self.keys) + 2)

    @cached_property
    def _positions(self) -> dict[str | None, int]:
        return {None: GAP} | dict(zip(self.keys, range(len(self.keys)), strict=True))

    @cached_property
    def _by_value(self) -> dict[Number | None, int]:
        values = list(map(numeric_value, self.keys))
        counts = Counter(values)
        return {value: place for place, value in enumerate(values) if value is not None and counts[value] == 1}

    def find(self, key: str | None) -> int:
        if key is not None and self.view != "level":
            return self._positions.get(VIEWS[self.view](key), UNKNOWN)
        position = self._positions.get(key)
        if position is None and self._by_value and (value := numeric_value(key or "")) is not None:
            return self._by_value.get(value, UNKNOWN)
        return UNKNOWN if position is None else position

    def find_all(self, keys: list[str | None]) -> np.ndarray:
        if self.view != "level":
            wordings, codes = distinct_wordings(keys)
            return np.array([*map(self.find, wordings), GAP]).take(codes)
        rows = np.fromiter(map(self._positions.get, keys, repeat(UNKNOWN)), np.intp, len(keys))
        if len(unknown := np.flatnonzero(rows == UNKNOWN)) and self._by_value:
            rows[unknown] = [self.find(keys[position]) for position in unknown.tolist()]
        return rows


@dataclass(frozen=True)
class TextEncoder(ColumnEncoder):
    lookups: tuple[Lookup, ...] = ()
    measures: tuple[Literal["length", "number"], ...] = ()
    is_free_text: bool = False  # new values are expected, so they get no notice
    had_gaps: bool = True
    placeholders: tuple[str, ...] = ()
    fill: str | None = None

    @cached_property
    def features(self) -> tuple[str, ...]:
        return (*(part for lookup in self.lookups for part in lookup.features), *self.measures)

    @cached_property
    def known_cells(self) -> dict[str | None, Sequence[float]]:
        """The features of texts that `encode_cell` has met and that need no notice."""
        return {}

    @property
    def labels(self) -> tuple[str, ...]:
        """The stored levels, in the order of their codes."""
        return next((lookup.labels for lookup in self.lookups if lookup.view == "level"), ())

    def clean(self, key: str | None) -> str | None:
        return self.fill if key is None or key in self.placeholders else key

    def encode(self, column: Column, out: np.ndarray, unseen: Unseen) -> None:
        column = column.as_levels()
        table, novel = self._tabulate([None, *(column.keys or ())])
        cells = np.add(column.values, 1, dtype=np.intp)
        for feature, values in zip(out, table, strict=True):
            values.take(cells, out=feature, mode="clip")
        if novel:
            counts, texts = np.bincount(cells, minlength=len(table[0])).tolist(), ["", *column.cells.texts]
            for position, key in novel:
                if counts[position]:
                    unseen[self.name, key and texts[position].strip()] += counts[position]

    def encode_cell(self, cell: Any, unseen: Unseen) -> Sequence[float]:
        text = spell(cell)
        if (features := self.known_cells.get(text)) is not None:
            return features
        table, novel = self._tabulate([key := key_of(cell, self.reading, self.name)])
        features = [values.item() for values in table]
        if novel:
            unseen[self.name, key and (text or "").strip()] += 1
        elif len(self.known_cells) < _REMEMBERED_CELLS and len(text or "") < 200 and self.reading.has_levels:
            self.known_cells[text] = features
        return features

    def decode(self, part: str, threshold: float) -> Any:
        """The labels at or below the threshold, with None for a gap; for a length or a number, the threshold."""
        for lookup in self.lookups:
            if part in lookup.features:
                values = zip((*lookup.labels, None), lookup.features[part], strict=False)
                return [label for label, value in values if value is not None and value <= threshold]
        return threshold

    def _tabulate(self, keys: list[str | None]) -> tuple[list[np.ndarray], list[tuple[int, str | None]]]:
        """Each feature's value for each key, and the keys (with their positions) that training never showed."""
        cleaned = list(map(self.clean, keys)) if self.fill or self.placeholders else keys
        table: list[np.ndarray] = []
        novel: list[tuple[int, str | None]] = []
        for lookup in self.lookups:
            rows = lookup.find_all(cleaned)
            table.extend(lookup.table.take(rows, axis=1))
            if not self.is_free_text:
                novel += [(position, keys[position]) for position in np.flatnonzero(rows == UNKNOWN).tolist()]
        if not self.had_gaps:
            novel += [(position, None) for position, key in enumerate(keys) if key is None]
        return table + [measure(name, cleaned) for name in self.measures], novel


def distinct_wordings(keys: list[Any]) -> tuple[list[str], np.ndarray]:
    """Digits play no part in `VIEWS`, and without them a million ids are a handful of texts."""
    if len(keys) < _MANY_KEYS:
        return distinct_texts(keys)
    require_polars()
    return distinct_texts(pl.Series(keys, dtype=pl.String).str.replace_all("[0-9]+", "0"))


def measure(name: str, keys: Sequence[str | None]) -> np.ndarray:
    """Each key's length or number; -1 where it has none."""
    if name == "length":
        return np.array([-1 if key is None else len(key.lstrip("0")) for key in keys], np.float64)
    return np.array([float(key) if key and key.isdecimal() else -1.0 for key in keys], np.float64)


def key_of(cell: Any, reading: Reading, column: str) -> str | None:
    """The level that one cell names, also in a column of numbers or dates that is treated as levels."""
    if reading.has_levels:
        text = spell(cell)
    else:
        value = reading.value(cell, column)
        text = spell_moment(value) if reading.kind == "date" and value == value else spell(value)
    return None if text is None else reading.key(text)
