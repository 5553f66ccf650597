"""Every row's prediction with each group of features swapped, in turn, for other values."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from tablewood.engine.detour.lists import SLACK, Trees, arrays_of, most_pending
from tablewood.engine.detour.walk import (
    GROUP_SHIFT,
    MOST_GROUPS,
    MOST_ROWS,
    MOST_SWAPS,
    ROW_SHIFT,
    Block,
    Scratch,
    walk,
)
from tablewood.engine.ensemble import Ensemble
from tablewood.engine.jit import at, inlined, int64, kernel, routine
from tablewood.engine.lanes import bits, first_bit, load8, splat8


class _Sums(NamedTuple):
    own: np.ndarray  # (rows, outputs)
    changed: np.ndarray  # (groups, rows, swaps, outputs); until the end, the differences from `own`
    only: np.ndarray  # empty, or each row's one wanted output
    latest: np.ndarray  # where rows have one output: each row's value in this tree
    spread: np.ndarray  # a leaf's value for every output
    twins: np.ndarray  # (groups, rows, swaps): a bit for each lane whose values are those of the swap
    needless: np.ndarray  # (groups, rows): a bit for each lane that has an earlier twin


@routine
def _find_twins(block: Block, sums: _Sums) -> None:
    """A column of few values gives a row the same one in several swaps, and only the first of them need walk."""
    for feature, group in enumerate(block.groups):
        for row in range(block.n_rows * (group >= 0)):
            start = (feature * (block.n_lanes + 1) + 1) * block.n_rows + row * block.n_lanes
            values, twins = load8(block.cells, start), sums.twins[at(group), row]
            gaps = ~bits(values == values)
            for lane in range(1, block.n_lanes):
                same = bits(values == splat8(block.cells[at(start + lane)]))
                twins[at(lane - 1)] &= same | (gaps & -((gaps >> lane) & 1))
    for group in range(len(sums.twins)):
        for row in range(block.n_rows):
            for lane, twins in enumerate(sums.twins[group, row], 1):
                sums.needless[group, row] |= (first_bit(int64(twins)) < lane) << lane


@inlined
def _add_leaf(trees: Trees, leaf: int, sign: float, out: np.ndarray) -> None:
    for entry in range(trees.leaf_starts[at(leaf)], trees.leaf_starts[at(leaf + 1)]):
        out[trees.entry_outputs[at(entry)]] += sign * trees.entry_values[at(entry)]


@inlined
def _place(detour: int, n_rows: int, n_swaps: int) -> tuple[int, int]:
    """A detour's row, and its place among all groups, rows and swaps."""
    row = (detour >> ROW_SHIFT) & (MOST_ROWS - 1)
    return row, ((detour >> GROUP_SHIFT) * n_rows + row) * n_swaps + (detour & MOST_SWAPS) - 1


@routine
def _add_all_outputs(trees: Trees, scratch: Scratch, arrived: int, sums: _Sums) -> None:
    for row, leaf in enumerate(scratch.leaves):
        if leaf >= 0:
            _add_leaf(trees, leaf, 1.0, sums.own[row])
    for index in range(arrived):
        detour = int64(scratch.arrived[index])
        row = (detour >> ROW_SHIFT) & (MOST_ROWS - 1)
        out = sums.changed[at(detour >> GROUP_SHIFT), at(row), at((detour & MOST_SWAPS) - 1)]
        _add_leaf(trees, scratch.arrived_at[index], 1.0, out)
        _add_leaf(trees, scratch.leaves[at(row)], -1.0, out)


@routine
def _add_one_output(trees: Trees, scratch: Scratch, arrived: int, sums: _Sums, changed: np.ndarray) -> None:
    """`changed` is flat."""
    n_rows, n_swaps, latest, values = len(sums.own), sums.changed.shape[2], sums.latest, trees.entry_values
    for row, leaf in enumerate(scratch.leaves):
        latest[row] = 0.0 if len(sums.only) else values[at(max(leaf, 0))] * (leaf >= 0)
        if len(sums.only) and leaf >= 0:
            for entry in range(trees.leaf_starts[at(leaf)], trees.leaf_starts[at(leaf + 1)]):
                latest[row] += values[at(entry)] * (trees.entry_outputs[at(entry)] == sums.only[row])
        sums.own[row, 0] += latest[row]
    if not len(sums.only):
        for index in range(arrived):
            row, place = _place(int64(scratch.arrived[index]), n_rows, n_swaps)
            changed[at(place)] += values[at(scratch.arrived_at[index])] - latest[at(row)]
        return
    index = 0
    while index < arrived:  # a leaf's arrivals are consecutive
        leaf = scratch.arrived_at[at(index)]
        _add_leaf(trees, leaf, 1.0, sums.spread)
        while index < arrived and scratch.arrived_at[at(index)] == leaf:
            row, place = _place(int64(scratch.arrived[at(index)]), n_rows, n_swaps)
            changed[at(place)] += sums.spread[at(sums.only[at(row)])] - latest[at(row)]
            index += 1
        _add_leaf(trees, leaf, -1.0, sums.spread)  # back to exact zeros


