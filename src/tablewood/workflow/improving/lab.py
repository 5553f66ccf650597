"""Trying a recipe with a small forest, and telling a change in its loss from noise.

Without a time, rows are scored out of bag. With one, the latest fifth is scored: bags would reward proxies of time.
"""

import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tablewood.engine.bags import Bagging, bagging, out_of_bag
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
_CELLS_IN_ALL, _TREES = 12_000_000, (36, 96)
_DOUBT = 0.02  # the share of a probability that is taken from the classes' shares, since few trees vote


@dataclass(frozen=True, eq=False)
class Trial:
    recipe: Recipe
    matrices: Matrices
    trees: Ensemble
    plan: Bagging
    losses: np.ndarray  # of each scored row, weighted
    score: float  # in the study's metric
    seconds: float  # of growing the trees


class Change(NamedTuple):
    """Both are shares of the loss."""

    gain: float
    noise: float


def open_lab(problem: Problem) -> "Lab | None":
    """None where the rows are too few, or too alike, to judge a change."""
    if len(problem) < FEWEST_ROWS:
        return None
    size = min(_MOST_ROWS, max(_MOST_CELLS // len(problem.table.columns), _FEWEST_SAMPLED))
    if problem.n_classes:
        rare = len(problem) - np.bincount(problem.truth).max()
        size = max(size, min(_MOST_FOR_RARE, len(problem) * _RARE_ROWS // max(rare, 1)))
    sample = problem.take(sample_rows(len(problem), size, np.random.default_rng(problem.seed)))
    if np.ptp(sample.truth) == 0 or (sample.groups is not None and not sample.groups.any()):
        return None
    if sample.time is None:
        return Lab(sample, sample, None)
    if (split := single_split(sample)) is None or 5 * min(map(len, split)) < FEWEST_ROWS:
        return None
    return Lab(sample, sample.take(split.train), sample.take(split.valid))


class Lab:
    def __init__(self, sample: Problem, train: Problem, later: Problem | None) -> None:
        self.sample, self.train, self.later = sample, train, later
        self.scored = train if later is None else later
        self.trend: Trend | None = None
        self.encoded, self._clusters = Encoded(train, later), clusters_of(self.scored)
        trees = np.clip(_CELLS_IN_ALL // (len(train) * len(train.table.columns)), *_TREES)
        self.seeds = tree_seeds(train.seed, int(trees))
        if train.n_classes:
            self._shares = (np.bincount(train.truth, train.weights, train.n_classes) + 1e-9) / (
                len(train) if train.weights is None else train.weights.sum()
            )

    def look_ahead(self, recipe: Recipe) -> None:
        """Take out the trend that the final model would carry, so that no column gets credit for standing in for it."""
        sample = self.sample
        if self.later is None or sample.n_classes or sample.time_name not in recipe.columns(sample.table):
            return
        target = Target(sample.target, sample.values, None)
        training = choose_rows(recipe.applied_to(sample.table), target, sample.weights)
        with quietly():
            job = make_job(target, training, sample.seed, sample.times[training.used], str(sample.time_name))  # type: ignore[index]
        self.trend = choose_outlook(job, sample.time_name, sample.seed, sample.threads).past_trend

    def run(self, recipe: Recipe) -> Trial | None:
        """None where the recipe leaves no feature."""
        if not recipe.columns(self.train.table) or not (matrices := self.encoded.of(recipe)).features:
            return None
        train, threads = self.train, self.train.threads
        rows = self.rows(replace(train, weights=recipe.weights(train)), matrices.train)
        settings = ForestRegressor(min_samples_leaf=3 if train.n_classes > 2 else 5, max_features=_share(matrices))
        rules = settle(settings._settings(), *rows.matrix.shape, train.n_classes).rules
        draws = len(train) if rows.weights is None else np.count_nonzero(rows.weights)
        plan, start = bagging(len(train), int(draws), rows.weights, train.binding_groups), time.perf_counter()
        trees = grow_forest(rows.matrix, rows.values, rules, plan, self.seeds, threads)
        seconds = time.perf_counter() - start
        raw = (
            self.out_of_bag(trees, plan, rows) if self.later is None else mean_of_leaves(trees, matrices.later, threads)
        )
        scored = self.rows(self.scored, rows.matrix if self.later is None else matrices.later)
        own = raw[np.arange(len(raw)), self.scored.truth] if train.n_classes > 2 else raw[:, 0]
        value = score(train.metric, self.scored.scored(self._finish(raw)))
        return Trial(recipe, matrices, trees, plan, self.losses(own, scored), value, seconds)

    def change(self, before: Trial, after: Trial) -> Change:
        gains = (before.losses - after.losses) / (before.losses.mean() or 1.0)
        return Change(float(gains.mean()), standard_error(gains, self._clusters))

    def rows(self, problem: Problem, matrix: np.ndarray) -> Rows:
        """As the trees learn them."""
        rows = Rows(matrix, problem.values, problem.weights)
        return rows if self.trend is None else self.trend.taken_from(rows, problem.times)  # type: ignore[arg-type]

    def out_of_bag(self, trees: Ensemble, plan: Bagging, rows: Rows) -> np.ndarray:
        threads = self.train.threads
        raw = mean_of_leaves(trees, rows.matrix, threads, out_of_bag(plan, self.seeds, threads))
        return np.where(np.isnan(raw), np.nanmean(raw, axis=0), raw)

    def losses(self, outputs: np.ndarray, rows: Rows) -> np.ndarray:
        """`outputs`, of shape (..., rows), are the trees' one output or, of many classes, that of the true one.

        Accuracy and auc change by jumps, so classes are always judged by log loss.
        """
        if self.train.n_classes:
            chances = outputs if self.train.n_classes > 2 else np.abs(outputs - 1 + rows.values)
            each = -np.log((1 - _DOUBT) * chances + _DOUBT * self._shares[rows.values.astype(np.intp)].clip(1e-4))
        else:
            each = np.abs(outputs - rows.values) ** (1 if self.train.metric.name == "mae" else 2)
        return each if rows.weights is None else each * (rows.weights / rows.weights.mean())

    def _finish(self, raw: np.ndarray) -> np.ndarray:
        if self.train.n_classes:
            return (1 - _DOUBT) * finish(raw, "probability") + _DOUBT * self._shares.clip(1e-4)
        raw = raw if self.trend is None else self.trend.put_back(raw, self.scored.times)  # type: ignore[arg-type]
        return finish(raw.clip(0), "log1p") if self.train.takes_logs else raw[:, 0]


def _share(matrices: Matrices) -> float:
    """A large share, so that a column earns nothing merely by giving its twin another chance to be drawn."""
    return min(0.6, 6 / matrices.train.shape[1] ** 0.5) if matrices.train.shape[1] > 4 else 1.0
