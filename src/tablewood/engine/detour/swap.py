"""Every row's prediction with each group of features swapped, in turn, for other values.

A row walks each tree once. Where a split reads a group, and a swapped value would first take the other side, a
detour sets off from there. Only detours can end in another leaf, so only they change the prediction.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np

from tablewood.engine.detour.lists import (
    LANE_NUMBERS,
    SLACK,
    Trees,
    append,
    arrays_of,
    lanes_within,
    most_pending,
    take,
)
from tablewood.engine.detour.vectors import gather, goes_right, shifted
from tablewood.engine.ensemble import Ensemble
from tablewood.engine.jit import at, inlined, int64, kernel, routine
from tablewood.engine.lanes import load8, splat8, store, where

MOST_SWAPS = 7  # with the row's own value, they fill a vector

# A detour is one integer: its group, then 13 bits for its row, then 3 for its swap, counted from 1.
MOST_ROWS, MOST_GROUPS = 1 << 13, 1 << 15
_GROUP_SHIFT = 16


class _Block(NamedTuple):
    cells: np.ndarray  # for each feature: the rows' own values; then, row by row, the own value and the swapped ones
    groups: np.ndarray  # of each feature; -1 where it is never swapped
    n_rows: int
    n_swaps: int


class _Scratch(NamedTuple):
    rows: np.ndarray  # the lists of rows on their own paths
    detours: np.ndarray  # the lists of detours
    pending: np.ndarray
    gone: np.ndarray  # (groups, rows): a bit for each swap that has left the row's path in this tree
    leaves: np.ndarray  # of each row in this tree
    arrived: np.ndarray  # the detours that have ended
    arrived_at: np.ndarray  # and their leaves


@routine
def _walk(trees: Trees, node: int, block: _Block, scratch: _Scratch, n_walking: int) -> int:
    """Walk one tree with the rows at the start of `scratch.rows`. Returns the number of detours."""
    cells, n_rows, stride = block.cells, block.n_rows, block.n_swaps + 1
    rows, detours = scratch.rows, scratch.detours
    row_source, row_count, row_top = 0, n_walking, len(rows) // 2
    source, count, top, waiting, arrived = 0, 0, len(detours) // 2, 0, 0
    while True:
        if node < 0:
            for index in range(row_source, row_source + row_count):
                scratch.leaves[at(rows[at(index)])] = ~node
            for done in range(0, count, 8):
                store(scratch.arrived, arrived + done, load8(detours, source + done))
                store(scratch.arrived_at, arrived + done, splat8(np.int32(~node)))
            arrived, count, row_count = arrived + count, 0, 0
        else:
            split = trees.splits[at(node)]
            threshold, gaps, group = split["threshold"], -int64(split["gaps_right"]), block.groups[split["feature"]]
            start, left, right, row_left, row_right = (
                int64(split["feature"]) * n_rows * (stride + 1),
                0,
                top,
                0,
                row_top,
            )
            for done in range(0, count, 8):
                some, within = take(detours, source + done, count - done), lanes_within(count - done)
                row = shifted(some, 3) & splat8(np.int32(MOST_ROWS - 1))
                swapped = row * splat8(np.int32(stride)) + (some & splat8(np.int32(7))) + splat8(np.int32(n_rows))
                offsets = where(shifted(some, _GROUP_SHIFT) == splat8(group), swapped, row)
                above = goes_right(gather(cells, start, offsets), threshold, gaps)
                left, right = append(detours, left, some, within & ~above), append(detours, right, some, within & above)
            gone, swaps = scratch.gone[at(max(group, 0))], ((1 << stride) - 2) * (group >= 0)
            origin = load8(LANE_NUMBERS, 0) + splat8(np.int32(group << _GROUP_SHIFT))
            for index in range(row_source, row_source + row_count):
                own = int64(rows[at(index)])
                above = goes_right(load8(cells, start + n_rows + own * stride), threshold, gaps)
                side = above & 1
                leaving = (above ^ -side) & swaps & ~int64(gone[at(own)])
                gone[at(own)] |= leaving
                some = origin + splat8(np.int32(own << 3))
                left, right = (
                    append(detours, left, some, leaving & ~above),
                    append(detours, right, some, leaving & above),
                )
                rows[at(row_left)], rows[at(row_right)] = own, own
                row_left, row_right = row_left + 1 - side, row_right + side
            later = scratch.pending[at(waiting)]
            later[0], later[1], later[2] = split["child"][1], right - top, row_right - row_top
            waiting += (right > top) | (row_right > row_top)
            node, source, count, top = int64(split["child"][0]), 0, left, right
            row_source, row_count, row_top = 0, row_left, row_right
        if count + row_count == 0:
            if waiting == 0:
                return arrived
            waiting -= 1
            later = scratch.pending[at(waiting)]
            node, count, row_count = later[0], later[1], later[2]
            source = top = top - count
            row_source = row_top = row_top - row_count


@inlined
def _add_leaf(trees: Trees, leaf: int, sign: float, out: np.ndarray) -> None:
    for entry in range(trees.leaf_starts[at(leaf)], trees.leaf_starts[at(leaf + 1)]):
        out[trees.entry_outputs[at(entry)]] += sign * trees.entry_values[at(entry)]


@kernel
def _swap(
    trees: Trees, block: _Block, wanted: np.ndarray, scratch: _Scratch, own: np.ndarray, changed: np.ndarray
) -> None:
    """Fill `own` (rows, outputs) and `changed` (groups, rows, swaps, outputs), which start as zeros."""
    values, leaves = trees.entry_values, scratch.leaves
    for tree in range(len(trees.roots)):
        walking = 0
        for row in range(block.n_rows):
            scratch.rows[walking], leaves[row] = row, -1
            walking += wanted[tree, row] if len(wanted) else 1
        for gone in scratch.gone:
            for row in range(len(gone)):
                gone[row] = 0
        for index in range(_walk(trees, int64(trees.roots[tree]), block, scratch, walking)):
            detour, leaf = int64(scratch.arrived[index]), scratch.arrived_at[index]
            row = (detour >> 3) & (MOST_ROWS - 1)
            out = changed[at(detour >> _GROUP_SHIFT), at(row), at((detour & 7) - 1)]
            if len(trees.leaf_starts):
                _add_leaf(trees, leaf, 1.0, out)
                _add_leaf(trees, leaves[at(row)], -1.0, out)
            else:
                out[0] += values[at(leaf)] - values[at(leaves[at(row)])]
        for row in range(block.n_rows):
            if leaves[row] >= 0 and len(trees.leaf_starts):
                _add_leaf(trees, leaves[row], 1.0, own[row])
            elif leaves[row] >= 0:
                own[row, 0] += values[at(leaves[row])]
    for row in range(block.n_rows):
        walks = len(trees.roots) - len(wanted)
        for tree in range(len(wanted)):
            walks += wanted[tree, row]
        share = 1 / np.float64(walks)
        for output in range(own.shape[1]):
            own[row, output] *= share
        for group in range(len(changed)):
            for out in changed[group, row]:
                for output in range(len(out)):
                    out[output] = out[output] * share + own[row, output]


def swap(
    trees: Ensemble,
    matrix: np.ndarray,
    others: list[np.ndarray],
    groups: list[tuple[int, ...]],
    wanted: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The trees' mean for a block of rows, of shape (rows, outputs); and the same where one group of features comes
    from one of the other matrices, of shape (groups, rows, others, outputs).

    No feature is in two groups. `wanted` (trees, rows) limits each row to some of the trees; a
    row with none gets NaN.
    """
    arrays, (n_rows, width), n_swaps, n_groups = arrays_of(trees, matrix), matrix.shape, len(others), len(groups)
    if n_rows > MOST_ROWS or n_swaps > MOST_SWAPS or not 0 < n_groups <= MOST_GROUPS:
        raise ValueError(f"A block cannot hold {n_rows} rows, {n_swaps} swaps and {n_groups} groups.")
    cells = np.zeros(width * n_rows * (n_swaps + 2) + SLACK, matrix.dtype)
    by_feature = cells[:-SLACK].reshape(width, -1)
    by_feature[:, :n_rows] = matrix.T
    for lane, source in enumerate([matrix, *others]):
        by_feature[:, n_rows + lane :: n_swaps + 1] = source.T
    most = n_groups * n_rows * n_swaps + SLACK
    scratch = _Scratch(
        rows=np.empty(2 * (n_rows + 1), np.int32),
        detours=np.empty(2 * most, np.int32),
        pending=np.empty((most_pending(trees), 3), np.int64),
        gone=np.empty((n_groups, n_rows), np.uint8),
        leaves=np.empty(n_rows, np.int32),
        arrived=np.empty(most, np.int32),
        arrived_at=np.empty(most, np.int32),
    )
    own, changed = np.zeros((n_rows, trees.n_outputs)), np.zeros((n_groups, n_rows, n_swaps, trees.n_outputs))
    flags = np.empty((0, 0), np.uint8) if wanted is None else np.array(wanted, np.uint8, order="C")
    owners = np.full(width, -1, np.int32)
    owners[list(chain(*groups))] = np.repeat(np.arange(n_groups), list(map(len, groups)))
    _swap(arrays, _Block(cells, owners, n_rows, n_swaps), flags, scratch, own, changed)
    return own, changed
