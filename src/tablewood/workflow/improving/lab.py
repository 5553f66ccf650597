"""Trying a recipe with a small forest, and telling a change in its loss from noise.

Without a time, rows are scored out of bag. With one, the latest fifth is scored too, and has the last word: bags would
reward proxies of time.
"""

import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tablewood.engine.bags import bagging, out_of_bag
from tablewood.engine.ensemble import Ensemble
from tablewood.engine.grow.forest import grow_forest
from tablewood.engine.predict import mean_of_leaves
from tablewood.explain.changes.sampling import sample_rows
from tablewood.explain.intervals import score
from tablewood.models.extrapolation.outlook import choose_outlook
from tablewood.models.extrapolation.trend import Trend
from tablewood.models.forests import ForestRegressor
from tablewood.models.job import Rows, make_job
from tablewood.models.links import finish
from tablewood.models.probe import Probe
from tablewood.models.settings import settle, tree_seeds
from tablewood.models.training import Target, choose_rows
from tablewood.notices import quietly
from tablewood.workflow.framing.holdout import single_split
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.improving.encoded import Encoded, Matrices
from tablewood.workflow.improving.recipe import Recipe
from tablewood.workflow.noise import clusters_of, standard_error

FEWEST_ROWS = 60
_MOST_ROWS, _MOST_CELLS, _FEWEST_SAMPLED = 30_000, 2_000_000, 4_000
_RARE_ROWS, _MOST_FOR_RARE = 1_000, 200_000  # a sample grows until it has so many rows outside the largest class
_CELLS_IN_ALL, _FEWEST_TREES, _MOST_TREES = 24_000_000, 48, 96
_PARTS = 8  # of a forest, whose differences show how much of a score is the luck of its seeds
_DOUBT = 0.02  # the share of a probability that is taken from the classes' shares, since few trees vote


@dataclass(frozen=True, eq=False)
class Trial:
    recipe: Recipe
    matrices: Matrices
    trees: Ensemble
    flags: np.ndarray  # which rows each tree did not learn, as `out_of_bag` gives them
    outputs: np.ndarray  # out of bag
    bagged: np.ndarray  # their losses, weighted
    losses: np.ndarray  # of the later rows, or else the same
    luck: float  # the standard error that the seeds put into the later rows' mean loss
    score: float  # in the study's metric
    seconds: float  # of growing the trees


class Gain(NamedTuple):
    """All are shares of the loss."""

    size: float
    noise: float
    luck: float  # the part of the noise that comes from the seeds, and that the rows do not show


class Change(NamedTuple):
    """Without a time, the two are the same."""

    later: Gain
    bagged: Gain


