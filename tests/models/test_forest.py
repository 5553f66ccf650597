"""The forests' parameters mean what scikit-learn's do, and the forests learn what is planted."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_digits, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import log_loss, r2_score, roc_auc_score, root_mean_squared_error

import tablewood as tw
from tablewood import ForestClassifier, ForestRegressor

X, Y = make_friedman1(3000, 8, noise=1, random_state=0)
TRAIN, TEST = slice(2000), slice(2000, None)
LABELS = np.array(["low", "middle", "high"])[np.digitize(Y, [10, 18])]
EQUAL = {"n_estimators": 60, "max_features": 0.5, "min_samples_leaf": 5, "random_state": 0}


def test_regression_is_as_good_as_scikit_learns():
    ours, theirs = (
        make(oob_score=True, **EQUAL).fit(X[TRAIN], Y[TRAIN]) for make in (ForestRegressor, RandomForestRegressor)
    )
    errors = [root_mean_squared_error(Y[TEST], model.predict(X[TEST])) for model in (ours, theirs)]
    assert errors[0] < 1.03 * errors[1]
    assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.015)
    assert ours.oob_score_ == pytest.approx(r2_score(Y[TRAIN], ours.oob_prediction_))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.03)


def test_many_classes_are_as_good_as_scikit_learns():
    images, digits = load_digits(return_X_y=True)
    ours, theirs = (make(**EQUAL).fit(images[::2], digits[::2]) for make in (ForestClassifier, RandomForestClassifier))
    losses = [log_loss(digits[1::2], model.predict_proba(images[1::2]).clip(1e-9)) for model in (ours, theirs)]
    assert losses[0] < 1.03 * losses[1]


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(("make", "y"), [(ForestRegressor, Y), (ForestClassifier, LABELS)])
def test_the_same_seed_gives_the_same_model_at_any_thread_count(make, y, exact):
    one, many, other = (
        make(24, exact=exact, n_jobs=jobs, random_state=seed).fit(X, y) for jobs, seed in [(1, 3), (5, 3), (1, 4)]
    )
    assert one.ensemble_.splits.tobytes() == many.ensemble_.splits.tobytes() != other.ensemble_.splits.tobytes()
    np.testing.assert_array_equal(one.predict(X), many.predict(X))


def test_the_order_of_the_columns_does_not_change_the_model():
    table = tw.demo_table(2000).drop("price")
    for rows, reordered in [(X, X[:, ::-1]), (table, table.select(table.columns[::-1]))]:
        one, other = (ForestRegressor(10, random_state=0).fit(some[TRAIN], Y[TRAIN]) for some in (rows, reordered))
        np.testing.assert_array_equal(one.predict(rows), other.predict(reordered))


def test_limits_on_the_trees_hold():
    def leaves(**limits):
        return [np.bincount(tree) for tree in ForestRegressor(5, random_state=0, **limits).fit(X, Y).apply(X).T]

    assert {len(tree) for tree in leaves(max_depth=3)} == {8}
    assert {len(tree) for tree in leaves(max_leaf_nodes=11)} == {11}
    assert min(tree.min() for tree in leaves(min_samples_leaf=0.05, bootstrap=False)) >= 150
    assert max(len(tree) for tree in leaves(max_samples=40, min_samples_leaf=1)) <= 40


def test_one_feature_per_split_is_a_fair_draw():
    forest = ForestRegressor(800, max_features=1, max_depth=1, random_state=0).fit(X[:300], Y[:300])
    assert np.bincount(forest.ensemble_.splits["feature"]) == pytest.approx([100] * 8, abs=35)


def test_identical_columns_share_the_importance():
    forest = ForestRegressor(100, max_features=None, random_state=0).fit(np.repeat(X[:, :1].round(1), 3, axis=1), Y)
    assert forest.feature_importances_ == pytest.approx([1 / 3] * 3, abs=0.12)


def test_a_warm_start_gives_the_forest_that_one_fit_would():
    table = pl.DataFrame({"a": X[:, 0], "level": LABELS})
    whole = ForestRegressor(50, oob_score=True, random_state=0).fit(table, Y)
    grown = ForestRegressor(30, oob_score=True, warm_start=True, random_state=0).fit(table, Y)
    grown.set_params(n_estimators=50).fit(table, Y)
    np.testing.assert_array_equal(grown.predict(table), whole.predict(table))
    np.testing.assert_array_equal(grown.oob_prediction_, whole.oob_prediction_)
    with pytest.raises(tw.TablewoodError, match="mean target of each text level"):
        grown.set_params(n_estimators=60).fit(table[TRAIN], Y[TRAIN])
    with pytest.raises(tw.TablewoodError, match="fewer than the 50"):
        grown.set_params(n_estimators=10).fit(table, Y)


def test_a_warm_start_on_other_rows_keeps_the_earlier_trees_and_gives_no_out_of_bag_score():
    forest = ForestRegressor(30, oob_score=True, warm_start=True, random_state=0).fit(X[TRAIN], Y[TRAIN])
    before = forest.predict_trees(X)
    with pytest.raises(tw.TablewoodError, match="no honest out-of-bag"):
        forest.set_params(n_estimators=40).fit(X, Y)
    after = forest.set_params(oob_score=False).fit(X, Y).predict_trees(X)
    assert after.shape == (3000, 40)
    np.testing.assert_array_equal(after[:, :30], before)


@pytest.mark.parametrize("bootstrap", [False, True])
def test_weights_set_the_mean_and_a_zero_weight_removes_a_row(bootstrap):
    y, weights = np.tile([0.0, 10.0, 1e9], 1000), np.tile([3, 1, 0], 1000)
    forest = ForestRegressor(50, bootstrap=bootstrap, random_state=0).fit(np.zeros((3000, 1)), y, weights)
    assert forest.predict([[0]]) == pytest.approx([2.5], abs=0.1)


@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize(
    ("class_weight", "shares"),
    [
        (None, [0.1, 0.3, 0.6]),
        ("balanced", [1 / 3] * 3),
        ("balanced_subsample", [1 / 3] * 3),
        ({"a": 11}, [0.55, 0.15, 0.3]),
        ({"a": 11, "b": 1, "c": 1, "absent": 5}, [0.55, 0.15, 0.3]),
    ],
)
def test_class_weights_set_the_shares(class_weight, shares, bootstrap):
    forest = ForestClassifier(50, class_weight=class_weight, bootstrap=bootstrap, random_state=0)
    forest.fit(np.zeros((2000, 1)), np.repeat(["a", "b", "c"], [200, 600, 1200]))
    assert forest.predict_proba([[0]])[0] == pytest.approx(shares, abs=0.01)


def test_the_views_of_the_trees_agree_with_the_prediction():
    forest = ForestRegressor(20, random_state=0).fit(X[TRAIN], Y[TRAIN])
    each = forest.predict_trees(X[TEST])
    np.testing.assert_allclose(each.mean(axis=1), forest.predict(X[TEST]))
    np.testing.assert_allclose(each.std(axis=1), forest.predict_spread(X[TEST]))
    expected = [root_mean_squared_error(Y[TEST], each[:, :count].mean(axis=1)) for count in range(1, 21)]
    np.testing.assert_allclose(forest.error_by_trees(X[TEST], Y[TEST]), expected)


@pytest.mark.parametrize("y", [LABELS, Y > 14])
def test_the_views_of_a_classifiers_trees_agree_with_its_probabilities(y):
    forest = ForestClassifier(40, oob_score=True, random_state=0).fit(X, y)
    np.testing.assert_allclose(forest.predict_trees(X).mean(axis=1), forest.predict_proba(X))
    assert forest.predict_spread(X).shape == forest.oob_decision_function_.shape == (3000, len(set(y)))
    for rows in (X, X[:1], X[:0]):
        np.testing.assert_allclose(forest.predict_spread(rows), forest.predict_trees(rows).std(axis=1), atol=1e-15)
    assert forest.error_by_trees(X, y, "accuracy")[-1] == pytest.approx(forest.score(X, y))
    assert forest.oob_score_ == np.mean(forest.oob_prediction_ == y) < forest.score(X, y)


def test_a_log_target_comes_back_in_its_own_units():
    prices = np.exp(Y / 3)
    logs = ForestRegressor(30, oob_score=True, random_state=0).fit(X, np.log1p(prices))
    forest = ForestRegressor(30, oob_score=True, log_target=True, random_state=0).fit(X, prices)
    np.testing.assert_allclose(forest.predict(X), np.expm1(logs.predict(X)))
    np.testing.assert_allclose(forest.oob_prediction_, np.expm1(logs.oob_prediction_))


@pytest.mark.parametrize("rows", [5_000, 40_000])
@pytest.mark.parametrize("seed", range(3))
def test_on_coin_flips_a_text_column_of_2000_levels_scores_at_chance(seed, rows):
    rng = np.random.default_rng(seed)
    table = pl.DataFrame({"code": [f"k{level}" for level in rng.integers(2000, size=rows)], "x": rng.random(rows)})
    flips = rng.integers(2, size=rows)
    forest = ForestClassifier(50, oob_score=True, random_state=0).fit(table, flips)
    assert forest.oob_score_ == pytest.approx(0.5, abs=0.025)


def test_where_levels_do_matter_the_out_of_bag_score_is_not_above_that_of_new_rows():
    rng = np.random.default_rng(0)
    levels = rng.integers(2000, size=40_000)
    table, y = (
        pl.DataFrame({"code": [f"k{n}" for n in levels]}),
        rng.normal(size=2000)[levels] + rng.normal(size=40_000),
    )
    forest = ForestRegressor(50, oob_score=True, random_state=0).fit(table[:20_000], y[:20_000])
    assert 0.35 < forest.oob_score_ < forest.score(table[20_000:], y[20_000:]) + 0.02


@pytest.mark.filterwarnings("ignore:Cells with a level")
@pytest.mark.parametrize("noise_columns", [0, 5])
def test_a_tree_cannot_read_a_rows_label_from_the_mean_of_its_levels_other_rows(noise_columns):
    rng = np.random.default_rng(0)
    levels = rng.integers(2000, size=26_000)
    y = rng.logistic(size=26_000) < rng.normal(0, 2, 2000)[levels]
    noise = {f"x{n}": rng.random(26_000) for n in range(noise_columns)}
    table = pl.DataFrame({"code": [f"k{n}" for n in levels], **noise})
    forest = ForestClassifier(100, oob_score=True, random_state=0).fit(table[:6000], y[:6000])
    on_new_rows = roc_auc_score(y[6000:], forest.predict_proba(table[6000:])[:, 1])
    assert on_new_rows > 0.69
    assert roc_auc_score(y[:6000], forest.oob_decision_function_[:, 1]) < on_new_rows + 0.02


def test_balanced_classes_keep_every_row_out_of_some_bags_and_noise_at_chance():
    rng = np.random.default_rng(2)
    table, y = {"code": [f"k{n}" for n in rng.integers(2000, size=10_000)]}, rng.random(10_000) < 0.05
    forest = ForestClassifier(class_weight="balanced", oob_score=True, random_state=0).fit(table, y)
    # A leak would lift it far above a half. Out-of-bag rows lean the other way, since their own class is left out.
    assert 0.43 < roc_auc_score(y, forest.oob_decision_function_[:, 1]) < 0.53


def test_a_few_fractions_can_be_classes():
    stars = np.round(X[:, 0] * 8) / 2
    assert ForestClassifier(10, max_features=None).fit(X, stars).score(X, stars) > 0.99


def test_a_subclass_fits_and_saves_as_its_parent(tmp_path):
    class Small(ForestRegressor):
        def __init__(self, trees=3):
            super().__init__(trees)
            self.trees = trees

    (small := Small().fit(X, Y)).save(tmp_path / "small.tw")
    np.testing.assert_array_equal(tw.load(tmp_path / "small.tw").predict(X), small.predict(X))


def test_one_positive_in_a_thousand_is_learned():
    rows = np.random.default_rng(0).normal(size=(200_000, 8))
    y = (rows[:, 0] > 1.86) & (rows[:, 1] > 1.86)
    forest = ForestClassifier(20, random_state=0).fit(rows[::2], y[::2])
    assert y.mean() == pytest.approx(0.001, abs=0.0002)
    assert forest.predict(rows[1::2])[y[1::2]].mean() > 0.9
    assert roc_auc_score(y[1::2], forest.predict_proba(rows[1::2])[:, 1]) > 0.99


def test_a_gap_that_training_never_showed_follows_the_larger_side():
    x = np.arange(100.0)[:, None]
    for cut, expected in [(20, 1), (80, 0)]:
        assert ForestRegressor(1, bootstrap=False).fit(x, x[:, 0] > cut).predict([[np.nan]]) == [expected]


@pytest.mark.parametrize("base", [10**9, 2**53, 20180130])
def test_neighbouring_integers_stay_distinct(base):
    ids = np.tile([0, 1, 2], 30)
    np.testing.assert_array_equal(ForestClassifier(5).fit(base + ids[:, None], ids).predict(base + ids[:, None]), ids)


def test_rows_without_a_target_are_left_out_and_counted():
    y = np.where(np.arange(3000) < 2000, Y, np.nan)
    with pytest.warns(tw.TablewoodWarning, match="1,000 of 3,000 rows"):
        forest = ForestRegressor(40, oob_score=True, random_state=0).fit(X, y)
    np.testing.assert_array_equal(
        forest.predict(X), ForestRegressor(40, random_state=0).fit(X[TRAIN], Y[TRAIN]).predict(X)
    )
    np.testing.assert_array_equal(np.isnan(forest.oob_prediction_), np.isnan(y))
    assert forest.score(X, y) == r2_score(Y[TRAIN], forest.predict(X[TRAIN]))


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, (X[:0], Y[:0]), "empty"),
        ({}, (X, np.ones(3000)), "constant"),
        ({}, (X, Y[:10]), "3,000 rows, but 'y' has 10"),
        ({}, (X, "price"), "names no column"),
        ({}, (X, np.r_[np.inf, Y[1:]]), "infinite"),
        ({"log_target": True}, (X, Y - 10), "negative"),
        ({}, (X, Y, np.r_[-1, np.ones(2999)]), "negative in 1 rows"),
        ({}, (X, Y, np.zeros(3000)), "zero for every row"),
        ({}, (X, Y, np.full(3000, np.nan)), "missing or infinite"),
        ({"max_features": 1.5}, (X, Y), "max_features=1.5"),
        ({"n_estimators": 0}, (X, Y), "n_estimators=0"),
        ({"min_samples_leaf": 0}, (X, Y), "min_samples_leaf=0"),
        ({"max_leaf_nodes": 1}, (X, Y), "max_leaf_nodes=1"),
        ({"n_jobs": 0}, (X, Y), "n_jobs=0"),
        ({"bootstrap": False, "oob_score": True}, (X, Y), "needs bootstrap=True"),
    ],
)
def test_bad_input_is_named_and_leaves_the_earlier_model_whole(parameters, arguments, message):
    forest = ForestRegressor(3).fit(X, Y)
    before = forest.predict(X)
    with pytest.raises(tw.TablewoodError, match=message):
        forest.set_params(**parameters).fit(*arguments)
    np.testing.assert_array_equal(forest.set_params(n_jobs=None).predict(X), before)
