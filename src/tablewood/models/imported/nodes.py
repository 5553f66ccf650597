"""The assembly of an ensemble from any library's list of nodes."""

from dataclasses import dataclass

import numpy as np

from tablewood.engine.ensemble import MAX_FEATURES, SPLIT, Ensemble

_LEAST_WEIGHT = 1e-30  # every leaf of an ensemble has some weight


class NotConvertible(Exception):
    """The message says why, and completes "This model's trees cannot be read, since ..."."""


@dataclass(frozen=True, eq=False)
class Nodes:
    """Every tree's nodes, tree after tree. A root comes first, and a child after its parent."""

    sizes: np.ndarray  # per tree; every other array is per node
    left: np.ndarray  # counted within the tree, and negative at a leaf
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray  # the largest value that goes left
    gaps_right: np.ndarray
    weight: np.ndarray


def averaged(nodes: Nodes, n_features: int, values: np.ndarray) -> Ensemble:
    """The mean of trees whose leaves have these values, of shape (leaves, outputs)."""
    if values.shape[1] == 1:
        return _assemble(nodes, n_features, 1, values[:, 0])
    entries, n_outputs = np.flatnonzero(values != 0), values.shape[1]
    starts = np.searchsorted(entries, np.arange(len(values) + 1) * n_outputs)
    return _assemble(nodes, n_features, n_outputs, values.ravel()[entries], starts, entries % n_outputs)


def summed(nodes: Nodes, n_features: int, values: np.ndarray, outputs: np.ndarray, base: np.ndarray) -> Ensemble:
    """`base` plus the sum of the trees, each of which adds to one of the `outputs`."""
    of_leaves = np.repeat(outputs, (nodes.sizes + 1) // 2)
    shares = base / np.bincount(outputs, minlength=len(base))
    values = (values[nodes.left < 0] + shares[of_leaves]) * len(outputs)  # an ensemble takes the mean
    if len(base) == 1:
        return _assemble(nodes, n_features, 1, values)
    return _assemble(nodes, n_features, len(base), values, np.arange(len(values) + 1), of_leaves)


def _assemble(
    nodes: Nodes,
    n_features: int,
    n_outputs: int,
    values: np.ndarray,
    leaf_starts: np.ndarray | tuple[()] = (),
    entry_outputs: np.ndarray | tuple[()] = (),
) -> Ensemble:
    if n_features > MAX_FEATURES:
        raise NotConvertible(f"its columns and distinct category splits number over {MAX_FEATURES:,}")
    is_leaf = nodes.left < 0
    leaves_so_far = np.cumsum(is_leaf, dtype=np.int32)
    links = np.where(is_leaf, -leaves_so_far, np.arange(len(is_leaf), dtype=np.int32) - leaves_so_far)
    roots = np.cumsum(nodes.sizes) - nodes.sizes
    inner, own_root = np.flatnonzero(~is_leaf), np.repeat(roots, nodes.sizes // 2)
    splits = np.empty(len(inner), SPLIT)
    splits["child"][:, 0] = links[nodes.left[inner] + own_root]
    splits["child"][:, 1] = links[nodes.right[inner] + own_root]
    for name in ("threshold", "feature", "gaps_right"):
        splits[name] = getattr(nodes, name)[inner]
    return Ensemble(
        n_features,
        n_outputs,
        roots=links[roots],
        tree_starts=np.append(0, np.cumsum((nodes.sizes + 1) // 2)).astype(np.int32),
        splits=splits,
        leaf_weights=np.maximum(nodes.weight[is_leaf], _LEAST_WEIGHT).astype(np.float32),
        leaf_starts=np.asarray(leaf_starts, np.int32),
        entry_outputs=np.asarray(entry_outputs, np.uint16),
        entry_values=np.ascontiguousarray(values, np.float64),
    )
