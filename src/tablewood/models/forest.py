"""What the forest for numbers and the forest for classes share: fitting, and the views of their trees."""

import os
import warnings
import zlib
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn import exceptions
from sklearn.base import BaseEstimator

from tablewood.engine.bags import Bagging, bagging, out_of_bag
from tablewood.engine.ensemble import MAX_FEATURES, Ensemble, join
from tablewood.engine.grow.forest import grow_forest
from tablewood.engine.impurity import impurity_decreases
from tablewood.engine.predict import find_leaves, mean_of_leaves
from tablewood.engine.threads import blocks, run_all
from tablewood.errors import TablewoodError, TablewoodWarning
from tablewood.models.inputs import FLOATS, matrix_by_position, read_weights, target_name, training_rows
from tablewood.models.metrics import Task, find_metric
from tablewood.models.saving import save_forest
from tablewood.models.settings import settle, thread_count, tree_seeds
from tablewood.table.preparation import Preparation
from tablewood.table.schema import Schema, learn_schema
from tablewood.table.sources import has_no_names
from tablewood.table.typed import TypedTable

_LEAVES_AT_ONCE = 1 << 23  # rows x trees, where a result is summed up block by block


class NotFittedError(TablewoodError, exceptions.NotFittedError):
    pass


class Target(NamedTuple):
    values: np.ndarray  # float64, as the trees learn them; NaN where a row has none
    classes: Any  # an array; None for numbers


