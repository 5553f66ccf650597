"""Fitting, for the estimators that hold rows out as they learn: boosting, the net and the blend."""

from numbers import Integral
from typing import Any, Self

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.models.base import Model
from tablewood.models.extrapolation.outlook import Outlook, choose_outlook
from tablewood.models.inputs import target_name
from tablewood.models.job import Job, Learned, make_job
from tablewood.models.settings import refuse, thread_count, tree_seeds
from tablewood.table.names import find_column
from tablewood.table.parsing.dates import DAY
from tablewood.table.preparation import Preparation
from tablewood.table.sources import as_columns, has_no_names
from tablewood.table.typed import TypedTable, type_table


class Validated(Model):
    time: str | int | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from an array, a raw table or a file's path. Rows without a target are left out.

        Rows with the same value in `groups` are held out together.
        """
        given = self._in_memory(X, y, sample_weight, groups)
        return self if given is None else self._fit(*given)

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any, times: np.ndarray | None = None) -> Self:
        """`times` stand for the time column, where X does not hold it."""
        name = target_name(y, type(self).__name__)
        self._check_parameters()
        rows = self._read_rows(X)
        target, training = self._choose_training(rows, y, sample_weight, groups, name or "y")
        column: str | int | None = None
        if times is None and self.time is not None:
            column, times = self._read_times(X, rows)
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

    def _read_times(self, X: Any, rows: np.ndarray | TypedTable) -> tuple[str | int, np.ndarray]:
        """The time column's name, or its position in an array, and its values: numbers, or days for dates."""
        names = rows.source_columns if isinstance(rows, TypedTable) else range(rows.shape[1])
        if isinstance(self.time, Integral) and not isinstance(self.time, bool) and 0 <= int(self.time) < len(names):
            name = names[int(self.time)]
        elif isinstance(self.time, str) and isinstance(rows, TypedTable):
            name = find_column(self.time, rows.source_columns)
        else:
            refuse("time", self.time, f"a column's name or, as for an array, its position from 0 to {len(names) - 1}")
        if not isinstance(rows, TypedTable):
            times = rows[:, int(name)].astype(np.float64)
        else:
            if name not in rows.typed:  # ignored as a predictor, it still orders the rows
                order = rows.preparation.choice("date_order", str(name))
                rows = type_table({name: as_columns(X)[str(name)]}, Preparation(date_order=order))
            column = rows.column(str(name))
            if column.reading.kind not in ("number", "date"):
                raise TablewoodError(
                    f"The time column {name!r} must hold dates or numbers, but holds values such as "
                    f"{column.to_series().drop_nulls().head(3).to_list()}. Choose another column, or correct this one."
                )
            times = column.values / (DAY if column.reading.kind == "date" else 1.0)
        return name, np.where(np.isfinite(times), times, np.nan)
