"""Dividing one node: choose a cut, check it on all the node's rows, and partition them."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.grow.exhaustive import Sorter, best_cut, search_exhaustively, summarise
from tablewood.engine.grow.node import NO_RANK, Cut, Rules, Sample, no_cut
from tablewood.engine.grow.sampled import search_window
from tablewood.engine.grow.tile import Tile
from tablewood.engine.grow.window import Window, fill_window
from tablewood.engine.jit import at, inlined, int64, pasted, routine
from tablewood.engine.lanes import CHOSEN_FIRST, bits, count_bits, first_bit, load8, permute, splat8, store
from tablewood.engine.ranks import GAP, Ranks, read_column

_MARGIN = 4  # a cut found on a window may be off by about this many of its rows


class Scratch(NamedTuple):
    window: Window
    tile: Tile
    sorter: Sorter


@inlined
def _goes_left(key: int, cut: Cut) -> bool:
    return bool(key <= np.int32(cut.under)) & ((key != 0) | (not cut.gaps_right))


@inlined
def _any_between(keys: np.ndarray, count: int, cut: Cut) -> bool:
    found = False
    for index in range(count if cut.under + 1 < cut.over else 0):
        found |= (keys[index] > np.int32(cut.under)) & (keys[index] < np.int32(cut.over))
    return found


@pasted
def _refine(sample: Sample, sorter: Sorter, rows: np.ndarray, cut: Cut, low: int, high: int) -> Cut:
    """The best cut among just those of the node's rows whose ranks run from `low` to `high`."""
    count, near_keys = 0, sample.keys[len(rows) + 8 :]
    for first in range(0, len(rows), 8):
        keys = load8(sample.keys, first)
        inside = bits((keys > splat8(np.int32(low - 1))) & (splat8(np.int32(high + 1)) > keys))
        inside &= (1 << min(len(rows) - first, 8)) - 1
        while inside:
            index = at(first + first_bit(inside))
            sample.spare[at(count)], near_keys[at(count)] = rows[index], sample.keys[index]
            count, inside = count + 1, inside & (inside - 1)
    near = sample.spare[:count]
    finer = best_cut(sample, sorter, near, near_keys, cut.column, 1, summarise(sample, sorter, near))[1]
    return Cut(cut.column, finer.under, finer.over, cut.gaps_right)


@routine
def _fit_to_node(
    ranks: Ranks, sample: Sample, sorter: Sorter, rows: np.ndarray, shown: int, cut: Cut, min_leaf: int
) -> Cut:
    """Make a cut that was found on `shown` rows right for all the node's, and leave their ranks in `sample.keys`."""
    keys = sample.keys
    lowest, highest, gaps_shown = np.int32(NO_RANK), np.int32(0), False
    for index in range(shown):
        lowest, highest = min(lowest, keys[index] or np.int32(NO_RANK)), max(highest, keys[index])
        gaps_shown |= keys[index] == 0
    if len(rows) <= 4 * shown:  # the window has brought many of these rows into the cache, and the children want them
        for index in range(len(rows)):
            keys[index] = ranks.by_row[at(rows[index] * ranks.stride + cut.column)] - GAP
    else:
        read_column(ranks, cut.column, rows, keys)
    margin = int64(highest - lowest) * _MARGIN // shown
    if cut.over < NO_RANK and (margin or _any_between(keys, len(rows), cut)):
        cut = _refine(sample, sorter, rows, cut, max(cut.under - margin, 1), cut.over + margin)
    left, has_gaps = np.int32(0), False
    for index in range(len(rows)):
        left, has_gaps = np.int32(left + _goes_left(keys[index], cut)), has_gaps | (keys[index] == 0)
    if min(left, len(rows) - left) < min_leaf or (has_gaps and not gaps_shown):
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


@pasted
def _search_sample(ranks: Ranks, rules: Rules, sample: Sample, scratch: Scratch, rows: np.ndarray) -> tuple[Cut, bool]:
    """A cut that suits all the node's rows, or else whether it is certain that there is none."""
    extent = fill_window(scratch.window, sample, rows, ranks, rules.n_outputs)
    least = int64(np.ceil(rules.min_leaf * extent.rows / len(rows)))
    while True:
        cut, certain = search_window(ranks, rules, sample, scratch.window, extent, scratch.tile, least)
        if extent.rows == len(rows):
            return cut, certain
        if cut.column >= 0:
            cut = _fit_to_node(ranks, sample, scratch.sorter, rows, extent.rows, cut, rules.min_leaf)
        if cut.column >= 0 or least == rules.min_leaf:
            return cut, False
        least = min(least + 1 + least // 4, rules.min_leaf)  # the window's share of a leaf proved too few


@pasted
def divide(ranks: Ranks, rules: Rules, sample: Sample, scratch: Scratch, rows: np.ndarray) -> tuple[Cut, int]:
    """Partition a node's rows by the best cut found. Returns it, and how many rows went left: 0 if there is no cut.

    Each search leaves the ranks of its cut's column in `sample.keys`, where the partition reads them.
    """
    cut, certain = (no_cut(), False) if rules.exact else _search_sample(ranks, rules, sample, scratch, rows)
    if cut.column < 0 and not certain:  # a sample that shows nothing must not end a node
        cut = search_exhaustively(ranks, rules, sample, scratch.sorter, rows)
    if cut.column < 0:
        return cut, 0
    left, had_gaps = _partition(sample, rows, cut)
    # A gap that training never showed here follows the larger side.
    return Cut(cut.column, cut.under, cut.over, cut.gaps_right if had_gaps else 2 * left <= len(rows)), left
