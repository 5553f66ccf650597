"""What the plans of all outputs share, worked out once for a run of consecutive trees."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.jit import at, inlined, kernel


class Run(NamedTuple):
    """Nodes are listed tree by tree. A tree's splits are its first nodes, and its leaves follow."""

    splits: np.ndarray
    first_split: int  # in the ensemble
    tree_starts: np.ndarray
    weights: np.ndarray  # of each node
    parents: np.ndarray  # of each node, within its tree; -1 for a root
    leaves: np.ndarray  # of the entries, sorted by output and then by leaf
    values: np.ndarray
    bounds: np.ndarray  # each output's first entry, then the number of entries


def make_run(trees: Ensemble, some: slice) -> Run:
    starts = trees.tree_starts[some.start : some.stop + 1]
    first, end = int(starts[0]), int(starts[-1])
    leaves, n_nodes = np.arange(first, end), 2 * (end - first)
    if trees.n_outputs == 1:
        values, bounds = trees.entry_values[first:end].copy(), np.array([0, end - first])
    else:
        entries = trees.leaf_starts[first : end + 1]
        outputs = trees.entry_outputs[entries[0] : entries[-1]]
        order = np.argsort(outputs, kind="stable")
        leaves, values = np.repeat(leaves, np.diff(entries))[order], trees.entry_values[entries[0] :][order]
        bounds = np.append(0, np.bincount(outputs, minlength=trees.n_outputs).cumsum())
    nodes = np.empty(n_nodes), np.empty(n_nodes, np.int32)
    run = Run(trees.splits[first - some.start :], first - some.start, starts, *nodes, leaves, values, bounds)
    _link(run, trees.leaf_weights)
    return run


@inlined
def open_tree(run: Run, tree: int) -> tuple[np.ndarray, tuple[int, int], int]:
    """One tree's splits, the shifts that `node_of` takes, and its first node."""
    offset, size = run.tree_starts[tree] - run.tree_starts[0], run.tree_starts[tree + 1] - run.tree_starts[tree] - 1
    shifts = run.first_split + offset - tree, run.tree_starts[tree] - size
    return run.splits[offset - tree : offset - tree + size], shifts, 2 * offset - tree


@inlined
def node_of(child: int, shifts: tuple[int, int]) -> int:
    return at(child - shifts[0] if child >= 0 else ~child - shifts[1])


@kernel
def _link(run: Run, leaf_weights: np.ndarray) -> None:
    for tree in range(len(run.tree_starts) - 1):
        splits, shifts, first = open_tree(run, tree)
        weights, parents = run.weights[first:], run.parents[first:]
        for leaf in range(len(splits) + 1):
            weights[at(len(splits) + leaf)] = leaf_weights[at(run.tree_starts[tree] + leaf)]
        parents[0] = -1
        for index in range(len(splits) - 1, -1, -1):  # children come after their parents
            children = splits[at(index)]["child"]
            left, right = node_of(children[0], shifts), node_of(children[1], shifts)
            weights[at(index)], parents[left], parents[right] = weights[left] + weights[right], index, index
