"""Boosting on a job's folds. The model is the mean of its boosters."""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.joining import join
from tablewood.engine.predict import mean_of_leaves
from tablewood.models.boosting.recipe import Recipe
from tablewood.models.boosting.team import Team
from tablewood.models.class_loss import class_loss
from tablewood.models.job import Job
from tablewood.models.links import finish

_OVER_TIME = 2  # boosters on each side of a time split
# A recipe is given up unless, at this share of the best one's rounds x learning rate, its loss is within this factor.
_HURDLE_PROGRESS, _HURDLE_LOSS = 0.9, 1.1
_EARLY_PROGRESS = 10.0


class Boosted(NamedTuple):
    trees: Ensemble
    rounds: int
    losses: np.ndarray  # of shape (looks, 2): the rounds so far, and the held-out loss
    held_out: np.ndarray


def boost(job: Job, recipes: list[Recipe], seed: int, threads: int) -> Boosted:
    """The best on held-out rows of the recipes, and the mean of any two.

    With random folds each booster leaves one out. After a time split, new boosters learn from every row.
    """
    tried = [_try(job, recipes[0], seed, threads)]
    for recipe in recipes[1:]:
        best = min(range(len(tried)), key=lambda at: tried[at].losses[:, 1].min())
        tried.append(_try(job, recipe, seed, threads, _hurdle(tried[best], recipes[best], recipe)))

    def held_out(choice: tuple[int, ...]) -> np.ndarray:
        return np.mean([tried[index].held_out for index in choice], axis=0)

    choices = [choice for size in (2, 1) for choice in combinations(range(len(tried)), size)]
    chosen = min(choices, key=lambda choice: _loss(job, held_out(choice)))
    parts = [
        tried[at].trees if job.past is None else _refit(job, recipes[at], tried[at].rounds, seed, threads)
        for at in chosen
    ]
    return tried[chosen[0]]._replace(trees=join_means(parts), held_out=held_out(chosen))


def join_means(parts: list[Ensemble]) -> Ensemble:
    """An ensemble whose output is the mean of the parts', however many trees each has."""
    mean_size = sum(part.n_trees for part in parts) / len(parts)
    return join([replace(part, entry_values=part.entry_values * (mean_size / part.n_trees)) for part in parts])


def _hurdle(best: Boosted, its_recipe: Recipe, recipe: Recipe) -> tuple[float, float]:
    """The rounds by which `recipe` must come near the best so far, and the loss that it must reach."""
    rounds, losses = _HURDLE_PROGRESS * best.rounds, best.losses
    if its_recipe.screened and rounds * its_recipe.rate > _EARLY_PROGRESS:  # rounds on every feature cost far more
        rounds = _EARLY_PROGRESS / its_recipe.rate
        losses = losses[losses[:, 0] <= rounds]
    return rounds * its_recipe.rate / recipe.rate, _HURDLE_LOSS * losses[:, 1].min()


def _try(job: Job, recipe: Recipe, seed: int, threads: int, hurdle: tuple[float, float] = (np.inf, np.inf)) -> Boosted:
    if job.past is None:
        team = Team(job.rows, job.splits, job.n_classes, recipe, seed, threads)
    else:
        team = Team(job.past.train, [job.past.valid] * _OVER_TIME, job.n_classes, recipe, seed, threads)
    rounds, losses = team.train(recipe.rounds, hurdle)
    parts = team.trees(rounds)
    trees = join_means(parts)
    if job.past is not None:
        return Boosted(trees, rounds, losses, mean_of_leaves(trees, job.past.valid.matrix, threads))
    pairs = zip(parts, job.splits, strict=True)
    held_out = [mean_of_leaves(part, job.rows.matrix[split.valid], threads) for part, split in pairs]
    return Boosted(trees, rounds, losses, np.concatenate(held_out))


def _refit(job: Job, recipe: Recipe, rounds: int, seed: int, threads: int) -> Ensemble:
    team = Team(job.rows, [None] * _OVER_TIME, job.n_classes, recipe, seed, threads)
    team.train(rounds)
    return join_means(team.trees(rounds))


def _loss(job: Job, raw: np.ndarray) -> float:
    truth = job.checked_rows
    if not job.n_classes:
        return float(np.average((raw[:, 0] - truth.values) ** 2, weights=truth.weights))
    return class_loss(finish(raw, "log-odds"), truth.values, truth.weights, over_time=job.past is not None)
