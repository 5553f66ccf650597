from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.dummy import DummyRegressor

import tablewood as tw

IMPURITIES = {
    "std": lambda y: y.std(ddof=1) if len(y) > 1 else 0,
    "variance": np.var,
    "gini": lambda y: 1 - np.sum((np.unique(y, return_counts=True)[1] / len(y)) ** 2),
}


def naive(x, y, threshold, criterion):
    lefts = [left for left in (x <= threshold, ~(x > threshold)) if not left.all()]
    sides = [[y[left], y[~left]] for left in lefts or [x == x]]
    return min(sum(len(side) * IMPURITIES[criterion](side) for side in two if len(side)) / len(y) for two in sides)


@pytest.mark.parametrize(("criterion", "values"), [("std", 5), ("variance", 5), ("gini", 5), ("gini", 2)])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_every_threshold_scores_as_by_brute_force(criterion, values, gaps):
    random = np.random.default_rng(0)
    X = np.where(random.random((300, 2)) < gaps, np.nan, random.normal(size=(300, 2)).round(1))
    y = (random.integers(0, 4, 300) + (X[:, 1] > 0)) * values // 5 + (0 if criterion == "gini" else 1e8)
    curve = tw.split_scores(X, y, "x1", criterion)
    thresholds, scores = curve.to_frame().select("threshold", "score").to_numpy().T
    np.testing.assert_allclose(scores, [naive(X[:, 1], y, threshold, criterion) for threshold in thresholds], 1e-8)
    for threshold in (0.25, 99):
        assert curve.at(threshold) == pytest.approx(naive(X[:, 1], y, threshold, criterion))
    best = tw.best_splits(X, y, criterion).to_frame().select("column", "threshold", "score").row(0)
    assert best == ("x1", thresholds[scores.argmin()], scores.min())


def test_a_column_with_more_values_than_sixteen_bits_hold():
    x = np.random.default_rng(0).permutation(70_000).astype(float)
    assert tw.best_splits(x[:, None], x > 66_666).to_frame().select("threshold", "score").row(0) == (66_666, 0)


def test_dates_their_parts_and_levels_are_in_their_own_terms():
    days = [date(2020 + index % 2, 1 + index % 12, 5) for index in range(48)]
    table = {"day": days, "kind": ["b", "a", "c"] * 16, "same": [1] * 48, "y": [day.month > 4 for day in days]}
    assert tw.split_scores(table, "y", "day.month").at(4) == 0
    by_time = tw.split_scores(table, "y", "day")
    assert by_time.to_frame()["threshold"][0] == datetime(2020, 1, 5)
    assert by_time.at(datetime(2020, 1, 9)) == by_time.to_frame()["score"][0]
    assert by_time.at("2020-03-05") == by_time.at(date(2020, 3, 5)) == by_time.to_frame()["score"][1]
    assert by_time.at("2020-03-05 00:30+01:00") == by_time.to_frame()["score"][0]
    assert tw.split_scores(table, "y", "kind").to_frame()["threshold"].to_list() == [["a"], ["b"]]
    assert "No split was found in 'same'" in str(tw.best_splits(table, "y"))


def test_a_placeholder_is_named_and_does_not_flatten_the_plot():
    years = np.array([1000, *range(1980, 2010)])
    ax = tw.split_scores({"year": years}, years > 1995, "year").plot()
    assert ax.get_xlim()[0] > 1970
    assert "not shown: 1000" in ax.get_title("left")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: tw.best_splits(table, "y", "entropy"), "no criterion"),
        (lambda table: tw.best_splits(table, "y", "std"), "3 labels"),
        (lambda table: tw.best_splits(table, "x", "gini"), "continuous"),
        (lambda table: tw.best_splits(table, [1, 2]), "one per row"),
        (lambda table: tw.split_scores(table, "y", "xx"), "Did you mean 'x'"),
        (lambda table: tw.split_scores(table, "y", "same"), "constant|does not vary"),
        (lambda table: tw.split_scores(table, "y", "x").at("big"), "not a value like"),
        (lambda table: tw.split_scores(table, "y", "x").at(np.nan), "not a value like"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(tw.TablewoodError, match=message):
        call({"x": [0.5, 1.5, 2.5], "same": [1, 1, 1], "y": ["a", "b", "c"]})


def test_another_column_still_settles_the_decimal_mark_of_the_one_that_is_split(tmp_path):
    rows = [f"{1 + row}.{125 * (1 + row % 7)};{row},5;{row % 3}" for row in range(9)]
    (path := tmp_path / "table.csv").write_text("\n".join(["price;weight;y", *rows]))
    assert tw.split_scores(path, "y", "price").to_frame()["threshold"][0] == 1125
    assert tw.split_scores(path, "y", "weight").to_frame()["threshold"][0] == 0.5


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_in_a_frame_too_another_column_settles_the_decimal_mark(frame):
    table = frame({"weight": ["0,5", "1,5", "2,5"], "price": ["1.125", "2.250", "3.375"], "y": [0.0, 1.0, 3.0]})
    assert tw.split_scores(table, "y", "price").to_frame()["threshold"].to_list() == [1125, 2250]
    zero = DummyRegressor(strategy="constant", constant=0).fit([[0]], [0])
    assert tw.evaluate(zero, table, "price", metric="mae").score == 2250
