"""The model's outputs where one column, or one group of them, takes its values from other rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tablewood.engine.detour.lists import even_blocks
from tablewood.engine.detour.walk import MOST_GROUPS, MOST_ROWS, MOST_SWAPS
from tablewood.explain.changes.detours import swapped
from tablewood.explain.changes.features import Features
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
from tablewood.threads import blocks

_CACHED_CELLS = 1 << 19  # a block of this many outputs mostly stays in the cache
_LONG_LIST = 512  # fewer rows than this spend their time between nodes


class Unit(NamedTuple):
    """What is changed as one: a column, a group of columns, or a single feature."""

    name: str
    columns: tuple[str, ...]  # none for a single feature
    features: tuple[int, ...]  # none for a plain model


def column_units(subject: Subject, X: Any) -> list[Unit]:
    features = {} if subject.is_plain else subject.column_features
    return [Unit(name, (name,), features.get(name, ())) for name in subject.columns(X)]


@dataclass(frozen=True, eq=False)
class Shuffles:
    """The rows stand in a ring, in random order. In each repeat, every row takes its values from the row that is one
    place further on than in the last. So a block of rows holds nearly all of its own donors.
    """

    subject: Subject
    X: Any
    matrix: Features | None  # None for a plain model
    rows: np.ndarray  # the ring, as positions in the matrix, or in a plain model's X
    repeats: int
    own: OwnRows | None = None  # limits each row to the trees that did not learn from it
    only: np.ndarray | None = None  # for each of `rows`, the one output of the trees that is wanted

    def __post_init__(self) -> None:
        _ = self._table if self.matrix is None else self._formulas  # read before any thread starts

    @property
    def threads(self) -> int:
        return 1 if self.matrix is None else self.subject.threads  # a plain model may not be safe to share

    @property
    def n_outputs(self) -> int:
        return count_outputs(self.subject) if self.only is None else 1

    @property
    def shifts(self) -> np.ndarray:
        """How far on the donor stands in each repeat. No row is its own."""
        return 1 + np.arange(self.repeats) % max(len(self.rows) - 1, 1)

    def parts(self, n_units: int) -> list[slice]:
        """Blocks of the rows, small enough for `outputs`."""
        repeats = self.repeats
        per_row = n_units * repeats * self.n_outputs
        if self.matrix is None:
            return blocks(len(self.rows), max(1, CELLS // max(per_row, repeats * self._table.shape[1])))
        most = min(
            MOST_ROWS,
            CELLS // (self.matrix.width * (repeats + 2)),
            max(_CACHED_CELLS // per_row, min(_LONG_LIST, CELLS // per_row)),
        )
        return even_blocks(len(self.rows), most)

    def outputs(self, units: Sequence[Unit], part: slice) -> tuple[np.ndarray, np.ndarray]:
        """Raw outputs as they are (rows, outputs), and with each unit shuffled (units, rows, repeats, outputs)."""
        window = self.rows.take(np.arange(part.start, part.stop + self.shifts.max()), mode="wrap")
        spans = [slice(shift, shift + part.stop - part.start) for shift in self.shifts.tolist()]
        rows, donors = self.rows[part], np.array([window[span] for span in spans])
        if self.matrix is None:
            return self._predict(units, rows, donors)
        block, wanted = self.matrix.take(window), None
        if self.own is not None:
            wanted = self.own.wanted[:, rows >> 3] >> (rows & 7).astype(np.uint8) & 1
        passes = [(some, repeats) for some in _disjoint(units) for repeats in blocks(len(donors), MOST_SWAPS)]
        changed = np.empty((len(units), len(rows), len(donors), self.n_outputs))
        only = None if self.only is None else self.only[part]
        for some, repeats in passes:
            chosen = [units[index] for index in some]
            others = [self._donated(chosen, block[span], rows, window[span]) for span in spans[repeats]]
            own, found = swapped(
                self.subject.parts, block[: len(rows)], others, [unit.features for unit in chosen], wanted, only
            )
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

    def _donated(self, units: Sequence[Unit], matrix: np.ndarray, rows: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """The donors' features, but a derived one takes only its unit's columns from the donor."""
        inputs = self._formulas.columns
        if moved := inputs and {name for unit in units for name in unit.columns if name in inputs}:
            if self.own is not None:
                rows, donors = self.own.used[rows], self.own.used[donors]
            matrix = matrix.copy(order="K")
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
