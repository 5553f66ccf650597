"""Boosting for numbers and for classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tablewood.engine.impurity import impurity_decreases
from tablewood.models.boosting.recipe import write_recipes
from tablewood.models.boosting.training import boost
from tablewood.models.classifier import Classifier
from tablewood.models.job import Job, Learned
from tablewood.models.links import Scale
from tablewood.models.regressor import Regressor
from tablewood.models.saving import Stored
from tablewood.models.settings import thread_count, tree_seeds
from tablewood.models.trees import TreeModel
from tablewood.models.validated import Validated
from tablewood.table.preparation import DateOrder, Preparation


class Boosting(Validated, TreeModel):
    n_rounds_: int
    losses_: np.ndarray  # of shape (looks, 2): the rounds so far, and the held-out rmse or log loss

    def _learn(self, job: Job) -> Learned:
        recipes = write_recipes(self._own_parameters(), job.rows.matrix, job.n_classes, job.past is not None)
        boosted = boost(job, recipes, int(tree_seeds(self.random_state, 1)[0]), thread_count(self.n_jobs))
        attributes = {"ensemble_": boosted.trees, "n_rounds_": boosted.recipe.rounds, "losses_": boosted.losses}
        return Learned(attributes, boosted.held_out)

    def _gains(self) -> np.ndarray:
        """Unlike a forest's, later trees achieve less, and count for less."""
        return impurity_decreases(self.ensemble_, thread_count(self.n_jobs)).sum(axis=0)

    def _store(self) -> Stored:
        return Stored({"rounds": self.n_rounds_}, super()._store().arrays | {"losses": self.losses_.ravel()})

    def _restore(self, stored: Stored) -> None:
        super()._restore(stored)
        self.n_rounds_, self.losses_ = stored.field("rounds", int), stored.arrays["losses"].reshape(-1, 2)


class BoostingRegressor(Regressor, Boosting):
    """Gradient boosting for numbers, on arrays or on raw tables. It is the mean of a few LightGBM boosters.

    "auto" is chosen from the table's shape, and the parameters up to `l2_regularization` mean what they do in
    scikit-learn.

    Args:
        n_estimators: the rounds of each booster; "auto" stops when held-out rows no longer gain.
        time: a column of dates or numbers. The latest rows are then held out, in place of random ones.
        log_target, kinds, date_order, preparation: as in `ForestRegressor`.
    """

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        learning_rate: float | str = "auto",
        max_leaf_nodes: int | str = "auto",
        max_depth: int | str | None = "auto",
        min_samples_leaf: float | str = "auto",
        max_features: float | str | None = "auto",
        l2_regularization: float | str = "auto",
        time: str | int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        log_target: bool = False,
        kinds: dict[str, str] | None = None,
        date_order: DateOrder = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep_parameters(locals())


class BoostingClassifier(Classifier, Boosting):
    """As `BoostingRegressor`, for classes, with scikit-learn's `class_weight` in place of `log_target`."""

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        learning_rate: float | str = "auto",
        max_leaf_nodes: int | str = "auto",
        max_depth: int | str | None = "auto",
        min_samples_leaf: float | str = "auto",
        max_features: float | str | None = "auto",
        l2_regularization: float | str = "auto",
        time: str | int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        class_weight: Mapping[Any, float] | str | None = None,
        kinds: dict[str, str] | None = None,
        date_order: DateOrder = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def _scale(self) -> Scale:
        return "log-odds"
