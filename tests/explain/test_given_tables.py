"""An explanation does not depend on the form in which the table, its columns or the model are given."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMRegressor, early_stopping
from matplotlib.figure import Figure
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from xgboost import XGBRegressor

import tablewood as tw

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")

RNG = np.random.default_rng(0)
X, NEW = (pd.DataFrame(RNG.normal(size=(200, 3)), columns=["a", "b", "c"]) for _ in range(2))
Y, NEW_Y = ((3 * rows["a"] + rows["b"] + RNG.normal(size=200)).rename("y") for rows in (X, NEW))


def assert_same(found, expected):
    assert found.columns == expected.columns
    np.testing.assert_allclose(found.values, expected.values, atol=1e-9)


@pytest.mark.parametrize("method", ["permutation", "drop"])
@pytest.mark.parametrize(
    "model", [tw.ForestRegressor(8), tw.TreeRegressor(), RandomForestRegressor(4), LinearRegression()], ids=repr
)
def test_the_order_of_columns_and_a_target_left_among_them_change_nothing(model, method):
    model.fit(X, Y)
    untidy = NEW.assign(y=NEW_Y).iloc[:, ::-1]
    assert_same(tw.importance(model, untidy, NEW_Y, method), tw.importance(model, NEW, NEW_Y, method))
    np.testing.assert_allclose(tw.dependence(model, untidy, "a").lines, tw.dependence(model, NEW, "a").lines)
    if method == "drop":
        tidy = tw.importance(model, NEW, NEW_Y, method, train=(X, Y))
        assert_same(tw.importance(model, untidy, NEW_Y, method, train=(X.assign(y=Y), Y)), tidy)


@pytest.mark.filterwarnings("ignore:The argument 'eval_set'")
def test_a_model_that_stopped_early_is_copied_with_the_rounds_it_kept():
    light = LGBMRegressor(n_estimators=500, learning_rate=0.5, verbose=-1)
    light.fit(X, Y, eval_set=[(NEW, NEW_Y)], callbacks=[early_stopping(2, verbose=False)])
    named = LGBMRegressor(n_estimators=500, learning_rate=0.5, verbose=-1, early_stopping_round=2)
    boosted = XGBRegressor(early_stopping_rounds=2).fit(X, Y, eval_set=[(NEW, NEW_Y)], verbose=False)
    for model in (light, named.fit(X, Y, eval_set=[(NEW, NEW_Y)]), boosted):
        found = tw.importance(model, NEW, NEW_Y, "drop", train=(X, Y))
        assert found.score == pytest.approx(np.sqrt(np.mean((model.predict(NEW) - NEW_Y) ** 2)), rel=1e-5)


def test_a_plain_model_gets_the_labels_of_a_file_as_they_are_written(tmp_path):
    table = X.assign(loan=RNG.choice(["yes", "no"], len(X)), day=RNG.choice(["2020-01-01", "2020-01-02"], len(X)))
    y = Y + 5 * (table["loan"] == "yes") + 2 * (table["day"] == "2020-01-02")
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["loan", "day"]))
    model = make_pipeline(encoder, LinearRegression()).fit(table, y)
    table.assign(y=y).to_csv(path := tmp_path / "table.csv", index=False)
    assert_same(tw.importance(model, path, "y"), tw.importance(model, table, y))


def test_a_plain_models_own_refusal_comes_with_a_remedy():
    with pytest.raises(tw.TablewoodError, match=r"(?s)predict\(\) fails.*fitted on"):
        tw.dependence(LinearRegression().fit(X, Y), NEW[["a", "b"]], "a")


def test_a_classifier_without_probabilities_is_scored_by_accuracy():
    assert tw.importance(LinearSVC().fit(X, Y > 0), NEW, NEW_Y > 0).metric == "accuracy"


def test_a_search_stands_for_its_best_model():
    search = GridSearchCV(RandomForestRegressor(2), {"max_depth": [1, 3]}, cv=2).fit(X, Y)
    np.testing.assert_allclose(tw.contributions(search, NEW).prediction, search.predict(NEW))


def test_positions_and_arrays_of_names_serve_as_names():
    rows = X.to_numpy()
    model = tw.ForestRegressor(4).fit(rows, Y)
    assert tw.dependence(model, rows, np.array([0, -1])).columns == ("x0", "x2")
    assert tw.interactions(model, rows, [0, 1]).pairs == (("x0", "x1"),)
    assert set(tw.importance(model, rows, Y, groups={"rest": np.array([1, 2])}).columns) == {"x0", "rest"}


def test_a_column_that_the_model_never_reads_has_a_flat_line():
    model = tw.ForestRegressor(4).fit(X.assign(same=1, empty=np.nan), Y)
    rows = NEW.assign(same=np.arange(len(NEW)) % 3, empty=np.nan)
    assert tw.dependence(model, rows, "same").grid.tolist() == [0, 1, 2]
    for table, column in ((rows, "same"), (rows, "empty"), (NEW, "same")):
        found = tw.dependence(model, table, column)
        np.testing.assert_allclose(found.average, model.predict(NEW).mean())
        found.plot(Figure().subplots())
        assert not tw.importance(model, table, NEW_Y, levels=column).values.any()


def test_ordered_levels_keep_their_order():
    levels = ["low", "middle", "high"]
    sizes = RNG.choice(levels, len(X))
    for table in (
        X.assign(size=pd.Categorical(sizes, levels, ordered=True)),
        pl.DataFrame({"size": pl.Series(sizes).cast(pl.Enum(levels))}),
    ):
        assert tw.dependence(tw.ForestRegressor(4).fit(table, Y), table, "size").grid.tolist() == levels


def test_pairs_chosen_on_a_few_rows_are_measured_on_all():
    rows = RNG.normal(size=(1000, 5))
    model = tw.ForestRegressor(8, max_features=1.0, random_state=0).fit(rows, rows[:, 0] + 3 * rows[:, 1] * rows[:, 2])
    chosen, every = tw.interactions(model, rows, pairs=1), tw.interactions(model, rows)
    assert (chosen.pairs, chosen.strength[0]) == (every.pairs[:1], every.strength[0])
    assert "chosen on 300 rows" in str(chosen)
