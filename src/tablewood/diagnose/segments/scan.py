"""Searching conditions and their pairs for rows with a high loss, at long odds against chance."""

import math
from collections.abc import Sequence

import numpy as np

from tablewood.diagnose.fields import Field
from tablewood.diagnose.segments.conditions import Condition, conditions_on

_MOST_SEGMENTS = 5
_MOST_COLUMNS = 30
_BEAM = 20  # conditions that are paired with all the others
_ODDS = 100
_WORSE = 1.3  # times the loss of the other rows
_LARGEST = 0.6  # of the rows
_TILTS = np.concatenate([-np.geomspace(30, 0.002, 40), [0], np.geomspace(0.002, 30, 40)])


def scan(fields: Sequence[Field], losses: np.ndarray) -> list[tuple[Condition, ...]]:
    """The clearest first. Each is sought among the rows that those before it leave, so none retells another."""
    fewest = max(15, len(losses) // 200)
    losses = np.minimum(losses, np.sort(losses)[-min(fewest // 3, len(losses))])  # a few wild rows make no segment
    chosen = sorted(fields, key=lambda field: -_spread(field, losses))[:_MOST_COLUMNS]
    conditions = [one for field in chosen for one in conditions_on(field, fewest)]
    if not conditions:
        return []
    tries = len(conditions) * len(fields) / len(chosen)
    masks, left = np.array([one.rows for one in conditions]), np.ones(len(losses), bool)
    found: list[tuple[Condition, ...]] = []
    while len(found) < _MOST_SEGMENTS and left.sum() >= 2 * fewest:
        places = _best(masks[:, left].astype(np.float32), losses[left], fewest, tries)
        if not places:
            break
        rows = masks[places].all(axis=0)
        is_new, left = left[rows].mean() >= 0.5, left & ~rows
        # Once the worst rows are gone, ordinary ones stand out.
        if is_new and losses[rows].mean() >= _WORSE * losses[~rows].mean() and rows.mean() <= _LARGEST:
            found.append(tuple(conditions[place] for place in places))
        elif left.mean() < 1 - _LARGEST:
            break
    return found


def _spread(field: Field, losses: np.ndarray) -> float:
    bins = field.bins(12)
    return float((np.bincount(bins, losses - losses.mean()) ** 2 / np.bincount(bins).clip(1)).sum())


def _best(masks: np.ndarray, losses: np.ndarray, fewest: int, tries: float) -> list[int]:
    if _are_even(losses):
        return []
    losses = (losses / losses.mean()).astype(np.float32)
    surprise = _Surprise(losses, fewest)
    sizes = masks.sum(axis=1)
    singles = surprise(sizes, masks @ losses)
    beam = np.argsort(-singles / np.sqrt(sizes.clip(1)), kind="stable")[:_BEAM]
    beam = np.union1d(beam, np.argsort(-singles, kind="stable")[:_BEAM])
    shared = masks[beam] @ masks.T
    pairs = surprise(shared, (masks[beam] * losses) @ masks.T)
    # Each condition pays for the choice among all. Evidence alone would favour a large segment that is a little worse.
    alone = (singles - math.log(tries * _ODDS)) / np.sqrt(sizes.clip(1))
    paired = (pairs - math.log(tries**2 * _ODDS)) / np.sqrt(shared.clip(1))
    if paired.max() > max(alone.max(), 0):
        first, second = np.unravel_index(paired.argmax(), paired.shape)
        places = [int(beam[first]), int(second)]
        if alone.max() <= 0 or all(_narrows(masks[order], losses, fewest, tries) for order in (places, places[::-1])):
            return places
    return [int(alone.argmax())] if alone.max() > 0 else []


def _narrows(masks: np.ndarray, losses: np.ndarray, fewest: int, tries: float) -> bool:
    """Whether the second condition marks out worse rows among those of the first."""
    losses, second = losses[masks[0] > 0], masks[1, masks[0] > 0]
    if _are_even(losses):
        return False
    losses = losses / losses.mean()
    return bool(_Surprise(losses, fewest, 1.0)(second.sum(), second @ losses) > math.log(tries))


def _are_even(losses: np.ndarray) -> bool:
    return bool(losses.std() <= 1e-5 * losses.mean())


class _Surprise:
    """The log of the odds against so high a mean in rows drawn at random, by Chernoff's bound.

    It uses the losses' own distribution, since with their long tail a normal approximation sees segments everywhere.
    """

    def __init__(self, losses: np.ndarray, fewest: int, largest: float = _LARGEST) -> None:
        self._rows, self._fewest, self._most = len(losses), fewest, largest * len(losses)
        tilts = _TILTS / losses.std()
        exponents = tilts[:, None] * losses
        peaks = exponents.max(axis=1)
        weights = np.exp(exponents - peaks[:, None])
        self._means = np.maximum.accumulate(weights @ losses / weights.sum(axis=1))
        self._roots = np.sqrt((tilts * self._means - peaks - np.log(weights.mean(axis=1))).clip(0))

    def __call__(self, rows: np.ndarray, sums: np.ndarray) -> np.ndarray:
        """For losses that average 1."""
        others = self._rows - rows
        inside, outside = sums / rows.clip(1), (self._rows - sums) / others.clip(1)
        own, theirs = (np.interp(means, self._means, self._roots) ** 2 for means in (inside, outside))
        allowed = (rows >= self._fewest) & (rows <= self._most) & (inside >= _WORSE * outside)
        return np.where(allowed, rows * own + others * theirs, 0)
