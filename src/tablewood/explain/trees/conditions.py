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


@dataclass(frozen=True, eq=False)
class Phrasebook:
    schema: Schema | None
    width: int
    gaps_seen: np.ndarray | None = None  # per feature, whether the rows at hand have a gap
    unseen: Collection[str] = ()  # columns in which those rows have a level, or a gap, that training never showed
    _conditions: dict[Any, str] = field(default_factory=dict)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return features_of(self.schema, self.width)

    def rule(self, path: Sequence[Turn], most_levels: int | None = None) -> str:
        groups: dict[tuple[str, str], list[Turn]] = {}
        for turn in path:
            groups.setdefault(self._quantities[turn.feature], []).append(turn)
        conditions = [self._remembered(tuple(turns), most_levels) for turns in groups.values()]
        if len(conditions) > 1:
            conditions = [f"({text})" if text.endswith(" or is missing") else text for text in conditions]
        return " and ".join(conditions) or "every row"

    def last_condition(self, path: Sequence[Turn], most_levels: int | None = None) -> str:
        """What the path says about the quantity that it tests last."""
        last = self._quantities[path[-1].feature]
        return self.rule([turn for turn in path if self._quantities[turn.feature] == last], most_levels)

    def name(self, feature: int) -> str:
        column, part = self._quantities[feature]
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

    @cached_property
    def _quantities(self) -> list[tuple[str, str]]:
        """For each feature, its column and what it tells of it. Those of one table of levels tell the same."""
        views = (lookup.view if lookup else None for lookup in map(self.lookup, range(self.width)))
        return [(one.column, view or one.part) for one, view in zip(self.features, views, strict=True)]

    def _remembered(self, turns: tuple[Turn, ...], most_levels: int | None) -> str:
        """Neighbouring leaves share most of their conditions."""
        if (turns, most_levels) not in self._conditions:
            self._conditions[turns, most_levels] = self._condition(turns, most_levels)
        return self._conditions[turns, most_levels]

    def _condition(self, turns: Sequence[Turn], most_levels: int | None) -> str:
        feature = turns[0].feature
        encoder, lookup = self._encoders.get(self.features[feature].column), self.lookup(feature)
        if lookup:
            words, with_gaps = self._levels(turns, lookup, most_levels)
        else:
            words, with_gaps = self._bounds(turns, encoder), self._takes_gaps(turns, encoder)
        name = self.name(feature)
        if self.features[feature].part.rpartition("_")[2] in _EDGES:
            name = self.features[feature].column + placeholder_words(encoder)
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

    def _bounds(self, turns: Sequence[Turn], encoder: Any) -> str | None:
        feature = turns[0].feature
        part = self.features[feature].part
        low = max((turn.threshold for turn in turns if turn.right), default=None)
        high = min((turn.threshold for turn in turns if not turn.right), default=np.inf)
        least = least_value(encoder, part)
        if low == np.inf or high < least or (part == "missing" and low is not None):
            return None
        low = None if low is not None and low < least else low
        if part == "missing" or (low is None and high == np.inf):
            return ""
        period, _, edge = part.rpartition("_")
        if edge in _EDGES:
            return f"{{}} is {'not ' * (low is None)}the {_EDGES[edge]} day of a {period}"
        if low is None:
            return f"{{}} <= {self._bound(feature, high)}"
        if high == np.inf:
            return f"{{}} > {self._bound(feature, low)}"
        return f"{self._bound(feature, low)} < {{}} <= {self._bound(feature, high)}"

    def _bound(self, feature: int, threshold: float) -> str:
        """Every digit is printed, so that the rule is exact."""
        whole = self.features[feature].part in _WHOLE
        return str(spell(np.floor(threshold) if whole else self.decode(feature, threshold))).replace("T", " ")

    def _takes_gaps(self, turns: Sequence[Turn], encoder: Any) -> bool:
        feature = turns[0].feature
        seen = None if self.gaps_seen is None else bool(self.gaps_seen[feature])
        if encoder is None or isinstance(encoder, DerivedEncoder):  # the model does not record whether it had gaps
            gap, possible = np.full(1, np.nan), seen is not False
        else:
            gap = encoder.encode_values([None])[:, encoder.features.index(self.features[feature].part)]
            possible = bool(encoder.had_gaps or seen or placeholder_words(encoder))
        return possible and all(turn.takes(gap)[0] for turn in turns)


def _values(lookup: Lookup, part: str) -> np.ndarray:
    return lookup.table[list(lookup.features).index(part)]
