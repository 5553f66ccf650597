"""A model whose raw output is one ensemble of trees."""

import numpy as np

from tablewood.engine.ensemble import ARRAYS, Ensemble
from tablewood.engine.impurity import impurity_decreases
from tablewood.engine.predict import mean_of_leaves
from tablewood.engine.soundness import check_ensemble
from tablewood.models.base import Model
from tablewood.models.saving import Stored
from tablewood.models.settings import thread_count


class TreeModel(Model):
    ensemble_: Ensemble

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the fall in impurity, as in scikit-learn. A date or a text column counts as one."""
        self._check_fitted()
        shares = as_shares(self._gains())
        if self.schema_ is None:
            return shares
        by_column = dict.fromkeys(self.schema_.input_columns, 0.0)
        for columns, share in zip(self.schema_.feature_sources, shares, strict=True):
            for column in columns:
                by_column[column] += share / len(columns)
        return np.array(list(by_column.values()))

    def _gains(self) -> np.ndarray:
        """What each feature's splits achieved."""
        return as_shares(impurity_decreases(self.ensemble_, thread_count(self.n_jobs))).sum(axis=0)

    def _raw(self, matrix: np.ndarray) -> np.ndarray:
        return mean_of_leaves(self.ensemble_, matrix, thread_count(self.n_jobs))

    def _store(self) -> Stored:
        return Stored({}, {name: getattr(self.ensemble_, name) for name in ARRAYS})

    def _restore(self, stored: Stored) -> None:
        self.ensemble_ = Ensemble(self._width, self._n_outputs, **{name: stored.arrays[name] for name in ARRAYS})
        check_ensemble(self.ensemble_)


def as_shares(amounts: np.ndarray) -> np.ndarray:
    totals = amounts.sum(axis=-1, keepdims=True)
    return amounts / np.where(totals > 0, totals, 1)
