"""One tree's walk by a block of rows and by their detours.

A row walks the tree once. Where a split reads a group of features, and a swapped value would first take the other
side, a detour sets off from there. Only detours can end in another leaf, so only they change the prediction.
"""

from typing import NamedTuple

import numpy as np

from tablewood.engine.detour.lists import LANE_NUMBERS, append, lanes_within, take
from tablewood.engine.detour.vectors import gather, goes_right, limit_for, shifted
from tablewood.engine.jit import at, inlined, int64, routine
from tablewood.engine.lanes import Lanes, load8, splat8, store, where

# A detour is one integer: its group, then 13 bits for its row, then 3 for its lane. Lane 0 is the row's own value.
MOST_GROUPS, MOST_ROWS, MOST_SWAPS = 1 << 15, 1 << 13, 7
GROUP_SHIFT, ROW_SHIFT = 16, 3


class Block(NamedTuple):
    cells: np.ndarray  # for each feature: the rows' own values; then, row by row, the value in each lane
    groups: np.ndarray  # of each feature; -1 where it is never swapped
    n_rows: int
    n_lanes: int


class Scratch(NamedTuple):
    rows: np.ndarray  # the lists of rows on their own paths
    detours: np.ndarray  # the lists of detours
    pending: np.ndarray
    gone: np.ndarray  # (groups, rows): a bit for each lane that has left the row's path, or that never need
    leaves: np.ndarray  # of each row
    arrived: np.ndarray  # the detours that have ended
    arrived_at: np.ndarray  # and their leaves


class _Test(NamedTuple):
    start: int  # of the feature's cells
    limit: Lanes
    gaps: int
    group: int


@inlined
def _divide_detours(block: Block, test: _Test, lists: np.ndarray, source: int, count: int, top: int) -> tuple[int, int]:
    """Returns the ends of the left and the right list."""
    left, right = 0, top
    for done in range(0, count, 8):
        some, within = take(lists, source + done, count - done), lanes_within(count - done)
        rows = shifted(some, ROW_SHIFT) & splat8(np.int32(MOST_ROWS - 1))
        lanes = (some & splat8(np.int32(MOST_SWAPS))) + splat8(np.int32(block.n_rows))
        is_swapped = shifted(some, GROUP_SHIFT) == splat8(np.int32(test.group))
        offsets = where(is_swapped, rows * splat8(np.int32(block.n_lanes)) + lanes, rows)
        above = goes_right(gather(block.cells, test.start, offsets), test.limit, test.gaps)
        left, right = append(lists, left, some, within & ~above), append(lists, right, some, within & above)
    return left, right


@inlined
def _divide_rows(
    block: Block, test: _Test, scratch: Scratch, source: int, count: int, top: int, left: int, right: int
) -> tuple[int, int, int]:
    """Returns the number of rows that go left, and the new ends of the lists of detours."""
    rows, detours, gone = scratch.rows, scratch.detours, scratch.gone[at(max(test.group, 0))]
    lanes = ((1 << block.n_lanes) - 1) * (test.group >= 0)
    origin = load8(LANE_NUMBERS, 0) + splat8(np.int32(test.group << GROUP_SHIFT))
    row_left, row_right = 0, top
    for index in range(source, source + count):
        row = int64(rows[at(index)])
        above = goes_right(load8(block.cells, test.start + block.n_rows + row * block.n_lanes), test.limit, test.gaps)
        side = above & 1
        leaving = (above ^ -side) & lanes & ~int64(gone[at(row)])
        gone[at(row)] |= leaving
        # Detours take the side that the row does not. Masks choose it, since a branch here cannot be predicted.
        end = append(detours, right ^ ((left ^ right) & -side), origin + splat8(np.int32(row << ROW_SHIFT)), leaving)
        left, right = left ^ ((left ^ end) & -side), end ^ ((right ^ end) & -side)
        rows[at(row_left)], rows[at(row_right)] = row, row
        row_left, row_right = row_left + 1 - side, row_right + side
    return row_left, left, right


@routine
def walk(splits: np.ndarray, node: int, block: Block, scratch: Scratch, n_walking: int) -> int:
    """Walk from `node` with the rows at the start of `scratch.rows`. Returns the number of detours."""
    row_source, row_count, row_top = 0, n_walking, len(scratch.rows) // 2
    source, count, top, waiting, arrived = 0, 0, len(scratch.detours) // 2, 0, 0
    while True:
        if node < 0:
            for index in range(row_source, row_source + row_count):
                scratch.leaves[at(scratch.rows[at(index)])] = ~node
            for done in range(0, count, 8):
                store(scratch.arrived, arrived + done, load8(scratch.detours, source + done))
                store(scratch.arrived_at, arrived + done, splat8(np.int32(~node)))
            arrived, count, row_count = arrived + count, 0, 0
        else:
            split = splits[at(node)]
            feature, limit = int64(split["feature"]), limit_for(block.cells, split["threshold"])
            start = feature * block.n_rows * (block.n_lanes + 1)
            test = _Test(start, limit, -int64(split["gaps_right"]), int64(block.groups[at(feature)]))
            left, right = _divide_detours(block, test, scratch.detours, source, count, top)
            row_left, left, right = _divide_rows(block, test, scratch, row_source, row_count, row_top, left, right)
            later = scratch.pending[at(waiting)]
            later[0], later[1], later[2] = split["child"][1], right - top, row_count - row_left
            waiting += (right > top) | (row_count > row_left)
            node, source, count, top = int64(split["child"][0]), 0, left, right
            row_source, row_count, row_top = 0, row_left, row_top + row_count - row_left
        if count + row_count == 0:
            if waiting == 0:
                return arrived
            waiting -= 1
            later = scratch.pending[at(waiting)]
            node, count, row_count = later[0], later[1], later[2]
            source = top = top - count
            row_source = row_top = row_top - row_count
