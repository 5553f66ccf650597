"""Rows grouped by level, in an order that depends on neither the rows' order nor the source's own codes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.table.column import Column
from tablewood.table.encoders.text import Lookup, TextEncoder, key_of
from tablewood.table.parsing.numbers import numeric_value
from tablewood.table.parsing.words import natural_order, show
from tablewood.table.preparation import Preparation


@dataclass(frozen=True, eq=False)
class Levels:
    """The gap is the level after the last key. Regrouping touches only the distinct cells, never the rows."""

    keys: list[Any]
    counts: np.ndarray  # rows per level
    rows: np.ndarray  # each row's distinct cell, from -1 for an empty one
    places: np.ndarray  # the level of distinct cell i is places[i + 1]

    def per_row(self, values: np.ndarray) -> np.ndarray:
        return values.take(self.places).take(self.rows + 1)

    def moved(self, keys: list[Any], places: Sequence[int]) -> "Levels":
        """The same rows under other keys; level i goes to places[i]."""
        moves = np.array([*places, len(keys)])
        return Levels(keys, np.bincount(moves, self.counts, len(keys) + 1), self.rows, moves.take(self.places))

    def regrouped(self, keys: Sequence[Any], order: Callable[[Any], Any] | None = None) -> "Levels":
        """Level i joins the others whose new key is keys[i]; None joins the gap."""
        distinct = sorted(set(keys) - {None}, key=order)
        places = dict(zip([*distinct, None], range(len(distinct) + 1), strict=True))
        return self.moved(distinct, list(map(places.__getitem__, keys)))

    def lookup(self, view: Any, labels: dict[str, str], features: dict[str, np.ndarray]) -> Lookup:
        """`features` has a value per level, the gap included, and then one for an unknown level."""
        stored = {}
        for part, values in features.items():
            *known, gap, unknown = values.astype(np.float64).tolist()
            stored[part] = (*known, *(None if value != value else value for value in (gap, unknown)))
        return Lookup(view, tuple(self.keys), tuple(map(labels.get, self.keys, self.keys)), stored)


def group_levels(column: Column, preparation: Preparation) -> tuple[TextEncoder, Levels, dict[str, str]]:
    """A column's levels after the user's placeholders and fill, their labels, and an encoder yet without features."""
    name, reading, fill = column.name, column.reading, preparation.choice("fill", column.name)
    column = column.as_levels()
    labels, counts = column.labels(), column.cells.counts()
    placeholders = {key_of(cell, reading, name) for cell in preparation.choice("missing", name) or ()}
    keys = zip(column.keys or (), counts.tolist(), strict=True)
    used = [key if count and key not in placeholders else None for key, count in keys]
    counts = np.append(counts, len(column.cells) - counts.sum())
    levels = Levels(used, counts, column.values, np.arange(-1, len(used)) % len(counts)).regrouped(used)

    encoder = TextEncoder(
        name, reading, had_gaps=bool(levels.counts[-1]), placeholders=tuple(sorted(filter(None, placeholders)))
    )
    if fill in (None, "median") or not levels.keys:
        return encoder, levels, labels
    key = levels.keys[levels.counts[:-1].argmax()] if fill == "mode" else key_of(fill, reading, name)
    if key is not None:
        labels.setdefault(key, str(fill))
        filled = Levels([*levels.keys, key], np.append(levels.counts, 0), levels.rows, levels.places)
        levels = filled.regrouped(filled.keys)
    return replace(encoder, fill=key), levels, labels


def in_order(levels: Levels, encoder: TextEncoder, order: Sequence[Any] | None, labels: dict[str, str]) -> Levels:
    """In natural order, or as the user's levels: all of them, also those that these rows lack."""
    if not order:
        are_numbers = all(numeric_value(key) is not None for key in levels.keys)
        return levels.regrouped(levels.keys, (lambda key: (numeric_value(key), key)) if are_numbers else natural_order)
    given = {key: str(label) for label in order if (key := key_of(label, encoder.reading, encoder.name))}
    places = list(map(Lookup("level", tuple(given), tuple(given.values()), {}).find, levels.keys))
    if left_out := [labels.get(key, key) for key, place in zip(levels.keys, places, strict=True) if place < 0]:
        raise TablewoodError(
            f"order= for column {encoder.name!r} leaves out {show(left_out)}. List them, or name them in missing=."
        )
    labels.update(given)
    return levels.moved(list(given), places)
