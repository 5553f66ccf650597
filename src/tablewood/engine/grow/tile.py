"""The tile: sixteen columns of the window, side by side, and the scoring of cuts in all of them at once."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.grow.window import Extent, Window
from tablewood.engine.jit import at, inlined, int64
from tablewood.engine.lanes import Lanes, halves, load16, splat8, splat16, store, to_float, where
from tablewood.engine.ranks import GAP

LANES = 16
ROW = 32  # a tile's row has room for the columns that overflow its lanes
MOST_CUTS = 32
_SLOTS = 2 * MOST_CUTS + 4
_SUMS = _SLOTS * LANES  # the distance between kinds of sum: rows, units, then one per run


class Tile(NamedTuple):
    """A slot is a vector of cuts, one per column. Ranks above a cut go right."""

    cells: np.ndarray  # int16: the window's ranks
    columns: np.ndarray  # int16: the column in each lane, read as unsigned
    cuts: np.ndarray  # int16, by slot
    sums: np.ndarray  # int16, by kind and slot: what lies right of each cut
    shares: np.ndarray  # float32: each run's total per unit of weight
    drawn: np.ndarray  # int16 by column: 1 if it is a candidate at this node


def new_tile(window_rows: int, n_columns: int, n_outputs: int) -> Tile:
    return Tile(
        cells=_aligned(window_rows * ROW),
        columns=_aligned(ROW),
        cuts=_aligned(_SUMS),
        sums=_aligned((2 + n_outputs) * _SUMS),
        shares=np.zeros(n_outputs, np.float32),
        drawn=_aligned(n_columns + LANES),
    )


def _aligned(size: int) -> np.ndarray:
    """Zeros that begin on a cache line."""
    memory = np.zeros(size + 32, np.int16)
    return memory[-memory.ctypes.data % 64 // 2 :][:size]


@inlined
def shorts(number: int) -> Lanes:
    return splat16(np.int16(number))


@inlined
def _sum_residuals(tile: Tile, window: Window, rows: int, slots: int) -> None:
    zero, one = shorts(0), shorts(1)
    for slot in range(0, slots * LANES, 2 * LANES):
        cut_a, cut_b = load16(tile.cuts, slot), load16(tile.cuts, slot + LANES)
        rows_a = rows_b = units_a = units_b = sum_a = sum_b = zero
        for row in range(rows):
            ranks = load16(tile.cells, row * ROW)
            unit, residual = halves(splat8(window.units[row])), halves(splat8(window.residuals[row]))
            a, b = ranks > cut_a, ranks > cut_b
            rows_a, rows_b = rows_a + where(a, one, zero), rows_b + where(b, one, zero)
            units_a, units_b = units_a + where(a, unit, zero), units_b + where(b, unit, zero)
            sum_a, sum_b = sum_a + where(a, residual, zero), sum_b + where(b, residual, zero)
        _store_pair(tile.sums, slot, rows_a, rows_b)
        _store_pair(tile.sums, _SUMS + slot, units_a, units_b)
        _store_pair(tile.sums, 2 * _SUMS + slot, sum_a, sum_b)


@inlined
def _sum_classes(tile: Tile, window: Window, rows: int, slots: int) -> None:
    """Every row writes the running sum to its run's place, where the last one stays: no branch ends a run."""
    zero, one = shorts(0), shorts(1)
    for slot in range(0, slots * LANES, 2 * LANES):
        cut_a, cut_b = load16(tile.cuts, slot), load16(tile.cuts, slot + LANES)
        rows_a = rows_b = units_a = units_b = zero
        for row in range(rows):
            ranks, unit = load16(tile.cells, row * ROW), halves(splat8(window.units[row]))
            a, b = ranks > cut_a, ranks > cut_b
            rows_a, rows_b = rows_a + where(a, one, zero), rows_b + where(b, one, zero)
            units_a, units_b = units_a + where(a, unit, zero), units_b + where(b, unit, zero)
            _store_pair(tile.sums, (2 + window.runs[row]) * _SUMS + slot, units_a, units_b)
        _store_pair(tile.sums, slot, rows_a, rows_b)
        _store_pair(tile.sums, _SUMS + slot, units_a, units_b)


@inlined
def _store_pair(sums: np.ndarray, place: int, first: Lanes, second: Lanes) -> None:
    store(sums, place, first)
    store(sums, place + LANES, second)


@inlined
def _add_slots_with_gaps_right(tile: Tile, window: Window, extent: Extent, cuts: int) -> None:
    """Slot `cuts` parts gaps from values. After it come the first slots again, with the gaps moved across."""
    for kind in range(2 + extent.runs):
        total = extent.rows if kind == 0 else extent.units if kind == 1 else window.run_totals[at(kind - 2)]
        gaps = shorts(total) - load16(tile.sums, kind * _SUMS + cuts * LANES)
        for slot in range(cuts):
            place = kind * _SUMS + slot * LANES
            store(tile.sums, place + (cuts + 1) * LANES, load16(tile.sums, place) + gaps)


@inlined
def score_cuts(
    tile: Tile, window: Window, extent: Extent, cuts: int, has_gaps: bool, least: int
) -> tuple[Lanes, Lanes]:
    """Each lane's best gain, -1 where no cut leaves `least` rows on both sides, and the slot that has it.

    The gain is the split score of the exhaustive search, less the node's own, in a form without cancellation.
    """
    slots = cuts
    if has_gaps:
        store(tile.cuts, cuts * LANES, shorts(GAP))
        slots += 1
    if len(tile.shares) > 1:
        _sum_classes(tile, window, extent.rows, slots)
    else:
        _sum_residuals(tile, window, extent.rows, slots)
    if has_gaps:
        _add_slots_with_gaps_right(tile, window, extent, cuts)
        slots += cuts

    zero, none = splat16(np.float32(0)), splat16(np.float32(-1))
    best, best_slot = none, zero
    for slot in range(slots):
        rows = load16(tile.sums, slot * LANES)
        right = to_float(load16(tile.sums, _SUMS + slot * LANES))
        squares, before = zero, shorts(0)
        for run in range(extent.runs):
            so_far = load16(tile.sums, (2 + run) * _SUMS + slot * LANES)
            excess = to_float(so_far - before) - splat16(tile.shares[run]) * right
            squares, before = squares + excess * excess, so_far
        gain = squares / (right * (splat16(np.float32(extent.units)) - right))
        better = (min(rows, shorts(extent.rows) - rows) > shorts(least - 1)) & (gain > best)
        best, best_slot = where(better, gain, best), where(better, splat16(np.float32(slot)), best_slot)
    return best, best_slot


@inlined
def set_shares(tile: Tile, window: Window, extent: Extent) -> None:
    before, per_unit = 0, 1 / extent.units
    for run in range(extent.runs):
        tile.shares[run] = (window.run_totals[run] - before) * per_unit
        before = window.run_totals[run]


@inlined
def cut_in_slot(tile: Tile, cuts: int, slot: int, lane: int) -> tuple[int, bool]:
    """The highest rank that a slot of `score_cuts` sends left, and whether it sends gaps right."""
    gaps_right = slot > cuts
    return int64(tile.cuts[at((slot - cuts - 1 if gaps_right else slot) * LANES + lane)]) - GAP, gaps_right
