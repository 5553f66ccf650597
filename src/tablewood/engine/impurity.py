"""How much each feature's splits lower the impurity, worked out from the leaves alone."""

from itertools import pairwise

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.jit import at, inlined, kernel
from tablewood.engine.threads import run_all

_TASK_LEAVES = 1 << 15


def impurity_decreases(trees: Ensemble, threads: int, by_tree: bool = True) -> np.ndarray:
    """The fall in weighted variance, summed over outputs (so, for classes, in Gini), of shape (trees, features).

    Unless `by_tree`, the trees are added up, and leave one row.
    """
    unit = float(np.abs(trees.entry_values).max()) or 1.0  # keeps squares in range
    bounds = np.append(np.unique(trees.tree_starts[:-1] // _TASK_LEAVES, return_index=True)[1], trees.n_trees)
    leaves = trees.leaf_weights, trees.leaf_starts, trees.entry_outputs, trees.entry_values

    def measure(span: tuple[int, int]) -> np.ndarray:
        first, end = span
        starts = trees.tree_starts[first : end + 1]
        decreases = np.zeros((end - first if by_tree else 1, trees.n_features))
        scratch, present = np.empty((3, np.diff(starts).max())), np.zeros(trees.n_outputs, np.bool_)
        _measure(trees.splits, first, starts, *leaves, unit, scratch, present, decreases)
        return decreases

    decreases = np.concatenate(run_all(measure, list(pairwise(bounds.tolist())), threads))
    return decreases if by_tree else decreases.sum(axis=0, keepdims=True)


@kernel
def _measure(
    splits: np.ndarray,
    first_tree: int,
    tree_starts: np.ndarray,
    leaf_weights: np.ndarray,
    leaf_starts: np.ndarray,
    entry_outputs: np.ndarray,
    entry_values: np.ndarray,
    unit: float,
    scratch: np.ndarray,
    present: np.ndarray,
    decreases: np.ndarray,
) -> None:
    """Only the outputs that a tree holds are `present`: a boosted tree has one."""
    values, sparse = scratch[2], len(leaf_starts) > 0
    for index in range(len(tree_starts) - 1):
        first, end, tree = tree_starts[index], tree_starts[index + 1], first_tree + index
        present[0] = not sparse
        if sparse:
            for entry in range(leaf_starts[at(first)], leaf_starts[at(end)]):
                present[entry_outputs[at(entry)]] = True
        for output in range(len(present)):
            if not present[output]:
                continue
            present[output] = False
            for leaf in range(first, end):
                value = 0.0 if sparse else entry_values[at(leaf)]
                if sparse:
                    for entry in range(leaf_starts[at(leaf)], leaf_starts[at(leaf + 1)]):
                        value += entry_values[at(entry)] * (entry_outputs[at(entry)] == output)
                values[at(leaf - first)] = value / unit
            own, out = splits[first - tree : end - tree - 1], decreases[min(index, len(decreases) - 1)]
            _add_decreases(own, first - tree, leaf_weights[first:end], values, first, scratch, out)


@inlined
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
