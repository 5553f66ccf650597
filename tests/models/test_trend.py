import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error

import tablewood as tw

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")
TRAINED, ROWS = 1000, 1200


def error(y, X, members=None, **settings):
    members = members or [tw.ForestRegressor(30), tw.BoostingRegressor(learning_rate=0.2)]
    blend = tw.BlendRegressor(members, random_state=0, **{"time": "day"} | settings).fit(X[:TRAINED], y[:TRAINED])
    return root_mean_squared_error(y[TRAINED:], blend.predict(X[TRAINED:])), blend


def days(rng, **columns):
    dates = np.datetime64("2020-01-01") + np.arange(ROWS).astype("timedelta64[D]")
    return pl.DataFrame({"day": dates, "row": np.arange(ROWS), "x": rng.normal(size=ROWS), **columns})


@pytest.mark.parametrize(("seed", "slope"), [(0, 0.02), (1, -0.05), (2, 1.0), (3, 0.008)])
def test_a_noisy_line_is_followed_past_the_training_range(seed, slope, tmp_path):
    rng = np.random.default_rng(seed)
    X = days(rng)
    y = slope * np.arange(ROWS) + (X["x"].to_numpy() > 0) + rng.normal(size=ROWS)
    found, blend = error(y, X)
    assert found < 1.2
    blend.save(tmp_path / "m.tw")
    np.testing.assert_array_equal(tw.load(tmp_path / "m.tw").predict(X), blend.predict(X))


def test_an_arrays_time_is_named_by_position_and_the_trend_can_be_turned_off():
    X = np.linspace(0, 24, ROWS).reshape(-1, 1)
    y = X[:, 0] + np.random.default_rng(0).normal(size=ROWS)
    assert error(y, X, time=0)[0] < 1.2 < 2 < error(y, X, time=0, trend=False)[0]
    assert error(y, X, [Ridge(), tw.TreeRegressor(max_depth=2)], time=0)[0] < 1.2


def test_growth_multiplies_the_other_effects_and_levels_off_far_ahead():
    rng = np.random.default_rng(0)
    X = days(rng)
    y = np.exp(np.arange(ROWS) / 600) * np.where(X["x"] > 0, 30, 10) + rng.normal(size=ROWS)
    found, blend = error(y, X)
    assert blend.trend_.is_growth
    assert found < 0.2 * error(y, X, trend=False)[0]
    far = [blend.predict(X[-1].with_columns(day=pl.date(year, 1, 1)))[0] for year in (2100, 2900)]
    assert far[0] == pytest.approx(far[1], rel=0.1)


@pytest.mark.parametrize("shape", ["flat", "season", "old step", "rise then fall"])
def test_what_is_no_trend_is_not_carried(shape):
    rng, t = np.random.default_rng(1), np.arange(ROWS)
    level = {"flat": 0, "season": 3 * np.sin(t * 2 * np.pi / 365.25), "old step": 4.0 * (t > 400)}
    level["rise then fall"] = -np.abs(t - 750) / 100
    assert error(level[shape] + rng.normal(size=ROWS), days(rng))[1].trend_ is None


def test_the_future_is_not_predicted_from_one_odd_last_week():
    rng, t = np.random.default_rng(0), np.arange(ROWS)
    y = rng.normal(size=ROWS) + 10 * ((t >= TRAINED - 8) & (t < TRAINED))
    X = pl.DataFrame({"day": t, "row": t + 5, "x": rng.normal(size=ROWS)})
    forest = tw.ForestRegressor(30, random_state=0).fit(X[:TRAINED], y[:TRAINED])
    assert error(y, X)[0] < 1.5 < 5 < root_mean_squared_error(y[TRAINED:], forest.predict(X[TRAINED:]))


def test_gaps_in_time_an_ignored_time_and_a_time_of_one_value():
    rng = np.random.default_rng(0)
    X, y = days(rng), 0.02 * np.arange(ROWS) + rng.normal(size=ROWS)
    gappy = X.with_columns(pl.when((pl.col("row") % 100 > 0) | (pl.col("row") >= TRAINED)).then("day"))
    found, blend = error(y, gappy)
    assert found < 1.4
    assert np.isfinite(blend.predict(gappy)).all()
    assert error(y, X, kinds={"day": "ignore"})[1].schema_.columns == ("row", "x")
    with pytest.raises(tw.TablewoodError, match="'day' needs at least two different values"):
        error(y, X.with_columns(day=1))