def open_lab(problem: Problem) -> "Lab | None":
    """None where the rows are too few, or too alike, to judge a change."""
    if len(problem) < FEWEST_ROWS:
        return None
    size = min(_MOST_ROWS, max(_MOST_CELLS // len(problem.table.columns), _FEWEST_SAMPLED))
    if problem.n_classes:
        rare = len(problem) - np.bincount(problem.truth).max()
        size = max(size, min(_MOST_FOR_RARE, len(problem) * _RARE_ROWS // max(rare, 1)))
    sample = problem.take(sample_rows(len(problem), size, np.random.default_rng(problem.seed)))
    if np.ptp(sample.truth) == 0:
        return None
    if sample.time is None:
        return Lab(sample, sample, None) if sample.groups is None or sample.groups.any() else None
    if (split := single_split(sample)) is None or 5 * min(map(len, split)) < FEWEST_ROWS:
        return None
    return Lab(sample, sample.take(split.train), sample.take(split.valid))


class Lab:
    def __init__(self, sample: Problem, train: Problem, later: Problem | None) -> None:
        self.sample, self.train, self.later = sample, train, later
        self.trend: Trend | None = None
        self.seconds_ahead = 0.0  # that it took to look for a trend, as the final model will
        self.encoded = Encoded(train, later)
        trees = _CELLS_IN_ALL * (1 if later is None else 2) // (len(train) * len(train.table.columns))
        self.seeds = tree_seeds(train.seed, min(max(trees, _FEWEST_TREES), _MOST_TREES) // _PARTS * _PARTS)
        Probe(0, 0, 1).predict(Rows(np.eye(2), np.arange(2.0), None), np.eye(2))  # no trial is timed as kernels load
        if train.n_classes:
            totals = np.bincount(train.truth, train.weights, train.n_classes)
            self._shares = np.maximum(totals / totals.sum(), 1e-4)

    def look_ahead(self, recipe: Recipe) -> None:
        """Take out the trend that the final model would carry, so that no column gets credit for standing in for it."""
        sample = self.sample
        if sample.times is None or sample.n_classes or sample.time_name not in recipe.columns(sample.table):
            return
        start, target = time.perf_counter(), Target(sample.target, sample.values, None)
        training = choose_rows(recipe.applied_to(sample.table), target, sample.weights)
        with quietly():
            job = make_job(target, training, sample.seed, sample.times[training.used], str(sample.time_name))
        self.trend = choose_outlook(job, sample.time_name, sample.seed, sample.threads, trend_only=True).past_trend
        self.seconds_ahead = time.perf_counter() - start

    def run(self, recipe: Recipe) -> Trial | None:
        """None where the recipe leaves no feature."""
        if not recipe.columns(self.train.table) or not (matrices := self.encoded.of(recipe)).features:
            return None
        train, threads = self.train, self.train.threads
        rows = self.rows(replace(train, weights=recipe.weights(train)), matrices.train)
        forest = ForestRegressor(min_samples_leaf=3 if train.n_classes > 2 else 5, max_features=_share(matrices))
        rules = settle(forest._settings(), len(train), rows.matrix.shape[1], train.n_classes).rules
        draws = len(train) if rows.weights is None else int(np.count_nonzero(rows.weights))
        plan, start = bagging(len(train), draws, rows.weights, train.binding_groups), time.perf_counter()
        trees = grow_forest(rows.matrix, rows.values, rules, plan, self.seeds, threads)
        seconds, flags = time.perf_counter() - start, out_of_bag(plan, self.seeds, threads)
        outputs = mean_of_leaves(trees, rows.matrix, threads, flags)
        outputs = raw = np.where(np.isnan(outputs), np.nanmean(outputs, axis=0), outputs)
        bagged = losses = self._losses_of(outputs, self.rows(train, matrices.train))
        luck = 0.0
        if self.later is not None:
            raw, losses, luck = self._predict_later(trees, self.rows(self.later, matrices.later))
        value = score(train.metric, (self.later or train).scored(self._finish(raw)))
        return Trial(recipe, matrices, trees, flags, outputs, bagged, losses, luck, value, seconds)

    def change(self, before: Trial, after: Trial) -> Change:
        bagged = _gain(before.bagged, after.bagged, replace(self.train, time=None), 0.0)
        if self.later is None:
            return Change(bagged, bagged)
        return Change(_gain(before.losses, after.losses, self.later, np.hypot(before.luck, after.luck)), bagged)

    def rows(self, problem: Problem, matrix: np.ndarray) -> Rows:
        """As the trees learn them."""
        rows = Rows(matrix, problem.values, problem.weights)
        return rows if self.trend is None or problem.times is None else self.trend.taken_from(rows, problem.times)

    def losses(self, outputs: np.ndarray, rows: Rows) -> np.ndarray:
        """`outputs`, of shape (..., rows), are the trees' one output or, of many classes, that of the true one.

        Accuracy and auc change by jumps, so classes are always judged by log loss.
        """
        if self.train.n_classes:
            chances = outputs if self.train.n_classes > 2 else np.abs(outputs - 1 + rows.values)
            each = -np.log((1 - _DOUBT) * chances + _DOUBT * self._shares[rows.values.astype(np.intp)])
        else:
            each = np.abs(outputs - rows.values) ** (1 if self.train.metric.name == "mae" else 2)
        return each if rows.weights is None else each * (rows.weights / rows.weights.mean())

    def _losses_of(self, raw: np.ndarray, rows: Rows) -> np.ndarray:
        own = rows.values.astype(np.intp) if self.train.n_classes > 2 else 0
        return self.losses(raw[np.arange(len(raw)), own], rows)

    def _predict_later(self, trees: Ensemble, rows: Rows) -> tuple[np.ndarray, np.ndarray, float]:
        """The outputs, their losses, and the jackknife's error of the mean loss.

        Later rows share a few dates, so a seed can move them all one way, which their own spread would never show.
        """
        parts = np.arange(trees.n_trees) % _PARTS
        everyone = np.full(-(-len(rows.values) // 8), 255, np.uint8)
        means = [
            mean_of_leaves(trees, rows.matrix, self.train.threads, (parts == part)[:, None] * everyone)
            for part in range(_PARTS)
        ]
        raw = np.mean(means, axis=0)
        without = [self._losses_of((raw * _PARTS - mean) / (_PARTS - 1), rows).mean() for mean in means]
        return raw, self._losses_of(raw, rows), float(np.std(without) * (_PARTS - 1) ** 0.5)

    def _finish(self, raw: np.ndarray) -> np.ndarray:
        if self.train.n_classes:
            return (1 - _DOUBT) * finish(raw, "probability") + _DOUBT * self._shares
        if self.trend is not None and self.later is not None and self.later.times is not None:
            raw = self.trend.put_back(raw, self.later.times)
        return finish(raw.clip(0), "log1p") if self.train.takes_logs else raw[:, 0]


def _gain(before: np.ndarray, after: np.ndarray, rows: Problem, luck: float) -> Gain:
    loss, gains = float(before.mean()) or 1.0, before - after
    noise = float(np.hypot(standard_error(gains, clusters_of(rows)), luck))
    return Gain(float(gains.mean()) / loss, noise / loss, float(luck) / loss)


def _share(matrices: Matrices) -> float:
    """A large share, so that a column earns nothing merely by giving its twin another chance to be drawn."""
    return min(0.6, 6 / matrices.train.shape[1] ** 0.5) if matrices.train.shape[1] > 4 else 1.0
