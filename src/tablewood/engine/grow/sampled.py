"""The sampled search: a few cuts in every candidate column of the window, then a closer look at the winner."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.chance import draw_next, random_below
from tablewood.engine.grow.node import NO_RANK, Cut, Rules, Sample, cut_between, no_cut
from tablewood.engine.grow.tile import LANES, ROW, Tile, cut_in_slot, score_cuts, set_shares, shorts
from tablewood.engine.grow.window import Extent, Window
from tablewood.engine.jit import at, inlined, int64
from tablewood.engine.lanes import (
    CHOSEN_FIRST,
    Lanes,
    bits,
    count_bits,
    doubled,
    first_bit,
    fraction_of,
    greatest,
    lane_of,
    load8,
    load16,
    permute,
    prefetch,
    splat8,
    splat16,
    store,
    where,
)
from tablewood.engine.ranks import GAP, Ranks

_CUTS = 8
_EVERY_VALUE = 16  # in a window this small, every value is tried as a cut
_LINE = 32  # ranks in a cache line
_LANE = np.arange(LANES, dtype=np.int16)
_CLOSE_CUTS = 2 * LANES
_SPREAD = (np.arange(LANES) * 4096 + 1024).astype(np.uint16).view(np.int16)  # even fractions of 65,536
# Ties are common in small nodes, and must not always fall to the same column.
_JITTER = 1 + np.random.default_rng(0).permutation(256 + LANES).astype(np.float32) / np.float32(2**23)


class _Best(NamedTuple):
    gain: float
    column: int
    rank: int  # the highest that goes left
    gaps_right: bool
    doubt: int  # ranks this close to `rank` were not tried
    has_gaps: bool


@inlined
def _gather(ranks: Ranks, window: Window, rows: int, tile: Tile, first: int, chosen: int, filled: int) -> None:
    """Append to the tile those of the eight columns from `first` whose bits are set in `chosen`."""
    order = load8(CHOSEN_FIRST, chosen * 8)
    store(tile.columns, filled, permute(splat8(np.int16(first)) + load8(_LANE, 0), order))
    for row in range(rows):
        store(tile.cells, row * ROW + filled, permute(load8(ranks.by_row, window.starts[row] + first), order))


@inlined
def _varying(ranks: Ranks, window: Window, rows: int, first: int, chosen: int) -> int:
    """Of the sixteen columns from `first`, the bits of the `chosen` that hold more than one value in the window."""
    top, differences = load16(ranks.by_row, window.starts[0] + first), shorts(0)
    for row in range(1, rows):
        differences = differences | (load16(ranks.by_row, window.starts[at(row)] + first) ^ top)
        if row & 15 == 0 and not chosen & bits(differences == shorts(0)):
            break
    return chosen & ~bits(differences == shorts(0))


@inlined
def _fetch_ahead(ranks: Ranks, window: Window, rows: int, first: int) -> None:
    """Rows lie too far apart for the processor to foresee that each will be read further."""
    for row in range(rows):
        prefetch(ranks.by_row, window.starts[row] + first)


@inlined
def _propose_cuts(
    tile: Tile, rows: int, width: int, low: Lanes, high: Lanes, used: Lanes, state: np.ndarray
) -> tuple[int, bool]:
    """Write cuts between `low` and `high`, `width` lanes apart. Returns how many, and whether they are all there are.

    A column of few levels gets every cut. In the others, half the cuts are evenly spaced, and half fall just above
    or just below a random row's value, which finds the values that many rows share.
    """
    spans = high - low  # unsigned: adding GAP lets them be compared
    widest = int64(greatest(where(used, spans, shorts(0)) + shorts(GAP))) - GAP
    if widest > _CUTS and rows <= _EVERY_VALUE:
        for row in range(rows):
            store(tile.cuts, row * width, load16(tile.cells, row * ROW))
        return rows, True
    if widest <= _CUTS:
        for cut in range(widest):
            store(tile.cuts, cut * width, low + shorts(cut))
        return widest, True
    few = shorts(_CUTS + 1 + GAP) > spans + shorts(GAP)
    step = 2 * 65536 // _CUTS
    offset = random_below(state, step)
    for pair in range(_CUTS // 2):
        even = low + fraction_of(spans, shorts(offset + pair * step))
        own = max(load16(tile.cells, random_below(state, rows) * ROW), low)
        own = min(max(own - shorts(pair & 1), low), high - shorts(1))
        store(tile.cuts, 2 * pair * width, where(few, low + shorts(2 * pair), even))
        store(tile.cuts, (2 * pair + 1) * width, where(few, low + shorts(2 * pair + 1), own))
    return _CUTS, False


@inlined
def _search_tile(
    tile: Tile, window: Window, extent: Extent, filled: int, least: int, state: np.ndarray
) -> tuple[_Best, bool]:
    """The best cut in the first `filled` lanes, and whether every cut was tried."""
    width = 8 if filled <= 8 else LANES  # up to eight columns stand twice, and try two cuts at a time
    lowest, low, high = shorts(32767), shorts(32767), shorts(GAP)
    for row in range(extent.rows):
        if width == 8:
            cells = doubled(load8(tile.cells, row * ROW))
            store(tile.cells, row * ROW, cells)
        else:
            cells = load16(tile.cells, row * ROW)
        # Taking 1 from a gap wraps it round to the top, where it cannot hide the lowest real value.
        lowest, low, high = min(lowest, cells), min(low, cells - shorts(1)), max(high, cells)
    low = low + shorts(1)
    used = shorts(filled) > load16(_LANE, 0) & shorts(width - 1)
    gap_lanes = bits(used & (lowest == shorts(GAP)))

    cuts, complete = _propose_cuts(tile, extent.rows, width, low, high, used, state)
    slots = (cuts * width + 8) // LANES
    gains, winners = score_cuts(tile, window, extent, slots, gap_lanes != 0, least)
    gains = where(used, gains * load16(_JITTER, random_below(state, 256)), splat16(np.float32(-1)))
    gain = greatest(gains)
    lane = first_bit(bits(gains == splat16(gain)))
    rank, gaps_right = cut_in_slot(tile, slots, int64(lane_of(winners, lane)), lane)
    span = int64(lane_of(high - low, lane)) & 0xFFFF
    doubt = 0 if complete or span <= _CUTS or rank == 0 else 2 * span // _CUTS + 1
    column = int64(tile.columns[at(lane & (width - 1))]) & 0xFFFF
    return _Best(np.float64(gain), column, rank, gaps_right, doubt, gap_lanes >> lane & 1 != 0), complete


@inlined
def _close_in(
    tile: Tile, window: Window, extent: Extent, keys: np.ndarray, best: _Best, least: int
) -> tuple[int, bool]:
    """Try the ranks around the winning cut, with its column in every lane, until none is left untried."""
    rank, gaps_right, doubt, gain = best.rank, best.gaps_right, best.doubt, best.gain
    for row in range(extent.rows):
        store(tile.cells, row * ROW, shorts(keys[row] + GAP))
    while doubt:
        low, high = max(rank - doubt, 1), min(rank + doubt, 65535)
        for slot in range(2):
            store(tile.cuts, slot * LANES, shorts(rank + GAP))
        # The window's own ranks are the cuts. Where they are too many, or all ranks fit, the cuts are evenly spaced.
        near, doubt = 0 if high - low >= _CLOSE_CUTS else _CLOSE_CUTS + 1, 0
        for row in range(extent.rows):
            if near > _CLOSE_CUTS:
                break
            tile.cuts[at(near)] = keys[row] + GAP
            near += at(keys[row] - low) <= at(high - low)
        if near > _CLOSE_CUTS:
            for slot in range(2):
                shares = load16(_SPREAD, 0) + shorts(slot * 2048)
                store(tile.cuts, slot * LANES, shorts(low + GAP) + fraction_of(shorts(high - low + 1), shares))
            doubt = (high - low) // _CLOSE_CUTS + 1 if high - low >= _CLOSE_CUTS else 0
        gains, slots = score_cuts(tile, window, extent, 2, best.has_gaps, least)
        if greatest(gains) > gain:
            gain = np.float64(greatest(gains))
            lane = first_bit(bits(gains == splat16(greatest(gains))))
            rank, gaps_right = cut_in_slot(tile, 2, int64(lane_of(slots, lane)), lane)
    return rank, gaps_right


@inlined
def search_window(
    ranks: Ranks, rules: Rules, sample: Sample, window: Window, extent: Extent, tile: Tile, least: int
) -> tuple[Cut, bool]:
    """The best cut found that leaves `least` of the window's rows on each side, with its column's ranks in
    `sample.keys`. If there is none, also whether that is certain for the window: some column varied, and every
    cut was tried.
    """
    n_columns = len(sample.columns)
    for drawn in range(rules.features_per_split):
        tile.drawn[at(draw_next(sample.state, sample.columns, drawn))] = 1
    set_shares(tile, window, extent)

    best = _Best(-1.0, int64(-1), int64(0), False, int64(0), False)
    filled, chosen, searched, complete = 0, 0, False, True
    for first in range(0, n_columns + 8, 8):
        last = first >= n_columns
        if not last:
            if first % LANES == 0:
                chosen = bits(load16(tile.drawn, first) > shorts(0))
                store(tile.drawn, first, shorts(0))
                if first % _LINE == 0 and first + _LINE < n_columns:
                    _fetch_ahead(ranks, window, extent.rows, first + 2 * _LINE - 1)
                if chosen:
                    chosen = _varying(ranks, window, extent.rows, first, chosen)
            if chosen & 0xFF:
                _gather(ranks, window, extent.rows, tile, first, chosen & 0xFF, filled)
                filled += count_bits(chosen & 0xFF)
            chosen >>= 8
        if filled >= LANES or (last and filled):
            found, tried_all = _search_tile(tile, window, extent, min(filled, LANES), least, sample.state)
            searched, complete = True, complete and tried_all
            if found.gain > best.gain:
                best = found
            filled = max(filled - LANES, 0)
            if filled:
                store(tile.columns, 0, load8(tile.columns, LANES))
                for row in range(extent.rows):
                    store(tile.cells, row * ROW, load8(tile.cells, row * ROW + LANES))
    if best.gain < 0:
        return no_cut(), searched and complete

    for row in range(extent.rows):
        sample.keys[row] = ranks.by_row[at(window.starts[row] + best.column)] - GAP
    rank, gaps_right = best.rank, best.gaps_right
    if best.doubt:
        rank, gaps_right = _close_in(tile, window, extent, sample.keys, best, least)
    under, over = np.int32(0), np.int32(NO_RANK)
    for row in range(extent.rows):
        key = sample.keys[row]
        under, over = (
            max(under, key if key <= rank else np.int32(0)),
            min(over, np.int32(NO_RANK) if key <= rank else key),
        )
    if over == NO_RANK:
        under = np.int32(0)
    return cut_between(best.column, int64(under), int64(over), gaps_right), True
