"""Labelled rows, with all that says how to learn from them and how to score them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tablewood.explain.scored import Scored
from tablewood.models.extrapolation.times import times_of
from tablewood.models.metrics import Metric
from tablewood.models.settings import thread_count
from tablewood.models.training import require_variety
from tablewood.table.column import Column
from tablewood.table.splits import group_codes
from tablewood.table.typed import TypedTable


@dataclass(frozen=True, eq=False)
class Problem:
    target: str
    metric: Metric
    table: TypedTable  # the columns that a model may use
    positions: np.ndarray  # of these rows in the user's table
    truth: np.ndarray  # numbers, or positions in `classes`
    classes: np.ndarray | None
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None  # codes from 0 of rows that stay together: the user's groups, and duplicates
    time: Column | None = None  # that splits follow; it need not be in `table`
    group: Column | None = None  # the user's, which tells whether a second table has the same ones
    keep: tuple[str, ...] = ()
    n_jobs: int | None = None
    seed: int = 0

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, rows: np.ndarray) -> "Problem":
        return replace(
            self,
            table=self.table.take(rows),
            positions=self.positions[rows],
            truth=self.truth[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else group_codes(self.groups[rows]),
            time=None if self.time is None else self.time.take(rows),
            group=None if self.group is None else self.group.take(rows),
        )

    def without_columns(self) -> "Problem":
        return replace(self, table=replace(self.table, typed={}))

    @property
    def n_classes(self) -> int:
        """0 for numbers."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def takes_logs(self) -> bool:
        return self.metric.name == "rmsle"

    @property
    def values(self) -> np.ndarray:
        """The target as trees learn it."""
        return np.log1p(self.truth) if self.takes_logs else self.truth.astype(np.float64)

    @property
    def labels(self) -> np.ndarray:
        """The target as the user gave it."""
        return self.truth if self.classes is None else self.classes[self.truth]

    @cached_property
    def times(self) -> np.ndarray | None:
        return None if self.time is None else times_of(self.time)

    @property
    def time_name(self) -> str | None:
        return None if self.time is None else self.time.name

    @property
    def binding_groups(self) -> np.ndarray | None:
        """The groups, where there are enough of them to hold some out."""
        return self.groups if self.groups is not None and self.groups.any() else None

    @property
    def threads(self) -> int:
        return thread_count(self.n_jobs)

    def scored(self, predictions: Any) -> Scored:
        return Scored(self.truth, predictions, self.weights)

    def require_variety(self, rows: np.ndarray | slice, where: str) -> None:
        value = self.labels[rows][:1].tolist()[0]
        require_variety(self.target, self.truth[rows], f"it is {value!r} in {where}")
