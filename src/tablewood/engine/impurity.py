"""How much each feature's splits lower the impurity, worked out from the leaves alone."""

from itertools import pairwise

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.jit import at, inlined, kernel
from tablewood.engine.lanes import load8, splat8, store, total
from tablewood.threads import run_all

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
        nodes = 2 * np.diff(starts).max()
        scratch = np.empty(nodes), np.empty(8 * nodes), np.zeros(-(-trees.n_outputs // 8), np.bool_)
        _measure(trees.splits, first, starts, *leaves, unit, *scratch, decreases)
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
    weights: np.ndarray,
    means: np.ndarray,
    present: np.ndarray,
    decreases: np.ndarray,
) -> None:
    """Outputs go in groups of eight, and only the groups that a tree holds are `present`: a boosted tree has one.

    `weights` and `means` hold a tree's leaves, and then its splits.
    """
    sparse = len(leaf_starts) > 0
    for index in range(len(tree_starts) - 1):
        first, end, tree = tree_starts[index], tree_starts[index + 1], first_tree + index
        present[0] = not sparse
        if sparse:
            for entry in range(leaf_starts[at(first)], leaf_starts[at(end)]):
                present[at(entry_outputs[at(entry)] >> 3)] = True
        for group in range(len(present)):
            if not present[group]:
                continue
            present[group] = False
            for leaf in range(first, end):
                weights[at(leaf - first)], place = leaf_weights[at(leaf)], 8 * (leaf - first)
                store(means, place, splat8(0.0))
                if sparse:
                    for entry in range(leaf_starts[at(leaf)], leaf_starts[at(leaf + 1)]):
                        if entry_outputs[at(entry)] >> 3 == group:
                            means[at(place + (entry_outputs[at(entry)] & 7))] += entry_values[at(entry)] / unit
                else:
                    means[at(place)] = entry_values[at(leaf)] / unit
            own, out = splits[first - tree : end - tree - 1], decreases[min(index, len(decreases) - 1)]
            _add_decreases(own, first - tree, first, weights, means, out)


@inlined
def _add_decreases(
    splits: np.ndarray, first_split: int, first_leaf: int, weights: np.ndarray, means: np.ndarray, decreases: np.ndarray
) -> None:
    n_leaves = len(splits) + 1
    for index in range(len(splits) - 1, -1, -1):  # children come after their parents
        left, right = splits[index]["child"][0], splits[index]["child"][1]
        left = ~left - first_leaf if left < 0 else left - first_split + n_leaves
        right = ~right - first_leaf if right < 0 else right - first_split + n_leaves
        weight = weights[at(left)] + weights[at(right)]
        share, step = weights[at(right)] / weight, load8(means, 8 * right) - load8(means, 8 * left)
        decreases[splits[index]["feature"]] += weights[at(left)] * share * total(step * step)
        weights[at(n_leaves + index)] = weight
        store(means, 8 * (n_leaves + index), load8(means, 8 * left) + splat8(share) * step)
