"""The features of each kind of column, and the user's preparation."""

import json
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest

import tablewood as tw
from tablewood.table.schema import Schema


def same(one, other):
    np.testing.assert_allclose(one, np.asarray(other, dtype=float), rtol=1e-12)


@pytest.mark.parametrize(
    "values",
    [
        [10**9, 10**9 + 1, 10**9 + 2],
        [2**53, 2**53 + 1, 2**53 + 2],
        [-(2**63), -(2**63) + 1, 0, 2**63 - 2, 2**63 - 1],
        [20180130, 20180131],
        [-np.inf, 0.0, 1e-300, 1e-7, 1e308, np.inf],
    ],
)
@pytest.mark.parametrize("form", [list, np.array, lambda values: list(map(str, values))])
def test_close_values_stay_distinct_and_in_order(learn, values, form):
    schema, features = learn({"x": form(values)})
    rows = list(zip(*features.values(), strict=True))
    assert rows == sorted(set(rows))
    assert [tuple(schema.encode({"x": value})[0]) for value in form(values)] == rows


def test_date_parts_are_those_of_pandas(learn):
    moments = pd.Series(pd.date_range("1967-12-25", "1973-01-10", freq="17h"))
    _, features = learn(pd.DataFrame({"d": moments}))
    expected = {
        part: getattr(moments.dt, part) for part in ("year", "month", "day", "day_of_week", "day_of_year", "hour")
    }
    for period in ("month", "quarter", "year"):
        expected |= {f"{period}_{edge}": getattr(moments.dt, f"is_{period}_{edge}") for edge in ("start", "end")}
    expected |= {
        "week": moments.dt.isocalendar().week,
        "elapsed": (moments - datetime(1970, 1, 1)) / pd.Timedelta("1D"),
    }
    assert len(features) == len(expected)
    for part, values in expected.items():
        same(features[f"d.{part}"], values)


def test_means_approach_the_posterior_under_a_known_prior(learn):
    rng = np.random.default_rng(0)
    level = rng.integers(1000, size=8000)
    target = rng.normal(size=1000)[level] + rng.normal(scale=2, size=8000)
    _, features = learn({"x": [f"l{one}" for one in level]}, target, cross_fit=False)
    posterior = np.bincount(level, target) / (np.bincount(level) + 4)
    assert np.abs(features["x.mean"] - posterior[level]).mean() < 0.05
    same(features["x.count"], np.bincount(level)[level])


def test_a_row_does_not_see_its_own_target(learn):
    rng = np.random.default_rng(0)
    level, noise = rng.integers(2000, size=8000), rng.normal(size=8000)
    table, target = {"x": [f"l{one}" for one in level]}, level % 2 + noise
    assert abs(np.corrcoef(learn(table, target)[1]["x.mean"], noise)[0, 1]) < 0.05
    assert np.corrcoef(learn(table, target, cross_fit=False)[1]["x.mean"], noise)[0, 1] > 0.2


@pytest.mark.parametrize("n_classes", [2, 10])
@pytest.mark.parametrize("levels", [10, 2000])
def test_a_mean_is_made_for_signal_and_not_for_noise(learn, n_classes, levels):
    rng = np.random.default_rng(0)
    level, noise = rng.integers(levels, size=8000), rng.integers(n_classes, size=8000)
    table = {"x": [f"l{one}" for one in level]}
    assert "x.mean" not in learn(table, noise, n_classes=n_classes)[1]
    signal = np.where(rng.random(8000) < 0.7, level % 2, noise)
    assert abs(np.corrcoef(learn(table, signal, n_classes=n_classes)[1]["x.mean"], level % 2)[0, 1]) > 0.7


def test_free_text_gives_its_signal_and_is_not_stored(learn):
    rng = np.random.default_rng(0)
    title = rng.integers(2, size=300)
    surnames = ["".join(rng.choice(list("bcdfghjk"), 9)) for _ in title]
    table = {"name": [f"{name}, {['Mr', 'Mrs'][kind]}. A" for name, kind in zip(surnames, title, strict=True)]}
    schema, features = learn(table | {"id": [f"row{row}" for row in range(300)]}, title + rng.normal(0, 0.1, 300))
    assert np.corrcoef(features["name.second_word"], title)[0, 1] > 0.99
    assert schema.columns == ("name",)
    assert not any(name in json.dumps(schema.to_dict()) for name in surnames)


