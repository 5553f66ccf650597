"""What any fitted model of trees can do: predict, show its trees one by one, and be saved."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import exceptions
from sklearn.base import BaseEstimator

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.impurity import impurity_decreases
from tablewood.engine.predict import find_leaves, mean_of_leaves
from tablewood.engine.threads import blocks, run_all
from tablewood.errors import TablewoodError
from tablewood.models.inputs import FLOATS, matrix_by_position, read_weights
from tablewood.models.metrics import Task, find_metric
from tablewood.models.saving import save_forest
from tablewood.models.settings import thread_count
from tablewood.table.preparation import DateOrder
from tablewood.table.schema import Schema

_LEAVES_AT_ONCE = 1 << 18  # rows x trees, where a result is summed up block by block

Finish = Callable[[np.ndarray], np.ndarray]


class NotFittedError(TablewoodError, exceptions.NotFittedError):
    pass


class TreeModel(BaseEstimator):
    _task: Task
    n_jobs: int | None
    date_order: DateOrder

    ensemble_: Ensemble
    schema_: Schema | None  # None for a model of an array of numbers
    n_features_in_: int
    target_name_: str | None
    metric_: str

    def _keep_parameters(self, given: dict[str, Any]) -> None:
        for name in given.keys() - {"self"}:
            setattr(self, name, given[name])

    @classmethod
    def _own_class(cls) -> type["TreeModel"]:
        """A user's subclass is fitted and saved as the estimator that it derives from."""
        return next(kind for kind in cls.__mro__ if kind.__module__.startswith(__package__))

    def _own_parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._own_class()._get_param_names()}

    def _finish(self, values: np.ndarray) -> np.ndarray:
        """The trees' values, of shape (rows, outputs), as numbers in the target's units or as probabilities."""
        raise NotImplementedError

    def _truth(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """New targets as metrics take them, and which rows have one."""
        raise NotImplementedError

    def _scored_rows(self, y: Any, n_rows: int, sample_weight: Any = None) -> tuple[np.ndarray, np.ndarray, Any]:
        """The truth of the rows that have one, a mask of those rows, and their weights or None."""
        truth, known = self._truth(y)
        if len(truth) != n_rows or not known.any():
            raise TablewoodError(
                f"X has {n_rows:,} rows, and y has {len(truth):,}, of which {known.sum():,} have a value. "
                "Give one target per row."
            )
        return truth[known], known, None if sample_weight is None else read_weights(sample_weight, n_rows)[known]

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches, of shape (rows, trees). Each tree numbers its leaves from 0."""
        return self._leaves(self._matrix(X)) - self.ensemble_.tree_starts[:-1]

    def predict_trees(self, X: Any) -> np.ndarray:
        """Each tree's prediction, of shape (rows, trees), or its probabilities, of shape (rows, trees, classes)."""
        leaves = self._leaves(self._matrix(X))
        return _each_tree(self.ensemble_, leaves, self._finish)

    def predict_spread(self, X: Any) -> np.ndarray:
        """The standard deviation of `predict_trees` over the trees: high where the forest is unsure."""
        matrix = self._matrix(X)
        return spread_of_trees(self.ensemble_, matrix, self._finish, thread_count(self.n_jobs))

    def error_by_trees(self, X: Any, y: Any, metric: str | None = None) -> np.ndarray:
        """The metric on these rows for the first tree, the first two trees, and so on."""
        matrix = self._matrix(X)
        truth, known, _ = self._scored_rows(y, len(matrix))
        measure = find_metric(metric or self.metric_, self._task)
        total, scores = np.zeros((known.sum(), self.ensemble_.n_outputs)), []
        for count, leaves in enumerate(self._leaves(matrix[known]).T, 1):
            total += self.ensemble_.values_of(leaves)
            scores.append(measure(truth, self._finish(total / count)))
        return np.array(scores)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the fall in impurity, as in scikit-learn. A date or a text column counts as one."""
        self._check_fitted()
        shares = _as_shares(_as_shares(impurity_decreases(self.ensemble_, thread_count(self.n_jobs))).sum(axis=0))
        if self.schema_ is None:
            return shares
        by_column = dict.fromkeys(self.schema_.input_columns, 0.0)
        for columns, share in zip(self.schema_.feature_sources, shares, strict=True):
            for column in columns:
                by_column[column] += share / len(columns)
        return np.array(list(by_column.values()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, which `tablewood.load` opens. An earlier file is replaced only by a whole one."""
        self._check_fitted()
        save_forest(self, path)

    def _check_fitted(self) -> None:
        if "ensemble_" not in self.__dict__:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit(X, y) first.")

    def _matrix(self, X: Any) -> np.ndarray:
        self._check_fitted()
        if self.schema_ is not None:
            return self.schema_.encode(X, date_order=self.date_order)
        if type(X) is np.ndarray and X.dtype in FLOATS and X.shape[1:] == (self.n_features_in_,):
            return X
        return matrix_by_position(X, self.n_features_in_, type(self).__name__)

    def _predict(self, X: Any) -> np.ndarray:
        matrix = self._matrix(X)
        return self._finish(mean_of_leaves(self.ensemble_, matrix, thread_count(self.n_jobs)))

    def _leaves(self, matrix: np.ndarray) -> np.ndarray:
        return find_leaves(self.ensemble_, matrix, thread_count(self.n_jobs))

    def __sklearn_is_fitted__(self) -> bool:
        return "ensemble_" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def spread_of_trees(trees: Ensemble, matrix: np.ndarray, finish: Finish, threads: int) -> np.ndarray:
    """The standard deviation, over the trees, of their finished predictions."""

    def spread(part: slice) -> np.ndarray:
        return _each_tree(trees, find_leaves(trees, matrix[part], 1), finish).std(axis=1)

    size = max(1, _LEAVES_AT_ONCE // (trees.n_trees * trees.n_outputs))
    return np.concatenate(run_all(spread, blocks(len(matrix), size) or [slice(0)], threads))


def _each_tree(trees: Ensemble, leaves: np.ndarray, finish: Finish) -> np.ndarray:
    predictions = finish(trees.values_of(leaves.ravel()))
    return predictions.reshape(leaves.shape + predictions.shape[1:])


def _as_shares(amounts: np.ndarray) -> np.ndarray:
    totals = amounts.sum(axis=-1, keepdims=True)
    return amounts / np.where(totals > 0, totals, 1)
