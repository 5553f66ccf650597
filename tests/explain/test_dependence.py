"""Dependence equals what the model predicts for the changed table, and finds what was planted."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from matplotlib.figure import Figure
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import tablewood as tw
from tablewood.demo import truths
from tablewood.explain.dependence import asking

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4))
Y = X[:, 0] + 2 * X[:, 1] * X[:, 2]
AGE = tw.Preparation(missing={"year_made": [1000]}, derived={"age": ("sale_date.year", "-", "year_made")})


@pytest.fixture(scope="module")
def sales():
    table = tw.demo_table(20_000)
    return table.select("year_made", "sale_date", "hours", "model", "enclosure", "climate", "paint"), table["price"]


@pytest.fixture(scope="module", params=[None, AGE], ids=["as read", "with age"])
def forest(request, sales):
    return tw.ForestRegressor(20, log_target=True, preparation=request.param, random_state=0).fit(*sales)


def with_values(table, **values):
    return table.with_columns(pl.lit(value, table.schema[name]).alias(name) for name, value in values.items())


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (RandomForestRegressor(8, random_state=0), Y),
        (RandomForestClassifier(8, random_state=0), Y > 0),
        (RandomForestClassifier(8, random_state=0), np.digitize(Y, [-1, 1])),
        (GradientBoostingClassifier(n_estimators=8, random_state=0), Y > 0),
        (GradientBoostingClassifier(n_estimators=8, random_state=0), np.digitize(Y, [-1, 1])),
        (LogisticRegression(), np.digitize(Y, [-1, 1])),
        (LinearRegression(), Y),
    ],
)
def test_curves_and_surfaces_equal_scikit_learns_brute_method(model, y):
    def classes_last(values):
        return values[0] if len(values) == 1 else np.moveaxis(values, 0, -1)

    model.fit(X, y)
    curve, surface = tw.dependence(model, X, "x1"), tw.dependence(model, X, (2, 1), points=5)
    assert len(curve.grid) == 50
    expected = partial_dependence(model, X, [1], custom_values={1: curve.grid}, method="brute", kind="both")
    np.testing.assert_allclose(curve.lines, classes_last(expected.individual), atol=1e-9)
    np.testing.assert_allclose(curve.average, classes_last(expected.average), atol=1e-9)
    grids = dict(zip((2, 1), surface.grid, strict=True))
    expected = partial_dependence(model, X, [2, 1], custom_values=grids, method="brute")
    np.testing.assert_allclose(surface.average, classes_last(expected.average), atol=1e-9)


@pytest.mark.parametrize("column", ["year_made", "sale_date", "hours", "model", "enclosure"])
def test_lines_are_the_predictions_of_the_changed_table_in_the_targets_units(forest, sales, column):
    rows = sales[0][:150]
    found = tw.dependence(forest, rows, column, points=8)
    expected = np.transpose([forest.predict(with_values(rows, **{column: one})) for one in found.to_frame()[column]])
    np.testing.assert_allclose(found.lines, expected, rtol=1e-9)
    np.testing.assert_allclose(found.average, expected.mean(axis=0), rtol=1e-9)


@pytest.mark.parametrize("pair", [("year_made", "sale_date"), ("model", "year_made"), ("enclosure", "hours")])
def test_a_surface_is_the_mean_prediction_of_the_changed_table(forest, sales, pair):
    rows = sales[0][:150]
    frame = tw.dependence(forest, rows, pair, points=4).to_frame()
    expected = [forest.predict(with_values(rows, **one)).mean() for one in frame.select(pair).iter_rows(named=True)]
    np.testing.assert_allclose(frame["average"], expected, rtol=1e-9)


@pytest.mark.parametrize("kind", ["boosted", "pipeline"])
def test_other_peoples_models_are_asked_in_their_own_categories(kind):
    table = pd.DataFrame({"size": X[:, 0], "kind": pd.Categorical(RNG.choice([*"abcdefg", None], 300))})
    table.index = table.index[::-1]
    encoder = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    boosted = LGBMClassifier(n_estimators=10, min_data_per_group=5, verbose=-1)
    model = boosted if kind == "boosted" else make_pipeline(encoder, LogisticRegression())
    model.fit(table, table["kind"].isin([*"adf"]) ^ (table["size"] > 1))
    found = tw.dependence(model, table, "kind")
    assert found.grid.tolist() == [*"abcdefg", None]
    for level, line in zip(found.grid, found.lines.T, strict=True):
        rows = table.assign(kind=pd.Categorical([level] * 300, dtype=table["kind"].dtype))
        np.testing.assert_allclose(line, model.predict_proba(rows)[:, 1], atol=1e-9)


def test_the_planted_curve_is_recovered(sales):
    forest = tw.ForestRegressor(20, log_target=True, preparation=AGE, max_features=1.0, random_state=0)
    table = tw.demo_table(20_000).filter(pl.col("year_made") > 1000)
    rows = table.select("year_made", "sale_date", "hours", "weight_kg", "product_class")
    found = tw.dependence(forest.fit(rows, table["price"]), rows, "age", grid=range(2, 21), sample=1000)
    curve, truth = np.log(found.average), truths.depreciation(found.grid)
    assert np.abs((curve - curve.mean()) - (truth - truth.mean())).max() < 0.1 * np.ptp(truth)


def test_the_planted_interactions_rank_first():
    table = tw.demo_table(20_000).filter(pl.col("year_made") > 1000)
    rows = table.select("year_made", "sale_date", "weight_kg", "product_class", "enclosure", "climate", "paint")
    forest = tw.ForestRegressor(80, log_target=True, max_features=1.0, random_state=0).fit(rows, table["price"])
    found = tw.interactions(forest, rows, sample=2000)
    assert [set(pair) for pair in found.pairs[:2]] == [set(truths.AGE), set(truths.INTERACTION)]
    prices = tw.dependence(forest, rows, truths.INTERACTION, grid=(["Open", "Cab with AC"], ["Cold", "Hot"])).average
    assert np.diff(np.log(prices), axis=0)[0] @ [-1, 1] > 0.1


def test_the_planted_interaction_is_found_among_all_the_columns():
    table = tw.demo_table(20_000)
    forest = tw.ForestRegressor(20, log_target=True, random_state=0).fit(table.drop("price"), table["price"])
    found = tw.interactions(forest, table, sample=500)
    assert set(found.pairs[found.share.argmax()]) == set(truths.INTERACTION)


def test_interactions_of_a_long_table_are_those_of_a_declared_sample():
    rows = np.random.default_rng(0).normal(size=(30_000, 3))
    model = tw.ForestRegressor(5, random_state=0).fit(rows[:2000], rows[:2000, 0] * rows[:2000, 1] + rows[:2000, 2])
    usual, whole = tw.interactions(model, rows), tw.interactions(model, rows, sample=len(rows))
    assert "a sample of 10,000 of the 30,000 rows" in str(usual)
    assert (whole.rows, usual.pairs[0], usual.strength[0]) == (
        30_000,
        whole.pairs[0],
        pytest.approx(whole.strength[0], 0.05),
    )


def test_interactions_measure_only_what_a_sum_cannot_explain():
    class Formula:
        def predict(self, rows):
            return np.sin(rows[:, 0]) + rows[:, 0] ** 2 + rows[:, 1] * rows[:, 2]

    signs = np.column_stack(
        [RNG.normal(size=400), np.tile([[1, 1], [1, -1], [-1, 1], [-1, -1]], (100, 1)), X[0, 0] + np.arange(400)]
    )
    found = tw.interactions(Formula(), signs, sample=400)
    assert set(found.columns) == {"x0", "x1", "x2"}  # the product's columns have flat curves
    assert set(found.pairs[0]) == {"x1", "x2"}
    np.testing.assert_allclose([found.strength, found.share], [[1, 0, 0], [1, 0, 0]], atol=1e-9)


def test_the_grid_follows_the_data(forest, sales):
    rows = sales[0]
    years, hours, models = (tw.dependence(forest, rows, name, sample=50) for name in ("year_made", "hours", "model"))
    assert len(years.grid) == len(hours.grid) == len(models.grid) == 50
    assert years.grid[0] == 1000
    assert years.grid[1] > 1950
    assert years.counts[0] == (rows["year_made"] == 1000).sum()
    assert np.isnan(hours.grid[-1])
    assert hours.counts[-1] == rows["hours"].null_count()
    assert hours.counts[:-1].max() < 1.5 * hours.counts[:-1].min()
    assert years.counts.sum() == hours.counts.sum() == len(rows)
    assert sorted(models.counts) == rows["model"].value_counts()["count"].sort()[-50:].to_list()
    assert f"{rows['model'].n_unique() - 50:,} other levels" in str(models)
    assert "a sample of 50 of the 20,000 rows" in str(models)


def test_a_given_grid_is_used(forest, sales):
    rows = sales[0][:100]
    found = tw.dependence(forest, rows, "sale_date", grid=["2015-06-01", "2005-01-31"])
    np.testing.assert_allclose(found.lines[:, 0], forest.predict(with_values(rows, sale_date=date(2005, 1, 31))))
    whole = (X * 10).astype(int)
    line = tw.dependence(LinearRegression().fit(whole, whole[:, 0]), whole, 0, grid=[0.5, 99])
    np.testing.assert_allclose(line.average, [0.5, 99])


def test_many_rows_keep_a_sample_of_lines_and_the_exact_average(forest, sales, monkeypatch):
    rows = sales[0][:2000]
    whole = tw.dependence(forest, rows, "hours")
    monkeypatch.setattr(asking, "MOST_LINE_CELLS", 5000)
    found = tw.dependence(forest, rows, "hours")
    np.testing.assert_allclose(found.average, whole.average, rtol=1e-12)
    np.testing.assert_array_equal(found.lines, whole.lines[found.line_rows])
    assert "Lines are kept for a sample of 100" in str(found)


def test_threads_do_not_change_the_result():
    model = RandomForestRegressor(5, random_state=0).fit(X, Y)
    found = [tw.dependence(model.set_params(n_jobs=jobs), np.tile(X, (9, 1)), (0, 1)).average for jobs in (1, 2)]
    np.testing.assert_array_equal(*found)


def test_centred_and_clustered_lines_separate_opposite_slopes():
    class Formula:
        def predict(self, rows):
            return 9 * rows[:, 2] + np.where(rows[:, 1] > -0.5, 1, -1) * rows[:, 0]

    found = tw.dependence(Formula(), X, 0)
    assert not found.centred().lines[:, 0].any()
    assert not found.centred(at=found.grid[7]).lines[:, 7].any()
    clustered, rise = found.clustered(5), found.grid - found.grid[0]
    np.testing.assert_allclose(clustered.lines, [rise, -rise], atol=1e-9)
    np.testing.assert_array_equal(clustered.clusters, X[:, 1] <= -0.5)


def test_a_class_is_chosen_by_its_label():
    model = tw.ForestClassifier(5, random_state=0).fit(X, np.where(Y > 0, "up", "down"))
    up, down = tw.dependence(model, X, 0), tw.dependence(model, X, 0, label="down")
    assert (up.classes, down.classes) == (("up",), ("down",))
    np.testing.assert_allclose(up.lines + down.lines, 1)


def test_plots_keep_placeholders_and_gaps_apart(forest, sales):
    def drawn(result):
        ax = result.plot(Figure().add_subplot())
        ax.figure.draw_without_rendering()
        return ax

    rows = sales[0][:500]
    years = drawn(tw.dependence(forest, rows, "year_made"))
    assert np.ptp(years.lines[0].get_xdata()) > 0.75 * np.ptp(years.get_xlim())
    assert "1000" in [text.get_text() for text in years.get_xticklabels()]
    assert "missing" in [text.get_text() for text in drawn(tw.dependence(forest, rows, "hours")).get_xticklabels()]
    for column in ("sale_date", "model"):
        drawn(tw.dependence(forest, rows, column).clustered(3))
    drawn(tw.dependence(forest, rows, ("hours", "model")))
    drawn(tw.interactions(forest, rows, 3))
    classes = tw.ForestClassifier(3).fit(X, np.digitize(Y, [-1, 1]))
    for column in (0, (0, 1)):
        drawn(tw.dependence(classes, X, column))


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        ("yearmad", {}, "Did you mean 'year_made'"),
        (("hours", "hours"), {}, "pair of different names"),
        (["hours", "model", "paint"], {}, "pair of different names"),
        ("hours", {"points": 1}, "whole number"),
        ("hours", {"sample": 0.5}, "whole number"),
        ("hours", {"grid": 20}, "use points="),
        ("hours", {"grid": ["many"]}, "not a list of values"),
        ("sale_date", {"grid": [2005]}, "not a list of values"),
        ("paint", {"grid": ["Pink"]}, "never holds"),
        ("hours", {"label": 1}, "predicts amounts"),
    ],
)
def test_a_bad_request_is_refused_with_a_remedy(forest, sales, column, options, message):
    with pytest.raises(tw.TablewoodError, match=message):
        tw.dependence(forest, sales[0][:50], column, **options)


def test_no_rows_and_no_fit_are_refused(forest, sales):
    with pytest.raises(tw.TablewoodError, match="no rows"):
        tw.dependence(forest, sales[0][:0], "hours")
    with pytest.raises(tw.TablewoodError, match="not fitted"):
        tw.dependence(RandomForestRegressor(), X, 0)
