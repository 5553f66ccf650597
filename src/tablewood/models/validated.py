"""Fitting, for the estimators that hold rows out as they learn: boosting, the net and the blend."""

from typing import Any, Self

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.models.base import Model
from tablewood.models.extrapolation.outlook import Outlook, choose_outlook
from tablewood.models.extrapolation.times import are_strays, strays_as_gaps, tell_of_strays, times_of
from tablewood.models.inputs import target_name
from tablewood.models.job import Job, Learned, make_job
from tablewood.models.settings import is_whole, refuse, thread_count, tree_seeds
from tablewood.table.names import find_column
from tablewood.table.parts.beside import in_one_run
from tablewood.table.parts.opening import open_large
from tablewood.table.preparation import Preparation
from tablewood.table.sources import as_columns, as_frame, has_no_names
from tablewood.table.typed import TypedTable, type_table


class Validated(Model):
    time: str | int | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from an array, a raw table or a file's path. Rows without a target are left out.

        Rows with the same value in `groups` are held out together.
        """
        if self.time is not None and isinstance(X, pl.LazyFrame) and open_large(X, self.memory) is None:
            # An ignored time is read apart, and a second run of the query could give it in another order.
            X, y, sample_weight, groups = in_one_run(X, y=y, sample_weight=sample_weight, groups=groups)
            X = as_frame(X)
        given = self._in_memory(X, y, sample_weight, groups)
        return self if given is None else self._fit(*given, source=X)

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, times: np.ndarray | None = None, source: Any = None
    ) -> Self:
        """`times` stand for the time column, where X does not hold it. `source` is X before it was typed."""
        name = target_name(y, type(self).__name__)
        self._check_parameters()
        rows, column = self._read_rows(X), None
        if times is None and self.time is not None:
            rows, times = _read_times(X if source is None else source, rows, column := self._find_time(rows))
        target, training = self._choose_training(rows, y, sample_weight, groups, name or "y")
        seed = int(tree_seeds(self.random_state, 1)[0])
        job = make_job(target, training, seed, None if times is None else times[training.used], str(self.time))
        outlook = choose_outlook(job, column if self._may_carry_trend() else None, seed, thread_count(self.n_jobs))
        with outlook.cutting_proxies(job):
            learned = self._learn_with(job, outlook, X)
        self._keep(job, learned, name, named=not has_no_names(X))
        return self

    def _check_parameters(self) -> None:
        """Refuse a bad one before any work."""

    def _may_carry_trend(self) -> bool:
        return False

    def _learn_with(self, job: Job, outlook: Outlook, X: Any) -> Learned:
        return self._learn(job)

    def _find_time(self, rows: np.ndarray | TypedTable) -> str | int:
        """The time column's name, or its position in an array."""
        names = rows.source_columns if isinstance(rows, TypedTable) else range(rows.shape[1])
        if is_whole(self.time, 0, len(names) - 1):
            return names[self.time]  # type: ignore[index]
        if isinstance(self.time, str) and isinstance(rows, TypedTable):
            return find_column(self.time, rows.source_columns)
        refuse("time", self.time, f"a column's name or, as for an array, its position from 0 to {len(names) - 1}")


def _read_times(X: Any, rows: np.ndarray | TypedTable, name: Any) -> tuple[np.ndarray | TypedTable, np.ndarray]:
    """The rows to learn from, and their times."""
    if not isinstance(rows, TypedTable):
        times = np.where(np.isfinite(rows[:, name]), rows[:, name].astype(np.float64), np.nan)
        if (strays := are_strays(times, are_days=False)).any():
            tell_of_strays(name, np.unique(times[strays]).tolist(), strays.sum())
            rows = rows.copy(order="K")
            rows[strays, name] = times[strays] = np.nan
        return rows, times
    table = rows
    if name not in rows.typed:  # ignored as a predictor, it still orders the rows
        if name not in (columns := as_columns(X)):
            raise TablewoodError(
                f"The time column {name!r} is the target, the weight or the group, or is ignored in a table past the "
                "memory budget. Let the model read it, or leave time out."
            )
        order, missing = (rows.preparation.choice(option, name) for option in ("date_order", "missing"))
        table = type_table({name: columns[name]}, Preparation(date_order=order, missing={name: missing or ()}))
    if table.typed[name].reading.kind not in ("number", "date"):
        raise TablewoodError(
            f"The time column {name!r} must hold dates or numbers, but holds values such as "
            f"{table.typed[name].to_series().drop_nulls().head(3).to_list()}. Choose another, or correct this one."
        )
    table = strays_as_gaps(table, name)
    return table if name in rows.typed else rows, times_of(table.typed[name], table.preparation)
