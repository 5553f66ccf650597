"""Walking rows down the trees. Threads take blocks of rows and trees are added in order, so sums never vary."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.jit import at, inlined, kernel, routine
from tablewood.engine.lanes import CHOSEN_FIRST, bits, count_bits, load8, permute, splat8, store
from tablewood.threads import blocks, run_all

_WALKERS = 512  # fewer rows than this walk several trees at once, so that many steps are always under way
_BLOCK_CELLS = 1 << 16  # a block of rows stays in the cache while every tree reads it
_FEW_ROWS = 8  # up to here, the rows are one block
_WALKS_PER_THREAD = 8192  # fewer take less time than starting a thread
_MANY_LEAVES, _ROWS_TO_SORT = 2000, 8192  # with fewer of either, rows in any order are as quick
_CELLS_TO_COPY = 1 << 23
_EVERY_WALK = np.empty((0, 0), np.uint8)
_NO_LEAVES = np.empty((0, 0), np.int32)
_NO_MEANS = np.empty((0, 0))

Answer = Callable[[np.ndarray, slice], np.ndarray]  # for some rows, which are that part of the matrix if unsorted

# The rows of the scratch array. A walker is a row on its way down one tree; its slot is tree * rows + row.
_NODE, _ROW_START, _SLOT, _ARRIVED_NODE, _ARRIVED_SLOT, _LEAF, _KINDS = range(7)


@inlined
def _step(splits: np.ndarray, cells: np.ndarray, scratch: np.ndarray, walking: int, has_gaps: bool) -> None:
    """Move every walker down one level. No step waits for another, and none branches."""
    nodes, row_starts = scratch[_NODE], scratch[_ROW_START]
    for walker in range(walking):
        split = splits[at(nodes[walker])]
        value = cells[at(row_starts[walker] + split["feature"])]
        right = at(value > split["threshold"])
        if has_gaps:
            right |= at(value != value) & split["gaps_right"]
        nodes[walker] = split["child"][right]


@inlined
def _retire(scratch: np.ndarray, walking: int, arrived: int) -> int:
    """Move the walkers that stand on a leaf to the list of arrivals. Returns how many walk on."""
    store(scratch[_NODE], walking, splat8(np.int32(-1)))
    kept = 0
    for first in range(0, walking, 8):
        nodes, slots = load8(scratch[_NODE], first), load8(scratch[_SLOT], first)
        going = bits(nodes > splat8(np.int32(-1)))
        stay, leave = load8(CHOSEN_FIRST, going * 8), load8(CHOSEN_FIRST, (going ^ 0xFF) * 8)
        store(scratch[_ROW_START], kept, permute(load8(scratch[_ROW_START], first), stay))
        store(scratch[_NODE], kept, permute(nodes, stay))
        store(scratch[_SLOT], kept, permute(slots, stay))
        store(scratch[_ARRIVED_NODE], arrived + first - kept, permute(nodes, leave))
        store(scratch[_ARRIVED_SLOT], arrived + first - kept, permute(slots, leave))
        kept += count_bits(going)
    return kept


@routine
def _walk(
    splits: np.ndarray,
    roots: np.ndarray,
    cells: np.ndarray,
    n_rows: int,
    wanted: np.ndarray,
    has_gaps: bool,
    scratch: np.ndarray,
) -> None:
    """Write to each slot of `scratch[_LEAF]` the leaf reached, or -1 for a walk that is not wanted."""
    width, count = len(cells) // n_rows, 0
    for tree in range(len(roots)):
        root, first = roots[tree], tree * n_rows
        if len(wanted):
            for row in range(n_rows):
                scratch[_LEAF, at(first + row)] = -1
                scratch[_NODE, at(count)], scratch[_ROW_START, at(count)] = root, row * width
                scratch[_SLOT, at(count)] = first + row
                count += wanted[tree, row >> 3] >> (row & 7) & 1
        else:
            for row in range(n_rows):
                slot = at(first + row)
                scratch[_NODE, slot], scratch[_ROW_START, slot], scratch[_SLOT, slot] = root, row * width, slot
            count += n_rows
    walking = count
    while walking:
        walking = _retire(scratch, walking, count - walking)
        if has_gaps:  # each branch is compiled for its own case
            _step(splits, cells, scratch, walking, True)
        else:
            _step(splits, cells, scratch, walking, False)
    for index in range(count):
        scratch[_LEAF, at(scratch[_ARRIVED_SLOT, index])] = ~scratch[_ARRIVED_NODE, index]


@kernel
def _visit(
    splits: np.ndarray,
    roots: np.ndarray,
    leaf_starts: np.ndarray,
    entry_outputs: np.ndarray,
    entry_values: np.ndarray,
    cells: np.ndarray,
    wanted: np.ndarray,
    scratch: np.ndarray,
    means: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Fill whichever of `means` (rows, outputs; zeros at first) and `leaves` (rows, trees) has rows."""
    n_rows, has_gaps = max(len(means), len(leaves)), False
    for cell in range(len(cells)):
        has_gaps |= cells[cell] != cells[cell]
    together = (scratch.shape[1] - 8) // n_rows
    for first in range(0, len(roots), together):
        some = roots[first : first + together]
        _walk(splits, some, cells, n_rows, wanted[first : first + together], has_gaps, scratch)
        for tree in range(len(some)):
            found = scratch[_LEAF, tree * n_rows :]
            if len(leaves):
                for row in range(n_rows):
                    leaves[row, at(first + tree)] = found[row]
            elif len(leaf_starts) == 0:
                for row in range(n_rows):
                    means[row, 0] += entry_values[at(max(found[row], 0))] * (found[row] >= 0)
            else:
                for row in range(n_rows):
                    for entry in range(leaf_starts[at(max(found[row], 0))], leaf_starts[at(found[row] + 1)]):
                        means[row, entry_outputs[at(entry)]] += entry_values[at(entry)]
    for row in range(len(means)):
        walks = len(roots) - len(wanted)
        for tree in range(len(wanted)):
            walks += wanted[tree, row >> 3] >> (row & 7) & 1
        for output in range(means.shape[1]):
            means[row, output] /= walks


