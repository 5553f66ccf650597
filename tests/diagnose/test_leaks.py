import tomllib

import numpy as np
import polars as pl
import pytest
from sklearn import datasets

import tablewood as tw
from tablewood.demo import truths
from tablewood.table.typed import type_table


@pytest.fixture(scope="module")
def leaky():
    return type_table(tw.demo_table(1500, leak=True))


def leaks(*arguments, **options):
    return tw.leaks(*arguments, n_jobs=1, **options)


def test_the_demo_fee_is_a_leak_and_the_scores_show_its_worth(leaky):
    found = leaks(leaky, truths.TARGET, metric="rmsle", time=truths.TIME)
    evidence = found.findings[0].evidence
    assert found.columns == (truths.LEAK,)
    assert "0.075 times" in found.findings[0].message
    assert evidence["score with"] < truths.NOISE < evidence["score without"]
    assert repr(found) == repr(tw.leaks(leaky, truths.TARGET, metric="rmsle", time=truths.TIME, n_jobs=2))
    assert found.to_frame()["columns"].to_list() == [[truths.LEAK]]
    assert truths.LEAK in found._repr_html_()


def test_clean_demo_tables_have_none():
    for seed in range(20):
        assert leaks(tw.demo_table(600, seed=seed), truths.TARGET).columns == ()


def test_a_kept_leak_is_only_a_suspect(leaky):
    found = leaks(leaky, truths.TARGET, keep="Buyer Fee")
    assert [(one.kind, one.columns) for one in found.findings] == [("suspect", (truths.LEAK,))]
    noise = np.random.default_rng(0).normal(1, 0.03, len(leaky))
    assert leaks(leaky.frame.with_columns(tax=pl.col("price") * noise), "price", keep=truths.LEAK).columns == ("tax",)


def test_the_search_repeats_and_spares_the_part_of_a_sum_that_is_kept(leaky):
    price, random = leaky.frame["price"], np.random.default_rng(0)
    deposit = (price * random.random(len(price))).round()
    table = leaky.frame.with_columns(deposit=deposit, balance=price - deposit, is_dear=price > 60_000)
    assert set(leaks(table, "price").columns) == {truths.LEAK, "is_dear", "deposit", "balance"}
    assert set(leaks(table, "price", keep=["deposit"]).columns) == {truths.LEAK, "is_dear", "balance"}


@pytest.mark.parametrize(
    "rule",
    [
        lambda x: x[0] > 0.2,
        lambda x: np.exp(x[0]),
        lambda x: x[0] + x[1],
        lambda x: x[0] - x[1],
        lambda x: x[0] * x[1],
    ],
)
def test_a_rule_leaves_nothing_though_half_of_it_would_predict(rule):
    X = np.random.default_rng(0).normal(size=(600, 6))
    found = leaks(X, rule(X.T))
    assert found.columns
    assert found.leaves_nothing
    assert "keep=" in repr(found)


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_an_easy_table_is_left_whole_and_a_copy_of_its_label_is_still_found(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert leaks(X, y).columns == ()
    assert leaks(X[y < 2], y[y < 2]).columns == ()
    assert leaks(np.column_stack([X, y]), y).columns == (f"x{X.shape[1]}",)


def test_tiny_tables_give_none_by_chance():
    for seed in range(60):
        random, rows = np.random.default_rng(seed), (6, 12, 20, 40)[seed % 4]
        X = random.normal(size=(rows, 12))
        X[:, 6:9], X[:, 9:] = X[:, 6:9] > 0, np.where(X[:, 9:] > 0, X[:, 9:], np.nan)
        signal = X[:, 0] + 0.3 * random.normal(size=rows)
        for y in (signal, signal > np.median(signal), np.arange(rows) < 2, np.arange(rows).astype(str)[::-1] < "3"):
            assert leaks(X, y).columns == ()


def test_copies_of_rows_and_rows_of_one_group_count_once():
    random, who = np.random.default_rng(0), np.arange(8).repeat(40)
    X, y = np.column_stack([np.arange(8) % 2, random.normal(size=(8, 4))])[who], who % 2
    assert leaks(X, y).columns == ()
    visits = np.column_stack([X[:, 0], random.normal(size=(len(who), 4))])
    assert leaks(visits, y).columns == ("x0",)
    assert leaks(visits, y, groups=who).columns == ()


def test_a_very_rare_class_is_searched_whole_and_weighed_as_it_is():
    random, rows = np.random.default_rng(0), 60_000
    x = random.normal(size=(rows, 3))
    y = x[:, 0] + 0.5 * random.normal(size=rows) > 3.4
    gate, filled = y | (random.random(rows) < 0.005), np.where(y, x[:, 2], np.nan)
    assert y.mean() < 0.002
    assert leaks(np.column_stack([x, gate, filled]), y).columns == ("x4",)


def test_a_counter_that_tracks_the_time_is_drift():
    days = np.arange(400)
    table = pl.DataFrame({"row": days, "day": np.datetime64("2020-01-01") + days, "total": np.cumsum(days % 7 + 1)})
    found = leaks(table, "total", time="day")
    assert {(one.kind, one.columns) for one in found.findings} == {("drift", ("row",)), ("drift", ("day",))}


@pytest.mark.parametrize(
    ("options", "message"),
    [({"keep": ["fee"]}, "keep="), ({"time": "paint"}, "not dates"), ({"groups": [1, 2]}, "one value for each")],
)
def test_bad_options_are_refused(leaky, options, message):
    with pytest.raises(tw.TablewoodError, match=message):
        leaks(leaky, truths.TARGET, **options)


EXPECTED = {
    "bike_sharing": ("casual", "registered"),
    "hotel_bookings": ("reservation_status", "reservation_status_date"),
    **dict.fromkeys(["titanic", "adult", "ames", "letter", "mnist_5k", "bank_marketing", "bulldozers", "flights"], ()),
}


@pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")
@pytest.mark.parametrize("name", EXPECTED)
def test_public_tables(data_dir, name):
    task = tomllib.loads((data_dir / "tasks.toml").read_text())[name]
    table = type_table(data_dir / task["file"]).drop(*task["drop"] if name == "flights" else ())
    found = leaks(table, task["target"], time=task.get("time"))
    assert found.columns == EXPECTED[name]
    assert not found.leaves_nothing
