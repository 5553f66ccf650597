"""Checking an ensemble that came from outside, before kernels that check no bounds walk it."""

import numpy as np

from tablewood.engine.ensemble import ARRAYS, MAX_FEATURES, Ensemble


def check_ensemble(trees: Ensemble) -> None:
    """Raise ValueError unless every walk stays within its own tree and ends on a finite value."""
    for name, dtype in ARRAYS.items():
        _require(getattr(trees, name).dtype == dtype and getattr(trees, name).ndim == 1, f"{name} has the wrong type")
    n_trees, n_leaves, splits = trees.n_trees, len(trees.leaf_weights), trees.splits
    _require(0 < trees.n_features <= MAX_FEATURES, "the number of features is out of range")
    _require(n_trees > 0 and len(splits) == n_leaves - n_trees, "the numbers of trees, splits and leaves disagree")
    _require(_divides(trees.tree_starts, n_trees, n_leaves), "the trees do not share out the leaves")
    if trees.n_outputs == 1:
        sizes = len(trees.leaf_starts), len(trees.entry_outputs), len(trees.entry_values)
        _require(sizes == (0, 0, n_leaves), "the leaves do not have one value each")
    else:
        entries = len(trees.entry_values)
        _require(_divides(trees.leaf_starts, n_leaves, entries), "the leaves do not share out the values")
        _require(len(trees.entry_outputs) == entries, "the values and their outputs differ in number")
        _require(trees.entry_outputs.max() < trees.n_outputs, "a leaf names an unknown output")
    _require(np.isfinite(trees.entry_values).all(), "a leaf's value is not finite")
    _require((np.isfinite(trees.leaf_weights) & (trees.leaf_weights > 0)).all(), "a leaf has no weight")
    _require((splits["feature"] < trees.n_features).all(), "a split names an unknown feature")
    _require((splits["gaps_right"] <= 1).all() and not np.isnan(splits["threshold"]).any(), "a split has no rule")
    for tree in range(n_trees):
        _check_shape(trees, tree)


def _check_shape(trees: Ensemble, tree: int) -> None:
    """Children follow their parents, and every node is reached exactly once."""
    first_leaf, end_leaf = trees.tree_starts[tree : tree + 2].tolist()
    first, end = first_leaf - tree, end_leaf - tree - 1
    children = trees.splits["child"][first:end]
    _require(((children < 0) | (children > np.arange(first, end)[:, None])).all(), "a tree has a loop")
    every_node = np.concatenate((np.arange(-end_leaf, -first_leaf), np.arange(first, end)))
    _require(np.array_equal(np.sort(np.append(children, trees.roots[tree])), every_node), "a tree's links are broken")


def _divides(starts: np.ndarray, parts: int, total: int) -> bool:
    rising = len(starts) == parts + 1 and (starts[1:] > starts[:-1]).all()
    return bool(rising and starts[0] == 0 and starts[-1] == total)


def _require(holds: bool | np.bool_, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
