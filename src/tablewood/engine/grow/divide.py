"""Dividing one node: choose a cut, check it on all the node's rows, and partition them."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.grow.exhaustive import Sorter, best_cut, search_exhaustively, summarise
from tablewood.engine.grow.node import NO_RANK, Cut, Rules, Sample
from tablewood.engine.grow.sampled import search_window
from tablewood.engine.grow.tile import Tile
from tablewood.engine.grow.window import Window, fill_window
from tablewood.engine.jit import at, inlined, routine
from tablewood.engine.lanes import CHOSEN_FIRST, bits, count_bits, load8, permute, splat8, store
from tablewood.engine.ranks import Ranks, read_column


class Scratch(NamedTuple):
    window: Window
    tile: Tile
    sorter: Sorter


@inlined
def _goes_left(key: int, cut: Cut) -> bool:
    return (key <= cut.under) & ((key != 0) | (not cut.gaps_right))


@routine
def _fit_to_node(ranks: Ranks, sample: Sample, sorter: Sorter, rows: np.ndarray, cut: Cut, min_leaf: int) -> Cut:
    """Make a cut that was found on a sample right for all the node's rows, and leave their ranks in `sample.keys`."""
    keys = sample.keys
    read_column(ranks, cut.column, rows, keys)
    if cut.under + 1 < cut.over < NO_RANK:
        # Rows that the window did not show may lie between its two ranks: search those, from one rank to the other.
        near = 0
        for first in range(0, len(rows), 8):
            ranks_here = load8(keys, first)
            inside = (ranks_here > splat8(np.int32(cut.under - 1))) & (splat8(np.int32(cut.over + 1)) > ranks_here)
            if bits(inside):
                for index in range(first, min(first + 8, len(rows))):
                    sample.spare[at(near)] = rows[at(index)]
                    near += bits(inside) >> (index - first) & 1
        between = sample.spare[:near]
        near_keys = keys[len(rows) :]
        read_column(ranks, cut.column, between, near_keys)
        finer = best_cut(sample, sorter, between, near_keys, cut.column, 1, summarise(sample, sorter, between))[1]
        cut = Cut(cut.column, finer.under, finer.over, cut.gaps_right)
    if min_leaf > 1:
        left = 0
        for index in range(len(rows)):
            left += _goes_left(keys[index], cut)
        if min(left, len(rows) - left) < min_leaf:
            return best_cut(sample, sorter, rows, keys, cut.column, min_leaf, summarise(sample, sorter, rows))[1]
    return cut


@inlined
def _partition(sample: Sample, rows: np.ndarray, cut: Cut) -> tuple[int, bool]:
    """Move the rows that go left to the front, keeping their order. Returns their number, and whether any had a gap."""
    keys, spare = sample.keys, sample.spare
    left, right, gaps = 0, 0, 0
    whole = len(rows) // 8 * 8
    for first in range(0, whole, 8):
        ranks, eight = load8(keys, first), load8(rows, first)
        gap_bits = bits(ranks == splat8(np.int32(0)))
        right_bits = bits(ranks > splat8(np.int32(cut.under))) | (gap_bits if cut.gaps_right else 0)
        store(rows, left, permute(eight, load8(CHOSEN_FIRST, (right_bits ^ 0xFF) * 8)))
        store(spare, right, permute(eight, load8(CHOSEN_FIRST, right_bits * 8)))
        left, right, gaps = left + 8 - count_bits(right_bits), right + count_bits(right_bits), gaps | gap_bits
    for index in range(whole, len(rows)):
        key, row = keys[at(index)], rows[at(index)]
        rows[at(left)] = spare[at(right)] = row
        goes_left = _goes_left(key, cut)
        left, right, gaps = left + goes_left, right + 1 - goes_left, gaps | (key == 0)
    for index in range(right):
        rows[at(left + index)] = spare[index]
    return left, gaps != 0


@inlined
def divide(ranks: Ranks, rules: Rules, sample: Sample, scratch: Scratch, rows: np.ndarray) -> tuple[Cut, int]:
    """Partition a node's rows by the best cut found. Returns it, and how many rows went left: 0 if there is no cut."""
    cut, settled = Cut(np.int64(-1), np.int64(0), np.int64(0), np.bool_(False)), False
    if not rules.exact:
        extent = fill_window(scratch.window, sample, rows, ranks, rules.n_outputs)
        sampled = extent.rows < len(rows)
        least = np.int64(np.ceil(rules.min_leaf * extent.rows / len(rows))) if sampled else rules.min_leaf
        cut, settled = search_window(ranks, rules, sample, scratch.window, extent, scratch.tile, least)
        if sampled:
            if cut.column >= 0:
                cut = _fit_to_node(ranks, sample, scratch.sorter, rows, cut, rules.min_leaf)
            settled = cut.column >= 0
    if not settled:  # a sample that shows nothing must not end a node
        cut = search_exhaustively(ranks, rules, sample, scratch.sorter, rows)
    if cut.column < 0:
        return cut, 0
    left, had_gaps = _partition(sample, rows, cut)
    # A gap that training never showed here follows the larger side.
    return Cut(cut.column, cut.under, cut.over, cut.gaps_right if had_gaps else 2 * left <= len(rows)), left
