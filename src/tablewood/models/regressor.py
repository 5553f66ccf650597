"""What an estimator of numbers does with its target."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from tablewood.errors import TablewoodError
from tablewood.models.base import Model, of_any_size
from tablewood.models.intervals.band import Band
from tablewood.models.intervals.held_out import HeldOut, held_out_of
from tablewood.models.intervals.pending import PendingBand, plan_band
from tablewood.models.job import Job, Learned
from tablewood.models.links import Scale
from tablewood.models.saving import Stored
from tablewood.models.settings import thread_count
from tablewood.models.training import Target
from tablewood.table.target import read_numbers

_LARGEST_TARGET = 1e70  # the variance of squared errors must not overflow


class Regressor(RegressorMixin, Model):
    _task = "regression"
    _n_outputs = 1
    log_target: bool

    band_: PendingBand | None  # None without `ranges_`, or where a warm start changed the rows

    @of_any_size
    def predict(self, X: Any) -> np.ndarray:
        """One number per row, in the target's own units."""
        return self._predict(X)

    @of_any_size
    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """Each row's lower and upper bound, of shape (rows, 2). They hold about `level` of the true values.

        They come from the errors on rows that the fit held out, and are wider where those errors were larger.
        """
        self._check_fitted()
        if self.ranges_ is None:
            self._refuse_without_record("predict_interval")
        if self.band_ is None:
            raise TablewoodError(
                "The earlier trees were grown from other rows, weights, groups or max_samples, so no row is known to "
                "be held out from them all. For intervals, fit again with warm_start=False."
            )
        band = self.band_.get()
        score, (matrix, raw) = band.score_for(level), self._matrix_and_raw(X)
        return np.column_stack(
            [self._finish(end) for end in band.around(raw, matrix, score, thread_count(self.n_jobs))]
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on the rows that have a target."""
        from sklearn.metrics import r2_score  # slow to import

        predictions = np.asarray(self.predict(X))
        truth, known, weights = self._scored_rows(y, len(predictions), sample_weight)
        return float(r2_score(truth, predictions[known], sample_weight=weights))

    def _keep(self, job: Job, learned: Learned, name: str | None, named: bool, alone: bool = True) -> None:
        held = held_out_of(job, learned.held_out) if alone else None
        super()._keep(job, learned, name, named, alone)
        self._plan_band(None if held is None else lambda: held, job.rows.values)

    def _plan_band(self, find: Callable[[], HeldOut] | None, values: np.ndarray) -> None:
        """`find` gives the held-out rows, if they are ever wanted. `values` are all the targets that were learned."""
        self.band_ = None
        if find is not None and self.ranges_ is not None:
            self.band_ = plan_band(find, self.schema_, self.ranges_, bool(values.min() >= 0), thread_count(self.n_jobs))

    def _store_limits(self) -> Stored:
        document, arrays, _ = super()._store_limits()
        shape, own = (None, {}) if self.band_ is None else self.band_.get().store()
        return Stored(document | {"intervals": shape}, arrays | {f"intervals/{name}": own[name] for name in own})

    def _restore_limits(self, stored: Stored) -> None:
        super()._restore_limits(stored)
        own = Stored(stored.document.get("intervals", {}), stored.folder("intervals"))
        self.band_ = PendingBand(Band.restore(own, self._width)) if own.document else None

    def _read_target(self, y: Any, name: str) -> Target:
        values = read_numbers(y, name)
        if (huge := np.abs(values) > _LARGEST_TARGET).any():
            raise TablewoodError(
                f"The target {name!r} is infinite or too large in {huge.sum():,} rows, such as {values[huge][0]:g}. "
                "Correct or empty those cells."
            )
        if self.log_target and (negative := values < 0).any():
            raise TablewoodError(
                f"log_target=True and the metric rmsle take logarithms, but {name!r} is negative in "
                f"{negative.sum():,} rows, such as {values[negative][0]:g}. Correct those rows, or choose rmse or mae."
            )
        return Target(name, np.log1p(values) if self.log_target else values, None)

    def _adopt(self, target: Target) -> None:
        self.log_target_ = bool(self.log_target)
        self.metric_ = "rmsle" if self.log_target_ else "rmse"

    @property
    def _scale(self) -> Scale:
        return "log1p" if self.log_target_ else "target"

    def _finish(self, raw: np.ndarray) -> np.ndarray:
        """A logged target is never negative, though a sum of trees or a trend may be."""
        return super()._finish(np.maximum(raw, 0) if self.log_target_ else raw)

    def _truth(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        truth = read_numbers(y, "y")
        return truth, ~np.isnan(truth)
