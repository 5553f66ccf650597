"""The ways in which the values of a column can mark out classes.

Each way gives, for every class, a region: the set of the column's values that stand for the class.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from tablewood.diagnose.leaks.clue import beats_chance

MOST_CODES = 32  # up to here, numbers may be codes in no order


class Regions(NamedTuple):
    way: str  # "gaps", "unusual", "range" or "levels"
    inside: np.ndarray  # bool, of shape (values, classes)
    hits: np.ndarray  # by class, weighted
    false_alarms: np.ndarray
    cost: float  # the log of the number of regions that were on offer


class Tally:
    def __init__(self, counts: np.ndarray, weights: np.ndarray, are_levels: bool) -> None:
        """`counts` has a row for each value in order, then one for gaps, and a column for each class."""
        self.counts, self.weights, self._are_levels = counts, weights, are_levels
        self.rows, self.own = counts.sum(axis=1), counts * weights
        self.others = self.own.sum(axis=1, keepdims=True) - self.own
        self.sizes, self.total = self.own.sum(axis=0), self.own.sum()
        self.smaller = np.minimum(self.sizes, self.total - self.sizes).clip(1e-9)
        self.regions = list(self._all_regions())
        mistakes = np.array([self.sizes - one.hits + one.false_alarms for one in self.regions])
        # Of ways that do about equally well, the simplest names the mechanism.
        self.chosen = (mistakes <= 1.2 * mistakes.min(axis=0) + 0.002 * self.smaller).argmax(axis=0)
        self.mistakes = mistakes[self.chosen, np.arange(len(self.sizes))].clip(0)

    def best(self, code: int) -> Regions:
        return self.regions[self.chosen[code]]

    def _all_regions(self) -> Iterator[Regions]:
        """The simplest first."""
        places, rows = np.arange(len(self.counts))[:, None], self.rows
        gap = np.broadcast_to(places == len(places) - 1, self.counts.shape)
        if rows[-1]:
            yield self.measure("gaps", ~gap, 1)
            yield self.measure("gaps", gap, 1)
        if 2 * rows[:-1].max(initial=0) > rows.sum():
            yield self.measure("unusual", ~gap & (places != rows[:-1].argmax()), 1)
        if self._are_levels or len(places) <= max(MOST_CODES, 2 * len(self.weights)):
            yield self._levels()
        if not self._are_levels or len(places) > MOST_CODES:
            yield self._best_range(places)

    def measure(self, way: str, inside: np.ndarray, cost: float) -> Regions:
        return Regions(way, inside, (self.own * inside).sum(axis=0), (self.others * inside).sum(axis=0), cost)

    def _levels(self) -> Regions:
        """Each row is judged by the other rows of its level, so that rare levels earn nothing."""
        lead = self.own - self.others
        hits = (self.own * (lead > self.weights)).sum(axis=0)
        false_alarms = (self.others * ((lead > -1) & (self.own > 0))).sum(axis=0)
        return Regions("levels", lead > 0, hits, false_alarms, len(lead) * math.log(2))

    def _best_range(self, places: np.ndarray) -> Regions:
        lead = self.own - self.others
        sums = np.vstack([np.zeros(lead.shape[1]), np.cumsum(lead[:-1], axis=0)])
        ends = (sums - np.minimum.accumulate(sums)).argmax(axis=0)
        starts = np.where(places <= ends, sums, np.inf).argmin(axis=0)
        inside = (places >= starts) & (places < ends)
        inside[-1] = lead[-1] > 0
        return self.measure("range", inside, math.log(len(places)) + 2)

    def is_real(self, found: list[tuple[Regions, int]], tries: int) -> bool:
        evidence = []
        for regions, code in found:
            inside, own = regions.inside[:, code], self.counts[:, code]
            sides = [own, self.rows - own]
            table = np.array([[side[inside].sum(), side[~inside].sum()] for side in sides])
            expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
            evidence.append(xlogy(table, table / expected.clip(1e-9)).sum() - regions.cost)
        total = max(*evidence, sum(evidence) / 2)  # the classes' tables share their rows
        return bool(beats_chance(total, tries * len(self.weights)))
