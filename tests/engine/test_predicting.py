"""The vectorised walk agrees with following one row down one tree."""

import numpy as np
import pytest

from tablewood.engine.bags import bagging, out_of_bag
from tablewood.engine.grow.forest import grow_forest
from tablewood.engine.grow.node import Rules
from tablewood.engine.predict import _MANY_LEAVES, _ROWS_TO_SORT, find_leaves, mean_of_leaves

RNG = np.random.default_rng(0)
X = np.where(RNG.random((1500, 6)) < 0.1, np.nan, RNG.normal(size=(1500, 6)))
SEEDS = np.random.SeedSequence(0).generate_state(14, np.uint64)


def forest(outputs, draws=1500):
    y = RNG.integers(0, max(outputs, 3), len(X)).astype(float)
    return grow_forest(
        X, y, Rules(outputs, 3, 1 + 2 * (draws > 2), 99, 0, False, False), bagging(1500, draws, None), SEEDS, 2
    )


def walk(trees, row, node):
    while node >= 0:
        threshold, children, feature, gaps_right = trees.splits[node].item()
        node = children[gaps_right if np.isnan(row[feature]) else int(row[feature] > threshold)]
    return ~node


def value(trees, leaf):
    if trees.n_outputs == 1:
        return trees.entry_values[[leaf]]
    entries = slice(*trees.leaf_starts[leaf : leaf + 2])
    return np.bincount(trees.entry_outputs[entries], trees.entry_values[entries], trees.n_outputs)


@pytest.mark.parametrize(("outputs", "draws"), [(1, 1500), (7, 1500), (1, 2)])  # two draws give some lone leaves
@pytest.mark.parametrize("n_rows", [0, 1, 8, 9, 100, 700])
def test_leaves_and_means_agree_with_a_naive_walk(outputs, draws, n_rows):
    trees = forest(outputs, draws)
    for rows in (X[:n_rows], np.nan_to_num(X[:n_rows]).astype(np.float32), np.asfortranarray(X[:n_rows])):
        expected = [[walk(trees, row.astype(float), root) for root in trees.roots] for row in rows]
        assert find_leaves(trees, rows, 2).tolist() == expected
        means = np.reshape([np.mean([value(trees, leaf) for leaf in row], axis=0) for row in expected], (-1, outputs))
        np.testing.assert_allclose(mean_of_leaves(trees, rows, 2), means)


@pytest.mark.parametrize("outputs", [1, 7])
def test_only_the_wanted_trees_are_averaged(outputs):
    trees, wanted = forest(outputs), out_of_bag(bagging(1500, 3000, None), SEEDS, 1)
    flags = np.unpackbits(wanted, axis=1, count=1500, bitorder="little").T[:, :, None]
    values = np.array([[value(trees, leaf) for leaf in row] for row in find_leaves(trees, X, 1)])
    with np.errstate(invalid="ignore"):
        expected = (values * flags).sum(axis=1) / flags.sum(axis=1)
    assert np.isnan(expected).any()
    np.testing.assert_allclose(mean_of_leaves(trees, X, 2, wanted), expected)


def test_a_row_gets_the_same_bits_alone_and_in_a_batch():
    trees = forest(1)
    alone = [mean_of_leaves(trees, X[row : row + 1], 1)[0] for row in range(len(X))]
    np.testing.assert_array_equal(mean_of_leaves(trees, X, 2), alone)


@pytest.mark.parametrize("outputs", [1, 3])
def test_a_large_batch_is_walked_in_another_order_with_the_same_result(outputs):
    rows, y = RNG.normal(size=(9000, 3)), RNG.integers(0, 3, 9000).astype(float)
    seeds = np.arange(16, dtype=np.uint64)
    trees = grow_forest(rows, y, Rules(outputs, 1, 1, 99, 0, False, False), bagging(9000, 9000, None), seeds, 2)
    assert len(rows) >= _ROWS_TO_SORT
    assert trees.tree_starts[1] >= _MANY_LEAVES
    for ask in (find_leaves, mean_of_leaves):
        in_halves = np.concatenate([ask(trees, half, 1) for half in np.split(rows, 2)])
        np.testing.assert_array_equal(ask(trees, rows, 2), in_halves)
        np.testing.assert_array_equal(ask(trees, np.asfortranarray(rows), 2), in_halves)
    means = find_leaves(trees, rows, 2, lambda leaves: leaves.mean(axis=1))
    np.testing.assert_array_equal(means, find_leaves(trees, rows, 2).mean(axis=1))
