import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import tablewood as tw

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")
ESTIMATORS = [tw.TreeRegressor(), tw.TreeClassifier(), tw.OneRRegressor(), tw.OneRClassifier()]
EXPECTED = {
    "check_class_weight_classifiers": "scikit-learn's trees pass by min_weight_fraction_leaf",
}


@parametrize_with_checks(
    ESTIMATORS, expected_failed_checks=lambda model: EXPECTED if hasattr(model, "max_depth") else {}
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("limit", [{"max_depth": 4}, {"max_leaf_nodes": 13}, {"min_samples_leaf": 40}])
def test_the_tree_is_scikit_learns(limit):
    random = np.random.default_rng(0)
    X, new = random.normal(size=(2, 2000, 4)).astype(np.float32)
    y, weights = X[:, 0] * X[:, 1] + X[:, 2] + random.normal(size=2000), random.uniform(0.5, 2, 2000)
    limit = {"min_samples_leaf": 10} | limit  # in a tiny node, several columns tie
    for ours, theirs, target, method in [
        (tw.TreeRegressor, DecisionTreeRegressor, y, "predict"),
        (tw.TreeClassifier, DecisionTreeClassifier, np.digitize(y, [-1, 1]), "predict_proba"),
    ]:
        tree, expected = ours(**limit).fit(X, target, weights), theirs(**limit).fit(X, target, weights)
        assert (tree.get_n_leaves(), tree.get_depth()) == (expected.get_n_leaves(), expected.get_depth())
        np.testing.assert_allclose(getattr(tree, method)(new), getattr(expected, method)(new), atol=1e-6)


def test_tidying_a_threshold_never_moves_a_row():
    X = np.array([[0.3], [0.1 + 0.2], [np.nextafter(0.1 + 0.2, 1)], [1e15 + 1], [1e15 + 2], [1e-300], [2e-300]])
    np.testing.assert_array_equal(tw.TreeRegressor().fit(X, np.arange(7)).predict(X), np.arange(7))


def test_a_ticket_that_two_rows_share_is_not_memorised():
    random = np.random.default_rng(0)
    ticket = np.append(np.repeat(np.arange(100), 2), np.arange(100, 400))
    x = random.normal(size=500)
    y = x + 3 * random.normal(size=400)[ticket] * (ticket < 100)
    table = {"ticket": [f"T-{number:03}" for number in ticket], "x": x}
    assert tw.OneRRegressor().fit(table, y).feature_importances_.tolist() == [0, 1]


@pytest.mark.parametrize("model", ESTIMATORS)
def test_the_model_file_keeps_the_estimator(model, tmp_path):
    table = tw.demo_table(300)
    X, y = table.drop("price"), (table["price"] > 20_000).cast(int)
    fitted = type(model)(min_samples_leaf=20).fit(X, y)
    fitted.save(tmp_path / "tree.tw")
    loaded = tw.load(tmp_path / "tree.tw")
    assert (type(loaded), loaded.get_params()) == (type(fitted), fitted.get_params())
    np.testing.assert_array_equal(loaded.predict(X), fitted.predict(X))
    assert str(tw.rules(loaded)) == str(tw.rules(fitted))