def _visit_block(trees: Ensemble, rows: np.ndarray, wanted: np.ndarray, means: np.ndarray, leaves: np.ndarray) -> None:
    if rows.shape[1] != trees.n_features:  # the kernel checks no bounds
        raise ValueError(f"The trees read {trees.n_features} features, and the matrix has {rows.shape[1]}.")
    if not len(rows):
        return
    cells = rows.ravel()
    cells.setflags(write=False)  # Numba would compile again for rows that came read-only
    scratch = np.empty((_KINDS, max(len(rows), _WALKERS) + 8), np.int32)
    arrays = trees.splits, trees.roots, trees.leaf_starts, trees.entry_outputs, trees.entry_values
    _visit(*arrays, cells, wanted, scratch, means, leaves)


def _alike_together(trees: Ensemble, matrix: np.ndarray, threads: int) -> np.ndarray:
    """The rows in the order of their leaves in the first tree.

    Such neighbours take like paths in the other trees too, so a block of them needs few nodes from memory.
    """
    leaves = find_leaves(replace(trees, roots=trees.roots[:1]), matrix, threads)[:, 0]
    return np.argsort(
        (leaves >> (int(trees.tree_starts[1]) >> 16).bit_length()).astype(np.uint16), kind="stable"
    )  # by radix


def _by_blocks(trees: Ensemble, matrix: np.ndarray, threads: int, answer: Answer, may_sort: bool = True) -> np.ndarray:
    """The answers for all the rows, in their order."""
    n_rows, width = matrix.shape
    if n_rows <= _FEW_ROWS:
        return answer(matrix, slice(0, n_rows))
    like = answer(matrix[:0], slice(0, 0))
    out = np.empty((n_rows, *like.shape[1:]), like.dtype)
    sorts = may_sort and n_rows >= _ROWS_TO_SORT and trees.n_trees >= 16 and trees.tree_starts[1] >= _MANY_LEAVES
    threads = max(1, min(threads, n_rows * trees.n_trees // _WALKS_PER_THREAD))
    size = min(max(_BLOCK_CELLS // width, 256), 2048)

    def fill(rows: np.ndarray, out: np.ndarray) -> None:
        def visit(part: slice) -> None:
            chosen = part if order is None else order[part]
            out[chosen] = answer(rows[chosen], part)

        order = _alike_together(trees, rows, threads) if sorts else None
        shares = -(-len(rows) // (size * threads)) * threads
        run_all(visit, blocks(len(rows), -(-len(rows) // (shares * 8)) * 8), threads)  # whole bytes of `wanted`

    if sorts and not matrix.flags.c_contiguous:  # each cell of a row would be a trip to memory
        for part in blocks(n_rows, _CELLS_TO_COPY // width):
            fill(np.ascontiguousarray(matrix[part]), out[part])
    else:
        fill(matrix, out)
    return out


def mean_of_leaves(trees: Ensemble, matrix: np.ndarray, threads: int, wanted: np.ndarray = _EVERY_WALK) -> np.ndarray:
    """The mean over the trees, of shape (rows, outputs), for a float32 or float64 matrix.

    `wanted` limits it to some trees for each row: one bit per tree and row, as `bags.out_of_bag` gives them. A row
    with no tree gets NaN.
    """
    if len(matrix) <= _FEW_ROWS:  # setting up the blocks would slow a single row noticeably
        _visit_block(trees, matrix, wanted, means := np.zeros((len(matrix), trees.n_outputs)), _NO_LEAVES)
        return means

    def answer(rows: np.ndarray, part: slice) -> np.ndarray:
        flags = np.ascontiguousarray(wanted[:, part.start // 8 : -(-part.stop // 8)]) if len(wanted) else wanted
        _visit_block(trees, rows, flags, means := np.zeros((len(rows), trees.n_outputs)), _NO_LEAVES)
        return means

    return _by_blocks(trees, matrix, threads, answer, may_sort=not len(wanted))


def find_leaves(
    trees: Ensemble, matrix: np.ndarray, threads: int, then: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> np.ndarray:
    """The leaf that each row reaches in each tree, of shape (rows, trees); or what `then` makes of each row's leaves.

    `then` gets blocks of rows, in the threads and while they are in the cache. One block may be empty.
    """

    def answer(rows: np.ndarray, _: slice) -> np.ndarray:
        _visit_block(trees, rows, _EVERY_WALK, _NO_MEANS, leaves := np.empty((len(rows), trees.n_trees), np.int32))
        return then(leaves)

    return _by_blocks(trees, matrix, threads, answer)
