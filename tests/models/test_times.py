import datetime

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import root_mean_squared_error

import tablewood as tw
from tablewood.models.extrapolation.times import are_strays

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")
TRAINED, ROWS = 1000, 1200
ODD = np.flatnonzero(np.arange(TRAINED) % 12 == 5)


def days(*dates):
    return np.array(dates, "datetime64[D]").astype(float)


@pytest.mark.parametrize(
    ("usual", "strays", "are_days"),
    [
        (np.arange(15_000.0, 19_000), days("1900-01-01", "2099-12-31", "9999-12-31"), True),
        (np.arange(15_000.0, 19_000), days("1970-01-01"), True),
        (days("2024-01-01", "2024-02-01"), days("9999-12-31"), True),
        (days("1960-01-01", "1990-01-01", "2020-01-01"), [], True),
        (np.append(np.arange(18_000.0, 18_030), 19_000), [], True),
        (np.append(np.arange(0.0, 100), np.arange(19_000, 19_010)), [], True),
        (np.arange(1990.0, 2020), [0, 9999], False),
        (np.append(np.arange(20191201.0, 20191232), 20200101), [99991231], False),
        ([1, 2, 3, np.nan, np.inf], [], False),
    ],
)
def test_strays_are_few_and_far(usual, strays, are_days):
    times = np.concatenate((usual, strays))
    assert times[are_strays(times, are_days)].tolist() == list(strays)


def rising(placeholder):
    rng = np.random.default_rng(0)
    day = pl.Series(np.datetime64("2020-01-01", "us") + np.arange(ROWS).astype("timedelta64[D]"))
    day = day if isinstance(placeholder, datetime.datetime) else pl.Series(np.arange(ROWS))
    X = pl.DataFrame({"day": day.scatter(ODD, placeholder), "x": rng.normal(size=ROWS)})
    return X, 0.01 * np.arange(ROWS) + rng.normal(size=ROWS)


@pytest.mark.parametrize(
    ("placeholder", "declared"),
    [(datetime.datetime.max, ()), (datetime.datetime(1900, 1, 1), ()), (99_999, ()), (1300, 1300)],
)
def test_a_placeholder_in_the_time_column_is_a_gap_and_the_trend_is_still_carried(placeholder, declared, tmp_path):
    X, y = rising(placeholder)
    preparation = tw.Preparation(missing={"day": declared}) if declared else None
    blend = tw.BlendRegressor([tw.ForestRegressor(30)], time="day", preparation=preparation, random_state=0)
    blend.fit(X[:TRAINED], y[:TRAINED]).save(tmp_path / "m.tw")
    blend = tw.load(tmp_path / "m.tw")
    assert root_mean_squared_error(y[TRAINED:], blend.predict(X[TRAINED:])) < 1.3
    assert blend.predict(X[ODD]).mean() == pytest.approx(y[ODD].mean(), abs=0.7)
    assert blend.out_of_range(X[TRAINED:]).flags.all()


def test_an_arrays_placeholders_are_not_held_out_as_its_latest_rows():
    X = np.column_stack((np.where(np.arange(600) % 4, np.arange(600), 99_999), np.arange(600) % 7))
    with pytest.warns(tw.TablewoodWarning, match="'99999' in 150 of the rows"):
        model = tw.BoostingRegressor(20, time=0).fit(X, X[:, 1] + 100.0 * (X[:, 0] > 600))
    assert model.losses_[-1, 1] < 20
    assert model.predict(np.array([[700, 3]]))[0] < 20


def test_a_placeholder_does_not_hide_a_forests_clock_from_its_intervals():
    X, y = rising(datetime.datetime(9999, 12, 31))
    forest = tw.ForestRegressor(40, random_state=0).fit(X[:TRAINED], y[:TRAINED])
    past, future = (np.diff(forest.predict_interval(rows)).mean() for rows in (X[900:TRAINED], X[TRAINED:]))
    assert future > 1.3 * past


@pytest.mark.parametrize("seed", range(6))
def test_a_shift_among_the_held_out_rows_keeps_the_time(seed):
    X = np.column_stack([np.arange(1_500.0), np.random.default_rng(seed).normal(size=1_500)])
    model = tw.BoostingRegressor(60, learning_rate=0.2, time=0, random_state=seed, n_jobs=1)
    assert model.fit(X, X[:, 1] + 3 * (X[:, 0] >= 1_200)).predict([[1_600, 0]]) > 2.5
