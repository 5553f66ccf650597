"""The truths that other tests rely on are really in the demo table. The oracle is plain arithmetic on its rows."""

import numpy as np
import polars as pl
import pytest

import tablewood as tw
from tablewood.demo import truths


@pytest.fixture(scope="module")
def sales():
    """With `relative`: log price less the mean of its model."""
    log_price = pl.col(truths.TARGET).log()
    return tw.demo_table(60_000, leak=True).with_columns(relative=log_price - log_price.mean().over("model"))


@pytest.mark.parametrize("rows", [1, 7, 1000])
def test_any_size_has_53_columns_of_the_same_types(rows):
    table = tw.demo_table(rows)
    assert table.shape == (rows, 53)
    assert table.schema == tw.demo_table(50).schema


def test_the_seed_decides_the_rows_and_the_leak_changes_no_other_column():
    assert tw.demo_table(200, seed=1).equals(tw.demo_table(200, seed=1, leak=True).drop(truths.LEAK))
    assert not tw.demo_table(200, seed=1).equals(tw.demo_table(200, seed=2))


def test_prices_follow_the_depreciation_curve(sales):
    column, placeholder = truths.PLACEHOLDER
    age = pl.col(truths.TIME).dt.year() - pl.col(column)
    common = pl.len().over("model") > 100  # a rare model's mean would absorb part of the curve
    known = sales.filter(common, pl.col(column) != placeholder, pl.col("hours").is_not_null(), age < 20)
    unworn = known["relative"].to_numpy() - truths.wear(known["hours"].to_numpy())
    ages = known.select(age).to_series().to_numpy()
    curve = np.bincount(ages, unworn) / np.bincount(ages)
    assert np.ptp(curve - truths.depreciation(np.arange(20))) < 0.08
    assert 0.07 < (sales[column] == placeholder).mean() < 0.11


def test_air_conditioning_is_worth_more_in_the_heat(sales):
    def premium(climate):
        means = dict(sales.filter(climate=climate).group_by("enclosure").agg(pl.mean("relative")).rows())
        return means["Cab with AC"] - means["Cab"]

    assert premium("Hot") == pytest.approx(truths.cab_premium(True, True), abs=0.05)
    assert premium("Cold") == pytest.approx(truths.cab_premium(True, False), abs=0.05)


def test_the_id_tracks_time(sales):
    assert sales.sort(truths.TIME_PROXY)[truths.TIME].is_sorted()
    assert not sales[truths.TIME].is_sorted()


@pytest.mark.parametrize("pair", truths.REDUNDANT)
def test_redundant_columns_determine_each_other(sales, pair):
    assert sales.select(pair).n_unique() == sales[pair[0]].n_unique() == sales[pair[1]].n_unique()


def test_noise_is_unrelated_to_the_price_and_the_leak_is_the_price(sales):
    def correlation(column):
        return sales.select(pl.corr(pl.col(column).rank(), pl.col(truths.TARGET).rank())).item()

    assert all(abs(correlation(column)) < 0.02 for column in truths.PURE_NOISE)
    assert correlation(truths.LEAK) > 0.9999


def test_gaps_follow_the_product_group_and_models_are_many(sales):
    assert (sales["track_type"].is_null() == (sales["product_group"] != "TEX")).all()
    assert sales["model"].n_unique() > 2000


def test_no_rows_is_an_error():
    with pytest.raises(tw.TablewoodError, match="rows=0"):
        tw.demo_table(0)
