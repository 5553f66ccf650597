"""What the report asks the validated model, on rows that it has not seen.

Samples are sized from the model, and never by the clock, so that one study always gives one page.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tablewood.explain.changes.formulas import derived_columns
from tablewood.explain.dependence.asking import dependence
from tablewood.explain.dependence.interactions import interactions
from tablewood.explain.subject import Subject, as_subject
from tablewood.table.typed import TypedTable, type_table
from tablewood.workflow.finishing.reliance import cost_of_a_row
from tablewood.workflow.study import Study

_CURVE_ROWS, _CURVE_POINTS = 200, 20
_PAIRED_COLUMNS, _PAIRED_IF_DEAR, _DEAR_ROW = 10, 6, 100  # the last in microseconds
_PAIRING_ROWS, _PAIRING_POINTS = 40, 5
_SURFACE_ROWS, _SURFACE_POINTS = 100, 10
_LEAST_SHARE = 0.01  # of a pair's effect, for it to be called an interaction


@dataclass(frozen=True, eq=False)
class Questions:
    subject: Subject
    table: TypedTable
    rows: np.ndarray  # of `table`, within the study's held-out rows
    targets: np.ndarray  # amounts or labels

    @classmethod
    def about(cls, study: Study) -> "Questions":
        held, classes = study.held_out, getattr(study.model, "classes_", None)
        subject, table, rows = as_subject(held.model), type_table(held.table), np.asarray(held.table_rows)
        targets = held.truth[rows] if classes is None else classes[held.truth[rows]]
        # A class that only held-out rows have is unknown to the validated model, and cannot be explained by it.
        if classes is not None and not (known := np.isin(targets, held.model.classes_)).all():
            table, rows, targets = table.take(known), rows[known], targets[known]
        return cls(subject, table, rows, targets)

    def formulas(self) -> dict[str, set[str]]:
        """The columns that each derived one is made of."""
        features = self.subject.column_features
        return {
            name: {column for column, own in features.items() if feature in own}
            for name, feature in derived_columns(self.subject).items()
        }

    def dependence(self, column: str) -> Any:
        return dependence(self.subject, self.table, column, points=_CURVE_POINTS, sample=_CURVE_ROWS)

    def interacting(self, columns: Sequence[str]) -> list[tuple[str, ...]]:
        """Pairs among the first of `columns`, the strongest first."""
        if len(columns) < 2:
            return []
        some = list(columns[: _PAIRED_IF_DEAR if cost_of_a_row(self.subject) > _DEAR_ROW else _PAIRED_COLUMNS])
        found = interactions(self.subject, self.table, some, points=_PAIRING_POINTS, sample=_PAIRING_ROWS)
        return [pair for pair, share in zip(found.pairs, found.share, strict=True) if share >= _LEAST_SHARE]

    def surface(self, pair: tuple[str, ...]) -> Any:
        return dependence(self.subject, self.table, pair, points=_SURFACE_POINTS, sample=_SURFACE_ROWS)
