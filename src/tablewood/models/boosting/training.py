"""Boosting on a job's folds. The model is the mean of its boosters."""

from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.joining import join
from tablewood.engine.predict import mean_of_leaves
from tablewood.models.boosting.race import race
from tablewood.models.boosting.recipe import Recipe
from tablewood.models.boosting.team import Team
from tablewood.models.class_loss import class_loss
from tablewood.models.job import Job
from tablewood.models.links import finish

_OVER_TIME = 2  # boosters on each side of a time split


class Boosted(NamedTuple):
    trees: Ensemble
    recipe: Recipe  # with the rounds that were kept
    losses: np.ndarray  # of shape (looks, 2): the rounds so far, and the held-out loss
    held_out: np.ndarray


def boost(job: Job, recipes: list[Recipe], seed: int, threads: int) -> Boosted:
    """The best on held-out rows of the recipes that finish the race, and of the mean of any two.

    With random folds each booster leaves one out. After a time split, new boosters learn from every row.
    """
    start = partial(_start, job, seed=seed, threads=threads)
    tried = [_result(job, team, threads) for team in race(recipes, start)]

    def held_out(choice: tuple[int, ...]) -> np.ndarray:
        return np.mean([tried[index].held_out for index in choice], axis=0)

    choices = [choice for size in (2, 1) for choice in combinations(range(len(tried)), size)]
    chosen = min(choices, key=lambda choice: _loss(job, held_out(choice))) if len(tried) > 1 else (0,)
    parts = [tried[at].trees if job.past is None else _refit(job, tried[at].recipe, seed, threads) for at in chosen]
    return tried[chosen[0]]._replace(trees=join_means(parts), held_out=held_out(chosen))


def join_means(parts: list[Ensemble]) -> Ensemble:
    """An ensemble whose output is the mean of the parts', however many trees each has."""
    mean_size = sum(part.n_trees for part in parts) / len(parts)
    return join([replace(part, entry_values=part.entry_values * (mean_size / part.n_trees)) for part in parts])


def _start(job: Job, recipe: Recipe, seed: int, threads: int) -> Team:
    if job.past is None:
        return Team(job.rows, job.splits, job.n_classes, recipe, seed, threads)
    return Team(job.past.train, [job.past.valid] * _OVER_TIME, job.n_classes, recipe, seed, threads)


def _result(job: Job, team: Team, threads: int) -> Boosted:
    parts = team.trees()
    trees = join_means(parts)
    if job.past is None:
        pairs = zip(parts, job.splits, strict=True)
        held_out = [mean_of_leaves(part, job.rows.matrix[split.valid], threads) for part, split in pairs]
    else:
        held_out = [mean_of_leaves(trees, job.past.valid.matrix, threads)]
    return Boosted(trees, team.recipe._replace(rounds=team.best_rounds), np.array(team.looks), np.concatenate(held_out))


def _refit(job: Job, recipe: Recipe, seed: int, threads: int) -> Ensemble:
    return join_means(Team(job.rows, [None] * _OVER_TIME, job.n_classes, recipe, seed, threads).train().trees())


def _loss(job: Job, raw: np.ndarray) -> float:
    truth = job.checked_rows
    if not job.n_classes:
        return float(np.average((raw[:, 0] - truth.values) ** 2, weights=truth.weights))
    return class_loss(finish(raw, "log-odds"), truth.values, truth.weights, over_time=job.past is not None)
