"""Every row's prediction at every point of a grid over one or two columns.

The points that can reach a node are the same for all rows, so the node carries them, as one bit mask for each axis.
A split on a swept column divides the mask and passes all its rows to both sides; any other split divides the rows.
A leaf marks where each run of its points starts and ends, and running sums then give the values.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from tablewood.engine.detour.lists import SLACK, Trees, append, arrays_of, lanes_within, most_pending, take
from tablewood.engine.detour.vectors import gather, goes_right, limit_for
from tablewood.engine.ensemble import Ensemble
from tablewood.engine.jit import at, inlined, int64, kernel, routine
from tablewood.engine.lanes import first_bit, load8, splat8, store
from tablewood.threads import blocks

_POINTS = 56  # along each axis in one pass: whole vectors, and a spare bit of the mask for the end of the last run


class Axis(NamedTuple):
    features: np.ndarray  # those that the column owns
    values: np.ndarray  # (points, features)


class _Grid(NamedTuple):
    places: np.ndarray  # for each feature, its row of `values`; -1 where it is not swept
    values: np.ndarray  # (swept features, _POINTS), flat
    second_from: int  # the rows of `values` from here on belong to the second axis


@inlined
def _mark(starts: np.ndarray, ends: np.ndarray, value: float, rows: np.ndarray, summed: bool) -> None:
    if summed:
        starts[0] += value * len(rows)
        ends[0] -= value * len(rows)
    else:
        for row in rows:
            starts[at(row)] += value
            ends[at(row)] -= value


@inlined
def _arrive(trees: Trees, leaf: int, first: int, second: int, rows: np.ndarray, out: np.ndarray, summed: bool) -> None:
    sparse, width = len(trees.leaf_starts) > 0, out.shape[2]
    begin, end = (trees.leaf_starts[at(leaf)], trees.leaf_starts[at(leaf + 1)]) if sparse else (leaf, leaf + 1)
    for entry in range(begin, end):
        plane, edges = out[at(trees.entry_outputs[at(entry)] if sparse else 0)], first ^ (first << 1)
        while edges:
            start, edges = plane[at(first_bit(edges))], edges & (edges - 1)
            stop, edges = plane[at(first_bit(edges))], edges & (edges - 1)
            value, turns = trees.entry_values[at(entry)], (second ^ (second << 1)) & ((1 << width) - 1)
            while turns:
                _mark(start[at(first_bit(turns))], stop[at(first_bit(turns))], value, rows, summed)
                value, turns = -value, turns & (turns - 1)


@routine
def _sweep_tree(
    trees: Trees,
    node: int,
    columns: np.ndarray,
    n_rows: int,
    grid: _Grid,
    lists: np.ndarray,
    pending: np.ndarray,
    out: np.ndarray,
    summed: bool,
) -> None:
    for row in range(n_rows):
        lists[row] = row
    first, second = (1 << (out.shape[1] - 1)) - 1, (1 << out.shape[2]) - 1
    source, count, top, waiting = 0, n_rows, n_rows + SLACK, 0
    while True:
        if node < 0:
            _arrive(trees, ~node, first, second, lists[source : source + count], out, summed)
            count = 0
        else:
            split = trees.splits[at(node)]
            threshold, gaps, place = split["threshold"], -int64(split["gaps_right"]), grid.places[split["feature"]]
            left, right, first_right, second_right = 0, top, first, second
            if place < 0:
                start, limit = int64(split["feature"]) * n_rows, limit_for(columns, threshold)
                for done in range(0, count, 8):
                    rows, within = take(lists, source + done, count - done), lanes_within(count - done)
                    above = goes_right(gather(columns, start, rows), limit, gaps)
                    left, right = append(lists, left, rows, within & ~above), append(lists, right, rows, within & above)
            else:
                above = 0
                for point in range(0, _POINTS, 8):
                    above |= goes_right(load8(grid.values, place * _POINTS + point), splat8(threshold), gaps) << point
                if place < grid.second_from:
                    first, first_right = first & ~above, first & above
                else:
                    second, second_right = second & ~above, second & above
                for done in range(0, count, 8):  # to whichever of the two places the list is not at
                    store(lists, top - source + done, load8(lists, source + done))
                left, right = (
                    count * (first != 0 and second != 0),
                    top + count * (first_right != 0 and second_right != 0),
                )
            later = pending[at(waiting)]
            later[0], later[1], later[2], later[3] = split["child"][1], right - top, first_right, second_right
            waiting += right > top
            node, source, count, top = int64(split["child"][0]), 0, left, right
        if count == 0:
            if waiting == 0:
                return
            waiting -= 1
            later = pending[at(waiting)]
            node, count, first, second = later[0], later[1], later[2], later[3]
            source = top = top - count


@kernel
def _sweep(
    trees: Trees,
    columns: np.ndarray,
    n_rows: int,
    grid: _Grid,
    lists: np.ndarray,
    pending: np.ndarray,
    out: np.ndarray,
    summed: bool,
) -> None:
    """`out` is zeros of shape (outputs, first axis + 1, second axis, rows), with one row where they are summed."""
    for root in trees.roots:
        _sweep_tree(trees, int64(root), columns, n_rows, grid, lists, pending, out, summed)
    for plane in out:
        for first in range(len(plane) - 1):
            for second in range(plane.shape[1]):
                here, below = plane[first, second], plane[first + 1, second]
                for row in range(len(here)):
                    below[row] += here[row]
                    here[row] /= len(trees.roots)
                if second:
                    before = plane[first, second - 1]
                    for row in range(len(here)):
                        here[row] += before[row]


def sweep(trees: Ensemble, matrix: np.ndarray, axes: Sequence[Axis], summed: bool = False) -> np.ndarray:
    """The trees' mean for a block of rows, of shape (outputs, points[, points], rows). The axes share no feature.

    `summed` adds the rows up as it goes, which is much faster, and leaves one.
    """
    arrays, n_rows = arrays_of(trees, matrix), len(matrix)
    columns = np.require(matrix.T, requirements=["C", "W"]).ravel()
    sizes = [len(axis.values) for axis in axes]
    # A list is copied only where a mask is divided, which a path can do once for each point.
    lists = np.empty(n_rows * (2 + sum(min(size, _POINTS) for size in sizes)) + 2 * SLACK, np.int32)
    pending = np.empty((most_pending(trees), 4), np.int64)
    passes = list(product(*(blocks(size, _POINTS) for size in sizes)))
    result = np.empty((trees.n_outputs, *sizes, 1 if summed else n_rows))
    for parts in passes:
        shape = [*(part.stop - part.start for part in parts), 1]
        out = np.zeros((trees.n_outputs, shape[0] + 1, shape[1], result.shape[-1]))
        _sweep(arrays, columns, n_rows, _grid(trees.n_features, axes, parts), lists, pending, out, summed)
        values = out[:, :-1] if len(axes) == 2 else out[:, :-1, 0]
        if len(passes) == 1:
            return values
        result[:, *parts] = values
    return result


def _grid(n_features: int, axes: Sequence[Axis], parts: Sequence[slice]) -> _Grid:
    places = np.full(n_features, -1, np.int32)
    values, done = np.zeros((sum(len(axis.features) for axis in axes), _POINTS)), 0
    for axis, part in zip(axes, parts, strict=True):
        places[axis.features] = rows = np.arange(done, done := done + len(axis.features))
        values[rows, : part.stop - part.start] = axis.values[part].T
    return _Grid(places, values.ravel(), len(axes[0].features))
