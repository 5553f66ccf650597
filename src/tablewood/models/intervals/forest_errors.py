"""A forest's held-out errors. Each function copies the rows that it needs, and returns the work that is left."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tablewood.engine.bags import Bagging, bagging, out_of_bag
from tablewood.engine.ensemble import Ensemble
from tablewood.engine.grow.forest import grow_forest
from tablewood.engine.predict import mean_of_leaves
from tablewood.models.folds import random_folds
from tablewood.models.intervals.held_out import SEED, HeldOut, pick, sample
from tablewood.models.job import Rows
from tablewood.models.settings import settle
from tablewood.models.training import Training
from tablewood.table.encoders.text import TARGET_MEANS
from tablewood.table.schema import Schema

_LEAST_TREES_OUT = 7  # the mean of fewer errs much more than the whole forest does
_MOST_TREES = 32  # of a forest that is grown again
_MOST_ROWS, _MOST_CELLS = 200_000, 1 << 23  # that it learns from
_ENOUGH_HELD_OUT = 3_000


def leaves_enough_out(plan: Bagging, trees: int) -> bool:
    return plan.draws > 0 and trees * math.exp(-plan.draws / plan.n_units) >= _LEAST_TREES_OUT


def from_bags(
    trees: Ensemble, plan: Bagging, seeds: np.ndarray, matrix: np.ndarray, training: Training, threads: int
) -> Callable[[], HeldOut]:
    chosen = sample(*matrix.shape)
    rows, groups = Rows(matrix, training.values, training.weights).take(chosen), pick(training.groups, chosen)

    def held_out() -> HeldOut:
        flags = out_of_bag(plan, seeds, threads)[:, chosen >> 3] >> (chosen & 7).astype(np.uint8) & 1
        raw = mean_of_leaves(trees, rows.matrix, threads, np.packbits(flags, axis=1, bitorder="little"))
        return HeldOut.of(rows, raw, groups).take(~np.isnan(raw[:, 0]))

    return held_out


def from_folds(
    settings: dict[str, Any], seeds: np.ndarray, schema: Schema | None, whole: Training, cross_fit: bool, threads: int
) -> Callable[[], HeldOut]:
    """For a single tree, or a forest with few rows out of bag: the same model is grown without each fold."""
    width = whole.rows.shape[1] if isinstance(whole.rows, np.ndarray) else len(whole.rows.typed)
    training = whole.take(sample(len(whole.values), width, _MOST_ROWS, _MOST_CELLS))

    def predict(train: Training, valid: Training) -> np.ndarray:
        own_schema, matrix = train.encode(cross_fit)
        _, draws, rules = settle(settings, len(matrix), matrix.shape[1], 0)
        plan = bagging(len(matrix), draws, train.weights, train.groups)
        trees = grow_forest(matrix, train.values, rules, plan, seeds[:_MOST_TREES], threads)
        return mean_of_leaves(trees, _encode(own_schema, valid), threads)

    def held_out() -> HeldOut:
        raw, count = np.full((len(training.values), 1), np.nan), 0
        for train, valid in random_folds(training, SEED):
            if count < _ENOUGH_HELD_OUT:
                raw[valid], count = predict(training.take(train), training.take(valid)), count + len(valid)
        chosen = np.flatnonzero(~np.isnan(raw))[sample(count, width)]
        held = training.take(chosen)
        matrix = _encode(schema, held)
        if schema is not None:  # these hold the rows' own targets, and so would give their errors away
            matrix[:, [feature.part in TARGET_MEANS for feature in schema.features]] = 0
        return HeldOut.of(Rows(matrix, held.values, held.weights), raw[chosen], held.groups)

    return held_out


def _encode(schema: Schema | None, training: Training) -> np.ndarray:
    return np.asarray(training.rows) if schema is None else schema.encode(training.rows)
