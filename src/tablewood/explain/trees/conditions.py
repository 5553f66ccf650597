"""The splits on a path as conditions on the raw table. Splits of the same quantity merge into one condition.

A condition never holds for a gap unless it ends in "or is missing".
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tablewood.explain.labelled import features_of
from tablewood.explain.trees.phrases import least_value, operand_words, placeholder_words
from tablewood.explain.trees.quantities import OR_MISSING, Levels, Numbers, Passing, Quantity
from tablewood.table.encoders.derived import DerivedEncoder
from tablewood.table.encoders.text import GAP, Lookup
from tablewood.table.parsing.words import spell
from tablewood.table.schema import Feature, Schema

_NAMES = {
    **dict.fromkeys(("value", "log", "elapsed", "missing", "level"), "{}"),
    "week": "ISO week of {}",
    "day": "day of the month of {}",
    "day_of_week": "weekday (Monday is 0) of {}",
    "day_of_year": "day of the year of {}",
    "number": "{} as a number",
    "remainder": "{} less its nearest float",
}
_WHOLE = ("year", "month", "week", "day", "day_of_week", "day_of_year", "length")
_EDGES = {"start": "first", "end": "last"}


class Turn(NamedTuple):
    """One side of one split."""

    feature: int
    threshold: float
    gaps_right: bool
    right: bool


@dataclass(frozen=True, eq=False)
class Phrasebook:
    schema: Schema | None
    width: int
    gaps_seen: np.ndarray | None = None  # per feature, whether the rows at hand have a gap
    unseen: Collection[str] = ()  # columns in which those rows have a level, or a gap, that training never showed
    _quantities: dict[int, Quantity] = field(default_factory=dict)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return features_of(self.schema, self.width)

    def rule(self, path: Sequence[Turn], most_levels: int | None = None) -> str:
        passed: dict[tuple[str, str], tuple[Quantity, Passing]] = {}
        for feature, threshold, gaps_right, right in path:
            quantity = self.quantity(feature)
            before = passed.get(quantity.key, (None, None))[1]
            passed[quantity.key] = quantity, quantity.split(before, threshold, gaps_right)[right]
        return as_rule([bracketed(quantity.words(passing, most_levels)) for quantity, passing in passed.values()])

    def last_condition(self, path: Sequence[Turn], most_levels: int | None = None) -> str:
        """What the path says about the quantity that it tests last."""
        last = self._key(path[-1].feature)
        return self.rule([turn for turn in path if self._key(turn.feature) == last], most_levels)

    def quantity(self, feature: int) -> Quantity:
        if feature not in self._quantities:
            lookup = self.lookup(feature)
            self._quantities[feature] = self._levels(feature, lookup) if lookup else self._numbers(feature)
        return self._quantities[feature]

    def name(self, feature: int) -> str:
        column, part = self._key(feature)
        name = _NAMES.get(part, part.replace("_", " ") + " of {}").format(column)
        encoder = self._encoders.get(column)
        if isinstance(encoder, DerivedEncoder):
            return f"{name} ({operand_words(encoder.left)} {encoder.operator} {operand_words(encoder.right)})"
        return name + placeholder_words(encoder)

    def lookup(self, feature: int) -> Lookup | None:
        """The table of levels that gives the feature, if it is one of text."""
        one = self.features[feature]
        lookups = getattr(self._encoders.get(one.column), "lookups", ())
        return next((lookup for lookup in lookups if one.part in lookup.features), None)

    def decode(self, feature: int, threshold: float) -> Any:
        """A threshold of a feature that is not one of levels, as a number or a moment in the column's own units."""
        one = self.features[feature]
        return threshold if self.schema is None else self._encoders[one.column].decode(one.part, float(threshold))

    def thresholds(self, feature: int, values: np.ndarray) -> pl.Series:
        """Values of a feature in the column's own units; for levels, the list of those that have each value."""
        part, lookup = self.features[feature].part, self.lookup(feature)
        if lookup:
            labels: dict[float, list[str]] = {}
            for label, value in zip((*lookup.labels, "(missing)", "(other)"), _values(lookup, part), strict=True):
                labels.setdefault(value, []).append(label)
            return pl.Series([labels[value] for value in values.tolist()], dtype=pl.List(pl.String))
        if part == "value" and getattr(self._encoders.get(self.features[feature].column), "offset", None) is None:
            return pl.Series(values)
        # Fourteen digits undo the rounding of a logarithm and its inverse.
        decoded = [self.decode(feature, value) for value in values.tolist()]
        return pl.Series([float(f"{value:.14g}") for value in decoded] if part == "log" else decoded)

    @cached_property
    def _encoders(self) -> dict[str, Any]:
        return {} if self.schema is None else {one.name: one for one in (*self.schema.encoders, *self.schema.derived)}

    def _key(self, feature: int) -> tuple[str, str]:
        """The feature's column, and what it tells of it. Those of one table of levels tell the same."""
        one, lookup = self.features[feature], self.lookup(feature)
        return one.column, (lookup and lookup.view) or one.part

    def _numbers(self, feature: int) -> Numbers:
        column, part = self.features[feature].column, self.features[feature].part
        encoder, (period, _, end) = self._encoders.get(column), part.rpartition("_")
        seen = None if self.gaps_seen is None else bool(self.gaps_seen[feature])
        if encoder is None or isinstance(encoder, DerivedEncoder):  # the model does not record whether it had gaps
            gap = None if seen is False else np.nan
        elif encoder.had_gaps or seen or placeholder_words(encoder):
            gap = float(encoder.encode_values([None])[0, encoder.features.index(part)])
        else:
            gap = None
        edge = f"the {_EDGES[end]} day of a {period}" if end in _EDGES else ""
        name = column + placeholder_words(encoder) if edge else self.name(feature)
        least = least_value(encoder, part)
        return Numbers(self._key(feature), name, least, gap, part == "missing", edge, self._speller(feature))

    def _levels(self, feature: int, lookup: Lookup) -> Levels:
        values = _values(lookup, self.features[feature].part)
        return Levels(self._key(feature), self.name(feature), lookup.labels, values, *self._beyond(feature, lookup))

    def _beyond(self, feature: int, lookup: Lookup) -> tuple[bool, int | None]:
        """Whether there can be unknown levels, and the place of a gap if there can be one."""
        encoder = self._encoders[self.features[feature].column]
        is_open, gap = encoder.name in self.unseen, lookup.find(encoder.fill) if encoder.fill else GAP
        return is_open or encoder.is_free_text, gap if is_open or encoder.had_gaps else None

    def _speller(self, feature: int) -> Callable[[float], str]:
        """Every digit of a threshold is printed, so that the rule is exact."""
        one = self.features[feature]
        if one.part in _WHOLE:
            return partial(_spelled, np.floor)
        return partial(_spelled, float if self.schema is None else partial(self._encoders[one.column].decode, one.part))


def bracketed(condition: str) -> str:
    """As it stands among others."""
    return f"({condition})" if condition.endswith(OR_MISSING) else condition


def as_rule(conditions: Collection[str]) -> str:
    """Of bracketed conditions. One alone needs no brackets."""
    text = " and ".join(conditions)
    return text[1:-1] if len(conditions) == 1 and text.endswith(f"{OR_MISSING})") else text or "every row"


def _spelled(decode: Callable[[float], Any], threshold: float) -> str:
    return str(spell(decode(threshold))).replace("T", " ")


def _values(lookup: Lookup, part: str) -> np.ndarray:
    return lookup.table[list(lookup.features).index(part)]
