"""A small, smooth forest on a bare matrix: a quick way to try a choice before the real models are fitted."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.bags import Bagging, bagging, out_of_bag
from tablewood.engine.ensemble import Ensemble
from tablewood.engine.grow.forest import grow_forest
from tablewood.engine.grow.node import Rules
from tablewood.engine.predict import mean_of_leaves
from tablewood.models.job import Rows
from tablewood.models.links import finish
from tablewood.models.settings import tree_seeds

_TREES = 32
_DEEPEST = 1_000


class Probe(NamedTuple):
    n_classes: int  # 0 for numbers
    seed: int
    threads: int

    def predict(self, train: Rows, matrix: np.ndarray) -> np.ndarray:
        """Raw outputs for `matrix`."""
        return mean_of_leaves(self._grow(train, min_leaf=5)[0], matrix, self.threads)

    def expected(self, rows: Rows) -> np.ndarray:
        """What the columns say of each row's number, out of bag. Leaves are too large to single out one day."""
        mean = np.average(rows.values, weights=rows.weights)
        if not rows.matrix.shape[1] or np.ptp(rows.values) == 0:
            return np.full(len(rows.values), mean)
        trees, plan, seeds = self._grow(rows, min_leaf=max(5, len(rows.values) // 100))
        wanted = out_of_bag(plan, seeds, self.threads)
        return np.nan_to_num(mean_of_leaves(trees, rows.matrix, self.threads, wanted)[:, 0], nan=mean)

    def losses(self, rows: Rows, raw: np.ndarray) -> np.ndarray:
        """Each row's squared error, of its number or of its probabilities, times its weight."""
        each = (self._errors(rows, raw) ** 2).sum(axis=1)
        return each if rows.weights is None else each * rows.weights

    def shift(self, rows: Rows, raw: np.ndarray) -> float:
        """The part of the mean loss that comes from an error which all the rows share."""
        shared = np.average(self._errors(rows, raw), axis=0, weights=rows.weights)
        return float((shared**2).sum() * (1 if rows.weights is None else rows.weights.mean()))

    def _errors(self, rows: Rows, raw: np.ndarray) -> np.ndarray:
        if not self.n_classes:
            return raw - rows.values[:, None]
        return finish(raw, "probability") - (rows.values[:, None] == np.arange(self.n_classes))

    def _grow(self, rows: Rows, min_leaf: int) -> tuple[Ensemble, Bagging, np.ndarray]:
        n_rows, width = rows.matrix.shape
        outputs = self.n_classes if self.n_classes > 2 else 1
        rules = Rules(outputs, -(-width * 2 // 3), min_leaf, _DEEPEST, max_leaves=0, exact=False, balance_classes=False)
        plan, seeds = bagging(n_rows, n_rows, rows.weights), tree_seeds(self.seed, _TREES)
        return grow_forest(rows.matrix, rows.values, rules, plan, seeds, self.threads), plan, seeds
