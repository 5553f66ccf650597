"""Single cells, against Python's own formatting and against the vectorised shortcut."""

from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tablewood.table.floats import widen
from tablewood.table.parsing.dates import parse_date
from tablewood.table.parsing.numbers import parse_number
from tablewood.table.parsing.words import GAPS, fold, level_key, natural_order
from tablewood.table.plain import cast_plain

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
EUROPEAN = str.maketrans(",.", ".,")


def microseconds(moment):
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


@seeded
@given(st.floats(allow_nan=False))
def test_a_float_is_read_back_exactly(value):
    assert parse_number(repr(value))[0] == value


@seeded
@given(st.integers(-(10**12), 10**12))
def test_money_is_read_in_both_conventions(cents):
    text = f"{cents / 100:,.2f}"
    assert parse_number(text) == (cents / 100, None)
    assert parse_number(text.translate(EUROPEAN) + " €") == (None, cents / 100)
    assert parse_number(text.replace(",", "\u00a0").replace(".", ","))[1] == cents / 100


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (" $1,200.50 ", 1200.5),
        ("-$5", -5),
        ("$-5", -5),
        ("(12.5)", -12.5),
        ("12-", -12),
        ("CHF 1'200.-", 1200),
        ("13:30 pm", 48600),
        ("\u221212", -12),
        ("\uff11\uff12", 12),
        ("12.5 %", 12.5),
        ("1'234'567", 1234567),
        ("12,34,567", 1234567),
        ("1E+3", 1000),
        ("9007199254740993", 2**53 + 1),
        ("-Infinity", -np.inf),
        ("1:30", 5400),
        ("1:30:00 PM", 48600),
        ("12:15 a.m.", 900),
        ("-1:30", -5400),
        ("2 days", 172800),
        ("-1 days +23:00:00", -3600),
        ("-1 day, 23:00:00", -3600),
        ("1 days 00:00:01.5", 86401.5),
    ],
)
def test_dressed_numbers(text, value):
    assert parse_number(text)[0] == value


@pytest.mark.parametrize("text", ["", "-", "1_000", "0x10", "1,2,3", "1.2.3", "12 34", "(5", "about 5", "5-6", "1e"])
def test_words_are_not_numbers(text):
    assert parse_number(text) == (None, None)


@pytest.mark.parametrize(
    "text",
    [
        "--5",
        "+-5",
        "-5-",
        "-$-5",
        "10\u00b3",
        "2\u2074",
        "10\u2082",
        "13:00 am",
        "99:00 pm",
        "-0:15 PM",
        "2 days 1:00 pm",
    ],
)
def test_two_signs_a_raised_digit_or_an_impossible_hour_make_no_number(text):
    assert parse_number(text) == (None, None)


@pytest.mark.parametrize("clock", ["13:00 am", "24:00 pm", "09:00-17:00", "10:00+99", "10:00 EST+01:00"])
def test_an_impossible_hour_or_zone_makes_no_date(clock):
    assert parse_date(f"2020-01-01 {clock}") == (None, None)


@pytest.mark.parametrize("zone", ["EST", "EST-0500", "GMT-5", "-05:00"])
def test_a_zone_counts_once(zone):
    assert parse_date(f"2020-01-01 10:00 {zone}") == parse_date("2020-01-01 15:00")


@seeded
@given(st.dates(date(1969, 1, 1), date(2068, 12, 31)))
def test_date_spellings_agree_with_strftime(day):
    moment = microseconds(datetime(day.year, day.month, day.day))
    for form in ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%A, %d %B %Y"):
        assert parse_date(day.strftime(form)) == (moment, moment), form
    assert parse_date(f"{day.month}/{day.day}/{day.year} 0:00")[0] == moment
    assert parse_date(day.strftime("%d.%m.%y"))[1] == moment


@seeded
@given(st.datetimes(datetime(1800, 1, 1), datetime(2200, 1, 1)), st.integers(-12 * 60, 14 * 60))
def test_times_and_zones_agree_with_datetime(naive, offset):
    zoned = naive.replace(tzinfo=timezone(timedelta(minutes=offset)))
    assert parse_date(zoned.isoformat())[0] == microseconds(zoned)
    assert parse_date(zoned.strftime("%a, %d %b %Y %H:%M:%S.%f %z"))[0] == microseconds(zoned)
    whole = naive.replace(microsecond=0)
    for text in (whole.strftime("%m/%d/%Y %I:%M:%S %p"), whole.ctime(), f"{whole} UTC"):
        assert parse_date(text)[0] == microseconds(whole), text


@pytest.mark.parametrize("text", ["2024-04", "2024/04", "04/2024", "April 2024", "2024Q2", "Q2 2024"])
def test_a_month_or_a_quarter_is_its_first_day(text):
    assert parse_date(text) == parse_date("2024-04-01")


@pytest.mark.parametrize("text", ["2023-02-29", "13/13/2020", "1.2.10", "Mayor 5, 2020", "2020-01-01 25:00", "May"])
def test_words_are_not_dates(text):
    assert parse_date(text) == (None, None)


@pytest.mark.parametrize(
    ("first", "parse", "pieces"),
    [
        ("1.5", parse_number, [["", "-", "+", " "], ["", "7", "10", "inf"], ["", ".", ".25", "e3", "E-2", "f", "_0"]]),
        (
            "2020-01-01 10:00:00",
            parse_date,
            [["2020-02-29", "2021-02-29", "21-03-11", "0000-01-01"], [" ", "T"], ["23:59:59.1234567", "23:59:60"]],
        ),
        (
            "2020-01-01T10:00:00+01:00",
            parse_date,
            [["1969-12-31", "2024-12-31"], ["T23:00:00", "T00:00:00.5"], ["Z", "-05:30", "+14:00", ""]],
        ),
    ],
)
def test_the_shortcut_gives_what_the_parsers_give(first, parse, pieces):
    texts = [first] * 30 + [a + b + c for a in pieces[0] for b in pieces[1] for c in pieces[2]]
    plain = cast_plain({"x": pl.Series(texts)})["x"]
    taken = [(text, value) for text, value in zip(texts, plain.numbers, strict=True) if not np.isnan(value)]
    assert len(taken) > 30
    assert [(text, parse(text)[0]) for text, _ in taken] == taken


def test_float32_becomes_the_decimal_it_was_read_from_and_keeps_its_order():
    rng = np.random.default_rng(0)
    decimals = np.array([float(f"{value:.5g}") for value in rng.lognormal(0, 3, 5000)])
    assert np.array_equal(widen(decimals.astype(np.float32)), decimals)
    any_bits = rng.integers(2**32, size=50_000, dtype=np.uint32).view(np.float32)
    distinct = np.unique(any_bits[np.isfinite(any_bits)])
    assert np.array_equal(widen(distinct).astype(np.float32), distinct)


def test_every_gap_word_of_pandas_is_ours():
    from pandas._libs.parsers import STR_NA_VALUES

    assert set(map(fold, STR_NA_VALUES)) <= GAPS


def test_levels_ignore_case_padding_and_typography():
    assert level_key(" Caf\u00e9\u00a0 d\u2019Or ") == level_key("CAFE\u0301 D'OR")
    assert level_key("Acme Inc.") == level_key("acme inc")
    assert level_key("3.0") == level_key("3") != level_key("03")
    assert sorted(["a10", "a9", "b1", "a"], key=natural_order) == ["a", "a9", "a10", "b1"]
