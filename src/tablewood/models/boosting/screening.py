"""On a very wide table, a few columns for one booster. Among thousands, its trees would mostly split on noise."""

import numpy as np

from tablewood.engine.bags import bagging
from tablewood.engine.grow.forest import grow_forest
from tablewood.engine.grow.node import Rules
from tablewood.engine.impurity import impurity_decreases
from tablewood.models.job import Rows
from tablewood.models.settings import tree_seeds

_TREES, _LEAF_ROWS, _DEPTH, _MOST_ROWS = 32, 10, 8, 20_000


def likely_features(rows: Rows, learned: np.ndarray, n_classes: int, count: int, seed: int, threads: int) -> np.ndarray:
    """The features that do most for a shallow forest of the rows `learned`, which must include no held-out one."""
    rows = rows.take(np.random.default_rng(seed).permutation(learned)[:_MOST_ROWS])
    n_rows, n_features = rows.matrix.shape
    outputs, leaf = n_classes if n_classes > 2 else 1, min(_LEAF_ROWS, 1 + n_rows // 20)
    rules = Rules(outputs, n_features // 3, leaf, _DEPTH, max_leaves=0, exact=False, balance_classes=False)
    plan = bagging(n_rows, n_rows, rows.weights, None)
    trees = grow_forest(rows.matrix, rows.values, rules, plan, tree_seeds(seed, _TREES), threads)
    return np.sort(np.argsort(-impurity_decreases(trees, threads, by_tree=False)[0], kind="stable")[:count])
