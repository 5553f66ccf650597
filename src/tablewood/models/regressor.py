"""The random forest for numbers."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from tablewood.errors import TablewoodError
from tablewood.models.forest import Forest
from tablewood.models.links import finish
from tablewood.models.metrics import r2
from tablewood.models.training import Target
from tablewood.table.preparation import DateOrder, Preparation
from tablewood.table.target import read_numbers

_LARGEST_TARGET = 1e100  # sums of squared errors must not overflow


class ForestRegressor(RegressorMixin, Forest):
    """A random forest for numbers, on arrays or on raw tables with text, dates and gaps.

    The parameters up to `random_state` mean what they do in scikit-learn, except that "auto" is chosen from the
    table's shape, and that `n_jobs=None` uses every core.

    Args:
        exact: search every threshold of every row, in place of a sample of them.
        log_target: learn log(1 + y), which minimises rmsle. Predictions are still in the target's units.
        kinds, date_order, preparation: how to read a table; see `read_table` and `Preparation`.
    """

    _task = "regression"
    log_target: bool

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        max_features: float | str | None = "auto",
        max_samples: float | str | None = "auto",
        min_samples_leaf: float | str = "auto",
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        bootstrap: bool = True,
        oob_score: Any = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        exact: bool = False,
        log_target: bool = False,
        kinds: dict[str, str] | None = None,
        date_order: DateOrder = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep_parameters(locals())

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

    def _check_same_target(self, target: Target) -> None:
        if self.log_target != self.log_target_:
            raise TablewoodError("log_target cannot change while trees are added. Set warm_start=False.")

    def _finish(self, values: np.ndarray) -> np.ndarray:
        return finish(values, "log1p" if self.log_target_ else "target")

    def _truth(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        truth = read_numbers(y, "y")
        return truth, ~np.isnan(truth)

    def _keep_out_of_bag(self, target: Target, predictions: np.ndarray, scored: np.ndarray) -> None:
        score = self.oob_score if callable(self.oob_score) else r2
        self.oob_prediction_ = predictions
        self.oob_score_ = (
            score(self._finish(target.values[scored, None]), predictions[scored]) if scored.any() else np.nan
        )
