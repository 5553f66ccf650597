"""The random forests for numbers and for classes: their parameters, and their out-of-bag results."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tablewood.engine.bags import Bagging
from tablewood.errors import TablewoodError
from tablewood.models.classifier import Classifier
from tablewood.models.forest import Forest
from tablewood.models.intervals.forest_errors import from_bags, from_folds, leaves_enough_out
from tablewood.models.metrics import r2
from tablewood.models.regressor import Regressor
from tablewood.models.settings import thread_count
from tablewood.models.training import Target, Training
from tablewood.table.parsing.words import show
from tablewood.table.parts.memory import Memory
from tablewood.table.preparation import DateOrder, Preparation


class ForestRegressor(Regressor, Forest):
    """A random forest for numbers, on arrays or on raw tables with text, dates and gaps.

    The parameters up to `random_state` mean what they do in scikit-learn, except that "auto" is chosen from the
    table's shape, and that `n_jobs=None` uses every core.

    Args:
        exact: search every threshold of every row, in place of a sample of them.
        log_target: learn log(1 + y), which minimises rmsle. Predictions are still in the target's units.
        kinds, date_order, preparation: how to read a table; see `read_table` and `Preparation`.
        memory: the budget for a table that is not in memory yet, such as "4GB"; by default, half of the total.
    """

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
        memory: Memory = None,
    ) -> None:
        self._keep_parameters(locals())

    def _check_same_target(self, target: Target) -> None:
        if self.log_target != self.log_target_:
            raise TablewoodError("log_target cannot change while trees are added. Set warm_start=False.")

    def _keep_errors(self, matrix: np.ndarray, training: Training, plan: Bagging) -> None:
        seeds, threads = self.tree_seeds_, thread_count(self.n_jobs)
        if self.record_ is None:
            find = None
        elif leaves_enough_out(plan, len(seeds)):
            find = from_bags(self.ensemble_, plan, seeds, matrix, training, threads)
        else:
            find = from_folds(self._settings(), seeds, self.schema_, training, self._cross_fit, threads)
        self._plan_band(find, training.values)

    def _keep_out_of_bag(self, target: Target, predictions: np.ndarray, scored: np.ndarray) -> None:
        score = self.oob_score if callable(self.oob_score) else r2
        self.oob_prediction_ = predictions
        self.oob_score_ = (
            score(self._finish(target.values[scored, None]), predictions[scored]) if scored.any() else np.nan
        )


class ForestClassifier(Classifier, Forest):
    """A random forest for classes, on arrays or on raw tables with text, dates and gaps.

    It takes the parameters of `ForestRegressor`, with scikit-learn's `class_weight` in place of `log_target`.
    """

    _balancing = ("balanced", "balanced_subsample")
    bootstrap: bool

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
        class_weight: Mapping[Any, float] | str | None = None,
        kinds: dict[str, str] | None = None,
        date_order: DateOrder = None,
        preparation: Preparation | None = None,
        memory: Memory = None,
    ) -> None:
        self._keep_parameters(locals())

    def _weigh(self, target: Target, weights: np.ndarray | None) -> np.ndarray | None:
        by_bag = self.bootstrap and isinstance(self.class_weight, str) and self.class_weight == "balanced_subsample"
        return weights if by_bag else super()._weigh(target, weights)  # the grower balances each bag

    def _check_same_target(self, target: Target) -> None:
        if not np.array_equal(target.classes, self.classes_):
            raise TablewoodError(
                f"The trees so far know the classes {show(self.classes_.tolist())}, and these rows have "
                f"{show(target.classes.tolist())}. Give the same classes, or set warm_start=False."
            )

    def _keep_out_of_bag(self, target: Target, predictions: np.ndarray, scored: np.ndarray) -> None:
        labels, truth = self.classes_[predictions.argmax(axis=1)], self.classes_[target.values[scored].astype(np.intp)]
        score = self.oob_score if callable(self.oob_score) else lambda truth, labels: float(np.mean(truth == labels))
        self.oob_decision_function_ = predictions
        self.oob_prediction_ = labels if scored.all() else np.where(scored, labels, None)
        self.oob_score_ = score(truth, labels[scored]) if scored.any() else np.nan
