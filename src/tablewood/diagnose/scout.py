"""A few trees on a sample, judged out of bag: enough to say what some columns can tell."""

import math
from typing import NamedTuple

import numpy as np

from tablewood.engine.bags import Bagging, bagging, ever_out, out_of_bag
from tablewood.engine.ensemble import Ensemble
from tablewood.engine.grow.forest import grow_forest
from tablewood.engine.grow.node import Rules
from tablewood.engine.predict import mean_of_leaves
from tablewood.models.links import finish
from tablewood.models.settings import tree_seeds

_DEEPEST = 1_000
_DRAWS, _DRAWS_OF_A_CLASS = 8_000, 100  # a smaller bag is quicker, and leaves more trees to judge each row


class Scout(NamedTuple):
    values: np.ndarray  # float64: numbers, or positions among the classes
    n_classes: int  # 0 for numbers
    seed: int
    threads: int
    groups: np.ndarray | None = None
    trees: int = 24

    def constant(self) -> np.ndarray:
        """What is predicted without any column."""
        rows = len(self.values)
        if not self.n_classes:
            return np.full(rows, self.values.mean())
        return np.tile(np.bincount(self.values.astype(np.intp), minlength=self.n_classes) / rows, (rows, 1))

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.grow(matrix)[1] if matrix.shape[1] else self.constant()

    def grow(self, matrix: np.ndarray) -> tuple[Ensemble, np.ndarray]:
        """The trees, and each row's number or probabilities from those that did not learn it."""
        rows, width = matrix.shape
        per_split = math.ceil(min(width / 2, 4 * math.sqrt(width)))
        outputs = self.n_classes if self.n_classes > 2 else 1
        leaf = 1 if rows < 300 or self.n_classes > 2 else 3 if rows < 10_000 else 5
        rules = Rules(outputs, per_split, leaf, _DEEPEST, max_leaves=0, exact=False, balance_classes=False)
        plan, seeds = self._bags()
        trees = grow_forest(matrix, self.values, rules, plan, seeds, self.threads)
        raw = mean_of_leaves(trees, matrix, self.threads, out_of_bag(plan, seeds, self.threads))
        found = finish(raw, "probability" if self.n_classes else "target")
        return trees, np.where(np.isnan(found), self.constant(), found)

    def scored(self) -> np.ndarray:
        """Which rows are out of some tree's bag. The others get the constant."""
        return ever_out(out_of_bag(*self._bags(), self.threads), len(self.values))

    def _bags(self) -> tuple[Bagging, np.ndarray]:
        rows = len(self.values)
        counts = np.bincount(self.values.astype(np.intp)) if self.n_classes else np.array([rows])
        draws = min(rows, max(_DRAWS, int(_DRAWS_OF_A_CLASS * rows / counts[counts > 0].min())))
        return bagging(rows, draws, None, self.groups), tree_seeds(self.seed, self.trees)
