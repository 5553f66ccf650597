"""What an estimator of numbers does with its target."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from tablewood.errors import TablewoodError
from tablewood.models.base import Model
from tablewood.models.links import Scale
from tablewood.models.training import Target
from tablewood.table.target import read_numbers

_LARGEST_TARGET = 1e100  # sums of squared errors must not overflow


class Regressor(RegressorMixin, Model):
    _task = "regression"
    _n_outputs = 1
    log_target: bool

    def predict(self, X: Any) -> np.ndarray:
        """One number per row, in the target's own units."""
        return self._predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on the rows that have a target."""
        from sklearn.metrics import r2_score  # slow to import

        predictions = self._predict(X)
        truth, known, weights = self._scored_rows(y, len(predictions), sample_weight)
        return float(r2_score(truth, predictions[known], sample_weight=weights))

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

    def _truth(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        truth = read_numbers(y, "y")
        return truth, ~np.isnan(truth)
