"""The kernels' values before any balancing, against the definitions."""

from functools import cache
from itertools import combinations
from math import comb

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from tablewood.engine.ensemble import SPLIT, Ensemble
from tablewood.engine.predict import mean_of_leaves
from tablewood.engine.shapley import sharing
from tablewood.engine.shapley.points import TOLERANCE, points_for, rule
from tablewood.engine.shapley.sharing import share_out
from tablewood.explain.subject import as_subject

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 6)).astype(np.float32)
Y = X[:, 0] * X[:, 1] + np.abs(X[:, 2]) + X[:, 3] + X[:, 5]
X[RANDOM.random(X.shape) < 0.1] = np.nan


@cache
def forest(classes):
    model = (RandomForestClassifier if classes else RandomForestRegressor)(3, max_leaf_nodes=25, random_state=0)
    return model.fit(X, np.digitize(Y, [0, 1, 2]) if classes else Y, np.random.default_rng(1).random(len(Y)))


def sides(tree, node, row):
    """The child that the row takes, and the other."""
    value, children = row[tree.feature[node]], (tree.children_left[node], tree.children_right[node])
    return (
        children
        if (tree.missing_go_to_left[node] if np.isnan(value) else value <= tree.threshold[node])
        else children[::-1]
    )


def expected(tree, row, known, node=0):
    if tree.children_left[node] < 0:
        return tree.value[node, 0]
    children, weights = sides(tree, node, row), tree.weighted_n_node_samples
    if known[tree.feature[node]]:
        return expected(tree, row, known, children[0])
    return sum(expected(tree, row, known, child) * weights[child] for child in children) / weights[node]


def brute_force(model, row, players):
    @cache
    def worth(team):
        return np.mean([expected(one.tree_, row, np.isin(players, team)) for one in model.estimators_], axis=0)

    everyone = range(players.max() + 1)
    values = np.zeros((len(everyone), len(worth(()))))
    for player in everyone:
        for size in everyone:
            for team in combinations([other for other in everyone if other != player], size):
                gain = worth(tuple(sorted((*team, player)))) - worth(team)
                values[player] += gain / len(everyone) / comb(len(everyone) - 1, size)
    return worth(()), values


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("players", [np.arange(6), np.array([0, 2, 0, 1, 0, 2])])
def test_shap_values_are_the_shapley_values(classes, players):
    baseline, values = share_out(as_subject(forest(classes)).trees, X[:19], players, players.max() + 1, "shap", 1)
    for row, found in zip(X, values, strict=False):
        empty, exact = brute_force(forest(classes), row, players)
        np.testing.assert_allclose(baseline, empty, atol=1e-6)
        np.testing.assert_allclose(found, exact, atol=2e-6)


@pytest.mark.parametrize("classes", [False, True])
def test_path_values_follow_the_rows_own_path(classes):
    _, values = share_out(as_subject(forest(classes)).trees, X, np.arange(6), 6, "path", 2)
    exact = np.zeros(values.shape)
    for tree in (one.tree_ for one in forest(classes).estimators_):
        for row, own in zip(X, exact, strict=True):
            node = 0
            while tree.children_left[node] >= 0:
                child = sides(tree, node, row)[0]
                own[tree.feature[node]] += (tree.value[child, 0] - tree.value[node, 0]) / 3
                node = child
    np.testing.assert_allclose(values, exact, atol=2e-6)


def chain(features, weights, values):
    """Each split sends a leaf to the left, for a value below its depth less 200, and goes on to the right."""
    depth, empty = len(features), np.empty(0, np.int32)
    splits = np.zeros(depth, SPLIT)
    splits["feature"], splits["threshold"] = features, np.arange(depth) - 200
    splits["child"] = np.column_stack([~np.arange(depth), np.append(np.arange(1, depth), ~depth)])
    starts, weights = np.array([0, depth + 1], np.int32), weights.astype(np.float32)
    return Ensemble(features.max() + 1, 1, starts[:1], starts, splits, weights, empty, empty.astype("u2"), values)


@pytest.mark.parametrize("n_features", [1, 7, 150])
@pytest.mark.parametrize("decay", [1.0, 0.6, 1.5])
@pytest.mark.parametrize("unit", [1.0, 1e250])
def test_values_add_up_150_levels_deep(n_features, decay, unit):
    random = np.random.default_rng(n_features)
    trees = chain(np.arange(150) % n_features, decay ** np.arange(151.0), random.normal(size=151) * unit)
    rows = np.where(random.random((200, n_features)) < random.random((200, 1)), 0, random.uniform(-210, -40, (200, 1)))
    baseline, values = share_out(trees, rows, np.arange(n_features), n_features, "shap", 2)
    np.testing.assert_allclose(baseline + values.sum(axis=1), mean_of_leaves(trees, rows, 1), atol=3e-5 * unit, rtol=0)


@pytest.mark.parametrize("players", [5, 14, 33, 150])
def test_the_points_keep_their_error_bound(players):
    random = np.random.default_rng(players)
    shares = random.random((500, players - 1, 1)) ** np.exp(random.normal(0, 3, (500, 1, 1)))
    passes = random.random(shares.shape) < random.random((500, 1, 1))

    def integrals(points):
        t, weights = rule(points)
        return (shares * (1 - t) + passes * t).prod(axis=1) @ weights

    assert np.abs(integrals(points_for(players)) - integrals(players)).max() <= TOLERANCE / players


@pytest.mark.parametrize("method", ["shap", "path"])
def test_threads_waves_and_other_rows_change_nothing(method, monkeypatch):
    monkeypatch.setattr(sharing, "_PLAN_LEAVES", 1)
    trees, players = as_subject(forest(True)).trees, np.arange(6)
    alone = share_out(trees, X, players, 6, method, 1)[1]
    monkeypatch.setattr(sharing, "_LEAVES_AT_ONCE", 1)
    np.testing.assert_array_equal(share_out(trees, X, players, 6, method, 3)[1], alone)
    np.testing.assert_array_equal(share_out(trees, X[77:78], players, 6, method, 2)[1], alone[77:78])
