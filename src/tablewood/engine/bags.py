"""Which rows each tree learns from. A bag is a function of the tree's seed, so it can be drawn again at any time."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.chance import random_below, random_bits
from tablewood.engine.jit import at, kernel, routine
from tablewood.engine.threads import run_all


class Bagging(NamedTuple):
    """How rows are drawn. Make one with `bagging`."""

    n_rows: int
    draws: int  # 0: every tree takes every row, at its weight
    weights: np.ndarray  # empty where all rows weigh the same
    cumulative: np.ndarray  # the running total of `weights`
    guide: np.ndarray  # the first row whose running total passes each 1/n_rows of the whole


def bagging(n_rows: int, draws: int, weights: np.ndarray | None) -> Bagging:
    """Bags of `draws` rows with replacement, in which a row's chance follows its weight."""
    if weights is None:
        return Bagging(n_rows, draws, np.empty(0), np.empty(0), np.empty(0, np.int64))
    weights = weights / weights.max()
    weights /= weights.mean()
    cumulative = np.cumsum(weights)
    cumulative[np.flatnonzero(weights)[-1] :] = np.inf  # rounding must not lead a search past the last real row
    return Bagging(n_rows, draws, weights, cumulative, np.searchsorted(cumulative, np.arange(n_rows), side="right"))


@routine
def draw_bag(plan: Bagging, state: np.ndarray, counts: np.ndarray) -> None:
    """Fill `counts` with each row's weight in one tree."""
    weighted = len(plan.weights) > 0
    for row in range(plan.n_rows):
        counts[row] = 0 if plan.draws else plan.weights[row] if weighted else 1
    for _ in range(plan.draws):
        row = random_below(state, plan.n_rows)
        if weighted:
            point = row + random_bits(state) / 2**32
            row = plan.guide[at(row)]
            while plan.cumulative[at(row)] <= point:
                row += 1
        counts[at(row)] += 1


def out_of_bag(plan: Bagging, seeds: np.ndarray, threads: int) -> np.ndarray:
    """One bit for each tree and row, in NumPy's little bit order: set where the tree did not learn from the row."""

    def flags(tree: int) -> np.ndarray:
        counts = np.empty(plan.n_rows, np.float32)
        _draw(plan, seeds[tree : tree + 1].copy(), counts)
        return np.packbits(counts == 0, bitorder="little")

    return np.array(run_all(flags, range(len(seeds)), threads if plan.n_rows > 10_000 else 1))


@kernel
def _draw(plan: Bagging, state: np.ndarray, counts: np.ndarray) -> None:
    draw_bag(plan, state, counts)
