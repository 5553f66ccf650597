"""What every step of the grower shares: the rules, the tree's rows, and a way to divide them."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.jit import at, inlined, int64

NO_RANK = 2**31 - 2  # above every rank


class Rules(NamedTuple):
    n_outputs: int  # 1 for a number or for two classes; else the number of classes
    features_per_split: int
    min_leaf: int  # distinct rows, whatever their weights
    max_depth: int
    max_leaves: int  # 0: no limit, and the tree grows depth first
    exact: bool
    balance_classes: bool  # in each bag


class Sample(NamedTuple):
    """The rows of one tree. A node is a slice of `rows`.

    Rows are numbered in ascending order of their target, and partitions are stable. So each node is sorted by target
    too: it is pure if its ends are equal, each class is one run, and evenly spaced rows are a stratified sample.
    """

    rows: np.ndarray  # uint32
    target: np.ndarray  # float64 by row; a class is its number
    weight: np.ndarray  # float32 by row
    keys: np.ndarray  # int32 scratch: the ranks of a node's rows in one column
    spare: np.ndarray  # uint32 scratch
    columns: np.ndarray  # uint32: all columns, shuffled further at every node
    state: np.ndarray  # of the random generator
    stop: np.ndarray  # raised by another thread to abandon the work


class Cut(NamedTuple):
    """Ranks 1 to `under` go left, and ranks from `over` go right. With `over` at NO_RANK only gaps go right."""

    column: int  # negative: no cut was found
    under: int
    over: int
    gaps_right: bool


@inlined
def no_cut() -> Cut:
    return Cut(int64(-1), int64(0), int64(0), False)


@inlined
def cut_between(column: int, under: int, over: int, gaps_right: bool) -> Cut:
    """The cut between two ranks. No threshold lies below every value, so gaps alone are turned to the right."""
    if under == 0:
        return Cut(column, int64(NO_RANK - 1), int64(NO_RANK), True)
    return Cut(column, under, over, gaps_right)


@inlined
def weight_and_mean(sample: Sample, rows: np.ndarray) -> tuple[float, float]:
    """Summing distances from one target keeps precision under a large offset, and makes a pure node exact."""
    origin, weight, total = sample.target[rows[0]], 0.0, 0.0
    for index in range(len(rows)):
        row = at(rows[index])
        weight += sample.weight[row]
        total += sample.weight[row] * (sample.target[row] - origin)
    return weight, origin + total / weight
