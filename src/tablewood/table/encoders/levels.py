"""Rows grouped by level. Once sorted, their order depends on neither the rows' order nor the source's own codes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.table.column import Column
from tablewood.table.distinct import distinct_texts
from tablewood.table.encoders.text import Lookup, TextEncoder, key_of
from tablewood.table.parsing.numbers import numeric_value
from tablewood.table.parsing.words import natural_order, show, sorts_naturally
from tablewood.table.preparation import Preparation
from tablewood.table.reading import Reading


@dataclass(frozen=True, eq=False)
class Levels:
    """The gap is the level after the last key. Regrouping touches only the distinct cells, never the rows."""

    keys: list[Any]
    counts: np.ndarray  # rows per level
    rows: np.ndarray  # each row's distinct cell, from -1 for an empty one
    places: np.ndarray  # the level of distinct cell i is places[i + 1]

    def per_row(self, values: np.ndarray) -> np.ndarray:
        return values.take(self.places).take(np.add(self.rows, 1, dtype=np.intp))

    def moved(self, keys: list[Any], places: Sequence[int] | np.ndarray) -> "Levels":
        """The same rows under other keys; level i goes to places[i]."""
        moves = np.empty(len(places) + 1, np.intp)
        moves[:-1], moves[-1] = places, len(keys)
        return Levels(keys, np.bincount(moves, self.counts, len(keys) + 1), self.rows, moves.take(self.places))

    def regrouped(self, keys: list[Any], codes: np.ndarray) -> "Levels":
        """As `moved`, with -1 for the gap."""
        return self.moved(keys, codes % (len(keys) + 1))

    def sorted(self, order: Callable[[Any], Any] | None = None) -> "Levels":
        ranks = self.keys if order is None else list(map(order, self.keys))
        positions = sorted(range(len(ranks)), key=ranks.__getitem__)
        places = np.empty(len(ranks), np.intp)
        places[np.fromiter(positions, np.intp, len(ranks))] = np.arange(len(ranks))
        return self.moved([self.keys[position] for position in positions], places)

    def lookup(self, view: Any, labels: dict[str, str], features: dict[str, np.ndarray]) -> Lookup:
        """`features` has a value per level, the gap included, and then one for an unknown level."""
        stored = {}
        for part, values in features.items():
            *known, gap, unknown = values.astype(np.float64, copy=False).tolist()
            stored[part] = (*known, *(None if value != value else value for value in (gap, unknown)))
        return Lookup(view, tuple(self.keys), tuple(map(labels.get, self.keys, self.keys)), stored)


def find_levels(column: Column, reading: Reading, preparation: Preparation) -> tuple[TextEncoder, Levels]:
    """The levels after the user's placeholders and fill, in no order, and an encoder yet without features.

    `column` is what `as_levels` gives for one that was read by `reading`.
    """
    name, fill, counts = column.name, preparation.choice("fill", column.name), column.cells.counts()
    placeholders = {key_of(cell, reading, name) for cell in preparation.choice("missing", name) or ()}
    used = column.keys or []
    if placeholders or not counts.all():
        pairs = zip(used, counts.tolist(), strict=True)
        used = [key if count and key not in placeholders else None for key, count in pairs]
    counts = np.concatenate([counts, [len(column.cells) - counts.sum()]], dtype=np.float64)
    levels = Levels(used, counts, column.values, np.arange(-1, len(used)) % len(counts))
    if len(distinct := set(used)) < len(used) or None in distinct:
        levels = levels.regrouped(*distinct_texts(used))

    encoder = TextEncoder(
        name, reading, had_gaps=bool(levels.counts[-1]), placeholders=tuple(sorted(filter(None, placeholders)))
    )
    if fill in (None, "median") or not levels.keys:
        return encoder, levels
    commonest = np.flatnonzero(levels.counts[:-1] == levels.counts[:-1].max())
    key = min(levels.keys[place] for place in commonest) if fill == "mode" else key_of(fill, reading, name)
    if key is not None:
        filled = Levels([*levels.keys, key], np.append(levels.counts, 0), levels.rows, levels.places)
        levels = filled.regrouped(*distinct_texts(filled.keys))
    return replace(encoder, fill=key), levels


def in_order(levels: Levels, encoder: TextEncoder, order: Sequence[Any] | None, labels: dict[str, str]) -> Levels:
    """In natural order, or as the user's levels: all of them, also those that these rows lack."""
    if not order:
        if all(numeric_value(key) is not None for key in levels.keys):
            return levels.sorted(lambda key: (numeric_value(key), key))
        return levels.sorted(None if sorts_naturally(levels.keys) else natural_order)
    given = {key: str(label) for label in order if (key := key_of(label, encoder.reading, encoder.name))}
    places = list(map(Lookup("level", tuple(given), tuple(given.values()), {}).find, levels.keys))
    if left_out := [labels.get(key, key) for key, place in zip(levels.keys, places, strict=True) if place < 0]:
        raise TablewoodError(
            f"order= for column {encoder.name!r} leaves out {show(sorted(left_out))}. "
            "List them, or name them in missing=."
        )
    labels.update(given)
    return levels.moved(list(given), places)
