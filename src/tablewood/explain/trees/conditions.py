"""The splits on a path as conditions on the raw table. Splits of the same quantity merge into one condition.

A condition never holds for a gap unless it ends in "or is missing".
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tablewood.explain.labelled import features_of
from tablewood.table.encoders.date import DateEncoder
from tablewood.table.encoders.derived import DerivedEncoder
from tablewood.table.encoders.number import NumberEncoder
from tablewood.table.encoders.text import GAP, UNKNOWN, Lookup, TextEncoder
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

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return features_of(self.schema, self.width)

    def rule(self, path: Sequence[Turn], most_levels: int | None = None) -> str:
        groups: dict[tuple[str, str], list[Turn]] = {}
        for turn in path:
            groups.setdefault(self._quantity(turn.feature), []).append(turn)
        conditions = [self._condition(turns, most_levels) for turns in groups.values()]
        if len(conditions) > 1:
            conditions = [f"({text})" if text.endswith(" or is missing") else text for text in conditions]
        return " and ".join(conditions) or "every row"

    def last_condition(self, path: Sequence[Turn], most_levels: int | None = None) -> str:
        """What the path says about the quantity that it tests last."""
        return self.rule(
            [t for t in path if self._quantity(t.feature) == self._quantity(path[-1].feature)], most_levels
        )

    def name(self, feature: int) -> str:
        column, part = self._quantity(feature)
        name = _NAMES.get(part, part.replace("_", " ") + " of {}").format(column)
        encoder = self._encoders.get(column)
        if isinstance(encoder, DerivedEncoder):
            return f"{name} ({_operand(encoder.left)} {encoder.operator} {_operand(encoder.right)})"
        return name + _placeholders(encoder)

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
        one, lookup = self.features[feature], self.lookup(feature)
        return one.column, lookup.view if lookup else one.part

    def _condition(self, turns: list[Turn], most_levels: int | None) -> str:
        feature = turns[0].feature
        encoder, lookup = self._encoders.get(self.features[feature].column), self.lookup(feature)
        if isinstance(encoder, TextEncoder) and lookup:
            taken = np.logical_and.reduce([t.takes(_values(lookup, self.features[t.feature].part)) for t in turns])
            words = _levels(lookup.labels, taken, encoder.is_free_text, most_levels)
            with_gaps = encoder.had_gaps and taken[lookup.find(encoder.fill) if encoder.fill else GAP]
        else:
            words, with_gaps = self._bounds(turns, encoder), self._takes_gaps(turns, encoder)
        name = self.name(feature)
        if self.features[feature].part.rpartition("_")[2] in _EDGES:
            name = self.features[feature].column + _placeholders(encoder)
        if words is None:  # no value passes
            return f"{name} is missing"
        if not words:  # every value does
            return f"{name} is anything" if with_gaps else f"{name} is not missing"
        return words.replace("{}", name, 1) + (" or is missing" if with_gaps else "")

    def _bounds(self, turns: list[Turn], encoder: Any) -> str | None:
        feature = turns[0].feature
        part = self.features[feature].part
        low = max((turn.threshold for turn in turns if turn.right), default=None)
        high = min((turn.threshold for turn in turns if not turn.right), default=np.inf)
        least = _least(encoder, part)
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

    def _takes_gaps(self, turns: list[Turn], encoder: Any) -> bool:
        feature = turns[0].feature
        seen = None if self.gaps_seen is None else bool(self.gaps_seen[feature])
        if encoder is None or isinstance(encoder, DerivedEncoder):  # the model does not record whether it had gaps
            gap, possible = np.full(1, np.nan), seen is not False
        else:
            gap = encoder.encode_values([None])[:, encoder.features.index(self.features[feature].part)]
            possible = bool(encoder.had_gaps or seen or _placeholders(encoder))
        return possible and all(turn.takes(gap)[0] for turn in turns)


def _values(lookup: Lookup, part: str) -> np.ndarray:
    return lookup.table[list(lookup.features).index(part)]


def _levels(labels: Sequence[str], taken: np.ndarray, is_open: bool, most: int | None) -> str | None:
    """The shorter of the two lists that say the same. Free text has values beyond its labels, and so has no choice."""
    known = taken[:GAP]
    by_exclusion = taken[UNKNOWN] if is_open else 2 * known.sum() > len(known)
    listed = [labels[place] for place in np.flatnonzero(known != by_exclusion)]
    if not listed:
        return "" if by_exclusion else None
    verbs = ("is", "is not") if len(listed) == 1 else ("is one of", "is none of")
    more = f", ... ({len(listed) - most:,} more)" if most and len(listed) > most else ""
    return f"{{}} {verbs[bool(by_exclusion)]} {_quoted(listed[:most])}{more}"


def _quoted(labels: Iterable[str]) -> str:
    return ", ".join(json.dumps(label, ensure_ascii=False) for label in labels)


def _least(encoder: Any, part: str) -> float:
    """The lowest feature that a cell with a value can have. A gap may have been filled with a lower one."""
    if isinstance(encoder, TextEncoder):
        return 0.0
    floor = getattr(getattr(encoder, "cleaning", None), "floor", None)
    if floor is None or not isinstance(encoder, NumberEncoder) or part not in ("value", "log"):
        return -np.inf
    return float(encoder.encode_values([floor])[0, encoder.features.index(part)])


def _placeholders(encoder: Any) -> str:
    cleaning = getattr(encoder, "cleaning", None)
    if cleaning is None:
        values = _quoted(getattr(encoder, "placeholders", ()))
    else:
        moments = isinstance(encoder, DateEncoder)
        cells = [np.datetime64(int(value), "us") if moments else value for value in cleaning.placeholders]
        values = ", ".join(str(spell(cell)) for cell in (*cells, *(sign * np.inf for sign in cleaning.infinities)))
    return f" (taking {values} as missing)" if values else ""


def _operand(side: float | NumberEncoder | DateEncoder) -> str:
    if isinstance(side, float):
        return str(spell(side))
    return (side.name if side.parts == ("value",) else f"{side.name}.{side.parts[0]}") + _placeholders(side)
