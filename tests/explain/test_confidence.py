import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor

import tablewood as tw

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 3))
Y = X[:, 0] + RANDOM.normal(size=400)


def test_the_spread_is_that_of_scikit_learns_own_trees():
    forest = RandomForestRegressor(8, random_state=0).fit(X, Y)
    result = tw.confidence(forest, X)
    np.testing.assert_allclose(result.spread, np.std([tree.predict(X) for tree in forest], axis=0), atol=1e-9)
    np.testing.assert_allclose(result.prediction, forest.predict(X))

    forest = RandomForestClassifier(7, min_samples_leaf=5, random_state=0).fit(X, np.digitize(Y, [-1, 1]))
    spreads = np.std([tree.predict_proba(X) for tree in forest], axis=0)
    np.testing.assert_allclose(tw.confidence(forest, X).spread, spreads[np.arange(400), forest.predict(X)], atol=1e-9)


def test_groups_are_those_of_pandas_with_the_gaps_last():
    table = tw.demo_table(600).to_pandas()
    forest = tw.ForestRegressor(10, log_target=True, random_state=0).fit(table.drop(columns="price"), table["price"])
    table["spread"] = forest.predict_trees(table).std(axis=1)
    table["unused"] = ["b", None, "a"] * 200
    for column in ("unused", "cab_profile"):
        expected = table.groupby(column, dropna=False)["spread"].agg(["size", "mean"])
        frame = tw.confidence(forest, table, by=column).to_frame()
        assert frame["group"].to_list() == [*expected.index[:-1], None]
        np.testing.assert_allclose(frame.select("rows", "spread").to_numpy(), expected)


@pytest.mark.parametrize("model", [GradientBoostingRegressor(n_estimators=3), tw.TreeRegressor()])
def test_only_a_forest_has_a_spread(model):
    with pytest.raises(tw.TablewoodError, match="RandomForest"):
        tw.confidence(model.fit(X, Y), X)
