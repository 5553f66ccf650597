"""Putting the trees of several ensembles into one."""

import numpy as np

from tablewood.engine.ensemble import ARRAYS, Ensemble
from tablewood.engine.jit import kernel
from tablewood.errors import TablewoodError


class Joiner:
    """Takes `n_trees` trees, part by part. Its arrays grow in place, so no tree is held twice for long."""

    def __init__(self, n_features: int, n_outputs: int, n_trees: int) -> None:
        self._n_features, self._n_outputs, self._n_trees = n_features, n_outputs, n_trees
        self._arrays = {name: np.zeros(0, dtype) for name, dtype in ARRAYS.items()}
        self.n_added = self._leaves = self._entries = 0

    def add(self, part: Ensemble) -> None:
        trees, leaves, entries = self.n_added, self._leaves, self._entries
        self.n_added += part.n_trees
        self._leaves += len(part.leaf_weights)
        self._entries += len(part.entry_values)
        if self._entries >= 2**31:
            raise TablewoodError("The trees have over two billion leaves. Raise min_samples_leaf, or grow fewer trees.")
        for name, size in self._sizes().items():
            if size > len(self._arrays[name]):  # to a little more than the trees so far suggest for them all
                self._resize(name, int(size * 1.03 * self._n_trees / self.n_added))
        whole = self._ensemble()
        _move(part.roots, part.splits, whole.roots[trees:], whole.splits[leaves - trees :], leaves - trees, leaves)
        whole.tree_starts[trees + 1 : self.n_added + 1] = part.tree_starts[1:] + leaves
        whole.leaf_weights[leaves : self._leaves] = part.leaf_weights
        whole.entry_values[entries : self._entries] = part.entry_values
        if whole.n_outputs > 1:
            whole.leaf_starts[leaves + 1 : self._leaves + 1] = part.leaf_starts[1:] + entries
            whole.entry_outputs[entries : self._entries] = part.entry_outputs

    def finish(self) -> Ensemble:
        for name, size in self._sizes().items():
            self._resize(name, size)
        return self._ensemble()

    def _sizes(self) -> dict[str, int]:
        sparse = self._n_outputs > 1
        return {
            "roots": self.n_added,
            "tree_starts": self.n_added + 1,
            "splits": self._leaves - self.n_added,
            "leaf_weights": self._leaves,
            "leaf_starts": sparse * (self._leaves + 1),
            "entry_outputs": sparse * self._entries,
            "entry_values": self._entries,
        }

    def _resize(self, name: str, size: int) -> None:
        self._arrays[name].resize(size, refcheck=False)  # safe: no view outlives a call of `add`

    def _ensemble(self) -> Ensemble:
        return Ensemble(self._n_features, self._n_outputs, **self._arrays)


def join(parts: list[Ensemble]) -> Ensemble:
    joiner = Joiner(parts[0].n_features, parts[0].n_outputs, sum(part.n_trees for part in parts))
    for part in parts:
        joiner.add(part)
    return joiner.finish()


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
