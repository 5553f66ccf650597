"""The splits on a path as conditions on the raw table. Splits of the same quantity merge into one condition.

A condition never holds for a gap unless it ends in "or is missing".
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tablewood.explain.labelled import features_of
from tablewood.explain.trees.phrases import least_value, level_words, operand_words, placeholder_words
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

    def takes(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), self.gaps_right, values > self.threshold) == self.right


class _Facts(NamedTuple):
    """What every condition on one feature needs."""

    quantity: tuple[str, str]
    lookup: Lookup | None
    subject: str
    least: float  # the lowest value that a cell can give
    gap: float | None  # the value that a gap gives; None where there can be none


# For each quantity on a path: its splits, and their words when joined with others and when alone.
Conditions = dict[tuple[str, str], tuple[tuple[Turn, ...], str, str]]


@dataclass(frozen=True, eq=False)
class Phrasebook:
    schema: Schema | None
    width: int
    gaps_seen: np.ndarray | None = None  # per feature, whether the rows at hand have a gap
    unseen: Collection[str] = ()  # columns in which those rows have a level, or a gap, that training never showed
    _facts: dict[int, _Facts] = field(default_factory=dict)
    _spellings: dict[Any, str] = field(default_factory=dict)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return features_of(self.schema, self.width)

    def rule(self, path: Sequence[Turn], most_levels: int | None = None) -> str:
        conditions: Conditions = {}
        for turn in path:
            conditions = self.after(conditions, turn, most_levels)
        return as_rule(conditions)

    def after(self, conditions: Conditions, turn: Turn, most_levels: int | None = None) -> Conditions:
        """One more split changes only the condition on its own quantity."""
        quantity = self._about(turn.feature).quantity
        turns = (*conditions[quantity][0], turn) if quantity in conditions else (turn,)
        text = self._condition(turns, most_levels)
        return conditions | {quantity: (turns, f"({text})" if text.endswith(" or is missing") else text, text)}

    def last_condition(self, path: Sequence[Turn], most_levels: int | None = None) -> str:
        """What the path says about the quantity that it tests last."""
        last = self._quantity(path[-1].feature)
        return self.rule([turn for turn in path if self._quantity(turn.feature) == last], most_levels)

    def name(self, feature: int) -> str:
        column, part = self._quantity(feature)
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

    def _quantity(self, feature: int) -> tuple[str, str]:
        """The feature's column, and what it tells of it. Those of one table of levels tell the same."""
        one, lookup = self.features[feature], self.lookup(feature)
        return one.column, (lookup and lookup.view) or one.part

    def _about(self, feature: int) -> _Facts:
        if feature not in self._facts:
            self._facts[feature] = self._find_facts(feature)
        return self._facts[feature]

    def _find_facts(self, feature: int) -> _Facts:
        column, part = self.features[feature].column, self.features[feature].part
        encoder, is_flag = self._encoders.get(column), part.rpartition("_")[2] in _EDGES
        seen = None if self.gaps_seen is None else bool(self.gaps_seen[feature])
        if encoder is None or isinstance(encoder, DerivedEncoder):  # the model does not record whether it had gaps
            gap = None if seen is False else np.nan
        elif encoder.had_gaps or seen or placeholder_words(encoder):
            gap = float(encoder.encode_values([None])[0, encoder.features.index(part)])
        else:
            gap = None
        subject = column + placeholder_words(encoder) if is_flag else self.name(feature)
        return _Facts(self._quantity(feature), self.lookup(feature), subject, least_value(encoder, part), gap)

    def _condition(self, turns: Sequence[Turn], most_levels: int | None) -> str:
        _, lookup, name, least, gap = self._about(turns[0].feature)
        if lookup:
            words, with_gaps = self._levels(turns, lookup, most_levels)
        else:
            words = self._bounds(turns, least)
            with_gaps = gap is not None and all(
                (turn.gaps_right if gap != gap else gap > turn.threshold) == turn.right for turn in turns
            )
        if words is None:  # no value passes
            return f"{name} is missing"
        if not words:  # every value does
            return f"{name} is anything" if with_gaps else f"{name} is not missing"
        return words.replace("{}", name, 1) + (" or is missing" if with_gaps else "")

    def _levels(self, turns: Sequence[Turn], lookup: Lookup, most: int | None) -> tuple[str | None, bool]:
        """The words, and whether a gap passes."""
        taken, encoder = self._taken(turns, lookup), self._encoders[self.features[turns[0].feature].column]
        is_open = encoder.name in self.unseen
        words = level_words(lookup.labels, taken, is_open or encoder.is_free_text, most)
        return words, (is_open or encoder.had_gaps) and taken[lookup.find(encoder.fill) if encoder.fill else GAP]

    def _taken(self, turns: Sequence[Turn], lookup: Lookup) -> np.ndarray:
        return np.logical_and.reduce([turn.takes(_values(lookup, self.features[turn.feature].part)) for turn in turns])

    def _bounds(self, turns: Sequence[Turn], least: float) -> str | None:
        feature, low, high = turns[0].feature, None, np.inf
        part = self.features[feature].part
        for _, threshold, _, right in turns:
            if not right:
                high = min(high, threshold)
            elif low is None or threshold > low:
                low = threshold
        if low == np.inf or high < least or (part == "missing" and low is not None):
            return None
        low = None if low is not None and low < least else low
        if part == "missing" or (low is None and high == np.inf):
            return ""
        period, _, edge = part.rpartition("_")
        if edge in _EDGES:
            return f"{{}} is {'not ' * (low is None)}the {_EDGES[edge]} day of a {period}"
        if low is None:
            return f"{{}} <= {self._spelled(feature, high)}"
        if high == np.inf:
            return f"{{}} > {self._spelled(feature, low)}"
        return f"{self._spelled(feature, low)} < {{}} <= {self._spelled(feature, high)}"

    def _spelled(self, *bound: Any) -> str:
        """A threshold stands in the rule of every leaf below it."""
        if bound not in self._spellings:
            self._spellings[bound] = self._bound(*bound)
        return self._spellings[bound]

    def _bound(self, feature: int, threshold: float) -> str:
        """Every digit is printed, so that the rule is exact."""
        whole = self.features[feature].part in _WHOLE
        return str(spell(np.floor(threshold) if whole else self.decode(feature, threshold))).replace("T", " ")


def as_rule(conditions: Conditions) -> str:
    if len(conditions) > 1:
        return " and ".join([joined for _, joined, _ in conditions.values()])
    return next((alone for _, _, alone in conditions.values()), "every row")


def _values(lookup: Lookup, part: str) -> np.ndarray:
    return lookup.table[list(lookup.features).index(part)]
