"""Trees that each predict the target alone, as a forest's do, and so can be asked one by one."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.predict import find_leaves
from tablewood.models.metrics import Metric, find_metric
from tablewood.models.settings import thread_count
from tablewood.models.trees import TreeModel
from tablewood.threads import blocks, run_all

_LEAVES_AT_ONCE = 1 << 18  # rows x trees, where a result is summed up block by block
_SCORED_AT_ONCE = 1 << 14

Finish = Callable[[np.ndarray], np.ndarray]


class Voters(TreeModel):
    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches, of shape (rows, trees). Each tree numbers its leaves from 0."""
        return self._leaves(X, lambda leaves: leaves - self.ensemble_.tree_starts[:-1])

    def predict_trees(self, X: Any) -> np.ndarray:
        """Each tree's prediction, of shape (rows, trees), or its probabilities, of shape (rows, trees, classes)."""
        return self._each_tree(self._leaves(X))  # block by block, a large result would be written twice

    def predict_spread(self, X: Any) -> np.ndarray:
        """The standard deviation of `predict_trees` over the trees: high where the forest is unsure."""
        return self._leaves(X, self._spread)

    def error_by_trees(self, X: Any, y: Any, metric: str | None = None) -> np.ndarray:
        """The metric on these rows for the first tree, the first two trees, and so on."""
        matrix = self._matrix(X)
        truth, known, _ = self._scored_rows(y, len(matrix))
        measure = find_metric(metric or self.metric_, self._task)
        return scores_by_trees(self.ensemble_, matrix, truth, known, measure, self._finish, thread_count(self.n_jobs))

    def _leaves(self, X: Any, then: Callable[[np.ndarray], np.ndarray] = np.asarray) -> np.ndarray:
        matrix = self._matrix(X)  # which refuses a model that is not fitted
        return find_leaves(self.ensemble_, matrix, thread_count(self.n_jobs), then)

    def _each_tree(self, leaves: np.ndarray) -> np.ndarray:
        predictions = self._finish(self.ensemble_.values_of(leaves.ravel()))
        return predictions.reshape(leaves.shape + predictions.shape[1:])

    def _spread(self, leaves: np.ndarray) -> np.ndarray:
        trees = self.ensemble_
        if self._scale == "probability" and trees.n_outputs == 1:  # the two classes vary alike
            return trees.entry_values.take(leaves.T).std(axis=0)[:, None].repeat(2, axis=1)
        parts = blocks(len(leaves), max(1, _LEAVES_AT_ONCE // (trees.n_trees * trees.n_outputs))) or [slice(0)]
        return np.concatenate([self._each_tree(leaves[part].T).std(axis=0) for part in parts])


def scores_by_trees(
    trees: Ensemble,
    matrix: np.ndarray,
    truth: np.ndarray,
    known: np.ndarray,
    metric: Metric,
    finish: Finish,
    threads: int,
) -> np.ndarray:
    """The metric of the first tree, of the first two, and so on. `truth` is that of the `known` rows."""
    matrix = matrix if known.all() else matrix[known]

    def scores_of(part: slice, threads: int = 1) -> list[float]:
        total, scores = np.zeros((len(truth[part]), trees.n_outputs)), list[float]()
        for some in blocks(trees.n_trees, max(_LEAVES_AT_ONCE * 8 // len(total), 16)):
            for leaves in find_leaves(replace(trees, roots=trees.roots[some]), matrix[part], threads).T:
                total += trees.values_of(leaves)
                scores.append(metric(truth[part], finish(total / (len(scores) + 1))))
        return scores

    parts = blocks(len(truth), max(_SCORED_AT_ONCE // trees.n_outputs, 1024))
    if len(parts) == 1 or metric.name in ("r2", "auc"):  # the others are means over the rows, or the roots of such
        return np.array(scores_of(slice(None), threads))
    power, sizes = 2 if metric.name in ("rmse", "rmsle") else 1, [part.stop - part.start for part in parts]
    return np.average(np.power(run_all(scores_of, parts, threads), power), axis=0, weights=sizes) ** (1 / power)
