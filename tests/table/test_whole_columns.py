"""What is done for many columns or levels at once agrees with what is done for each."""

import warnings
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tablewood as tw
from tablewood.errors import TablewoodError
from tablewood.table.parsing.words import natural_order, sorts_naturally
from tablewood.table.sources import as_frame


def encoded(schema, source):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return schema.encode(source), [str(one.message) for one in caught]


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, lambda columns: np.column_stack([*columns.values()])])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_rows", [1, 200])
@pytest.mark.parametrize("last", [[1.0, 1.0, 1.0], [1.0, 2.0, 3.0]])
def test_a_table_of_floats_is_encoded_as_its_columns_are(learn, form, dtype, n_rows, last):
    schema, _ = learn({"a": [0.5, 2.0, 3.0], "b": [1.0, None, 2.5], "c": last})
    decimals = np.random.default_rng(0).integers(-9_999, 9_999, (3, n_rows)) / 100
    decimals[:2, ::7] = np.nan
    columns = dict(zip("abc", decimals.astype(dtype), strict=True))
    matrix, notices = encoded(schema, source := form(columns))
    np.testing.assert_array_equal(matrix, decimals[: len(schema.features)].T)
    assert notices == encoded(schema, columns)[1] != []
    assert matrix.flags.f_contiguous
    assert not np.shares_memory(matrix, np.asarray(source))


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame])
def test_floats_of_two_widths_or_in_another_order_keep_their_meaning(learn, form):
    schema, _ = learn({"a": [0.5, 2.0], "b": [1.0, 2.5]})
    assert schema.encode(form({"a": np.float32([0.1]), "b": [0.2]})).tolist() == [[0.1, 0.2]]
    assert schema.encode(form({"b": [0.2], "a": [0.1]})).tolist() == [[0.1, 0.2]]


def test_floats_are_still_refused_as_percentages(learn):
    schema, _ = learn({"a": ["12%", "50%"]})
    with pytest.raises(TablewoodError, match="percentages"):
        schema.encode(pl.DataFrame({"a": [0.12, 0.5]}))


@pytest.mark.parametrize(
    ("first", "step"), [(date.min, 3), (date(1969, 1, 1), 5), (date(9999, 1, 1), 1), (date.min, 9_973)]
)
def test_the_calendar_is_pythons_over_any_span(learn, first, step):
    days = [first + timedelta(step * place) for place in range(365)]
    _, features = learn({"d": pl.Series([*days, None])})
    expected = {"week": lambda day: day.isocalendar().week, "day_of_week": date.weekday, "day": lambda day: day.day}
    for part, of in expected.items():
        np.testing.assert_array_equal(features[f"d.{part}"], [*map(of, days), np.nan])
    assert ("d.year" in features) == (days[0].year != days[-1].year)


def test_plain_sorting_is_used_only_where_it_is_natural():
    rng, plain = np.random.default_rng(0), 0
    for _ in range(2_000):
        keys = ["".join(rng.choice(list("019a -"), rng.integers(1, 5))) for _ in range(3)]
        if sorts_naturally(keys):
            plain += 1
            assert sorted(keys) == sorted(keys, key=natural_order)
    assert 0 < plain < 2_000


def test_a_pandas_frame_is_read_alike_through_its_public_methods(monkeypatch):
    frame = pd.DataFrame(
        {
            "float": [0.5, np.nan],
            "flag": [True, False],
            "masked": pd.array([1, None], "Int64"),
            "text": ["a", None],
            "objects": pd.Series(["a", 1], dtype=object),
            "level": pd.Categorical(["x", None]),
            "moment": pd.to_datetime(["2024-01-31", None]),
            "zoned": pd.to_datetime(["2024-01-31", None]).tz_localize("Asia/Tokyo"),
            "span": pd.to_timedelta([1, None], "s"),
        }
    )
    expected = as_frame(frame)
    assert str(expected["zoned"][0]) == "2024-01-30 15:00:00"
    monkeypatch.delattr(pd.DataFrame, "_iter_column_arrays")
    assert as_frame(frame).equals(expected)


@pytest.mark.parametrize("odd", [None, "2023-02-29", "2024-13-01", "0000-01-01", "NaT", "2024-01", "31/01/2024", ""])
def test_days_are_read_alike_whether_cast_or_parsed(odd):
    days = [date(1000, 1, 1) + timedelta(1_999 * place) for place in range(365)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cast, parsed = (tw.read_table({"d": [*(f"{day}{pad}" for day in days), odd]})["d"] for pad in ("", " "))
    assert cast.to_list() == parsed.to_list()
    assert cast.to_list()[:-1] == days


def test_sparse_moments_are_read_as_dense_ones():
    dense = pd.Series(pd.to_datetime(["2024-01-31 10:30", None, "1960-05-01 00:00"]))
    sparse = pd.DataFrame({"when": pd.arrays.SparseArray(dense.to_numpy())})
    assert tw.read_table(sparse)["when"].to_list() == [dense[0], None, dense[2]]
