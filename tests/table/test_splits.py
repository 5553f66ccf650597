import datetime
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import chisquare

import tablewood as tw

columns = st.lists(st.integers(0, 6), min_size=2, max_size=60).map(np.array)
shares = st.floats(0.01, 0.99)


def assert_partition(split, rows):
    assert len(split.train) > 0
    assert len(split.valid) > 0
    assert sorted([*split.train, *split.valid]) == list(range(rows))


def test_a_random_split_has_the_size_asked_and_follows_its_seed():
    split = tw.random_split(100, 0.25, random_state=3)
    assert_partition(split, 100)
    assert len(split.valid) == 25
    assert split.valid.tolist() == tw.random_split(100, 25, random_state=3).valid.tolist()
    assert split.valid.tolist() != tw.random_split(100, 25, random_state=4).valid.tolist()


def test_every_set_of_rows_is_as_likely_to_be_held_out():
    draws = Counter(tuple(tw.random_split(5, 2, random_state=seed).valid) for seed in range(2_000))
    assert len(draws) == 10
    assert chisquare(list(draws.values())).pvalue > 0.001


def test_the_last_rows():
    assert tw.last_rows_split(10, 3).valid.tolist() == [7, 8, 9]


@given(columns, shares)
def test_every_training_time_is_before_every_validation_time(times, share):
    assume(len(set(times)) > 1)
    split = tw.time_split(times, share)
    assert_partition(split, len(times))
    assert times[split.train].max() < times[split.valid].min()


@given(columns, shares)
def test_no_group_straddles(groups, share):
    assume(len(set(groups)) > 1)
    split = tw.grouped_split(groups, share)
    assert_partition(split, len(groups))
    assert not set(groups[split.train]) & set(groups[split.valid])


@given(st.lists(st.integers(1, 40), min_size=1, max_size=6))
def test_each_class_gives_its_share_and_keeps_a_training_row(counts):
    labels = np.random.default_rng(0).permutation(np.repeat(np.arange(len(counts) + 1), [*counts, 50]))
    split = tw.stratified_split(labels, 0.2)
    assert_partition(split, len(labels))
    assert set(labels[split.train]) == set(labels)
    share = round(0.2 * len(labels)) / len(labels)
    assert np.abs(np.bincount(labels[split.valid]) - share * np.bincount(labels)).max() <= 1


DAYS = [datetime.datetime(2020, 1, day) if day else None for day in (9, 1, 0, 3, 2)]


@pytest.mark.parametrize(
    "times",
    [DAYS, pl.Series(DAYS), pd.Series(DAYS), pd.Series(DAYS).dt.tz_localize("Asia/Tokyo"), [9, 1, np.nan, 3, 2]],
)
def test_a_row_without_a_time_is_in_neither_part(times):
    train, valid = tw.time_split(times, 2)
    assert (train.tolist(), valid.tolist()) == ([1, 4], [0, 3])


def test_text_groups_with_gaps():
    train, _ = tw.grouped_split(pd.Series(["a", None, "a", None]), 0.5)
    assert train.tolist() in ([0, 2], [1, 3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tw.time_split(["1/5/2012", "11/16/2006"]), "dates or numbers.*1/5/2012"),
        (lambda: tw.time_split([4, 4, 4]), "two different times"),
        (lambda: tw.grouped_split(["a", "a"]), "two groups"),
        (lambda: tw.stratified_split(list("abcde")), "5 classes in 5 rows"),
        (lambda: tw.random_split(1), "two rows"),
        (lambda: tw.random_split(10, 10), "valid_size"),
        (lambda: tw.random_split(10, 1.0), "valid_size"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(tw.TablewoodError, match=message):
        call()


def test_tied_times_do_not_leave_a_handful_of_rows_on_one_side():
    assert len(tw.time_split(np.repeat([1, 2, 3], [500, 499, 1])).valid) == 500
    assert len(tw.time_split(np.repeat([1, 2, 3], [1, 979, 20])).valid) == 20
