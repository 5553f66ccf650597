"""What both kernels do with lists of walkers, and how rows are divided among tasks.

All lists share one array. The list of a left child, which is visited next, starts at 0. Those of right children wait
on a stack further along. A node's own list is at one of those two places, and is overwritten as it is read.
"""

from typing import NamedTuple

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.jit import inlined
from tablewood.engine.lanes import CHOSEN_FIRST, Lanes, count_bits, load8, permute, splat8, store, where
from tablewood.threads import blocks

SLACK = 8  # a vector may be read or written past the end of a list
LANE_NUMBERS = np.arange(8, dtype=np.int32)


class Trees(NamedTuple):
    """An ensemble as kernels take it."""

    splits: np.ndarray
    roots: np.ndarray
    leaf_starts: np.ndarray
    entry_outputs: np.ndarray
    entry_values: np.ndarray


def arrays_of(trees: Ensemble, matrix: np.ndarray) -> Trees:
    if matrix.shape[1] != trees.n_features:  # the kernels check no bounds
        raise ValueError(f"The trees read {trees.n_features} features, and the matrix has {matrix.shape[1]}.")
    return Trees(*(getattr(trees, name) for name in Trees._fields))


def most_pending(trees: Ensemble) -> int:
    """No more nodes than a tree has leaves can wait to be visited."""
    return int(np.diff(trees.tree_starts).max())


def even_blocks(n_rows: int, most: int) -> list[slice]:
    """An even number of like blocks. They do not depend on the threads, so neither do sums over them."""
    count = -(-n_rows // (2 * max(most, 1))) * 2
    return blocks(n_rows, max(-(-n_rows // max(count, 1)), min(most, 128), 1))


@inlined
def append(lists: np.ndarray, end: int, walkers: Lanes, chosen: int) -> int:
    """Put the chosen lanes at the end of a list. Returns its new end."""
    store(lists, end, permute(walkers, load8(CHOSEN_FIRST, chosen * 8)))
    return end + count_bits(chosen)


@inlined
def lanes_within(remaining: int) -> int:
    """The bits of the lanes that hold one of the remaining walkers."""
    return (1 << min(remaining, 8)) - 1


@inlined
def take(lists: np.ndarray, start: int, remaining: int) -> Lanes:
    """The next eight walkers. Lanes past the end hold walker 0, which is safe to look up."""
    within = splat8(np.int32(remaining)) > load8(LANE_NUMBERS, 0)
    return where(within, load8(lists, start), splat8(np.int32(0)))
