import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

import tablewood as tw
from tablewood.diagnose.segments.search import segments_of

ROWS = 2000


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    columns = {f"x{i}": random.normal(size=ROWS) for i in range(8)} | {"age": random.integers(18, 80, ROWS)}
    hours = pl.Series(np.where(random.random(ROWS) < 0.1, np.nan, random.random(ROWS)), nan_to_null=True)
    return pl.DataFrame(columns | {"city": random.choice(["Oslo", "Rome", "Kyiv", "Lima"], ROWS), "hours": hours})


def test_even_noise_has_no_segment_however_long_its_tail(table):
    chances = np.tile([0.97, 0.03], (ROWS, 1))
    for seed in range(10, 18):
        random = np.random.default_rng(seed)
        for noise in (random.normal(size=ROWS), random.standard_t(1.5, ROWS)):
            assert segments_of(table, noise, np.zeros(ROWS), "rmse").findings == ()
        assert segments_of(table, random.random(ROWS) < 0.03, chances, "log_loss").findings == ()
    assert segments_of(table, np.ones(ROWS), np.ones(ROWS), "mae").findings == ()


def test_planted_segments_are_named_with_their_own_figures(table):
    old_romans = table.select((pl.col("city") == "Rome") & (pl.col("age") > 60)).to_series().to_numpy()
    unmetered, random = table["hours"].is_null().to_numpy(), np.random.default_rng(1)
    truth, weights = random.normal(size=ROWS) * (1 + 1.5 * unmetered) + 4 * old_romans, random.uniform(1, 3, ROWS)
    first, second = segments_of(table, truth, np.zeros(ROWS), "rmse", weights).segments
    assert set(first.segment.split(" and ")) == {"city = 'Rome'", "age > 60"}
    assert (first.rows, second.segment) == (old_romans.sum(), "hours is empty")
    for value, rows in ((first.score, old_romans), (first.rest, ~old_romans)):
        assert value == pytest.approx(np.sqrt(np.average(truth[rows] ** 2, weights=weights[rows])))
    assert first.bias == pytest.approx(-np.average(truth[old_romans], weights=weights[old_romans]))


@pytest.mark.parametrize(("metric", "shown"), [("accuracy", "accuracy"), ("auc", "log_loss")])
def test_classes(table, metric, shown):
    random, in_lima = np.random.default_rng(2), (table["city"] == "Lima").to_numpy()
    guess = random.integers(3, size=ROWS)
    truth = np.where(random.random(ROWS) < 0.1 + 0.5 * in_lima, random.integers(3, size=ROWS), guess)
    found = segments_of(table, truth, np.eye(3)[guess] * 0.85 + 0.05, metric)
    assert (found.metric, [one.segment for one in found.segments]) == (shown, ["city = 'Lima'"])
    assert "too high" in found.findings[0].message


def test_any_model_and_rows_without_a_label(table):
    X, noise = table.select("x0", "x1", "age").to_numpy(), np.random.default_rng(3).normal(size=ROWS)
    y = X[:, 0] + noise * (1 + 2 * (X[:, 2] <= 30))
    model = LinearRegression().fit(X, y)
    y[::7] = np.nan
    assert [one.segment for one in tw.segments(model, X, y).segments] == ["x2 <= 30"]


def test_a_forests_own_rows_are_judged_out_of_bag(table):
    y = np.random.default_rng(4).normal(size=ROWS) * np.where(table["city"] == "Oslo", 3, 1)
    found = tw.segments(tw.ForestRegressor(n_estimators=40, n_jobs=1).fit(table, y), table, y)
    assert found.segments[0].segment == "city = 'Oslo'"
    assert found.segments[0].score == pytest.approx(3, rel=0.12)


def test_labels_must_match_the_rows(table):
    with pytest.raises(tw.TablewoodError, match="give one each"):
        segments_of(table, np.zeros(5), np.zeros(5), "rmse")
