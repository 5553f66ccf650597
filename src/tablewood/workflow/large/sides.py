"""Which rows of the whole table a forest may learn from, given those of the sample that are held out."""

import operator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tablewood.models.extrapolation.times import times_of
from tablewood.table.parts.block import Block
from tablewood.table.parts.chance import value_keys
from tablewood.table.parts.store import Store, Typing
from tablewood.table.preparation import Preparation
from tablewood.table.typed import TypedTable
from tablewood.workflow.framing.duplicates import compared_columns, fingerprints
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.improving.recipe import Recipe

_QUANTILES = 2_000
_BY_CHANCE, _MOST_COPIES = 1 / 3, 0.5  # of the copies, and of the table. Beyond either, the table is only coarse.


@dataclass(frozen=True, eq=False)
class Side:
    """A labeller's rule. A row that may not be learned gets no weight."""

    recipe: Recipe
    time: str | None
    preparation: Preparation  # which names the time's placeholders
    known: np.ndarray  # some times of the rows that are learned, in rising order
    held: np.ndarray | None = None  # positions
    cut: float | None = None  # the earliest time that is held out
    group: str | None = None
    groups: np.ndarray | None = None
    compared: tuple[str, ...] = ()
    prints: np.ndarray | None = None  # of held-out rows, in the columns compared

    @classmethod
    def of(cls, train: Problem, recipe: Recipe) -> "Side":
        times = np.zeros(0) if train.times is None else np.sort(train.times[~np.isnan(train.times)])
        return cls(recipe, train.time_name, train.table.preparation, times[:: len(times) // _QUANTILES + 1])

    def __call__(self, table: TypedTable, positions: np.ndarray) -> dict[str, np.ndarray]:
        marks = {} if self.time is None else {"time": times_of(table.typed[self.time], self.preparation)}
        if self.time is not None and self.recipe.recency is not None:
            marks["weight"] = self.recipe.by_recency(marks["time"], self.known)
        if self.held is None:
            return marks
        is_free = ~np.isin(positions, self.held)
        if self.cut is not None:
            is_free &= marks["time"] < self.cut
        if self.group is not None and self.groups is not None:
            is_free &= ~np.isin(value_keys(table.typed[self.group]), self.groups)
        if self.prints is not None:
            is_free &= ~np.isin(fingerprints(map(table.typed.__getitem__, self.compared)), self.prints)
        return marks | {"weight": is_free * marks.get("weight", 1.0)}

    def without(self, valid: Problem, rows: TypedTable, group: str | None) -> "Side":
        """`rows` are those of `valid`, with every column."""
        cut = None if valid.times is None else float(np.nanmin(valid.times))
        groups = None if group is None else np.unique(value_keys(rows.typed[group]))
        return replace(self, held=valid.positions, cut=cut, group=group, groups=groups)

    def without_copies(self, store: Store, sample: Problem, rows: TypedTable) -> tuple["Side", int]:
        """Also the number of copies that the held-out `rows` have elsewhere in the table. A sample shows few."""
        names = (*compared_columns(sample.table), sample.target)
        columns = [rows.typed[name] for name in names]
        real, shuffled = fingerprints(columns), fingerprints(columns, np.random.default_rng(0))
        count = partial(_count_matches, store.typing, names, np.unique(real), np.unique(shuffled))
        matches, by_chance = store.runner.fold(count, operator.add, store.blocks)
        copies = int(matches) - len(rows)
        if len(names) < 2 or not 0 < copies <= _MOST_COPIES * store.n_rows or by_chance > _BY_CHANCE * copies:
            return self, 0
        return replace(self, compared=names, prints=np.unique(real)), copies


def _count_matches(
    typing: Typing, names: tuple[str, ...], real: np.ndarray, shuffled: np.ndarray, block: Block
) -> np.ndarray:
    prints = fingerprints(typing.table(block, names).typed.values())
    return np.array([np.isin(prints, known).sum() for known in (real, shuffled)])
