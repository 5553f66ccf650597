"""Several LightGBM boosters, trained side by side and stopped together. Their mean is the model."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.joining import join
from tablewood.engine.predict import mean_of_leaves
from tablewood.engine.threads import run_all
from tablewood.models.boosting.recipe import Recipe
from tablewood.models.imported.light_gbm import plain_trees
from tablewood.models.job import Job, Rows

_OVER_TIME = 2  # boosters for each side of a time split
_MOST_STRIDE = 10  # rounds between two looks at the held-out rows
_STRIDE_CELLS = 100_000_000  # fewer rounds on a large table, so that Ctrl-C is seen soon
_FIXED = {"verbose": -1, "deterministic": True, "force_col_wise": True, "feature_pre_filter": False}


class Boosted(NamedTuple):
    trees: Ensemble
    rounds: int
    losses: np.ndarray  # of shape (looks, 2): the rounds so far, and the held-out loss
    held_out: np.ndarray


def boost(job: Job, recipe: Recipe, seed: int, threads: int) -> Boosted:
    """With random folds each booster leaves one out. With a time split, new boosters then learn from every row."""
    if job.past is None:
        team = _Team(job.rows, job.splits, job.n_classes, recipe, seed, threads)
        rounds, losses = team.train(recipe.rounds)
        parts = team.trees(rounds)
        held_out = [
            mean_of_leaves(part, job.rows.matrix[split.valid], threads)
            for part, split in zip(parts, job.splits, strict=True)
        ]
        return Boosted(join_means(parts), rounds, losses, np.concatenate(held_out))

    team = _Team(job.past.train, [job.past.valid] * _OVER_TIME, job.n_classes, recipe, seed, threads)
    rounds, losses = team.train(recipe.rounds)
    later = mean_of_leaves(join_means(team.trees(rounds)), job.past.valid.matrix, threads)
    team = _Team(job.rows, [None] * _OVER_TIME, job.n_classes, recipe, seed, threads)
    return Boosted(join_means(team.trees(team.train(rounds)[0])), rounds, losses, later)


def join_means(parts: list[Ensemble]) -> Ensemble:
    """An ensemble whose output is the mean of the parts', however many trees each has."""
    mean_size = sum(part.n_trees for part in parts) / len(parts)
    return join([replace(part, entry_values=part.entry_values * (mean_size / part.n_trees)) for part in parts])


class _Team:
    """One booster for each of the `checks`: a split of the rows, other rows to be judged on, or None."""

    def __init__(self, rows: Rows, checks: list[Any], n_classes: int, recipe: Recipe, seed: int, threads: int) -> None:
        import lightgbm  # slow to import, and not needed to predict

        self._recipe, self._threads, self._width = recipe, threads, rows.matrix.shape[1]
        self._is_numbers, self._is_checked = not n_classes, checks[0] is not None
        self._stride = int(
            np.clip(_STRIDE_CELLS // (rows.matrix.size * recipe.parameters["num_class"]), 1, _MOST_STRIDE)
        )
        # LightGBM holds targets as float32, which would round away the differences between large numbers.
        self._centre, self._spread = (
            (0.0, 1.0) if n_classes else (float(rows.values.mean()), float(rows.values.std()) or 1.0)
        )
        shared = _FIXED | recipe.parameters | {"num_threads": threads}

        def dataset(rows: Rows, reference: Any = None) -> Any:
            weights = None if rows.weights is None else rows.weights / rows.weights.mean()
            labels = (rows.values - self._centre) / self._spread
            return lightgbm.Dataset(rows.matrix, labels, reference, weights, params=shared).construct()

        whole, self._boosters = dataset(rows), []
        for index, check in enumerate(checks):
            if check is None or isinstance(check, Rows):
                train, valid = whole, check and dataset(check, whole)
            else:
                train, valid = (whole.subset(part).construct() for part in check)
            own = {
                "num_threads": max(1, threads // len(checks)),
                "seed": (seed + index) % 2**31,
                "feature_fraction": recipe.shares[index % len(recipe.shares)],
            }
            self._boosters.append(lightgbm.Booster(shared | own, train))
            if valid is not None:
                self._boosters[-1].add_valid(valid, "held out")

    def train(self, most: int) -> tuple[int, np.ndarray]:
        """The best number of rounds, and the held-out loss along the way."""
        recipe, done, losses = self._recipe, 0, []
        best, best_loss = most, np.inf
        while done < most:
            stride = min(self._stride, most - done, done + 1)  # look often at first, when each round counts most
            each = run_all(lambda booster: self._advance(booster, done, stride), self._boosters, self._threads)  # noqa: B023
            done += stride
            losses.append((done, loss := float(np.mean(each))))
            if recipe.stops_early and self._is_checked:
                if loss < best_loss * (1 - 1e-5):
                    best, best_loss = done, loss
                elif done - best >= recipe.patience:
                    break
        curve = np.array(losses)
        if self._is_numbers:
            curve[:, 1] = curve[:, 1] ** 0.5 * self._spread
        return best, curve

    def trees(self, rounds: int) -> list[Ensemble]:
        def convert(booster: Any) -> Ensemble:
            trees = plain_trees(booster.model_to_string(rounds), self._width)
            return replace(trees, entry_values=trees.entry_values * self._spread + self._centre)

        return run_all(convert, self._boosters, self._threads)

    def _advance(self, booster: Any, done: int, rounds: int) -> float:
        # LightGBM keeps its verbosity per thread, and this may be a new one.
        booster.reset_parameter({"verbose": -1, "num_leaves": self._recipe.leaves_at(done)})
        for _ in range(rounds):
            booster.update()
        return booster.eval_valid()[0][2] if self._is_checked else np.nan
