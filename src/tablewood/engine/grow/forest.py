"""Growing a forest: rank the matrix once, then share the trees among threads."""

import threading

import numpy as np

from tablewood.engine.bags import Bagging
from tablewood.engine.ensemble import SPLIT, Ensemble
from tablewood.engine.grow.divide import Scratch
from tablewood.engine.grow.exhaustive import new_sorter
from tablewood.engine.grow.node import Rules, Sample
from tablewood.engine.grow.queue import PENDING
from tablewood.engine.grow.tile import new_tile
from tablewood.engine.grow.tree import Nursery, grow_trees
from tablewood.engine.grow.window import new_window, window_capacity
from tablewood.engine.joining import Joiner
from tablewood.engine.ranks import LONG_COLUMN, rank_matrix
from tablewood.threads import blocks, run_all, stop_flag

_ROWS_PER_TASK = 20_000  # small trees are grown several to a call


def grow_forest(
    matrix: np.ndarray, target: np.ndarray, rules: Rules, plan: Bagging, seeds: np.ndarray, threads: int
) -> Ensemble:
    """One tree for each uint64 seed, whatever the number of threads.

    `matrix` is float32 or float64, with NaN for gaps. `target` is finite; classes are numbered from 0, and are
    at most a few thousand: each needs a row in the window, and each row a unit of its 16-bit budget.
    """
    n_rows, n_features = matrix.shape
    (order,) = run_all(_target_order, [target], 1, stop_flag() if n_rows > LONG_COLUMN else None)
    ranks = rank_matrix(matrix, order, rules.exact, threads)
    # A power of two rescales without rounding, and keeps squares from overflowing or vanishing.
    exponent = int(np.frexp(np.abs(target).max())[1]) if rules.n_outputs == 1 else 0
    ascending = target[order].astype(np.float64, copy=False)
    np.ldexp(ascending, -exponent, out=ascending)
    per_task = max(1, min(_ROWS_PER_TASK // n_rows, len(seeds) // (4 * threads)))
    stop = stop_flag()
    mine, turn = threading.local(), threading.Lock()
    joiner = Joiner(n_features, rules.n_outputs, len(seeds))
    early: dict[int, Ensemble] = {}  # by their first tree: parts that wait for those before them

    def grow(trees: slice) -> None:
        if not hasattr(mine, "room"):
            mine.room = _make_room(ascending, n_features, rules, plan, per_task, stop)
        sample, scratch, nursery = mine.room
        grow_trees(ranks, rules, plan, order, seeds[trees], sample, scratch, nursery)
        if stop[0]:  # the last tree is unfinished
            return
        part = _copy_out(nursery, trees.stop - trees.start, n_features, rules.n_outputs, exponent)
        with turn:
            early[trees.start] = part
            while joiner.n_added in early:
                joiner.add(early.pop(joiner.n_added))

    run_all(grow, blocks(len(seeds), per_task), threads, stop)
    return joiner.finish()


def _target_order(target: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        short = target.astype(np.int16)  # NumPy sorts these by radix, ten times as fast
    if (short == target).all():
        return np.argsort(short, kind="stable").astype(np.uint32)
    # The vectorised sort is several times as fast as the stable one, but leaves ties in an order of its own.
    order = np.argsort(target)
    ascending = target[order]
    order[1:] |= np.cumsum(ascending[1:] != ascending[:-1]) << 32  # the rank of the value, then the row
    order.sort()
    return order.astype(np.uint32)


def _make_room(
    target: np.ndarray, n_features: int, rules: Rules, plan: Bagging, trees: int, stop: np.ndarray
) -> tuple[Sample, Scratch, Nursery]:
    """One thread's arrays, sized for the worst case. Pages that are never touched cost no memory."""
    n_rows, bag = len(target), plan.most_rows
    leaves = max(1, min(bag // rules.min_leaf, rules.max_leaves or bag))
    sparse = rules.n_outputs > 1
    entries = trees * (bag if sparse else leaves)
    sample = Sample(
        rows=np.empty(bag + 1, np.uint32),
        target=target,
        weight=np.empty(n_rows, np.float32),
        keys=np.empty(2 * bag + 8, np.int32),
        spare=np.empty(bag + 8, np.uint32),
        columns=np.empty(n_features, np.uint32),
        state=np.empty(1, np.uint64),
        stop=stop,
    )
    scratch = Scratch(
        new_window(bag, rules.n_outputs),
        new_tile(window_capacity(bag, rules.n_outputs), n_features, rules.n_outputs),
        new_sorter(bag, rules.n_outputs),
    )
    nursery = Nursery(
        roots=np.empty(trees, np.int32),
        tree_starts=np.zeros(trees + 1, np.int32),
        splits=np.empty(trees * leaves, SPLIT),
        leaf_weights=np.empty(trees * leaves, np.float32),
        leaf_starts=np.zeros(trees * leaves + 1 if sparse else 0, np.int32),
        entry_outputs=np.empty(entries if sparse else 0, np.uint16),
        entry_values=np.empty(entries),
        pending=np.empty(leaves + 1, PENDING),
        counts=np.empty(n_rows, np.float32),
    )
    return sample, scratch, nursery


def _copy_out(grown: Nursery, trees: int, n_features: int, n_outputs: int, exponent: int) -> Ensemble:
    leaves = int(grown.tree_starts[trees])
    entries = int(grown.leaf_starts[leaves]) if n_outputs > 1 else leaves
    return Ensemble(
        n_features,
        n_outputs,
        roots=grown.roots[:trees].copy(),
        tree_starts=grown.tree_starts[: trees + 1].copy(),
        splits=grown.splits[: leaves - trees].view(np.uint8).copy().view(SPLIT),  # NumPy copies records field by field
        leaf_weights=grown.leaf_weights[:leaves].copy(),
        leaf_starts=grown.leaf_starts[: leaves + 1].copy(),
        entry_outputs=grown.entry_outputs[:entries].copy(),
        entry_values=np.ldexp(grown.entry_values[:entries], exponent),
    )
