"""The window: the rows of a node that the sampled search looks at, with their weights and targets in 16 bits."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.chance import next_below
from tablewood.engine.grow.node import Sample
from tablewood.engine.jit import at, inlined, int64
from tablewood.engine.lanes import Lanes, load8, prefetch, splat8, store, to_int, total, where
from tablewood.engine.ranks import Ranks

WHOLE_NODE = 256  # a node of up to this many rows is its own window
WINDOW_SCALE = 160  # a larger node's window has the root of this times its size...
LARGEST_WINDOW = 2048  # ...up to this, besides rows for rare targets
_BANDS = 4  # a numeric target's range is cut into this many strata
_BUDGET = 32_000  # what a sum over the window may reach


class Window(NamedTuple):
    starts: np.ndarray  # int64: where each row begins in `Ranks.by_row`
    target: np.ndarray  # float32, on the node's Scale
    weight: np.ndarray  # float32: a row also weighs for those that it stands for
    # Each whole number below is written into both halves of an int32, which loads into all lanes at no cost.
    units: np.ndarray  # the weight, scaled to fill the budget
    residuals: np.ndarray  # weight * (target - mean), likewise; unused with many classes
    runs: np.ndarray  # int64: with many classes, the number of the row's run of one class
    run_totals: np.ndarray  # int64: the units up to the end of each run; with one output, the sum of the residuals
    band_ends: np.ndarray  # int64 scratch


class Scale(NamedTuple):
    """Targets relative to their own node keep their precision in float32."""

    median: float
    per_range: float


class Extent(NamedTuple):
    rows: int
    runs: int
    units: int


def window_capacity(n_rows: int, n_outputs: int) -> int:
    return min(n_rows, 2 * LARGEST_WINDOW + n_outputs)


def new_window(n_rows: int, n_outputs: int) -> Window:
    size = window_capacity(n_rows, n_outputs) + 8
    starts, runs = np.empty((2, size), np.int64)
    run_totals, band_ends = np.empty((2, n_outputs + _BANDS + 1), np.int64)
    (target, weight), (units, residuals) = np.empty((2, size), np.float32), np.empty((2, size), np.int32)
    return Window(starts, target, weight, units, residuals, runs, run_totals, band_ends)


@inlined
def _take(window: Window, place: int, sample: Sample, row: int, ranks: Ranks, scale: Scale, stands_for: float) -> None:
    window.starts[at(place)] = row * ranks.stride
    prefetch(ranks.by_row, row * ranks.stride)
    prefetch(ranks.by_row, row * ranks.stride + min(ranks.stride, 32) - 1)  # a row may begin late in a cache line
    window.target[at(place)] = (sample.target[at(row)] - scale.median) * scale.per_range
    window.weight[at(place)] = sample.weight[at(row)] * np.float32(stands_for)


@inlined
def _find_bands(window: Window, sample: Sample, rows: np.ndarray, n_outputs: int) -> int:
    """Divide the node into classes, or into bands of the target of one width."""
    width = 0.0 if n_outputs > 1 else (sample.target[rows[len(rows) - 1]] - sample.target[rows[0]]) / _BANDS
    start, bands = 0, 0
    while start < len(rows):
        limit, size = sample.target[rows[at(start)]] + width, len(rows) - start
        while size > 1:
            half = size // 2
            start += half * (sample.target[rows[at(start + half)]] <= limit)
            size -= half
        start += 1
        window.band_ends[bands] = start
        bands += 1
    return bands


@inlined
def _take_stratified(
    window: Window, sample: Sample, rows: np.ndarray, ranks: Ranks, scale: Scale, n_outputs: int
) -> int:
    """Sample every band, and small ones more densely: a rare class or a long tail is never out of sight."""
    wanted = min(np.sqrt(WINDOW_SCALE * len(rows)), LARGEST_WINDOW)
    bands = _find_bands(window, sample, rows, n_outputs)
    start, taken = 0, 0
    for band in range(bands):
        size = window.band_ends[band] - start
        quota = min(size, int64(max(size * wanted / len(rows), wanted / (2 * bands))) + 1)
        stands_for = size / quota
        step = int64(stands_for * 65536)
        before, chance = 0, sample.state[0]
        for pick in range(quota):
            after = (pick + 1) * step >> 16
            chance, offset = next_below(chance, after - before)
            _take(window, taken + pick, sample, int64(rows[at(start + before + offset)]), ranks, scale, stands_for)
            before = after
        start, taken, sample.state[0] = start + size, taken + quota, chance
    return taken


@inlined
def _floats(number: float) -> Lanes:
    return splat8(np.float32(number))


@inlined
def _twice(numbers: Lanes) -> Lanes:
    return (numbers & splat8(np.int32(0xFFFF))) * splat8(np.int32(0x10001))


@inlined
def fill_window(window: Window, sample: Sample, rows: np.ndarray, ranks: Ranks, n_outputs: int) -> Extent:
    count, span = len(rows), sample.target[rows[len(rows) - 1]] - sample.target[rows[0]]
    scale = Scale(sample.target[rows[count // 2]], 1 / max(span, 1e-300))
    if count <= WHOLE_NODE:
        for index in range(count):
            _take(window, index, sample, int64(rows[index]), ranks, scale, 1.0)
    else:
        count = _take_stratified(window, sample, rows, ranks, scale, n_outputs)
    zero = _floats(0)
    store(window.weight, count, zero)  # lanes past the end weigh nothing
    store(window.target, count, zero)

    weights = sums = zero
    for first in range(0, count, 8):
        weights = weights + load8(window.weight, first)
        sums = sums + load8(window.weight, first) * load8(window.target, first)
    per_weight, mean = _floats((_BUDGET - count) / total(weights)), _floats(total(sums) / total(weights))
    units, spread = splat8(np.int32(0)), zero
    for first in range(0, count, 8):
        weight = load8(window.weight, first)
        unit = to_int(where(weight > zero, max(weight * per_weight + _floats(0.5), _floats(1)), zero))
        store(window.units, first, _twice(unit))
        residual = weight * (load8(window.target, first) - mean)
        store(window.weight, first, residual)
        units, spread = units + unit, spread + max(residual, zero - residual)

    if n_outputs > 1:
        run, so_far, previous = 0, 0, window.target[0]
        for index in range(count):
            run += window.target[index] != previous
            previous = window.target[index]
            so_far += window.units[index] & 0xFFFF
            window.runs[index], window.run_totals[at(run)] = run, so_far
        return Extent(count, run + 1, so_far)

    # Scaling by the sum of the residuals, not by the largest, leaves ordinary rows their precision beside an outlier.
    per_residual, residuals = _floats(_BUDGET / max(total(spread), 1e-30)), splat8(np.int32(0))
    for first in range(0, count, 8):
        residual = to_int(load8(window.weight, first) * per_residual)
        store(window.residuals, first, _twice(residual))
        residuals = residuals + residual
    window.run_totals[0] = total(residuals)
    return Extent(count, int64(1), int64(total(units)))
