"""Rows outside the training range are flagged, in the user's own terms, and no others are."""

import pickle
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

import tablewood as tw
from tablewood.models.extrapolation.ranges import learn_ranges

SALES = pl.DataFrame(
    {
        "sold": pl.date_range(date(2012, 2, 19), date(2012, 4, 28), eager=True),
        "made": np.arange(70) % 10 + 2000,
        "hours": np.arange(70) * 1.5 + 0.1,
        "size": ["Small", "Large"] * 35,
        "note": [f"lot {index}" + "!" * (index % 2 * 9) for index in range(70)],
    }
)
Y = np.arange(70.0) % 2 * 50 + np.arange(70)


def reasons(model, **cells):
    return model.out_of_range(SALES[:1].with_columns(**{name: pl.lit(cells[name]) for name in cells})).reasons[0]


@pytest.mark.parametrize("shape", [(1, 1), (5000, 1), (3001, 7), (40, 600)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_the_ranges_are_numpy_s(shape, order):
    matrix = np.asarray(np.random.default_rng(0).normal(size=shape), order=order)
    matrix[1::3] = np.nan
    np.testing.assert_array_equal(learn_ranges(matrix), [np.nanmin(matrix, axis=0), np.nanmax(matrix, axis=0)])


def test_an_array_s_flags_are_those_of_brute_force():
    random = np.random.default_rng(0)
    X, new = random.normal(size=(100, 5)), random.normal(size=(40_000, 5))
    new[::7, 2] = np.nan
    found = tw.TreeClassifier().fit(X, X[:, 0] > 0).out_of_range(new)
    outside = (new < X.min(axis=0)) | (new > X.max(axis=0))
    np.testing.assert_array_equal(found.flags, outside.any(axis=1))
    np.testing.assert_array_equal(found.reasons != "", found.flags)
    assert found.to_frame()["row", "column"].rows() == [(row, f"x{column}") for row, column in np.argwhere(outside)]
    assert found.counts == {f"x{column}": count for column, count in enumerate(outside.sum(axis=0))}


@pytest.mark.parametrize(("fitted", "asked"), [(np.float32, np.float64), (np.float64, np.float32)])
def test_rounding_to_float32_flags_nothing(fitted, asked):
    X = np.array([[0.1], [0.7]])
    model = tw.TreeRegressor().fit(X.astype(fitted), [0, 1])
    assert model.out_of_range(np.array([[0.1], [0.7], [0.8]], asked)).reasons.tolist() == [
        "",
        "",
        "x0 0.8 is above 0.7",
    ]


def test_each_kind_of_column_is_put_in_words():
    model = tw.ForestRegressor(5).fit(SALES, Y)
    assert not model.out_of_range(SALES).flags.any()
    assert reasons(model, sold="2013-05-01") == "sold 2013-05-01 is after 2012-04-28"
    assert reasons(model, sold=datetime(2011, 1, 2, 3, 4)) == "sold 2011-01-02 03:04:00 is before 2012-02-19"
    assert reasons(model, made=1999, hours=np.inf) == "made 1999 is below 2000; hours inf is above 103.6"
    assert reasons(model, size=" Huge") == "size 'Huge' was not seen in training"
    assert reasons(model, size="LARGE ", note="never seen", hours=None, sold=None) == ""


def test_a_new_month_within_the_period_is_not_flagged():
    table = pl.DataFrame({"sold": [date(2011, 3, 5), date(2011, 4, 6), date(2012, 3, 7)]})
    assert not tw.TreeRegressor().fit(table, [1, 2, 3]).out_of_range({"sold": ["2011-12-31"]}).flags.any()


def test_a_preparation_is_honoured():
    choices = tw.Preparation(missing={"made": [1000]}, log=["hours"], derived={"age": ("sold.year", "-", "made")})
    table = SALES.with_columns(pl.col("made").replace(2005, 1000))
    model = tw.ForestRegressor(5, preparation=choices, kinds={"size": "ignore"}).fit(table, Y)
    assert reasons(model, made=1000, size="Huge") == ""
    assert reasons(model, made=1990) == "made 1990 is below 2000; age 22 is above 12"
    assert reasons(model, hours=5000) == "hours 5000 is above 103.6"


def test_integers_beyond_float64_are_spelled_in_full():
    model = tw.TreeRegressor().fit({"id": [2**60 + 1, 2**60 + 3]}, [1, 2])
    assert model.out_of_range({"id": [2**60 + 2, 2**60 + 4]}).reasons.tolist() == [
        "",
        f"id {2**60 + 4} is above {2**60 + 3}",
    ]


def test_a_blend_over_time_keeps_the_true_ranges_in_its_file(tmp_path):
    blend = tw.BlendRegressor(["forest"], time="sold", n_jobs=1).fit(SALES, Y)
    blend.save(tmp_path / "model.tw")
    for model in (tw.load(tmp_path / "model.tw"), pickle.loads(pickle.dumps(blend))):
        assert not model.out_of_range(SALES).flags.any()
        assert reasons(model, sold=date(2012, 4, 29)) == "sold 2012-04-29 is after 2012-04-28"


def test_a_warm_start_widens_the_range():
    model = tw.ForestRegressor(2, warm_start=True).fit([[1], [2]], [0, 1]).set_params(n_estimators=3)
    assert model.fit([[4], [5]], [0, 1]).out_of_range([[0], [1], [5], [6]]).flags.tolist() == [True, False, False, True]


def test_the_printed_form_counts_by_column_and_an_empty_result_has_every_view():
    model = tw.TreeRegressor().fit(SALES[:60], Y[:60])
    assert repr(model.out_of_range(SALES)).splitlines()[:2] == [
        "Rows outside the training range: 10 of 70.",
        "  10 by sold, as in row 60: sold 2012-04-19 is after 2012-04-18",
    ]
    nothing = model.out_of_range(SALES[:0])
    assert (nothing.flags.shape, nothing.reasons.shape, nothing.to_frame().shape) == ((0,), (0,), (0, 3))
