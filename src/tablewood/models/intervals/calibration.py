"""From held-out errors to a band. The numbers were chosen on validation rows and on simulated tables."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tablewood.engine.bags import bagging, out_of_bag
from tablewood.engine.ensemble import Ensemble
from tablewood.engine.grow.forest import grow_forest
from tablewood.engine.grow.node import Rules
from tablewood.engine.predict import mean_of_leaves
from tablewood.models.intervals.band import MOST_POWER_OVER_TIME, Band, Shape, size_features
from tablewood.models.intervals.future import margin_over_time, periods_of
from tablewood.models.intervals.held_out import SEED, USUAL_LEVEL, HeldOut, quantile
from tablewood.models.settings import tree_seeds

_SHAPE_FROM_ROWS = 100
_TREES, _LEAVES, _LEAF_ROWS, _FEATURE_SHARE = 32, 24, 15, 0.4
_LEAST_SIZE = 0.02  # of the mean error
_POWERS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.25)
_SKEW_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)
_MOST_SKEW = 4.0
_SCORE_SPACING = 0.02  # of the number of larger scores


class _Trial(NamedTuple):
    is_wider: bool  # than a constant band
    cost: float
    power: float
    skew: float


def calibrate(held: HeldOut, threads: int) -> Band:
    errors, weights = held.values - held.raw[:, 0], held.weights
    periods = None if held.times is None else periods_of(held.times)
    trees, sizes, power, skew = None, np.ones(len(errors)), 0.0, 1.0
    if len(errors) >= _SHAPE_FROM_ROWS and quantile(np.abs(errors), weights, USUAL_LEVEL) > 0:
        trees, sizes = _learn_sizes(held, errors, held.groups if periods is None else periods, threads)
        _, _, power, skew = min(_trials(errors, weights, sizes, periods))
    scores = _scores(errors / sizes**power, skew)
    if periods is not None:
        scores *= margin_over_time(scores, weights, periods)
    units = len(errors) if held.groups is None else len(np.unique(held.groups))
    return Band(Shape(units, power, skew), *_levels_and_scores(scores, weights, units), trees if power else None)


def _learn_sizes(
    held: HeldOut, errors: np.ndarray, groups: np.ndarray | None, threads: int
) -> tuple[Ensemble, np.ndarray]:
    """A small forest for the size of the error, and what it says of each row without knowing that row's error."""
    sizes = np.minimum(np.abs(errors), quantile(np.abs(errors), held.weights, 0.99))
    sizes = sizes / sizes.mean() + _LEAST_SIZE
    features = size_features(held.matrix, held.raw)
    drawn = int(np.ceil(features.shape[1] * _FEATURE_SHARE))
    rules = Rules(1, drawn, _LEAF_ROWS, max_depth=_LEAVES, max_leaves=_LEAVES, exact=False, balance_classes=False)
    plan, seeds = bagging(len(sizes), len(sizes) // 2, None, groups), tree_seeds(SEED, _TREES)
    trees = grow_forest(features, sizes, rules, plan, seeds, threads)
    expected = mean_of_leaves(trees, features, threads, out_of_bag(plan, seeds, threads))
    return trees, np.nan_to_num(expected[:, 0], nan=1.0)


def _trials(errors: np.ndarray, weights: np.ndarray, sizes: np.ndarray, periods: np.ndarray | None) -> Iterator[_Trial]:
    """Width alone would give up on the hard rows, and the interval score alone may widen the band. Both count."""

    def width_and_score(reach: np.ndarray, skew: float) -> np.ndarray:
        below = reach * quantile(_scores(errors / reach, skew), weights, USUAL_LEVEL)
        missed = np.maximum(np.maximum(-errors - below, errors - below * skew), 0)
        width = np.average(below, weights=weights) * (1 + skew)
        return np.array([width, width + np.average(missed, weights=weights) * 2 / (1 - USUAL_LEVEL)])

    constant = width_and_score(np.ones(len(errors)), 1.0)
    for power in (power for power in _POWERS if periods is None or power <= MOST_POWER_OVER_TIME):
        reach = sizes**power
        full_skew = _skew_of(errors / reach, weights, periods)
        for skew in (full_skew**share for share in _SKEW_SHARES):
            width, score = width_and_score(reach, skew) / constant
            yield _Trial(width > 1, width + score, power, skew)


def _skew_of(errors: np.ndarray, weights: np.ndarray, periods: np.ndarray | None) -> float:
    """The upper tail over the lower. One period's bias is not taken for skew, since the next may have the opposite."""
    if periods is not None:
        errors = errors - (np.bincount(periods, errors * weights) / np.bincount(periods, weights))[periods]
    above, below = (max(quantile(side, weights, (1 + USUAL_LEVEL) / 2), 0.0) for side in (errors, -errors))
    if not (above and below):
        return _MOST_SKEW ** float(np.sign(above - below))
    return min(max(above / below, 1 / _MOST_SKEW), _MOST_SKEW)


def _scores(errors: np.ndarray, skew: float) -> np.ndarray:
    return np.maximum(-errors, errors / skew)


def _levels_and_scores(scores: np.ndarray, weights: np.ndarray, units: int) -> tuple[np.ndarray, np.ndarray]:
    """A new row, or group, may have the largest score of all, so its weight is in the total. The top is kept whole."""
    order, total = np.argsort(scores), weights.sum()
    levels = np.cumsum(weights[order]) / (total + max((weights**2).sum() / total, total / units))
    from_top = np.geomspace(1, len(scores), int(np.log(len(scores)) / _SCORE_SPACING) + 2).round().astype(np.intp)
    kept = len(scores) - np.unique(from_top)[::-1]
    return levels[kept], scores[order[kept]] + 0.0
