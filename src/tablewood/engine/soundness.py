"""Checking an ensemble that came from outside, before kernels that check no bounds walk it."""

import numpy as np

from tablewood.engine.ensemble import ARRAYS, MAX_FEATURES, Ensemble
from tablewood.engine.jit import at, int64, kernel

_LARGEST_VALUE = 1e120  # far above any target, and the sum of the squares stays finite
_FAULTS = ("", "a tree's links are broken", "a split names an unknown feature", "a split has no rule")


def check_ensemble(trees: Ensemble) -> None:
    """Raise ValueError unless every walk stays within its own tree and ends on a finite value."""
    for name, dtype in ARRAYS.items():
        _require(getattr(trees, name).dtype == dtype and getattr(trees, name).ndim == 1, f"{name} has the wrong type")
    n_trees, n_leaves, splits, values = trees.n_trees, len(trees.leaf_weights), trees.splits, trees.entry_values
    _require(0 < trees.n_features <= MAX_FEATURES, "the number of features is out of range")
    _require(n_trees > 0 and len(splits) == n_leaves - n_trees, "the numbers of trees, splits and leaves disagree")
    _require(_divides(trees.tree_starts, n_trees, n_leaves), "the trees do not share out the leaves")
    if trees.n_outputs == 1:
        sizes = len(trees.leaf_starts), len(trees.entry_outputs), len(values)
        _require(sizes == (0, 0, n_leaves), "the leaves do not have one value each")
    else:
        _require(_divides(trees.leaf_starts, n_leaves, len(values)), "the leaves do not share out the values")
        _require(len(trees.entry_outputs) == len(values), "the values and their outputs differ in number")
        _require(trees.entry_outputs.max() < trees.n_outputs, "a leaf names an unknown output")
    _require(-_LARGEST_VALUE < values.min() <= values.max() < _LARGEST_VALUE, "a leaf's value is out of range")
    _require(0 < trees.leaf_weights.min() <= trees.leaf_weights.max() < np.inf, "a leaf has no weight")
    reached = np.zeros(n_leaves + len(splits), np.bool_)
    fault = _find_fault(trees.roots, trees.tree_starts, splits, trees.n_features, reached)
    _require(not fault, _FAULTS[fault])


@kernel
def _find_fault(
    roots: np.ndarray, tree_starts: np.ndarray, splits: np.ndarray, n_features: int, reached: np.ndarray
) -> int:
    """A place in `_FAULTS`. A tree has as many links as other nodes than its root, so if children follow their parents
    and none is reached twice, each is reached once.
    """
    n_leaves = int64(tree_starts[len(roots)])
    for tree in range(len(roots)):
        first_leaf, end_leaf = int64(tree_starts[tree]), int64(tree_starts[tree + 1])
        first, end = first_leaf - tree, end_leaf - tree - 1
        if roots[tree] != (first if first < end else ~first_leaf):
            return 1
        for node in range(first, end):
            split = splits[at(node)]
            if split["feature"] >= n_features:
                return 2
            if split["gaps_right"] > 1 or split["threshold"] != split["threshold"]:
                return 3
            for side in range(2):
                child = int64(split["child"][side])
                low, high = (-end_leaf, -first_leaf) if child < 0 else (node + 1, end)
                if at(child - low) >= at(high - low) or reached[at(n_leaves + child)]:
                    return 1
                reached[at(n_leaves + child)] = True
    return 0


def _divides(starts: np.ndarray, parts: int, total: int) -> bool:
    rising = len(starts) == parts + 1 and (starts[1:] > starts[:-1]).all()
    return bool(rising and starts[0] == 0 and starts[-1] == total)


def _require(holds: bool | np.bool_, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
