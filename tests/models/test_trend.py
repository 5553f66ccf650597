import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.neighbors import KNeighborsRegressor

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
    named = tw.BoostingRegressor(5, time="day", kinds={"day": "ignore"}).fit(X.with_columns(y=y), "y")
    assert named.schema_.columns == ("row", "x")
    with pytest.raises(tw.TablewoodError, match="'day' needs at least two different values"):
        error(y, X.with_columns(day=1))


def test_a_trend_asks_nothing_of_a_member_that_the_table_itself_would_not():
    rng, t = np.random.default_rng(0), np.arange(ROWS)
    X = np.column_stack((t, rng.integers(2, size=ROWS) * 1e4))
    growing = np.exp(t / 600) * np.where(X[:, 1], 30, 10) + rng.normal(size=ROWS)
    assert error(growing, X, [KNeighborsRegressor()], time=0)[1].trend_.is_growth  # it takes no weights
    falling = ((TRAINED - t) / 20 + rng.normal(size=ROWS)).clip(0)
    assert error(falling, X, [tw.ForestRegressor(10, log_target=True)], time=0)[1].trend_ is None


@pytest.mark.parametrize("log_target", [False, True])
def test_intervals_stay_nested_as_a_falling_line_crosses_zero(log_target):
    rng, t = np.random.default_rng(0), np.arange(ROWS)
    y = (TRAINED + 90 - t) / 100 + rng.normal(size=ROWS) / 5
    X, y = days(rng), np.expm1(y) if log_target else y
    blend = error(y, X, log_target=log_target)[1]
    (low, high), (lower, higher) = blend.predict_interval(X, 0.5).T, blend.predict_interval(X, 0.95).T
    assert (np.diff([lower, low, blend.predict(X), high, higher], axis=0) >= 0).all()
    assert blend.predict(X)[-1] == 0 if log_target else blend.predict(X)[-1] < -0.5


@pytest.mark.parametrize("kind", [tw.BoostingClassifier, tw.BlendClassifier])
@pytest.mark.parametrize(("before", "after"), [(-2, 2), (0, -3)])
def test_a_late_change_in_the_classes_shares_does_not_wipe_out_the_model(kind, before, after):
    rng, t = np.random.default_rng(0), np.arange(2 * ROWS)
    X = np.column_stack((t, rng.normal(size=(len(t), 2))))
    truth = expit(1.5 * X[:, 1] + X[:, 2] + np.where(t > 1550, after, before))
    y = rng.random(len(t)) < truth
    chances = kind(time=0, random_state=0).fit(X[:2000], y[:2000]).predict_proba(X[2000:])
    assert log_loss(y[2000:], chances) < log_loss(y[2000:], truth[2000:]) + 0.07


def test_a_class_that_only_the_latest_rows_have_is_learned_with_the_others():
    rng = np.random.default_rng(0)
    X = np.column_stack((np.arange(500), rng.normal(size=(500, 2))))
    y = np.where((X[:, 0] > 350) & (X[:, 2] > 0), 2, X[:, 1] > 0)
    assert tw.BlendClassifier(time=0, random_state=0).fit(X[:420], y[:420]).score(X[420:], y[420:]) > 0.85


@pytest.mark.parametrize("start", [900, 975])
def test_a_class_that_has_only_lately_appeared_gets_its_present_share(start):
    rng, t = np.random.default_rng(0), np.arange(ROWS)
    X = np.column_stack((t, rng.normal(size=(ROWS, 2))))
    y = np.where((t > start) & (rng.random(ROWS) < 0.4), 2, X[:, 1] > 0)
    with pytest.warns(tw.TablewoodWarning, match="only lately appeared"):
        blend = tw.BlendClassifier(time=0, random_state=0).fit(X[:TRAINED], y[:TRAINED])
    assert log_loss(y[TRAINED:], blend.predict_proba(X[TRAINED:])) < 1.1  # the truth has 0.67, the shares about 2


@pytest.mark.parametrize("flaw", ["one late class", "one late row", "few times"])
def test_where_the_latest_rows_can_judge_nothing_random_ones_do(flaw):
    t, x = np.arange(300.0), np.random.default_rng(0).normal(size=300)
    x = np.where(t >= 240, -abs(x), x) if flaw == "one late class" else x
    t = {"one late row": t == 299, "few times": np.where(t < 12, t, np.nan)}.get(flaw, t)
    X = np.column_stack((t, x))
    with pytest.warns(tw.TablewoodWarning, match="random rows are held out"):
        blend = tw.BlendClassifier(time=0, random_state=0).fit(X, x > 0)
    assert log_loss(x > 0, blend.predict_proba(X)) < 0.1


def test_a_passing_season_is_not_taken_for_the_new_level():
    rng, t = np.random.default_rng(0), np.arange(ROWS)
    y = rng.normal(size=ROWS) + 2.0 * ((t // 200 == 3) & (t % 200 > 40)) - 2.0 * (t // 200 == 4)
    X = pl.DataFrame({"day": t, "x": rng.normal(size=ROWS)})
    assert error(y, X)[0] < 1.25
