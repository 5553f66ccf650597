"""Rows grouped by level, in an order that depends on neither the rows' order nor the source's own codes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Levels:
    """The gap is the level after the last key. Regrouping touches only the small `places`, never the rows."""

    keys: list[Any]
    rows: np.ndarray  # each row's distinct cell; -1 for the last
    rows_per_cell: np.ndarray
    places: np.ndarray  # each distinct cell's level

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.places, self.rows_per_cell, len(self.keys) + 1)

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's level."""
        return self.places.take(self.rows, mode="wrap")

    def moved(self, keys: list[Any], places: Sequence[int]) -> "Levels":
        """The same rows under other keys; level i goes to places[i]."""
        return Levels(keys, self.rows, self.rows_per_cell, np.array([*places, len(keys)]).take(self.places))

    def regrouped(self, keys: Sequence[Any], order: Callable[[Any], Any] | None = None) -> "Levels":
        """Level i joins the others whose new key is keys[i]; None joins the gap."""
        distinct = sorted(set(keys) - {None}, key=order)
        places = dict(zip([*distinct, None], range(len(distinct) + 1), strict=True))
        return self.moved(distinct, [places[key] for key in keys])

    def sorted_by(self, order: Callable[[Any], Any]) -> "Levels":
        return self.regrouped(self.keys, order)


def group_levels(keys: Sequence[str | None], rows: np.ndarray) -> Levels:
    """Group rows by the key of their distinct cell. Keys that no row has are left out."""
    counts = np.bincount(rows + 1, minlength=len(keys) + 1)
    used = [key if count else None for key, count in zip(keys, counts[1:].tolist(), strict=True)]
    return Levels(used, rows, np.append(counts[1:], counts[0]), np.arange(len(keys) + 1)).regrouped(used)
