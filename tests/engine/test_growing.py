"""Trees are checked against the rows that they were grown from, by brute force, and against scikit-learn."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tablewood.engine.bags import bagging
from tablewood.engine.grow.forest import grow_forest
from tablewood.engine.grow.node import Rules
from tablewood.engine.impurity import impurity_decreases
from tablewood.engine.predict import find_leaves, mean_of_leaves
from tablewood.engine.soundness import check_ensemble


def grow(X, y, classes=0, weights=None, min_leaf=1, depth=10**6, leaves=0, exact=False, features=None, seed=0):
    rules = Rules(classes if classes > 2 else 1, features or X.shape[1], min_leaf, depth, leaves, exact, False)
    seeds = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return grow_forest(X, y.astype(float), rules, bagging(len(y), 0, weights), seeds, 1)


def mixed_table(rng, n_rows, n_columns):
    makers = [
        lambda: rng.normal(size=n_rows),
        lambda: rng.integers(0, rng.integers(1, 20), n_rows),
        lambda: rng.random(n_rows) < 0.02,
        lambda: rng.exponential(size=n_rows) * (rng.random(n_rows) < 0.3),
        lambda: rng.choice([-np.inf, 0, 1e-7, 1e9, 1e9 + 1, np.inf], n_rows),
    ]
    X = np.column_stack([makers[rng.integers(5)]() for _ in range(n_columns)]).astype(float)
    X[rng.random(X.shape) < rng.choice([0, 0, 0.1, 0.95], n_columns)] = np.nan
    return X


def outputs_of(y, classes):
    return np.eye(classes)[y] if classes > 2 else y[:, None].astype(float)


def gain(outputs, weights, right):
    def score(rows):
        return ((weights[rows] @ outputs[rows]) ** 2).sum() / weights[rows].sum()

    return score(right) + score(~right) - score(right | ~right)


def best_gain(X, outputs, weights, min_leaf):
    sides = [(x > cut) | (np.isnan(x) & gaps) for x in X.T for cut in np.unique(x[x == x]) for gaps in (False, True)]
    allowed = [right for right in sides if min_leaf <= right.sum() <= len(right) - min_leaf]
    return max((gain(outputs, weights, right) for right in allowed), default=None)


def random_problem(seed, sizes, widths):
    rng = np.random.default_rng(seed)
    n_rows, classes = int(rng.choice(sizes)), int(rng.choice([0, 2, 3, 40]))
    X = mixed_table(rng, n_rows, int(rng.choice(widths)))
    signal = np.nan_to_num(X[:, 0], nan=1, posinf=2, neginf=-2).clip(-2, 2) + rng.normal(size=n_rows)
    y = (signal * 2).astype(int) % classes if classes else signal
    weights = rng.uniform(0.2, 3, n_rows) if seed % 2 else np.ones(n_rows)
    return rng, X, y, classes, weights


@pytest.mark.parametrize("seed", range(120))
def test_every_leaf_holds_the_mean_of_the_rows_that_reach_it(seed):
    rng, X, y, classes, weights = random_problem(seed, [2, 9, 17, 161, 700, 5000], [1, 7, 8, 9, 16, 17, 45])
    limits = {"min_leaf": int(rng.choice([1, 1, 5, 60])), "leaves": int(rng.choice([0, 0, 2, 13]))}
    features = int(rng.integers(1, X.shape[1] + 1))
    tree = grow(X, y, classes, weights, exact=seed % 5 == 0, features=features, **limits)
    check_ensemble(tree)
    reached = find_leaves(tree, X, 1)[:, 0]
    assert np.bincount(reached, minlength=len(tree.leaf_weights)).min() >= min(limits["min_leaf"], len(y))
    assert len(tree.leaf_weights) <= (limits["leaves"] or len(y))
    sums = np.column_stack([np.bincount(reached, weights * output) for output in outputs_of(y, classes).T])
    np.testing.assert_allclose(
        mean_of_leaves(tree, X, 1), (sums.T / np.bincount(reached, weights)).T[reached], atol=1e-5
    )
    np.testing.assert_allclose(tree.leaf_weights, np.bincount(reached, weights / weights.mean()), rtol=1e-5)


@pytest.mark.parametrize("seed", range(40))
def test_without_limits_only_identical_rows_share_an_impure_leaf(seed):
    _, X, y, classes, weights = random_problem(seed, [30, 400, 3000], [2, 20])
    reached = find_leaves(grow(X, y, classes, weights, features=1), X, 1)[:, 0]
    for leaf in np.unique(reached):
        rows = np.nan_to_num(X[reached == leaf], nan=-77)
        assert np.ptp(y[reached == leaf]) == 0 or (rows == rows[0]).all()


@pytest.mark.parametrize(("exact", "sizes", "tolerance"), [(True, [15, 90, 300], 1e-5), (False, [6, 11, 16], 1e-2)])
@pytest.mark.parametrize("seed", range(40))
def test_the_split_is_the_best_that_brute_force_finds(seed, exact, sizes, tolerance):
    rng, X, y, classes, weights = random_problem(seed, sizes, [1, 5] if exact else [1, 5, 12, 40])
    min_leaf, outputs = int(rng.choice([1, 3])), outputs_of(y, classes)
    right = find_leaves(grow(X, y, classes, weights, min_leaf, depth=1, exact=exact), X, 1)[:, 0] > 0
    expected = best_gain(X, outputs, weights, min_leaf)
    if expected is None or np.ptp(y) == 0:
        assert not right.any()
    else:
        assert gain(outputs, weights, right) == pytest.approx(expected, rel=tolerance, abs=1e-3 * tolerance)


@pytest.mark.parametrize("limits", [{"depth": 5}, {"leaves": 12}, {"min_leaf": 90}])
@pytest.mark.parametrize("classes", [0, 2, 5])
def test_an_exhaustive_tree_is_scikit_learns(classes, limits):
    rng = np.random.default_rng(1)
    X, weights = rng.normal(size=(6000, 5)).astype(np.float32), rng.integers(1, 9, 3000) + rng.random(3000)
    y = X[:, 0] * X[:, 1] + X[:, 2] + 2 * rng.normal(size=6000)
    y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y
    X[rng.random(X.shape) < [0, 0.2, 0.2, 0, 0]] = np.nan
    limits = {"min_leaf": 25} | limits
    names = {"depth": "max_depth", "leaves": "max_leaf_nodes", "min_leaf": "min_samples_leaf"}
    rival = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(**{names[k]: v for k, v in limits.items()})
    rival.fit(X[:3000], y[:3000], weights)
    tree = grow(X[:3000], y[:3000], classes, weights, exact=True, **limits)
    expected = rival.predict_proba(X)[:, classes == 2 :] if classes else rival.predict(X)[:, None]
    np.testing.assert_allclose(mean_of_leaves(tree, X, 1), expected, atol=1e-5)
    decreases = impurity_decreases(tree, 1)[0]
    np.testing.assert_allclose(decreases / decreases.sum(), rival.feature_importances_, atol=1e-5)


@pytest.mark.parametrize(("n_rows", "exact"), [(100, False), (1000, False), (60_000, False), (200_000, True)])
@pytest.mark.parametrize("seed", range(4))
def test_a_clean_step_is_found_to_the_row(seed, n_rows, exact):
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 3))
    y = X[:, 1] > rng.uniform(0.2, 0.8)
    np.testing.assert_array_equal(mean_of_leaves(grow(X, y, depth=1, exact=exact, seed=seed), X, 1)[:, 0], y)


def test_a_large_node_does_not_end_because_its_window_misses_a_rare_indicator():
    rng = np.random.default_rng(0)
    X, y = np.zeros((100_000, 4)), rng.normal(size=100_000)
    X[:5, 2] = 1
    np.testing.assert_allclose(mean_of_leaves(grow(X, y, min_leaf=5), X[:1], 1), y[:5].mean())


@pytest.mark.parametrize(("offset", "scale"), [(1e12, 1), (0, 1e-200), (0, 1e250)])
def test_the_targets_offset_and_scale_do_not_hide_a_step(offset, scale):
    X = np.random.default_rng(0).random((3000, 4))
    y = offset + scale * (X[:, 2] > 0.4)
    np.testing.assert_array_equal(mean_of_leaves(grow(X, y, depth=1), X, 1)[:, 0], y)


@pytest.mark.parametrize("huge", [1e12, 1e37, 1e99])
def test_one_huge_target_leaves_the_other_rows_their_precision(huge):
    X = np.random.default_rng(0).random((20_000, 4))
    y = np.r_[huge, X[1:, 0]]
    assert np.median(np.abs(mean_of_leaves(grow(X, y, min_leaf=5), X, 1)[:, 0] - y)) < 1e-3


def test_gaps_too_rare_for_the_window_still_learn_their_side():
    X = np.random.default_rng(0).random((200_000, 1))
    y = X[:, 0] > 0.5
    X[np.flatnonzero(y)[:5]] = np.nan
    assert mean_of_leaves(grow(X, y, depth=1), np.array([[np.nan]]), 1) > 0.999
