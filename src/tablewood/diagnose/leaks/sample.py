"""The rows that are searched for leaks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tablewood.diagnose.fields import Field, fields_of, rows_allowed
from tablewood.diagnose.outcome import Outcome
from tablewood.diagnose.source import Source
from tablewood.explain.changes.sampling import sample_rows
from tablewood.table.typed import TypedTable

MOST_CLASSES = 100  # the commonest
_MOST_ROWS = 8_000
_MOST_CELLS = 2_000_000
_ROWS_OF_A_RARE_CLASS = 400


@dataclass(frozen=True, eq=False)
class Sample:
    table: TypedTable
    fields: list[Field]  # those that vary
    target: Field  # amounts, or classes as levels
    weights: np.ndarray  # for each class, the rows of the table that one of its rows stands for; the least is 1
    groups: np.ndarray | None

    def __len__(self) -> int:
        return len(self.table)

    @property
    def n_classes(self) -> int:
        """0 for amounts."""
        return len(self.target.labels)

    @cached_property
    def classes(self) -> np.ndarray:
        return self.target.values.astype(np.intp)

    @cached_property
    def row_weights(self) -> np.ndarray:
        return self.weights[self.classes] if self.n_classes else np.ones(len(self))

    def association(self, field: Field) -> float:
        """Rank correlation with the target, in standard errors."""
        own, ranks = field.ranks[field.known], self.target.ranks[field.known]
        if len(field.distinct) < 2 or np.ptp(ranks) == 0:
            return 0.0
        return float(np.corrcoef(own, ranks)[0, 1] * np.sqrt(len(own)))

    def witnesses(self, field: Field) -> np.ndarray:
        """The rows that count as evidence about a column. If it describes whole groups, each group counts once."""
        if self.groups is not None and all(
            (one.codes[self._leaders] == one.codes).all() for one in (field, self.target)
        ):
            return self.firsts
        return np.arange(len(self))

    @cached_property
    def firsts(self) -> np.ndarray:
        """One row of each group."""
        return np.unique(self._leaders)

    @cached_property
    def _leaders(self) -> np.ndarray:
        if self.groups is None:
            return np.arange(len(self))
        _, first, places = np.unique(self.groups, return_index=True, return_inverse=True)
        return first[places]


def draw_sample(source: Source, outcome: Outcome, groups: np.ndarray | None, random: np.random.Generator) -> Sample:
    """`groups` are those of the rows that have a target."""
    values, name, labels = outcome.values, outcome.target.name, outcome.target.classes
    size = rows_allowed(len(source.columns), _MOST_ROWS, _MOST_CELLS)
    if labels is None:
        rows, weights = sample_rows(len(values), size, random), np.ones(0)
        target = Field(name, "number", values[rows])
    else:
        counts = np.bincount(codes := values.astype(np.intp))
        present = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_CLASSES, np.count_nonzero(counts))])
        places = np.full(len(counts), -1)
        places[present] = np.arange(len(present))
        rows = np.flatnonzero((classes := places[codes]) >= 0)
        drawn, weights = _with_rare_classes(classes[rows], size, random)
        rows = rows[drawn]
        target = Field(name, "levels", classes[rows].astype(np.float64), list(map(str, labels[present])))
    table = source.take(outcome.rows[rows])
    fields = [field for field in fields_of(table) if field.varies]
    if len(kept := _without_copies(fields, target, random)) < len(rows):
        rows, table, target = rows[kept], table.take(kept), target.take(kept)
        fields = [field for field in (one.take(kept) for one in fields) if field.varies]
    return Sample(table, fields, target, weights, None if groups is None else groups[rows])


def _with_rare_classes(classes: np.ndarray, size: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    counts = np.bincount(classes)
    least = max(2, min(_ROWS_OF_A_RARE_CLASS, size // len(counts)))
    chances = np.maximum(size / len(classes), least / counts).clip(max=1)
    rows = np.flatnonzero(random.random(len(classes)) < chances[classes])
    return rows, chances.max() / chances


def _without_copies(fields: list[Field], target: Field, random: np.random.Generator) -> np.ndarray:
    """A row that was entered twice is no more evidence than one. Rows that may be equal by chance all stay."""
    rows = len(target.values)
    by_chance = np.prod([np.square(field.counts / rows).sum() for field in fields]) * rows
    if by_chance > 0.05:
        return np.arange(rows)
    digests = target.codes.astype(np.uint64)
    for field in fields:
        digests += random.integers(2**63, size=len(field.counts), dtype=np.uint64)[field.codes]
    return np.sort(np.unique(digests, return_index=True)[1])
