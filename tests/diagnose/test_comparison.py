import numpy as np
import pandas as pd
import pytest

import tablewood as tw

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "size": RANDOM.choice(["size 9", "size 10", None], 500),
        "year": RANDOM.choice([1000, *range(1980, 2010)], 500),
        "price": np.where(RANDOM.random(500) < 0.1, np.nan, RANDOM.lognormal(size=500)),
        "sold": RANDOM.integers(0, 2, 500),
    }
)


def test_rates_and_spreads_by_level_are_those_of_pandas():
    order = ["size 9", "size 10", "gap"]
    groups = TABLE.fillna({"size": "gap"}).groupby("size")
    rates = tw.compare(TABLE, "size", "sold").to_frame()
    assert rates["group"].to_list() == [*order[:2], None]
    np.testing.assert_allclose(rates["rows", "sold=1"].to_numpy(), groups["sold"].agg(["size", "mean"]).loc[order])
    spreads = tw.compare(TABLE, "size", "price")
    expected = groups["price"].describe().loc[order, ["count", "mean", "25%", "50%"]]
    np.testing.assert_allclose(spreads.to_frame()["rows", "mean", "25%", "median"].to_numpy(), expected)
    assert f"Left out: {TABLE['price'].isna().sum()} rows with no price" in str(spreads)


def test_very_many_levels_are_counted_in_the_order_of_their_characters():
    names = pd.Series(RANDOM.integers(0, 20_000, 30_000)).map("née {}".format)
    expected = names.value_counts().sort_index()
    assert tw.compare({"name": names}, "name").to_frame()["group", "rows"].rows() == list(expected.items())


def test_a_range_holds_the_rows_that_its_label_names():
    frame = tw.compare(TABLE, "year").to_frame()
    for label, rows, _ in frame.rows():
        low, high = map(int, label.split(" to "))
        assert rows == TABLE["year"].between(low, high).sum()
    assert frame["rows"].sum() == len(TABLE)


def test_a_placeholder_is_named_and_does_not_flatten_the_plot():
    ax = tw.compare(TABLE, "year", "sold").plot()
    assert ax.get_xlim()[0] > 1970
    assert f"{(TABLE['year'] == 1000).sum()} at 1000" in ax.get_title("left")


def test_an_unknown_column_is_refused():
    with pytest.raises(tw.TablewoodError, match="Did you mean 'price'"):
        tw.compare(TABLE, "size", "prize")
