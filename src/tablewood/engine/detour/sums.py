"""Adding up the leaves that rows and their detours reach."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.detour.lists import Trees
from tablewood.engine.detour.walk import GROUP_SHIFT, MOST_ROWS, MOST_SWAPS, ROW_SHIFT, Scratch
from tablewood.engine.jit import at, inlined, int64, routine
from tablewood.engine.lanes import first_bit


class Sums(NamedTuple):
    own: np.ndarray  # (rows, outputs)
    changed: np.ndarray  # (groups, rows, swaps, outputs); until the end, the differences from `own`
    only: np.ndarray  # empty, or each row's one wanted output
    tree_outputs: np.ndarray  # empty, or each tree's one output
    latest: np.ndarray  # where rows have one output: each row's value in this tree
    spread: np.ndarray  # a leaf's value for every output
    twins: np.ndarray  # (groups, rows, swaps): a bit for each lane whose values are those of the swap
    needless: np.ndarray  # (groups, rows): a bit for each lane that has an earlier twin


@inlined
def _add_leaf(trees: Trees, leaf: int, sign: float, out: np.ndarray, start: int) -> None:
    for entry in range(trees.leaf_starts[at(leaf)], trees.leaf_starts[at(leaf + 1)]):
        out[at(start + trees.entry_outputs[at(entry)])] += sign * trees.entry_values[at(entry)]


@inlined
def _place(detour: int, n_rows: int, n_swaps: int) -> tuple[int, int]:
    """A detour's row, and its place among all groups, rows and swaps."""
    row = (detour >> ROW_SHIFT) & (MOST_ROWS - 1)
    return row, ((detour >> GROUP_SHIFT) * n_rows + row) * n_swaps + (detour & MOST_SWAPS) - 1


@routine
def add_all_outputs(trees: Trees, scratch: Scratch, arrived: int, sums: Sums, changed: np.ndarray) -> None:
    """`changed` is flat."""
    (n_rows, n_outputs), n_swaps = sums.own.shape, sums.changed.shape[2]
    for row, leaf in enumerate(scratch.leaves):
        if leaf >= 0:
            _add_leaf(trees, leaf, 1.0, sums.own[row], 0)
    for index in range(arrived):
        row, place = _place(int64(scratch.arrived[index]), n_rows, n_swaps)
        _add_leaf(trees, scratch.arrived_at[index], 1.0, changed, place * n_outputs)
        _add_leaf(trees, scratch.leaves[at(row)], -1.0, changed, place * n_outputs)


@routine
def add_to_output(
    values: np.ndarray, output: int, scratch: Scratch, arrived: int, sums: Sums, changed: np.ndarray
) -> None:
    """For a tree whose leaves all hold this one output. `changed` is flat."""
    (n_rows, n_outputs), n_swaps, latest = sums.own.shape, sums.changed.shape[2], sums.latest
    for row, leaf in enumerate(scratch.leaves):
        latest[row] = values[at(max(leaf, 0))] * (leaf >= 0)
        sums.own[row, at(output)] += latest[row]
    for index in range(arrived):
        row, place = _place(int64(scratch.arrived[index]), n_rows, n_swaps)
        changed[at(place * n_outputs + output)] += values[at(scratch.arrived_at[index])] - latest[at(row)]


@routine
def add_chosen_output(trees: Trees, scratch: Scratch, arrived: int, sums: Sums, changed: np.ndarray) -> None:
    """Each row's `only` output. `changed` is flat."""
    n_rows, n_swaps, latest, values = len(sums.own), sums.changed.shape[2], sums.latest, trees.entry_values
    for row, leaf in enumerate(scratch.leaves):
        latest[row] = 0.0
        if leaf >= 0:
            for entry in range(trees.leaf_starts[at(leaf)], trees.leaf_starts[at(leaf + 1)]):
                latest[row] += values[at(entry)] * (trees.entry_outputs[at(entry)] == sums.only[row])
        sums.own[row, 0] += latest[row]
    index = 0
    while index < arrived:  # a leaf's arrivals are consecutive
        leaf = scratch.arrived_at[at(index)]
        _add_leaf(trees, leaf, 1.0, sums.spread, 0)
        while index < arrived and scratch.arrived_at[at(index)] == leaf:
            row, place = _place(int64(scratch.arrived[at(index)]), n_rows, n_swaps)
            changed[at(place)] += sums.spread[at(sums.only[at(row)])] - latest[at(row)]
            index += 1
        _add_leaf(trees, leaf, -1.0, sums.spread, 0)  # back to exact zeros


@routine
def finish(n_trees: int, wanted: np.ndarray, sums: Sums) -> None:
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
