"""Path-dependent SHAP values in one walk of each tree, for a tile of rows at once.

Let each player be known with probability t. A row then goes left at a split with probability

    left = share + known * pull,

where `pull` is 1 - share if its value goes left, -share if it goes right, and 0 if it failed one of that player's
splits above; and `known` = t / (t + passed (1 - t)) is the chance that the player is known, given that the row came
this far. A Shapley value is the integral over t of the expected prediction's slope in that player's own t, to which
each split adds

    reach * pull * d(known)/dt * (expected on the left - expected on the right).

`reach` is carried down and `expected` up, at each quadrature point. Both are weighted means, and nothing is divided
out of them again, so rounding does not grow with depth.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tablewood.engine.jit import at, inlined, kernel
from tablewood.engine.lanes import Lanes, load8, load16, splat8, splat16, store, where
from tablewood.engine.shapley.plan import LEAF, Plan

LANES = 16
_STAGGER = 272  # levels that lie a multiple of 4 KB apart would compete for the same sets of the cache
_ZERO, _ONE = np.float32(0), np.float32(1)


class Scratch(NamedTuple):
    """`reach` and `expected` have a vector of rows for each point, then the same for the next rows."""

    path: np.ndarray  # the step at each level
    pulls: np.ndarray  # (levels, rows)
    known: np.ndarray  # (levels, points)
    slopes: np.ndarray  # (levels, points): d(known)/dt times the point's weight
    reach: np.ndarray  # (levels, rows * points)
    expected: np.ndarray  # a stack of finished subtrees
    sums: np.ndarray  # (players, rows)


def new_scratch(levels: int, points: int, n_players: int, rows: int) -> Scratch:
    """For rules whose padded length is `points`."""
    shapes = [(levels, rows), *[(levels, points)] * 2, *[(levels + 1, rows * points + _STAGGER)] * 2, (n_players, rows)]
    return Scratch(np.empty(levels, np.int64), *map(aligned_zeros, shapes))


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
    """A vector that straddles two cache lines takes twice as long to store."""
    size = math.prod(shape)
    spare: np.ndarray = np.zeros(size + 16, dtype)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + size].reshape(shape)


@kernel
def add_shapley_values(
    plan: Plan,
    points: np.ndarray,
    rules: np.ndarray,
    tile: np.ndarray,
    scratch: Scratch,
    out: np.ndarray,
    first_row: int,
) -> None:
    """`tile` is (features, rows), padded to whole vectors: the rows of `out`, (players, rows), from `first_row` on."""
    steps, rows = plan.steps, tile.shape[1]
    for tree in range(len(points)):
        count, end, finished = points[tree], plan.starts[tree + 1], 0
        for cell in range(0, rows * count, LANES):
            store(scratch.reach[0], cell, splat16(_ONE))
        for index in range(plan.starts[tree], end):
            step = steps[at(index)]
            level = step["level"]
            scratch.path[at(level)] = index
            _set_chances(step, count, rules[at(count)], scratch)
            _set_pulls(step, tile[step["feature"]], scratch)
            if level:
                _descend(steps[at(scratch.path[at(level - 1)])], step["side"], count, rows, scratch)
            for done in range(level, (steps[at(index + 1)]["level"] if index + 1 < end else 0) - 1, -1):
                finished = _finish(steps[at(scratch.path[at(done)])], finished, count, rows, scratch)
    for player in range(len(out)):
        if not plan.plays[player]:
            continue
        sums, totals = scratch.sums[player], out[player, first_row : first_row + rows]
        for row in range(len(totals)):
            totals[row] += sums[row] * plan.unit
        for row in range(0, rows, LANES):
            store(sums, row, splat16(_ZERO))


@inlined
def _set_chances(step: Any, count: int, rule: np.ndarray, scratch: Scratch) -> None:
    level, passed, one = at(step["level"]), splat8(step["passed"]), splat8(_ONE)
    for point in range(0, count, 8):
        t = load8(rule[0], point)
        inverse = one / (t + passed * (one - t))
        store(scratch.known[level], point, t * inverse)
        store(scratch.slopes[level], point, load8(rule[1], point) * passed * inverse * inverse)


@inlined
def _set_pulls(step: Any, values: np.ndarray, scratch: Scratch) -> None:
    threshold, to_left, to_right = step["threshold"], step["share"][1], -step["share"][0]
    earlier, sign, zero = step["earlier"], np.float32(1 - 2 * np.int64(step["earlier_side"])), splat8(_ZERO)
    pulls, above = scratch.pulls[at(step["level"])], scratch.pulls[at(max(earlier, 0))]
    for row in range(0, len(values), 8):
        cells = load8(values, row)
        pull = where(cells > splat8(threshold), splat8(to_right), splat8(to_left))
        if step["gaps_right"]:
            pull = where(cells == cells, pull, splat8(to_right))
        if earlier >= 0:
            pull = where(load8(above, row) * splat8(sign) > zero, pull, zero)
        store(pulls, row, pull)


@inlined
def _descend(parent: Any, side: int, count: int, rows: int, scratch: Scratch) -> None:
    level = at(parent["level"])
    share, sign = splat16(parent["share"][side]), splat16(np.float32(1 - 2 * np.int64(side)))
    known, above, below = scratch.known[level], scratch.reach[level], scratch.reach[at(level + at(1))]
    for row in range(0, rows, LANES):
        pull = load16(scratch.pulls[level], row) * sign
        for point in range(count):
            cell = row * count + point * LANES
            store(below, cell, load16(above, cell) * (share + splat16(known[at(point)]) * pull))


@inlined
def _finish(step: Any, finished: int, count: int, rows: int, scratch: Scratch) -> int:
    """Replace the step's finished subtrees, on top of the stack, by the step itself. Returns the stack's height."""
    left, right = step["child"][0] != LEAF, step["child"][1] != LEAF
    slot = finished - left - right
    if left and right:  # each branch is compiled for its own case
        _combine(step, True, True, slot, count, rows, scratch)
    elif left:
        _combine(step, True, False, slot, count, rows, scratch)
    elif right:
        _combine(step, False, True, slot, count, rows, scratch)
    else:
        _combine(step, False, False, slot, count, rows, scratch)
    return slot + 1


@inlined
def _combine(
    step: Any, left_splits: bool, right_splits: bool, slot: int, count: int, rows: int, scratch: Scratch
) -> None:
    level, share = at(step["level"]), splat16(step["share"][0])
    known, slopes, reach = scratch.known[level], scratch.slopes[level], scratch.reach[level]
    result, second = scratch.expected[at(slot)], scratch.expected[at(slot + left_splits)]
    sums, left_mean, right_mean = scratch.sums[step["player"]], step["mean"][0], step["mean"][1]
    for row in range(0, rows, LANES):
        pull, total = load16(scratch.pulls[level], row), splat16(_ZERO)
        for point in range(count):
            cell = row * count + point * LANES
            left: Lanes = load16(result, cell) if left_splits else splat16(left_mean)
            right: Lanes = load16(second, cell) if right_splits else splat16(right_mean)
            gap = left - right
            total = total + load16(reach, cell) * (gap * splat16(slopes[at(point)]))
            store(result, cell, right + gap * (share + splat16(known[at(point)]) * pull))
        store(sums, row, load16(sums, row) + total * pull)
