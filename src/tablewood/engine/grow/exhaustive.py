"""The search of every threshold of every row: sort a column's ranks, then sweep them.

A side scores its squared sums over its weight. That is variance reduction, and with a sum per class it is Gini.
"""

from typing import NamedTuple

import numpy as np

from tablewood.engine.chance import draw_next
from tablewood.engine.grow.node import NO_RANK, Cut, Rules, Sample, cut_between, no_cut, weight_and_mean
from tablewood.engine.jit import at, inlined, int64, routine
from tablewood.engine.lanes import bits, count_bits, load8, splat8, store
from tablewood.engine.ranks import Ranks, read_column

_DIGIT_BITS, _FEW = 10, 64
_NO_CUT, _CONSTANT = -1.0, -2.0  # below every real score


class Sorter(NamedTuple):
    pairs: np.ndarray  # int64: rank << 32 | row
    spare: np.ndarray
    buckets: np.ndarray
    marks: np.ndarray  # int32: of a few pairs, the rank and then the place
    totals: np.ndarray  # float64 per output
    left: np.ndarray  # float64 per output


def new_sorter(n_rows: int, n_outputs: int) -> Sorter:
    pairs, spare = np.empty((2, n_rows), np.int64)
    buckets, marks = np.empty(1 << _DIGIT_BITS, np.int64), np.empty(_FEW + 8, np.int32)
    return Sorter(pairs, spare, buckets, marks, np.empty(n_outputs), np.empty(n_outputs))


@inlined
def _share(sample: Sample, row: int, n_outputs: int, mean: float) -> tuple[int, float]:
    """The output that a row adds to, and how much it adds."""
    weight, target = np.float64(sample.weight[at(row)]), sample.target[at(row)]
    return (at(target), weight) if n_outputs > 1 else (at(0), weight * (target - mean))


@routine
def total_up(sample: Sample, rows: np.ndarray, mean: float, totals: np.ndarray) -> tuple[float, float]:
    """Fill `totals` with the rows' sum per output. Returns their weight, and the sum of the totals' squares."""
    weight, squares = 0.0, 0.0
    for output in range(len(totals)):
        totals[output] = 0
    for index in range(len(rows)):
        output, amount = _share(sample, int64(rows[index]), len(totals), mean)
        totals[output] += amount
        weight += sample.weight[rows[index]]
    for output in range(len(totals)):
        squares += totals[output] * totals[output]
    return weight, squares


@routine
def _sort(sorter: Sorter, count: int, lowest: int, span: int) -> None:
    """Sort the first `count` pairs by rank: by counting if they are few, else digit by digit."""
    pairs, spare, buckets = sorter.pairs, sorter.spare, sorter.buckets
    if count <= _FEW and span < 1 << 24:  # a pair's place is the number of lower ones, which needs no branch
        marks = sorter.marks
        store(marks, count & -8, splat8(np.int32(NO_RANK)))
        for index in range(count):
            marks[index], spare[index] = ((pairs[index] >> 32) - lowest) * _FEW + index, pairs[index]
        for index in range(count):
            mark, place = splat8(marks[index]), 0
            for first in range(0, count, 8):
                place += count_bits(bits(mark > load8(marks, first)))
            pairs[at(place)] = spare[index]
        return
    digit_bits = _DIGIT_BITS if count > 256 else 6
    mask, shift = (1 << digit_bits) - 1, 0
    while span >> shift:
        used = min(mask, span >> shift) + 1
        for bucket in range(used):
            buckets[bucket] = 0
        for index in range(count):
            buckets[at(((pairs[index] >> 32) - lowest) >> shift & mask)] += 1
        start = 0
        for bucket in range(used):
            buckets[bucket], start = start, start + buckets[bucket]
        for index in range(count):
            digit = at(((pairs[index] >> 32) - lowest) >> shift & mask)
            spare[at(buckets[digit])] = pairs[index]
            buckets[digit] += 1
        for index in range(count):
            pairs[index] = spare[index]
        shift += digit_bits


@routine
def best_cut(
    sample: Sample,
    sorter: Sorter,
    rows: np.ndarray,
    keys: np.ndarray,
    column: int,
    min_leaf: int,
    summary: tuple[float, float, float],
) -> tuple[float, Cut]:
    """The best cut of `rows`, whose ranks are `keys`, and its score, which may be _NO_CUT or _CONSTANT.

    `summary` and `sorter.totals` come from `summarise`.
    """
    count, lowest, highest, common, alike = len(rows), NO_RANK, 0, int64(keys[len(rows) // 2]), 0
    for index in range(count):
        key = int64(keys[index])
        lowest, highest, alike = min(lowest, key), max(highest, key), alike + (key == common)
        sorter.pairs[index] = key << 32 | rows[index]
    if count - alike < min_leaf:  # as in most columns of a sparse table
        return _CONSTANT if lowest == highest else _NO_CUT, no_cut()
    _sort(sorter, count, lowest, highest - lowest)
    pairs, gaps = sorter.pairs, 0
    while pairs[gaps] >> 32 == 0:
        gaps += 1

    mean, weight, squares = summary
    best, best_index, gaps_right = _NO_CUT, 0, False
    for first in (0, gaps) if gaps else (0, count):  # the second sweep leaves the gaps on the right
        for output in range(len(sorter.left)):
            sorter.left[output] = 0
        left_weight, left_squares, right_squares = 0.0, 0.0, squares
        for index in range(first, min(count - 1, count - min_leaf + first)):
            row = pairs[at(index)] & 0xFFFFFFFF
            output, amount = _share(sample, row, len(sorter.left), mean)
            before = sorter.left[output]
            sorter.left[output] = before + amount
            left_squares += amount * (2 * before + amount)
            right_squares -= amount * (2 * (sorter.totals[output] - before) - amount)
            left_weight += sample.weight[at(row)]
            if pairs[at(index)] >> 32 != pairs[at(index + 1)] >> 32 and index - first + 1 >= min_leaf:
                score = abs(left_squares / left_weight + right_squares / max(weight - left_weight, weight * 1e-12))
                if score > best:
                    best, best_index, gaps_right = score, index, first > 0
    if best == _NO_CUT:
        return best, no_cut()
    return best, cut_between(column, pairs[best_index] >> 32, pairs[best_index + 1] >> 32, gaps_right)


@routine
def summarise(sample: Sample, sorter: Sorter, rows: np.ndarray) -> tuple[float, float, float]:
    """The rows' mean target, weight and sum of squared totals."""
    mean = weight_and_mean(sample, rows)[1]
    weight, squares = total_up(sample, rows, mean, sorter.totals)
    return mean, weight, squares


@routine
def search_exhaustively(ranks: Ranks, rules: Rules, sample: Sample, sorter: Sorter, rows: np.ndarray) -> Cut:
    """The best cut in a random draw of columns, with its column's ranks in `sample.keys`.

    As in scikit-learn, drawing goes on until one of the columns varies.
    """
    summary = summarise(sample, sorter, rows)
    best, winner = _CONSTANT, no_cut()
    for drawn in range(len(sample.columns)):
        if sample.stop[0] or (drawn >= rules.features_per_split and best > _CONSTANT):
            break
        column = draw_next(sample.state, sample.columns, drawn)
        read_column(ranks, column, rows, sample.keys)
        score, cut = best_cut(sample, sorter, rows, sample.keys, column, rules.min_leaf, summary)
        if score > best:
            best, winner = score, cut
    if winner.column >= 0:
        read_column(ranks, winner.column, rows, sample.keys)
    return winner
