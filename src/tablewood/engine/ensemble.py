"""The one format for any set of trees."""

from dataclasses import dataclass

import numpy as np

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
