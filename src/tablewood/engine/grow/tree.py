"""Growing whole trees, one after another, into the arrays of an ensemble."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.bags import Bagging, draw_bag
from tablewood.engine.grow.divide import Scratch, divide
from tablewood.engine.grow.exhaustive import total_up
from tablewood.engine.grow.node import NO_RANK, Cut, Rules, Sample, no_cut, weight_and_mean
from tablewood.engine.grow.queue import Node, pop, push
from tablewood.engine.jit import at, inlined, int64, kernel, routine
from tablewood.engine.ranks import Ranks, threshold_between

_UNSEEN = 2.0**50  # the priority of a node that is not yet divided: above any gain, since targets are scaled to 1


class Nursery(NamedTuple):
    """Room for a few trees. The arrays up to `entry_values` are those of an Ensemble."""

    roots: np.ndarray
    tree_starts: np.ndarray
    splits: np.ndarray
    leaf_weights: np.ndarray
    leaf_starts: np.ndarray
    entry_outputs: np.ndarray
    entry_values: np.ndarray
    pending: np.ndarray  # PENDING
    counts: np.ndarray  # float32: a bag, in the rows' original order


@routine
def _take_bag(plan: Bagging, order: np.ndarray, sample: Sample, counts: np.ndarray, balance_classes: bool) -> int:
    """Draw the tree's rows and their weights, and return how many there are."""
    draw_bag(plan, sample.state, counts)
    size = 0
    for row in range(len(order)):
        weight = counts[at(order[row])]
        sample.weight[row], sample.rows[at(size)] = weight, row
        size += weight > 0
    start = 0
    while balance_classes and start < size:
        end, weight = start, 0.0
        while end < size and sample.target[sample.rows[end]] == sample.target[sample.rows[start]]:
            weight += sample.weight[sample.rows[end]]
            end += 1
        for index in range(start, end):
            sample.weight[sample.rows[index]] *= size / weight
        start = end
    for column in range(len(sample.columns)):  # a tree must not depend on which one its thread grew before
        sample.columns[column] = column
    return size


@inlined
def _attach(out: Nursery, tree: int, link: int, child: int) -> None:
    if link < 0:
        out.roots[tree] = child
    else:
        out.splits[at(link >> 1)]["child"][at(link & 1)] = child


@inlined
def _write_leaf(out: Nursery, leaf: int, sample: Sample, rows: np.ndarray, n_outputs: int) -> None:
    if n_outputs == 1:
        out.leaf_weights[at(leaf)], out.entry_values[at(leaf)] = weight_and_mean(sample, rows)
        return
    first = int64(out.leaf_starts[at(leaf)])
    entry, weight, in_class, previous = first - 1, 0.0, 0.0, -1.0
    for index in range(len(rows)):
        row = rows[index]
        new = sample.target[row] != previous
        entry, previous = entry + new, sample.target[row]
        weight, in_class = weight + sample.weight[row], (0.0 if new else in_class) + sample.weight[row]
        out.entry_outputs[at(entry)], out.entry_values[at(entry)] = previous, in_class
    for index in range(first, entry + 1):
        out.entry_values[at(index)] /= weight
    out.leaf_weights[at(leaf)], out.leaf_starts[at(leaf + 1)] = weight, entry + 1


@routine
def _gain(sample: Sample, rows: np.ndarray, left: int, totals: np.ndarray) -> float:
    mean, gain = weight_and_mean(sample, rows)[1], 0.0
    for part, sign in ((rows[:left], 1), (rows[left:], 1), (rows[0:], -1)):
        weight, squares = total_up(sample, part, mean, totals)
        gain += sign * squares / weight
    return gain


@routine
def _merge_sides(sample: Sample, rows: np.ndarray, left: int) -> None:
    """Undo a partition, which puts the rows in the order of their targets again."""
    for index in range(left):
        sample.spare[index] = rows[index]
    taken, right = 0, left
    while taken < left:
        if right < len(rows) and rows[right] < sample.spare[taken]:
            rows[taken + right - left] = rows[right]
            right += 1
        else:
            rows[taken + right - left] = sample.spare[taken]
            taken += 1


@inlined
def _may_divide(rules: Rules, sample: Sample, rows: np.ndarray, depth: int) -> bool:
    is_pure = sample.target[rows[0]] == sample.target[rows[len(rows) - 1]]
    return len(rows) >= 2 * rules.min_leaf and depth < rules.max_depth and not is_pure


@inlined
def _write_split(out: Nursery, index: int, ranks: Ranks, cut: Cut) -> None:
    split = out.splits[at(index)]
    split["feature"], split["gaps_right"] = ranks.columns[at(cut.column)]["feature"], cut.gaps_right
    split["threshold"] = np.inf if cut.over == NO_RANK else threshold_between(ranks, cut.column, cut.under, cut.over)


@kernel
def grow_trees(
    ranks: Ranks,
    rules: Rules,
    plan: Bagging,
    order: np.ndarray,
    seeds: np.ndarray,
    sample: Sample,
    scratch: Scratch,
    out: Nursery,
) -> None:
    """Grow a tree from each seed, depth first. Under a limit on leaves, a divided node waits its turn by gain."""
    splits, leaves = 0, 0
    for tree in range(len(seeds)):
        sample.state[0] = seeds[tree]
        size = _take_bag(plan, order, sample, out.counts, rules.balance_classes)
        split_limit = splits + (rules.max_leaves or size) - 1
        waiting = push(out.pending, 0, _UNSEEN, Node(0, size, 0, -1), no_cut(), 0)
        while waiting and not sample.stop[0]:
            node, cut, left = pop(out.pending, waiting)
            rows, waiting = sample.rows[node.start : node.end], waiting - 1
            if not left and splits < split_limit and _may_divide(rules, sample, rows, node.depth):
                cut, left = divide(ranks, rules, sample, scratch, rows)
                if left and rules.max_leaves:
                    waiting = push(
                        out.pending, waiting, _gain(sample, rows, left, scratch.sorter.totals), node, cut, left
                    )
                    continue
            if left and splits < split_limit:
                _write_split(out, splits, ranks, cut)
                _attach(out, tree, node.link, splits)
                middle, depth = node.start + left, node.depth + 1
                for child in Node(middle, node.end, depth, 2 * splits + 1), Node(node.start, middle, depth, 2 * splits):
                    waiting = push(out.pending, waiting, _UNSEEN + depth, child, no_cut(), 0)
                splits += 1
            else:
                if left:
                    _merge_sides(sample, rows, left)
                _write_leaf(out, leaves, sample, rows, rules.n_outputs)
                _attach(out, tree, node.link, ~leaves)
                leaves += 1
        out.tree_starts[tree + 1] = leaves
