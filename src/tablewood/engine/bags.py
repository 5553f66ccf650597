"""Which rows each tree learns from. A bag is a function of the tree's seed, so it can be drawn again at any time."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.chance import random_below, random_bits
from tablewood.engine.jit import at, kernel, routine
from tablewood.engine.threads import run_all

_MOST_DRAWS = 2.0  # that a row may expect in a bag, so that every row is out of many bags


class Bagging(NamedTuple):
    """How rows are drawn. Make one with `bagging`. The arrays are empty where all rows weigh the same."""

    n_rows: int
    draws: int  # 0: every tree takes every row once
    worth: np.ndarray  # the weight that a row gets each time that it is drawn
    cumulative: np.ndarray  # the running total of the rows' chances, which average 1
    guide: np.ndarray  # the first row whose running total passes each whole number


def bagging(n_rows: int, draws: int, weights: np.ndarray | None) -> Bagging:
    """Bags of `draws` rows with replacement, in which a row's chance follows its weight.

    A row so heavy that it would be in nearly every bag is drawn less often, and is worth more when it is.
    """
    no_chances = np.empty(0), np.empty(0, np.int64)
    if weights is None:
        return Bagging(n_rows, draws, np.empty(0), *no_chances)
    weights = weights / weights.max()
    weights /= weights.mean()
    if not draws:
        return Bagging(n_rows, draws, weights, *no_chances)
    ceiling = max(1.0, _MOST_DRAWS * n_rows / draws)
    chances = np.minimum(weights, ceiling)
    cumulative = np.cumsum(chances / chances.mean())
    cumulative[np.flatnonzero(weights)[-1] :] = np.inf  # rounding must not lead a search past the last real row
    guide = np.searchsorted(cumulative, np.arange(n_rows), side="right")
    return Bagging(n_rows, max(1, round(draws * chances.mean())), np.maximum(weights / ceiling, 1), cumulative, guide)


@routine
def draw_bag(plan: Bagging, state: np.ndarray, counts: np.ndarray) -> None:
    """Fill `counts` with each row's weight in one tree."""
    weighted = len(plan.worth) > 0
    for row in range(plan.n_rows):
        counts[row] = 0 if plan.draws else 1
    for _ in range(plan.draws):
        row = random_below(state, plan.n_rows)
        if weighted:
            point = row + random_bits(state) / 2**32
            row = plan.guide[at(row)]
            while plan.cumulative[at(row)] <= point:
                row += 1
        counts[at(row)] += 1
    for row in range(len(plan.worth)):
        counts[row] *= plan.worth[row]


def out_of_bag(plan: Bagging, seeds: np.ndarray, threads: int) -> np.ndarray:
    """One bit for each tree and row, in NumPy's little bit order: set where the tree did not learn from the row."""

    def flags(tree: int) -> np.ndarray:
        counts = np.empty(plan.n_rows, np.float32)
        _draw(plan, seeds[tree : tree + 1].copy(), counts)
        return np.packbits(counts == 0, bitorder="little")

    return np.array(run_all(flags, range(len(seeds)), threads if plan.n_rows > 10_000 else 1))


def ever_out(flags: np.ndarray, n_rows: int) -> np.ndarray:
    """Which rows some tree did not learn from, given the bits of `out_of_bag`."""
    return np.unpackbits(np.bitwise_or.reduce(flags), count=n_rows, bitorder="little") > 0


@kernel
def _draw(plan: Bagging, state: np.ndarray, counts: np.ndarray) -> None:
    draw_bag(plan, state, counts)
