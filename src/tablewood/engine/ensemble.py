"""The one format for any set of trees."""

from dataclasses import dataclass

import numpy as np

from tablewood.engine.jit import kernel

# A row goes to child 1 where its value is above the threshold, and a gap goes there where `gaps_right` is set.
# A child is the index of a later split, or the complement (~) of the index of a leaf.
SPLIT = np.dtype([("threshold", "<f8"), ("child", "<i4", (2,)), ("feature", "<u2"), ("gaps_right", "<u2")])
MAX_FEATURES = 65_000
ARRAYS = {
    "roots": np.dtype("<i4"),
    "tree_starts": np.dtype("<i4"),
    "splits": SPLIT,
    "leaf_weights": np.dtype("<f4"),
    "leaf_starts": np.dtype("<i4"),
    "entry_outputs": np.dtype("<u2"),
    "entry_values": np.dtype("<f8"),
}


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Trees in flat arrays. The prediction is the mean, over the trees, of the leaves that a row reaches.

    A tree's splits are consecutive, its root first, and so are its leaves, of which it has one more than splits.
    A leaf of a model with several outputs lists only those that are not zero: its entries run from
    `leaf_starts[leaf]` to `leaf_starts[leaf + 1]`. With one output, entry i is leaf i, and `leaf_starts` and
    `entry_outputs` are empty.
    """

    n_features: int
    n_outputs: int
    roots: np.ndarray  # per tree, written as a child is
    tree_starts: np.ndarray  # each tree's first leaf, then the number of leaves
    splits: np.ndarray
    leaf_weights: np.ndarray  # the training weight that reached each leaf
    leaf_starts: np.ndarray
    entry_outputs: np.ndarray
    entry_values: np.ndarray

    @property
    def n_trees(self) -> int:
        return len(self.roots)

    def output_of_leaves(self, first: int, end: int, output: int) -> np.ndarray:
        """One output of the leaves from `first` to `end`."""
        if self.n_outputs == 1:
            return self.entry_values[first:end]
        starts = self.leaf_starts[first : end + 1]
        entries = starts[0] + np.flatnonzero(self.entry_outputs[starts[0] : starts[-1]] == output)
        values = np.zeros(end - first)
        values[np.searchsorted(starts, entries, side="right") - 1] = self.entry_values[entries]
        return values

    def values_of(self, leaves: np.ndarray) -> np.ndarray:
        """Every output of some leaves, of shape (leaves, outputs)."""
        if self.n_outputs == 1:
            return self.entry_values[leaves, None]
        sizes = self.leaf_starts[leaves + 1] - self.leaf_starts[leaves]
        rows = np.repeat(np.arange(len(leaves)), sizes)
        entries = np.arange(len(rows)) + (self.leaf_starts[leaves] - (np.cumsum(sizes) - sizes))[rows]
        values = np.zeros((len(leaves), self.n_outputs))
        values[rows, self.entry_outputs[entries]] = self.entry_values[entries]
        return values


def join(parts: list[Ensemble]) -> Ensemble:
    """All the parts' trees, in order. Empties the list as it goes, so that memory is not held twice."""
    first = parts[0]
    sparse = first.n_outputs > 1
    trees, leaves = sum(part.n_trees for part in parts), sum(len(part.leaf_weights) for part in parts)
    entries = sum(len(part.entry_values) for part in parts)
    if entries >= 2**31:
        raise MemoryError("The trees have over two billion leaves. Raise min_samples_leaf, or grow fewer trees.")
    whole = Ensemble(
        first.n_features,
        first.n_outputs,
        roots=np.empty(trees, np.int32),
        tree_starts=np.zeros(trees + 1, np.int32),
        splits=np.empty(leaves - trees, SPLIT),
        leaf_weights=np.empty(leaves, np.float32),
        leaf_starts=np.zeros(leaves + 1 if sparse else 0, np.int32),
        entry_outputs=np.empty(entries if sparse else 0, np.uint16),
        entry_values=np.empty(entries, np.float64),
    )
    while parts:
        part = parts.pop()
        tree_end, leaf_end, entry_end = trees, leaves, entries
        trees, leaves, entries = trees - part.n_trees, leaves - len(part.leaf_weights), entries - len(part.entry_values)
        _move(part.roots, part.splits, whole.roots[trees:], whole.splits[leaves - trees :], leaves - trees, leaves)
        whole.tree_starts[trees + 1 : tree_end + 1] = part.tree_starts[1:] + leaves
        whole.leaf_weights[leaves:leaf_end] = part.leaf_weights
        whole.entry_values[entries:entry_end] = part.entry_values
        if sparse:
            whole.leaf_starts[leaves + 1 : leaf_end + 1] = part.leaf_starts[1:] + entries
            whole.entry_outputs[entries:entry_end] = part.entry_outputs
    return whole


@kernel
def _move(
    roots: np.ndarray,
    splits: np.ndarray,
    new_roots: np.ndarray,
    new_splits: np.ndarray,
    split_shift: int,
    leaf_shift: int,
) -> None:
    for tree in range(len(roots)):
        new_roots[tree] = roots[tree] + (split_shift if roots[tree] >= 0 else -leaf_shift)
    for index in range(len(splits)):
        new_splits[index] = splits[index]
        for side in range(2):
            child = splits[index]["child"][side]
            new_splits[index]["child"][side] = child + (split_shift if child >= 0 else -leaf_shift)
