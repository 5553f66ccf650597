"""The features of some rows, encoded once for each way in which a column is prepared."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tablewood.models.extrapolation.proxies import cut_proxies
from tablewood.notices import quietly
from tablewood.table.encoders.derived import formula_columns
from tablewood.table.schema import learn_schema
from tablewood.table.typed import TypedTable
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.improving.recipe import Recipe


class Matrices(NamedTuple):
    train: np.ndarray
    later: np.ndarray  # of no rows, unless the split follows time
    features: dict[str, range]  # of each column that has any, derived ones included


class Encoded:
    """The training rows teach the encoding. With a time, their proxies of it are cut off, as a blend's are."""

    def __init__(self, train: Problem, later: Problem | None) -> None:
        self._train, self._later = train, later
        self._blocks: dict[Hashable, np.ndarray] = {}  # (features, training rows and then later ones)

    def of(self, recipe: Recipe) -> Matrices:
        table = recipe.applied_to(self._train.table)
        keys = {name: self._key(name, table) for name in (*table.columns, *table.preparation.derived)}
        if new := {name: key for name, key in keys.items() if key not in self._blocks}:
            self._encode(table, new)
        features, width = {}, 0
        for name, key in keys.items():
            if size := len(self._blocks[key]):
                features[name], width = range(width, width + size), width + size
        blocks, cut = [self._blocks[key] for key in keys.values()], len(table)
        train, later = (np.concatenate([one[:, rows] for one in blocks]).T for rows in (slice(cut), slice(cut, None)))
        return Matrices(train, later, features)

    def _key(self, name: str, table: TypedTable) -> Hashable:
        formula = table.preparation.derived.get(name)
        inputs = [name] if formula is None else formula_columns(formula, table.source_columns)
        return name, formula, *(table.preparation.choice("missing", column) for column in inputs)

    def _encode(self, table: TypedTable, keys: dict[str, Hashable]) -> None:
        derived = {name: formula for name, formula in table.preparation.derived.items() if name in keys}
        needed = {*keys, *(name for one in derived.values() for name in formula_columns(one, table.source_columns))}
        typed = {name: column for name, column in table.typed.items() if name in needed}
        some, train = replace(table, typed=typed, preparation=replace(table.preparation, derived=derived)), self._train
        with quietly():
            schema, matrix = learn_schema(some, train.values, n_classes=train.n_classes, groups=train.binding_groups)
            if self._later is not None:
                cut_proxies(matrix, train.times)  # type: ignore[arg-type]
                matrix = np.concatenate([matrix, schema.encode(self._later.table)])
        places: dict[str, list[int]] = {}
        for place, feature in enumerate(schema.features):
            places.setdefault(feature.column, []).append(place)
        for name, key in keys.items():
            self._blocks[key] = matrix.T[places.get(name, [])]
