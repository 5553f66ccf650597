"""Searching conditions and their pairs for rows with a high loss, at long odds against chance."""

import math
from collections.abc import Sequence

import numpy as np

from tablewood.diagnose.fields import Field
from tablewood.diagnose.segments.conditions import Condition, conditions_on

_MOST_SEGMENTS = 5
_MOST_COLUMNS = 30
_BEAM = 30  # conditions that are paired with all the others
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
    masks, left, found = np.array([one.rows for one in conditions]), np.ones(len(losses), bool), []
    while len(found) < _MOST_SEGMENTS and left.sum() >= 2 * fewest:
        places = _best(masks[:, left].astype(np.float32), losses[left], fewest, tries)
        if not places:
            break
        rows = masks[places].all(axis=0)
        left &= ~rows
        # Once the worst rows are gone, ordinary ones stand out.
        if losses[rows].mean() >= _WORSE * losses[~rows].mean() and rows.mean() <= _LARGEST:
            found.append(tuple(conditions[place] for place in places))
        elif left.mean() < 1 - _LARGEST:
            break
    return found


def _spread(field: Field, losses: np.ndarray) -> float:
    bins = field.bins(12)
    return float((np.bincount(bins, losses - losses.mean()) ** 2 / np.bincount(bins).clip(1)).sum())


def _best(masks: np.ndarray, losses: np.ndarray, fewest: int, tries: float) -> list[int]:
    if losses.std() <= 1e-5 * losses.mean():
        return []
    losses = (losses / losses.mean()).astype(np.float32)
    surprise = _Surprise(losses, fewest)
    singles = surprise(masks.sum(axis=1), masks @ losses)
    beam = np.argsort(-singles, kind="stable")[:_BEAM]
    pairs = surprise(masks[beam] @ masks.T, (masks[beam] * losses) @ masks.T)
    first, second = np.unravel_index(pairs.argmax(), pairs.shape)
    # A second condition has to pay for the choice among all of them.
    alone, paired = singles[beam[0]] - math.log(tries), pairs[first, second] - 2 * math.log(tries)
    if max(alone, paired) < math.log(_ODDS):
        return []
    return [int(beam[0])] if alone >= paired else [int(beam[first]), int(second)]


class _Surprise:
    """The log of the odds against so high a mean in rows drawn at random, by Chernoff's bound.

    It uses the losses' own distribution, since with their long tail a normal approximation sees segments everywhere.
    """

    def __init__(self, losses: np.ndarray, fewest: int) -> None:
        self._rows, self._fewest = len(losses), fewest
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
        allowed = (rows >= self._fewest) & (rows <= _LARGEST * self._rows) & (inside >= _WORSE * outside)
        return np.where(allowed, rows * own + others * theirs, 0)
