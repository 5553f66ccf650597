"""Detours and sweeps agree with predicting the changed rows, one tree and one row at a time."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

from tablewood.engine.bags import bagging
from tablewood.engine.detour.lists import even_blocks
from tablewood.engine.detour.swap import swap
from tablewood.engine.detour.sweep import Axis, sweep
from tablewood.engine.grow.forest import grow_forest
from tablewood.engine.grow.node import Rules

RNG = np.random.default_rng(0)
X = RNG.normal(size=(800, 6))
X[:, 4:] = RNG.integers(3, size=(800, 2))  # few values, so that swaps repeat
X[RNG.random(X.shape) < 0.1] = np.nan
SHAPES = [(1, 800), (5, 800), (1, 2)]  # (outputs, draws); two draws give some lone leaves


@cache
def forest(outputs, draws):
    y = np.random.default_rng(1).integers(0, max(outputs, 3), len(X)).astype(float)
    seeds = np.random.SeedSequence(0).generate_state(6, np.uint64)
    return grow_forest(
        X, y, Rules(outputs, 3, 1 + (draws > 2), 99, 0, False, False), bagging(800, draws, None), seeds, 2
    )


def predict(trees, rows, wanted=None):
    nodes = np.repeat(trees.roots[:, None], len(rows), axis=1)
    while (going := nodes >= 0).any():
        splits = trees.splits[nodes[going]]
        values = rows[going.nonzero()[1], splits["feature"]].astype(float)
        right = np.where(np.isnan(values), splits["gaps_right"], values > splits["threshold"])
        nodes[going] = splits["child"][np.arange(len(splits)), right]
    values = trees.values_of(~nodes.ravel()).reshape(*nodes.shape, -1)
    weights = np.ones(nodes.shape) if wanted is None else wanted
    with np.errstate(invalid="ignore"):
        return (values * weights[..., None]).sum(axis=0) / weights.sum(axis=0)[:, None]


def changed(rows, *changes):
    rows = rows.copy()
    for features, values in changes:
        rows[:, list(features)] = values
    return rows


def check_swaps(trees, rows, n_swaps, wanted=None, only=None):
    others = [X[RNG.permutation(len(X))[: len(rows)]].astype(rows.dtype) for _ in range(n_swaps)]
    groups = [(3,), (0, 5), (), (4,), (1,)]  # feature 2 is never swapped
    own, found = swap(trees, rows, others, groups, wanted, only)
    chosen = slice(None) if only is None else (np.arange(len(rows))[:, None], only[:, None])
    np.testing.assert_allclose(own, predict(trees, rows, wanted)[chosen], atol=1e-12)
    for (index, group), (turn, other) in product(enumerate(groups), enumerate(others)):
        expected = predict(trees, changed(rows, (group, other[:, list(group)])), wanted)
        np.testing.assert_allclose(found[index, :, turn], expected[chosen], atol=1e-12)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("n_rows", "n_swaps"), [(1, 1), (8, 7), (9, 2), (300, 5)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_swaps_equal_predictions_of_the_swapped_rows(shape, n_rows, n_swaps, dtype):
    check_swaps(forest(*shape), X[:n_rows].astype(dtype), n_swaps)


@pytest.mark.parametrize("shape", SHAPES)
def test_swaps_use_only_the_wanted_trees(shape):
    wanted = RNG.random((6, 200)) < 0.3
    assert not wanted.any(axis=0).all()
    check_swaps(forest(*shape), X[:200], 3, wanted)


def test_swaps_can_give_one_output_of_each_row():
    check_swaps(forest(5, 800), X[:200], 3, RNG.random((6, 200)) < 0.6, RNG.integers(5, size=200))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("sizes", [(1,), (56,), (130,), (5, 7), (60, 2), (2, 57)])
@pytest.mark.parametrize(("n_rows", "dtype"), [(1, np.float64), (9, np.float32), (50, np.float64)])
def test_sweeps_equal_predictions_at_every_point(shape, sizes, n_rows, dtype):
    trees, rows = forest(*shape), X[:n_rows].astype(dtype)
    owned = [[1, 4], [0]]  # the points are in no order, and some are gaps
    axes = [
        Axis(np.array(own), X[100 : 100 + size, own].astype(dtype)) for own, size in zip(owned, sizes, strict=False)
    ]
    tables = [
        changed(rows, *((axis.features, axis.values[point]) for axis, point in zip(axes, points, strict=True)))
        for points in np.ndindex(sizes)
    ]
    expected = np.moveaxis(predict(trees, np.vstack(tables)).reshape(*sizes, n_rows, -1), -1, 0)
    np.testing.assert_allclose(sweep(trees, rows, axes), expected, atol=1e-12)
    np.testing.assert_allclose(sweep(trees, rows, axes, summed=True)[..., 0], expected.sum(axis=-1), atol=1e-10)


@pytest.mark.parametrize("value", [0.1, -0.1, 0.0, 1e-45, 3e38, np.inf, -np.inf])
def test_float32_rows_meet_thresholds_that_float32_cannot_hold(value):
    trees, value = forest(1, 800), float(np.float32(value))
    splits, rows = trees.splits.copy(), np.full((3, 6), value, np.float32)
    near = [np.nextafter(value, -np.inf), value, np.nextafter(value, np.inf), 1e300, -1e300, -1e-300]
    splits["threshold"] = RNG.choice(near, len(splits))
    trees = replace(trees, splits=splits)
    np.testing.assert_allclose(swap(trees, rows, [rows], [(0,)])[0], predict(trees, rows))


@pytest.mark.parametrize(("n_rows", "most"), [(1, 0), (5, 1), (100, 8192), (1000, 300), (16_385, 8192)])
def test_blocks_cover_the_rows_within_their_limit(n_rows, most):
    parts = [range(n_rows)[part] for part in even_blocks(n_rows, most)]
    assert [row for part in parts for row in part] == list(range(n_rows))
    assert max(map(len, parts)) <= max(most, 1)
