"""Searching conditions and their pairs for rows with a high loss, at long odds against chance."""

import math
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

import numpy as np

from tablewood.diagnose.fields import Field
from tablewood.diagnose.segments.conditions import Condition, conditions_on

_MOST_SEGMENTS = 5
_MOST_COLUMNS = 30
_BEAM = 20  # conditions that are paired with all the others
_ODDS = 100
_WORSE = 1.3  # times the loss of the other rows
_LARGEST = 0.6  # of the rows
_STEPS = 1_000  # losses within one of these count as their mean
_TILTS = np.concatenate([-np.geomspace(30, 0.002, 40), [0], np.geomspace(0.002, 30, 40)])


def scan(fields: Sequence[Field], losses: np.ndarray) -> list[tuple[Condition, ...]]:
    """The clearest first. Each is sought among the rows that those before it leave, so none retells another."""
    fewest = max(15, len(losses) // 200)
    whole = losses
    losses = np.minimum(losses, np.sort(losses)[-min(fewest // 3, len(losses))])  # a few wild rows make no segment
    excess = losses - losses.mean()
    chosen = sorted(fields, key=lambda field: -_spread(field, excess))[:_MOST_COLUMNS]
    conditions = [one for field in chosen for one in conditions_on(field, fewest)]
    if not conditions:
        return []
    tries = len(conditions) * len(fields) / len(chosen)
    counter, left = _Counter(conditions), np.ones(len(losses), bool)
    found: list[tuple[Condition, ...]] = []
    while len(found) < _MOST_SEGMENTS and left.sum() >= 2 * fewest:
        places = _best(counter, left, losses, fewest, tries)
        if not places:
            break
        rows = np.all([conditions[place].rows for place in places], axis=0)
        is_new, left = left[rows].mean() >= 0.5, left & ~rows
        # Once the worst rows are gone, ordinary ones stand out.
        is_worse = all(one[rows].mean() >= _WORSE * one[~rows].mean() for one in (losses, whole))
        if is_new and is_worse and rows.mean() <= _LARGEST:
            found.append(tuple(conditions[place] for place in places))
        elif left.mean() < 1 - _LARGEST:
            break
    return found


def _spread(field: Field, excess: np.ndarray) -> float:
    bins = field.bins(12)
    return float((np.bincount(bins, excess) ** 2 / np.maximum(np.bincount(bins), 1)).sum())


class _Counter:
    """Adds up some rows for every condition at once, by way of their columns' bins."""

    def __init__(self, conditions: list[Condition]) -> None:
        self.conditions, columns = conditions, {one.column: one for one in conditions}
        sizes = np.cumsum([0, *(len(one.holds) for one in columns.values())]).tolist()
        starts, self._size = dict(zip(columns, sizes, strict=False)), sizes[-1]
        self._bins = np.array([one.bins + starts[name] for name, one in columns.items()]).T.copy()
        members = [one.holds.nonzero()[0] + starts[one.column] for one in conditions]
        self._members, self._firsts = np.concatenate(members), np.cumsum([0, *map(len, members[:-1])])

    def singles(self, left: np.ndarray, losses: np.ndarray) -> np.ndarray:
        """For each condition, how many rows of the mask `left` it holds in, and the sum of their losses."""
        return self._by_condition(_totals(self._bins.compress(left, axis=0), losses[left], self._size))

    def pairs(self, places: np.ndarray, left: np.ndarray, losses: np.ndarray) -> np.ndarray:
        """The same within each condition at `places`, which ascend. Those on one column share a pass over its rows."""
        found = []
        for _, together in groupby((self.conditions[place] for place in places), attrgetter("column")):
            group = list(together)
            own, holds = group[0].bins, np.array([one.holds for one in group])
            rows = np.flatnonzero(left & holds.any(axis=0).take(own))
            cells = self._bins.take(rows, axis=0)
            cells += own[rows, None] * self._size
            found.append(holds @ _totals(cells, losses[rows], holds.shape[1] * self._size).reshape(2, -1, self._size))
        return self._by_condition(np.concatenate(found, axis=1))

    def _by_condition(self, totals: np.ndarray) -> np.ndarray:
        return np.add.reduceat(totals.take(self._members, axis=-1), self._firsts, axis=-1)


def _totals(cells: np.ndarray, losses: np.ndarray, size: int) -> np.ndarray:
    """The rows in each cell, and the sum of their losses. A row lies in several cells."""
    flat = cells.ravel()
    return np.array([np.bincount(flat, minlength=size), np.bincount(flat, losses.repeat(cells.shape[1]), size)])


def _best(counter: _Counter, left: np.ndarray, losses: np.ndarray, fewest: int, tries: float) -> list[int]:
    if _are_even(losses[left]):
        return []
    losses, conditions = losses / losses[left].mean(), counter.conditions
    surprise, (sizes, sums) = _Surprise(losses[left], fewest), counter.singles(left, losses)
    singles = surprise(sizes, sums)
    beam = np.argsort(-singles / np.sqrt(sizes.clip(1)), kind="stable")[:_BEAM]
    beam = np.union1d(beam, np.argsort(-singles, kind="stable")[:_BEAM])
    shared, totals = counter.pairs(beam, left, losses)
    pairs = surprise(shared, totals)
    # Each condition pays for the choice among all. Evidence alone would favour a large segment that is a little worse.
    alone = (singles - math.log(tries * _ODDS)) / np.sqrt(sizes.clip(1))
    paired = (pairs - math.log(tries**2 * _ODDS)) / np.sqrt(shared.clip(1))
    if paired.max() > max(alone.max(), 0):
        first, second = np.unravel_index(paired.argmax(), paired.shape)
        places = sorted([int(beam[first]), int(second)])  # or rounding would choose which is named first
        one, other = (left & conditions[place].rows for place in places)
        orders = (losses[one], other[one]), (losses[other], one[other])
        if alone.max() <= 0 or all(_narrows(*order, fewest, tries) for order in orders):
            return places
    return [int(alone.argmax())] if alone.max() > 0 else []


def _narrows(losses: np.ndarray, second: np.ndarray, fewest: int, tries: float) -> bool:
    """Whether a second condition marks out worse rows among those of the first."""
    if _are_even(losses):
        return False
    losses = losses / losses.mean()
    return bool(_Surprise(losses, fewest, 1.0)(second.sum(), losses[second].sum()) > math.log(tries))


def _are_even(losses: np.ndarray) -> bool:
    return bool(losses.std() <= 1e-5 * losses.mean())


class _Surprise:
    """The log of the odds against so high a mean in rows drawn at random, by Chernoff's bound.

    It uses the losses' own distribution, since with their long tail a normal approximation sees segments everywhere.
    """

    def __init__(self, losses: np.ndarray, fewest: int, largest: float = _LARGEST) -> None:
        self._rows, self._fewest, self._most = len(losses), fewest, largest * len(losses)
        tilts, steps = _TILTS / losses.std(), (np.sqrt(losses / losses.max()) * _STEPS).astype(np.intp)
        rows = np.bincount(steps)
        rows, values = rows[rows > 0], np.bincount(steps, losses)[rows > 0] / rows[rows > 0]
        exponents = tilts[:, None] * values
        peaks = exponents.max(axis=1)
        weights = np.exp(exponents - peaks[:, None]) * rows / len(losses)
        self._means = np.maximum.accumulate((weights * values).sum(axis=1) / weights.sum(axis=1))
        self._roots = np.sqrt((tilts * self._means - peaks - np.log(weights.sum(axis=1))).clip(0))

    def __call__(self, rows: np.ndarray, sums: np.ndarray) -> np.ndarray:
        """For losses that average 1."""
        others = self._rows - rows
        inside, outside = sums / rows.clip(1), (self._rows - sums) / others.clip(1)
        allowed = (rows >= self._fewest) & (rows <= self._most) & (inside >= _WORSE * outside)
        own, theirs = (np.interp(means[allowed], self._means, self._roots) ** 2 for means in (inside, outside))
        odds = np.zeros(allowed.shape)
        odds[allowed] = rows[allowed] * own + others[allowed] * theirs
        return odds
