"""How much each feature's splits lower the impurity, worked out from the leaves alone."""

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.jit import at, kernel
from tablewood.engine.threads import run_all


def impurity_decreases(trees: Ensemble, threads: int) -> np.ndarray:
    """The fall in weighted variance, summed over outputs (so, for classes, in Gini), of shape (trees, features)."""
    decreases = np.zeros((trees.n_trees, trees.n_features))
    unit = np.abs(trees.entry_values).max() or 1.0  # keeps squares in range

    def measure(tree: int) -> None:
        first, end = trees.tree_starts[tree : tree + 2].tolist()
        splits = trees.splits[first - tree : end - tree - 1]
        scratch = np.empty((2, len(splits)))
        for output in range(trees.n_outputs):
            values = trees.output_of_leaves(first, end, output) / unit
            _add_decreases(splits, first - tree, trees.leaf_weights[first:end], values, first, scratch, decreases[tree])

    run_all(measure, range(trees.n_trees), threads)
    return decreases


@kernel
def _add_decreases(
    splits: np.ndarray,
    first_split: int,
    leaf_weights: np.ndarray,
    leaf_values: np.ndarray,
    first_leaf: int,
    scratch: np.ndarray,
    decreases: np.ndarray,
) -> None:
    weights, means = scratch[0], scratch[1]
    for index in range(len(splits) - 1, -1, -1):  # children come after their parents
        weight, mean = 0.0, 0.0
        for child in splits[index]["child"]:
            if child < 0:
                more, value = np.float64(leaf_weights[at(~child - first_leaf)]), leaf_values[at(~child - first_leaf)]
            else:
                more, value = weights[at(child - first_split)], means[at(child - first_split)]
            share = more / (weight + more)
            decreases[splits[index]["feature"]] += weight * share * (value - mean) ** 2
            weight, mean = weight + more, mean + share * (value - mean)
        weights[index], means[index] = weight, mean
