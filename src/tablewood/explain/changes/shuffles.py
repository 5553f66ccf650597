"""The model's outputs where one column, or one group of them, takes its values from other rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tablewood.engine.detour.lists import even_blocks
from tablewood.engine.detour.swap import MOST_GROUPS, MOST_ROWS, MOST_SWAPS, swap
from tablewood.engine.threads import blocks
from tablewood.explain.changes.formulas import Formulas
from tablewood.explain.changes.sampling import CELLS
from tablewood.explain.changes.tables import (
    changeable,
    column_at,
    count_outputs,
    plain_outputs,
    replace_column,
    take_rows,
)
from tablewood.explain.subject import Subject
from tablewood.models.own_rows import OwnRows

_CACHED_CELLS = 1 << 20  # a block of this many outputs mostly stays in the cache


class Unit(NamedTuple):
    """What is changed as one: a column, a group of columns, or a single feature."""

    name: str
    columns: tuple[str, ...]  # none for a single feature
    features: tuple[int, ...]  # none for a plain model


def column_units(subject: Subject, X: Any) -> list[Unit]:
    features = {} if subject.trees is None else subject.column_features
    return [Unit(name, (name,), features.get(name, ())) for name in subject.columns(X)]


def draw_donors(n_rows: int, repeats: int, random: np.random.Generator) -> np.ndarray:
    """For each repeat, the row from which each row takes its values. All units share them."""
    return np.array([random.permutation(n_rows) for _ in range(repeats)])


@dataclass(frozen=True, eq=False)
class Shuffles:
    subject: Subject
    X: Any
    matrix: np.ndarray | None  # None for a plain model
    rows: np.ndarray  # those to be asked about, among the matrix's, or a plain model's X
    donors: np.ndarray  # (repeats, rows), among `rows`
    own: OwnRows | None = None  # limits each row to the trees that did not learn from it

    def __post_init__(self) -> None:
        _ = self._table if self.matrix is None else self._formulas  # read before any thread starts

    @property
    def threads(self) -> int:
        return 1 if self.matrix is None else self.subject.threads  # a plain model may not be safe to share

    def parts(self, n_units: int) -> list[slice]:
        """Blocks of the rows, small enough for `outputs`."""
        repeats = len(self.donors)
        per_row = n_units * repeats * count_outputs(self.subject)
        if self.matrix is None:
            return blocks(len(self.rows), max(1, CELLS // max(per_row, repeats * self._table.shape[1])))
        most = min(MOST_ROWS, CELLS // (self.matrix.shape[1] * (repeats + 2)), _CACHED_CELLS // per_row)
        return even_blocks(len(self.rows), most)

    def outputs(self, units: Sequence[Unit], part: slice) -> tuple[np.ndarray, np.ndarray]:
        """Raw outputs as they are (rows, outputs), and with each unit shuffled (units, rows, repeats, outputs)."""
        rows, donors = self.rows[part], self.rows[self.donors[:, part]]
        if self.matrix is None:
            return self._predict(units, rows, donors)
        assert self.subject.trees is not None
        block, wanted = self.matrix[rows], None
        if self.own is not None:
            wanted = self.own.wanted[:, rows >> 3] >> (rows & 7).astype(np.uint8) & 1
        passes = [(some, repeats) for some in _disjoint(units) for repeats in blocks(len(donors), MOST_SWAPS)]
        changed = np.empty((len(units), len(rows), len(donors), self.subject.trees.n_outputs))
        for some, repeats in passes:
            chosen = [units[index] for index in some]
            others = [self._donated(chosen, rows, donor) for donor in donors[repeats]]
            own, found = swap(self.subject.trees, block, others, [unit.features for unit in chosen], wanted)
            if len(passes) == 1:
                return own, found
            changed[some, :, repeats] = found
        return own, changed

    @cached_property
    def _table(self) -> Any:
        return changeable(self.X)

    @cached_property
    def _formulas(self) -> Formulas:
        return Formulas(self.subject, self.X)

    def _donated(self, units: Sequence[Unit], rows: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """The donors' features. A derived one takes only its unit's columns from the donor."""
        assert self.matrix is not None
        matrix, inputs = self.matrix[donors], self._formulas.columns
        if self.own is not None:
            rows, donors = self.own.used[rows], self.own.used[donors]
        if moved := inputs and {name for unit in units for name in unit.columns if name in inputs}:
            self._formulas.recompute(matrix, moved, lambda name: inputs[name].take(donors if name in moved else rows))
        return matrix

    def _predict(self, units: Sequence[Unit], rows: np.ndarray, donors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        positions = {name: position for position, name in enumerate(self.subject.columns(self._table[:1]))}
        own, changed = plain_outputs(self.subject, take_rows(self._table, rows)), []
        for unit in units:
            table = take_rows(self._table, np.repeat(rows, len(donors)))
            for position in (positions[name] for name in unit.columns):
                table = replace_column(table, position, take_rows(column_at(self._table, position), donors.T.ravel()))
            changed.append(plain_outputs(self.subject, table).reshape(len(rows), len(donors), -1))
        return own, np.array(changed)


def _disjoint(units: Sequence[Unit]) -> list[list[int]]:
    """The units' positions, in as few passes as come easily. The units of one pass share no feature."""
    passes: list[tuple[list[int], set[int]]] = []
    for index, unit in enumerate(units):
        free = (one for one in passes if len(one[0]) < MOST_GROUPS and one[1].isdisjoint(unit.features))
        if (found := next(free, None)) is None:
            passes.append(found := ([], set()))
        found[0].append(index)
        found[1].update(unit.features)
    return [some for some, _ in passes]