@routine
def _finish(n_trees: int, wanted: np.ndarray, sums: _Sums) -> None:
    for row, own in enumerate(sums.own):
        walks = n_trees - len(wanted)
        for tree in range(len(wanted)):
            walks += wanted[tree, row]
        sums.latest[row] = 1 / np.float64(walks)
        for output in range(len(own)):
            own[output] *= sums.latest[row]
    for group, changed in enumerate(sums.changed):
        for row, swaps in enumerate(changed):
            for swap in range(len(swaps) - 1, -1, -1):  # a twin comes earlier, and still holds its difference
                lane = first_bit(int64(sums.twins[group, row, at(swap)]))
                twin, share = swaps[at(max(lane - 1, 0))], sums.latest[row] * (lane > 0)
                for output in range(len(twin)):
                    swaps[at(swap), output] = sums.own[row, output] + twin[output] * share


@kernel
def _swap(trees: Trees, block: Block, wanted: np.ndarray, scratch: Scratch, sums: _Sums, flat: np.ndarray) -> None:
    _find_twins(block, sums)
    for tree in range(len(trees.roots)):
        walking = 0
        for row in range(block.n_rows):
            scratch.rows[at(walking)], scratch.leaves[row] = row, -1
            walking += wanted[tree, row] if len(wanted) else 1
        for group in range(len(scratch.gone)):
            gone, needless = scratch.gone[group], sums.needless[group]
            for row in range(len(gone)):
                gone[row] = needless[row]
        arrived = walk(trees.splits, int64(trees.roots[tree]), block, scratch, walking)
        if sums.own.shape[1] == 1:
            _add_one_output(trees, scratch, arrived, sums, flat)
        else:
            _add_all_outputs(trees, scratch, arrived, sums)
    _finish(len(trees.roots), wanted, sums)


def swap(
    trees: Ensemble,
    matrix: np.ndarray,
    others: Sequence[np.ndarray],
    groups: Sequence[Sequence[int]],
    wanted: np.ndarray | None = None,
    only: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The trees' mean for a block of rows, of shape (rows, outputs); and the same where one group of features comes
    from one of the other matrices, of shape (groups, rows, others, outputs). No feature is in two groups.

    `wanted` (trees, rows) limits each row to some of the trees; a row with none gets NaN. Of several outputs, `only`
    chooses one for each row.
    """
    arrays, (n_rows, width), n_swaps, n_groups = arrays_of(trees, matrix), matrix.shape, len(others), len(groups)
    if n_rows > MOST_ROWS or n_swaps > MOST_SWAPS or not 0 < n_groups <= MOST_GROUPS:
        raise ValueError(f"A block cannot hold {n_rows} rows, {n_swaps} swaps and {n_groups} groups.")
    cells = np.zeros(width * n_rows * (n_swaps + 2) + SLACK, matrix.dtype)
    by_feature = cells[:-SLACK].reshape(width, -1)
    by_feature[:, :n_rows] = matrix.T
    for lane, source in enumerate([matrix, *others]):
        by_feature[:, n_rows + lane :: n_swaps + 1] = source.T
    owners = np.full(width, -1, np.int32)
    owners[list(chain(*groups))] = np.repeat(np.arange(n_groups), list(map(len, groups)))

    most = n_groups * n_rows * n_swaps + SLACK  # a tree holds at most one detour for each
    scratch = Scratch(
        rows=np.empty(2 * (n_rows + 1), np.int32),
        detours=np.empty(2 * most, np.int32),
        pending=np.empty((most_pending(trees), 3), np.int64),
        gone=np.empty((n_groups, n_rows), np.uint8),
        leaves=np.empty(n_rows, np.int32),
        arrived=np.empty(most, np.int32),
        arrived_at=np.empty(most, np.int32),
    )
    n_outputs = trees.n_outputs if only is None else 1
    sums = _Sums(
        own=np.zeros((n_rows, n_outputs)),
        changed=np.zeros((n_groups, n_rows, n_swaps, n_outputs)),
        only=np.array([] if only is None or trees.n_outputs == 1 else only, np.int32),
        latest=np.empty(n_rows),
        spread=np.zeros(trees.n_outputs),
        twins=np.full((n_groups, n_rows, n_swaps), 0xFF, np.uint8),
        needless=np.zeros((n_groups, n_rows), np.uint8),
    )
    flags = np.empty((0, 0), np.uint8) if wanted is None else np.array(wanted, np.uint8, order="C")
    _swap(arrays, Block(cells, owners, n_rows, n_swaps + 1), flags, scratch, sums, sums.changed.ravel())
    return sums.own, sums.changed
