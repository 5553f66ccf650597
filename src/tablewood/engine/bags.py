"""Which rows each tree learns from. A bag is a function of the tree's seed, so it can be drawn again at any time."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.chance import next_below
from tablewood.engine.jit import at, kernel, routine
from tablewood.threads import run_all

_MOST_DRAWS = 2.0  # that a row may expect in a bag, so that every row is out of many bags


class Bagging(NamedTuple):
    """How units, which are rows or whole groups, are drawn. Make one with `bagging`. Unneeded arrays are empty."""

    n_rows: int
    n_units: int
    draws: int  # of units; 0: every tree takes every row once
    worth: np.ndarray  # the weight that a row gets each time that it is drawn
    cumulative: np.ndarray  # the running total of the units' chances, which average 1
    guide: np.ndarray  # the first unit whose running total passes each whole number
    groups: np.ndarray  # each row's unit, numbered as they first appear, and so never above the row's position

    @property
    def most_rows(self) -> int:
        """The most distinct rows that a bag can have."""
        return self.n_rows if len(self.groups) else min(self.n_rows, self.draws or self.n_rows)


def bagging(n_rows: int, draws: int, weights: np.ndarray | None, groups: np.ndarray | None = None) -> Bagging:
    """Bags of `draws` rows with replacement, in which a row's chance follows its weight.

    A row so heavy that it would be in nearly every bag is drawn less often, and is worth more when it is.
    Rows with the same value in `groups` are drawn together, so that a bag has `draws` rows on average.
    """
    if groups is not None and draws:
        return _by_group(draws, weights, groups)
    no_chances, no_groups = (np.empty(0), np.empty(0, np.int64)), np.empty(0, np.int64)
    if weights is None:
        return Bagging(n_rows, n_rows, draws, np.empty(0), *no_chances, no_groups)
    weights = weights / weights.max()
    weights /= weights.mean()
    if not draws:
        return Bagging(n_rows, n_rows, draws, weights, *no_chances, no_groups)
    ceiling = max(1.0, _MOST_DRAWS * n_rows / draws)
    chances = np.minimum(weights, ceiling)
    cumulative = np.cumsum(chances / chances.mean())
    cumulative[np.flatnonzero(weights)[-1] :] = np.inf  # rounding must not lead a search past the last real row
    guide = np.searchsorted(cumulative, np.arange(n_rows), side="right")
    draws = max(1, round(draws * chances.mean()))
    return Bagging(n_rows, n_rows, draws, np.maximum(weights / ceiling, 1), cumulative, guide, no_groups)


def _by_group(draws: int, weights: np.ndarray | None, groups: np.ndarray) -> Bagging:
    """A group is drawn as one row of its mean weight would be."""
    _, first_rows, codes = np.unique(groups, return_index=True, return_inverse=True)
    codes, n_groups = np.argsort(np.argsort(first_rows))[codes].astype(np.int64), len(first_rows)
    draws = max(1, round(draws * n_groups / len(codes)))
    if weights is None:
        return bagging(n_groups, draws, None)._replace(n_rows=len(codes), groups=codes)
    means = np.bincount(codes, weights) / np.bincount(codes)
    plan = bagging(n_groups, draws, means)
    worth = weights * (plan.worth / np.where(means > 0, means, 1))[codes]
    return plan._replace(n_rows=len(codes), worth=worth, groups=codes)


@routine
def draw_bag(plan: Bagging, state: np.ndarray, counts: np.ndarray) -> None:
    """Fill `counts` with each row's weight in one tree."""
    weighted = len(plan.worth) > 0
    for unit in range(plan.n_units):
        counts[unit] = 0 if plan.draws else 1
    chance = state[0]
    for _ in range(plan.draws):
        chance, unit = next_below(chance, plan.n_units)
        if weighted:
            chance, fraction = next_below(chance, 2**32)
            point = unit + fraction / 2**32
            unit = plan.guide[at(unit)]
            while plan.cumulative[at(unit)] <= point:
                unit += 1
        counts[at(unit)] += 1
    state[0] = chance
    for row in range(len(plan.groups) - 1, -1, -1):  # backwards, so a group's count is read before it is overwritten
        counts[at(row)] = counts[at(plan.groups[at(row)])]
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