TABLE = {
    "size": ["Small", "Large", None, "Medium", "Small"],
    "made": [1000, 1990, 2000, None, 1990],
    "sold": ["2010-06-01", "2011-01-01", "1900-01-01", "2012-01-01", None],
}
NAN = np.nan


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({}, {"size": [2, 0, NAN, 1, 2]}),
        ({"order": {"Size": ["mini", "small", "medium", "large"]}}, {"size": [1, 3, NAN, 2, 1]}),
        ({"one_hot_below": 4}, {"size=Small": [1, 0, 0, 0, 1], "size=Large": [0, 1, 0, 0, 0]}),
        ({"categories_below": 4}, {"made": [0, 1, 2, NAN, 1]}),
        ({"categories_below": 4, "one_hot_below": 4}, {"made=1990": [0, 1, 0, 0, 1]}),
        ({"fill": "mode"}, {"size": [2, 0, 2, 1, 2], "made": [1000, 1990, 2000, 1990, 1990]}),
        ({"fill": {"made": 0, "size": "Other"}}, {"size": [3, 0, 2, 1, 3], "made": [1000, 1990, 2000, 0, 1990]}),
        ({"fill": {"made": 0, "*": "mode"}, "log": "made"}, {"made.log": np.log1p([1000, 1990, 2000, 0, 1990])}),
        ({"fill": "median", "missing": {"made": 1000}}, {"made.missing": [1, 0, 0, 1, 0], "size": [2, 0, -1, 1, 2]}),
        ({"missing": {"sold": date(1900, 1, 1), "size": "medium"}}, {"sold.year": [2010, 2011, NAN, 2012, NAN]}),
        ({"missing": {"size": "medium"}}, {"size": [1, 0, NAN, NAN, 1]}),
        ({"fill": 0}, {"made": [1000, 1990, 2000, 0, 1990], "sold.year": [2010, 2011, 1900, 2012, NAN]}),
        ({"floor": {"made": 1950}}, {"made": [1950, 1990, 2000, NAN, 1990]}),
        (
            {"missing": {"made": [1000]}, "derived": {"age": ("sold.year", "-", "made"), "half": ("made", "/", 2)}},
            {"age": [NAN, 21, -100, NAN, NAN], "half": [NAN, 995, 1000, NAN, 995]},
        ),
    ],
)
def test_each_preparation_does_what_it_says_and_travels(learn, choices, expected):
    preparation = tw.Preparation(**choices)
    assert tw.Preparation.from_dict(json.loads(json.dumps(preparation.to_dict(), allow_nan=False))) == preparation
    schema, features = learn(TABLE, None, preparation)
    for name, values in expected.items():
        same(features[name], values)
    schema = Schema.from_dict(json.loads(json.dumps(schema.to_dict(), allow_nan=False)))
    matrix = np.column_stack(list(features.values()))
    np.testing.assert_array_equal(schema.encode(TABLE), matrix)
    np.testing.assert_array_equal(schema.encode(pd.DataFrame(TABLE).to_dict("records")), matrix)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"order": {"size": ["Small"]}}, "leaves out 'Large', 'Medium'"),
        ({"log": ["size"]}, "read as text"),
        ({"floor": {"maed": 0}}, "Did you mean 'made'"),
        ({"fill": {"made": "old"}}, "fill= gives 'old'"),
        ({"derived": {"a": ("size", "-", 1)}}, "read as text"),
        ({"derived": {"made": ("made", "-", 1)}}, "name of a column"),
        ({"derived": {"a": lambda table: 1}}, "single numbers"),
        ({"date_order": "dmy"}, "not a date order"),
    ],
)
def test_a_preparation_that_cannot_apply_is_refused(learn, choices, message):
    with pytest.raises(tw.TablewoodError, match=message):
        learn(TABLE, None, tw.Preparation(**choices))


def test_an_encoder_goes_from_values_to_features_and_from_thresholds_back(learn):
    schema, features = learn(TABLE | {"id": [2**60 + row for row in range(5)]})
    same(schema.encoder("size").encode_values(["small", None]), [[2], [NAN]])
    assert schema.encoder("size").decode("code", 1.5) == ["Large", "Medium"]
    assert schema.encoder("sold").decode("elapsed", features["sold.elapsed"][0] + 0.5) == datetime(2010, 6, 1, 12)
    assert schema.encoder("id").decode("value", features["id"][1] + 0.5) == 2**60 + 1
