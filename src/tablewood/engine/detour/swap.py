"""Every row's prediction with each group of features swapped, in turn, for other values."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from tablewood.engine.detour.lists import SLACK, Trees, arrays_of, most_pending
from tablewood.engine.detour.sums import Sums, add_all_outputs, add_chosen_output, add_to_output, finish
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


@routine
def _find_twins(block: Block, sums: Sums) -> None:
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
def _call_back(scratch: Scratch, arrived: int, sums: Sums) -> None:
    """Make `gone` ready for the next tree. A small tree on a wide table has marked very little of it."""
    if arrived * 16 < scratch.gone.size:
        for index in range(arrived):
            detour = int64(scratch.arrived[index])
            group, row = at(detour >> GROUP_SHIFT), at((detour >> ROW_SHIFT) & (MOST_ROWS - 1))
            scratch.gone[group, row] = sums.needless[group, row]
        return
    for some in range(len(scratch.gone)):
        gone, needless = scratch.gone[some], sums.needless[some]
        for place in range(len(gone)):
            gone[place] = needless[place]


@kernel
def _swap(trees: Trees, block: Block, wanted: np.ndarray, scratch: Scratch, sums: Sums, flat: np.ndarray) -> None:
    _find_twins(block, sums)
    for group in range(len(scratch.gone)):
        for row in range(block.n_rows):
            scratch.gone[group, row] = sums.needless[group, row]
    for tree in range(len(trees.roots)):
        walking = 0
        for row in range(block.n_rows):
            scratch.rows[at(walking)], scratch.leaves[row] = row, -1
            walking += wanted[tree, row] if len(wanted) else 1
        arrived = walk(trees.splits, int64(trees.roots[tree]), block, scratch, walking)
        _call_back(scratch, arrived, sums)
        if len(sums.only):
            add_chosen_output(trees, scratch, arrived, sums, flat)
        elif len(sums.tree_outputs):
            add_to_output(trees.entry_values, int64(sums.tree_outputs[tree]), scratch, arrived, sums, flat)
        else:
            add_all_outputs(trees, scratch, arrived, sums, flat)
    finish(len(trees.roots), wanted, sums)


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
    sums = Sums(
        own=np.zeros((n_rows, n_outputs)),
        changed=np.zeros((n_groups, n_rows, n_swaps, n_outputs)),
        only=np.array([] if only is None or trees.n_outputs == 1 else only, np.int32),
        tree_outputs=_tree_outputs(trees),
        latest=np.empty(n_rows),
        spread=np.zeros(trees.n_outputs),
        twins=np.full((n_groups, n_rows, n_swaps), 0xFF, np.uint8),
        needless=np.zeros((n_groups, n_rows), np.uint8),
    )
    flags = np.empty((0, 0), np.uint8) if wanted is None else np.array(wanted, np.uint8, order="C")
    _swap(arrays, Block(cells, owners, n_rows, n_swaps + 1), flags, scratch, sums, sums.changed.ravel())
    return sums.own, sums.changed


def _tree_outputs(trees: Ensemble) -> np.ndarray:
    """Empty unless entry i is leaf i, and each tree keeps to one output, as boosted trees do."""
    if trees.n_outputs == 1:
        return np.zeros(trees.n_trees, np.uint16)
    if len(trees.entry_values) == len(trees.leaf_weights) and (np.diff(trees.leaf_starts) == 1).all():
        outputs = trees.entry_outputs[trees.tree_starts[:-1]]
        if (np.repeat(outputs, np.diff(trees.tree_starts)) == trees.entry_outputs).all():
            return outputs
    return np.empty(0, np.uint16)
