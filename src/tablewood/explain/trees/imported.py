"""Conditions for another library's trees, whose columns are numbers, or codes of categories."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from tablewood.explain.trees.conditions import Phrasebook
from tablewood.models.imported.columns import NumericColumns
from tablewood.table.encoders.text import GAP, Lookup
from tablewood.table.parsing.words import spell
from tablewood.table.schema import Feature

_WHOLE_FLOAT32 = 2.0**23  # from here up, float32 cannot hold halves


@dataclass(frozen=True, eq=False)
class ImportedPhrasebook(Phrasebook):
    columns: NumericColumns = field(kw_only=True)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        names = self.columns.feature_names
        sources = {index: column for column, own in self.columns.column_features.items() for index in own}
        return tuple(
            Feature(sources[index], name, name[len(sources[index]) + 1 :] or "value")
            for index, name in enumerate(names)
        )

    def name(self, feature: int) -> str:
        gaps = [self.columns.missing, 0 if self.features[feature].part == "nonzero" else np.nan]
        listed = ", ".join(filter(None, map(spell, gaps)))
        return self.features[feature].column + f" (taking {listed} as missing)" * bool(listed)

    def lookup(self, feature: int) -> Lookup | None:
        return self._lookups.get(self.features[feature].column)

    @cached_property
    def _lookups(self) -> dict[str, Lookup]:
        columns, lookups = self.columns, {}
        for place in {*columns.levels, *columns.sets}:
            name = columns.names[place]
            if place in columns.levels:  # the libraries read an unknown level as a gap
                levels, other = list(columns.levels[place]), None
            else:
                levels = columns.sets[place].codes.tolist()
                other = levels[-1] + 1
            table = columns.encode_column(name, [*levels, None, other]).T
            parts = [self.features[index].part for index in columns.column_features[name]]
            labels = tuple(str(spell(level)) for level in levels)
            lookups[name] = Lookup("level", labels, labels, dict(zip(parts, map(tuple, table), strict=True)))
        return lookups

    def _beyond(self, feature: int, lookup: Lookup) -> tuple[bool, int | None]:
        return True, GAP if self.gaps_seen is None or self.gaps_seen[feature] else None

    def _speller(self, feature: int) -> Callable[[float], str]:
        return _before_rounding if self.columns.dtype is np.float32 else super()._speller(feature)


def _before_rounding(threshold: float) -> str:
    """Where the library rounds values to float32 before it compares them, the bound is on the values as given."""
    last: Any = np.float32(threshold)  # the highest that goes left
    last = last if float(last) <= threshold else np.nextafter(last, -np.inf)
    if abs(last) < _WHOLE_FLOAT32:
        return str(spell(float(str(last))))
    middle = (float(last) + float(np.nextafter(last, np.inf))) / 2
    return str(spell(middle if np.float32(middle) == last else np.nextafter(middle, -np.inf)))
