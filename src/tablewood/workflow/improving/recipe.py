"""A study's choices about columns and rows. They are data, so one set can be tried, kept, or applied to other rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from tablewood.table.encoders.derived import formula_columns
from tablewood.table.preparation import EVERY_OTHER, Preparation
from tablewood.table.typed import TypedTable
from tablewood.workflow.framing.problem import Problem

Formula = tuple[Any, ...]
Recency = Literal["weighted", "only"]

_HALVINGS = 3  # of a row's weight, from the latest row to the earliest


@dataclass(frozen=True, eq=False)
class Recipe:
    dropped: Mapping[str, str] = field(default_factory=dict)  # column -> why
    missing: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # column -> its placeholders
    derived: Mapping[str, Formula] = field(default_factory=dict)
    recency: Recency | None = None

    def without(self, columns: Iterable[str], why: str) -> "Recipe":
        return replace(self, dropped={**dict.fromkeys(columns, why), **self.dropped})

    def columns(self, table: TypedTable) -> list[str]:
        return [name for name in table.columns if name not in self.dropped]

    def applied_to(self, table: TypedTable) -> TypedTable:
        """The kept columns, with a preparation that speaks of no others."""
        typed = {name: table.typed[name] for name in self.columns(table)}
        return replace(table, typed=typed, preparation=self._preparation(table, {*typed, EVERY_OTHER}))

    def weights(self, problem: Problem) -> np.ndarray | None:
        if self.recency is None or (times := problem.times) is None:
            return problem.weights
        weights = self.by_recency(times, np.sort(times[~np.isnan(times)]))
        if np.ptp(problem.truth[weights > 0]) == 0:
            return problem.weights
        return weights if problem.weights is None else weights * problem.weights

    def by_recency(self, times: np.ndarray, known: np.ndarray) -> np.ndarray:
        """`known` are the times, in rising order, among which a row is old or new."""
        age = np.where(np.isnan(times), 0.5, 1 - np.searchsorted(known, times, side="right") / len(known))
        return 0.5 ** (_HALVINGS * age) if self.recency == "weighted" else (age <= 0.5) * 1.0

    def _preparation(self, table: TypedTable, names: set[str]) -> Preparation:
        given = table.preparation
        missing = {name: (*(given.choice("missing", name) or ()), *found) for name, found in self.missing.items()}
        whole = replace(given, missing={**given.missing, **missing})
        changes: dict[str, Any] = {
            option: {name: choice for name, choice in choices.items() if name in names}
            for option in ("kinds", "date_order", "order", "missing", "floor", "fill")
            if isinstance(choices := getattr(whole, option), dict)
        }
        changes["log"] = [name for name in given.log if name in names]
        changes["derived"] = {
            name: formula
            for name, formula in {**given.derived, **self.derived}.items()
            if names.issuperset(formula_columns(formula, table.source_columns))
        }
        return replace(given, **changes)