class Forest(BaseEstimator):
    """Subclasses list the parameters, and say how targets go into the trees and come out of them."""

    _task: Task
    n_jobs: int | None
    random_state: Any
    oob_score: Any
    warm_start: bool
    kinds: Any
    date_order: Any
    preparation: Preparation | None

    ensemble_: Ensemble
    schema_: Schema | None  # None for a model of an array of numbers
    metric_: str
    tree_seeds_: np.ndarray
    bag_digest_: int | None  # of all that decides the bags, besides the seeds; None if the trees differ in that

    def _keep_parameters(self, given: dict[str, Any]) -> None:
        vars(self).update({name: value for name, value in given.items() if name != "self"})

    def _read_target(self, y: Any, name: str) -> Target:
        raise NotImplementedError

    def _weigh(self, target: Target, weights: np.ndarray | None) -> np.ndarray | None:
        return weights

    def _adopt(self, target: Target) -> None:
        """Keep what is needed to turn the trees' values back into targets."""
        raise NotImplementedError

    def _check_same_target(self, target: Target) -> None:
        raise NotImplementedError

    def _finish(self, values: np.ndarray) -> np.ndarray:
        """The trees' values, of shape (rows, outputs), as numbers in the target's units or as probabilities."""
        raise NotImplementedError

    def _truth(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """New targets as metrics take them, and which rows have one."""
        raise NotImplementedError

    def _keep_out_of_bag(self, target: Target, predictions: np.ndarray, scored: np.ndarray) -> None:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees. X is an array, a raw table or a file's path. Rows without a target are left out."""
        name = target_name(y, type(self).__name__)
        if not isinstance(self.preparation, Preparation | None):
            raise TablewoodError(f"preparation= takes a tablewood.Preparation, not {self.preparation!r:.60}.")
        rows = training_rows(X, (self.preparation or Preparation()).with_options(self.kinds, self.date_order))
        target = self._read_target(y, name or "y")
        used, weights = self._rows_to_use(len(rows), target, sample_weight, name or "y")
        adding = self.warm_start is True and hasattr(self, "ensemble_")
        if adding:
            self._check_same_target(target)
        n_classes = 0 if target.classes is None else len(target.classes)
        values = target.values[used]
        schema, matrix = self._encode_training(rows, used, values, n_classes, weights, adding)

        settings = settle(self.get_params(deep=False), *matrix.shape, n_classes)
        threads, plan = thread_count(self.n_jobs), bagging(len(values), settings.draws, weights)
        seeds, digest = tree_seeds(self.random_state, settings.trees), _digest(plan, values, matrix)
        parts = []
        if adding:
            parts, digest = [self.ensemble_], digest if digest == self.bag_digest_ else None
            self._check_can_add(settings.trees, digest)
            seeds[: self.ensemble_.n_trees] = self.tree_seeds_
        if len(new := seeds[sum(part.n_trees for part in parts) :]):
            parts.append(grow_forest(matrix, values, settings.rules, plan, new, threads))
        ensemble = join(parts) if len(parts) > 1 else parts[0]
        held_out = _out_of_bag_values(ensemble, matrix, plan, seeds, threads) if self.oob_score else None

        # Nothing is changed until here, so a refused or interrupted fit leaves the earlier model whole.
        names = self.__dict__.get("feature_names_in_")
        for attribute in [attribute for attribute in vars(self) if attribute.endswith("_")]:
            delattr(self, attribute)
        self.ensemble_, self.schema_, self.tree_seeds_, self.bag_digest_ = ensemble, schema, seeds, digest
        self.n_features_in_ = matrix.shape[1] if schema is None else len(schema.input_columns)
        if schema is not None and (names is not None if adding else not has_no_names(X)):
            self.feature_names_in_ = np.array(schema.input_columns, dtype=object)
        self.target_name_: str | None = name
        self._adopt(target)
        if held_out is not None:
            every_row = np.full((len(rows), ensemble.n_outputs), np.nan)
            every_row[used] = held_out
            self._keep_out_of_bag(target, self._finish(every_row), ~np.isnan(every_row[:, 0]))
        return self

    def _rows_to_use(
        self, n_rows: int, target: Target, sample_weight: Any, name: str
    ) -> tuple[np.ndarray | slice, np.ndarray | None]:
        """The rows that have a target and some weight, and those weights unless they are all the same."""
        if len(target.values) != n_rows:
            raise TablewoodError(f"X has {n_rows:,} rows, but {name!r} has {len(target.values):,}. Give one per row.")
        usable = ~np.isnan(target.values)
        if not usable.any():
            raise TablewoodError(f"The target {name!r} is empty (NaN) in every row, so there is nothing to learn.")
        if left_out := n_rows - usable.sum():
            message = f"{left_out:,} of {n_rows:,} rows have no value of {name!r}, and are left out."
            warnings.warn(message, TablewoodWarning, stacklevel=3)
        weights = self._weigh(target, None if sample_weight is None else read_weights(sample_weight, n_rows))
        if weights is not None:
            weights = read_weights(np.where(usable, weights, 0), n_rows, "The weight")
            usable = weights > 0
            weights = None if np.ptp(weights[usable]) == 0 else weights[usable] / weights.max()
        used = slice(None) if usable.all() else np.flatnonzero(usable)
        if np.ptp(target.values[used]) == 0:
            what = "value" if target.classes is None else "class"
            raise TablewoodError(
                f"The target {name!r} is constant: it has one {what} in all {usable.sum():,} sample(s) that count, so "
                "there is nothing to learn. Check that this is the right column."
            )
        return used, weights

    def _encode_training(
        self,
        rows: np.ndarray | TypedTable,
        used: np.ndarray | slice,
        values: np.ndarray,
        n_classes: int,
        weights: np.ndarray | None,
        adding: bool,
    ) -> tuple[Schema | None, np.ndarray]:
        schema = None
        if isinstance(rows, TypedTable):
            rows = rows if isinstance(used, slice) else rows.take(used)
            schema, matrix = learn_schema(rows, values, n_classes=n_classes, weights=weights)
        else:
            rows = matrix = rows[used]
        if adding and (schema is None or schema != self.schema_):
            return self.schema_, self._matrix(rows)  # the trees already grown fix the meaning of each feature
        if not 0 < matrix.shape[1] <= MAX_FEATURES:
            raise TablewoodError(
                f"The table gives {matrix.shape[1]:,} features, and the limit is {MAX_FEATURES:,}. Drop some columns."
                if matrix.shape[1]
                else "No column can tell the rows apart: each is constant, empty or different in every row of text. "
                "Add a column to learn from."
            )
        return schema, matrix

    def _check_can_add(self, trees: int, digest: int | None) -> None:
        if trees < self.ensemble_.n_trees:
            raise TablewoodError(
                f"n_estimators={trees} is fewer than the {self.ensemble_.n_trees} trees already grown, and "
                "warm_start=True only adds trees. Raise it, or set warm_start=False."
            )
        if trees == self.ensemble_.n_trees:
            warnings.warn("warm_start=True adds no trees unless n_estimators grows.", TablewoodWarning, stacklevel=3)
        if self.oob_score and digest is None:
            raise TablewoodError(
                "The earlier trees were grown from other rows, weights or max_samples, so there is no honest "
                "out-of-bag score. Set oob_score=False, or warm_start=False."
            )

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches, of shape (rows, trees). Each tree numbers its leaves from 0."""
        return self._leaves(self._matrix(X)) - self.ensemble_.tree_starts[:-1]

    def predict_trees(self, X: Any) -> np.ndarray:
        """Each tree's prediction, of shape (rows, trees), or its probabilities, of shape (rows, trees, classes)."""
        return self._each_tree(self._matrix(X))

    def predict_spread(self, X: Any) -> np.ndarray:
        """The standard deviation of `predict_trees` over the trees: high where the forest is unsure."""
        matrix, trees = self._matrix(X), self.ensemble_
        size = max(1, _LEAVES_AT_ONCE // (trees.n_trees * trees.n_outputs))
        parts = blocks(len(matrix), size) or [slice(0)]
        return np.concatenate([self._each_tree(matrix[part]).std(axis=1) for part in parts])

    def error_by_trees(self, X: Any, y: Any, metric: str | None = None) -> np.ndarray:
        """The metric on these rows for the first tree, the first two trees, and so on."""
        matrix, (truth, known) = self._matrix(X), self._truth(y)
        measure = find_metric(metric or self.metric_, self._task)
        if len(truth) != len(matrix):
            raise TablewoodError(f"X has {len(matrix):,} rows, but y has {len(truth):,}. Give one per row.")
        total, scores = np.zeros((known.sum(), self.ensemble_.n_outputs)), []
        for count, leaves in enumerate(self._leaves(matrix[known]).T, 1):
            total += self.ensemble_.values_of(leaves)
            scores.append(measure(truth[known], self._finish(total / count)))
        return np.array(scores)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the fall in impurity, as in scikit-learn. A date or a text column counts as one."""
        self._check_fitted()
        shares = _as_shares(_as_shares(impurity_decreases(self.ensemble_, thread_count(self.n_jobs))).sum(axis=0))
        if self.schema_ is None:
            return shares
        sources = {made.name: [side.name for side in made.inputs] for made in self.schema_.derived}
        by_column = dict.fromkeys(self.schema_.input_columns, 0.0)
        for feature, share in zip(self.schema_.features, shares, strict=True):
            for column in (columns := sources.get(feature.column, [feature.column])):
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

    def _each_tree(self, matrix: np.ndarray) -> np.ndarray:
        leaves = self._leaves(matrix)
        predictions = self._finish(self.ensemble_.values_of(leaves.ravel()))
        return predictions.reshape(leaves.shape + predictions.shape[1:])

    def __sklearn_is_fitted__(self) -> bool:
        return "ensemble_" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _digest(plan: Bagging, values: np.ndarray, matrix: np.ndarray) -> int:
    """Tells one training set from another, by all its targets and weights and a few hundred of its rows."""
    digest = plan.draws % 2**32
    for array in (values, plan.weights, matrix[:: len(matrix) // 256 + 1, :: matrix.shape[1] // 64 + 1]):
        digest = zlib.crc32(np.ascontiguousarray(array, np.float64), digest)
    return digest


def _out_of_bag_values(
    trees: Ensemble, matrix: np.ndarray, plan: Bagging, seeds: np.ndarray, threads: int
) -> np.ndarray:
    """Each training row's mean over the trees that did not learn from it; NaN where there is none."""
    wanted = np.concatenate(run_all(lambda part: out_of_bag(plan, seeds[part]), blocks(len(seeds), 1), threads))
    values = mean_of_leaves(trees, matrix, threads, wanted)
    if never := np.isnan(values[:, 0]).sum():
        warnings.warn(
            f"{never:,} of {len(values):,} rows were in every tree's bag. Their out-of-bag prediction is NaN and the "
            "score leaves them out; more trees would cover them.",
            TablewoodWarning,
            stacklevel=3,
        )
    return values


def _as_shares(amounts: np.ndarray) -> np.ndarray:
    totals = amounts.sum(axis=-1, keepdims=True)
    return amounts / np.where(totals > 0, totals, 1)
