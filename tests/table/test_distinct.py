"""The bulk paths, against the same work done one cell at a time."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tablewood.table import threads
from tablewood.table.distinct import distinct_texts
from tablewood.table.parsing.words import level_key, level_keys
from tablewood.table.splits import group_codes, grouped_split


@pytest.mark.parametrize("levels", [1, 7, 3_000, 10**7])
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, list])
def test_long_columns_get_the_codes_that_pandas_gives(levels, dtype):
    rng = np.random.default_rng(levels)
    cells = [None if rng.random() < 0.1 else f"k{code}" for code in rng.integers(levels, size=9_000)] + ["", "late"]
    texts, codes = distinct_texts(cells if dtype is list else pl.Series(cells, dtype=dtype))
    expected, distinct = pd.factorize(np.array(cells, object))
    assert (texts, codes.tolist()) == (distinct.tolist(), expected.tolist())


@pytest.mark.parametrize("odd", ["x", "É", "a\x01b"])
def test_texts_folded_together_get_their_own_keys(odd):
    texts = [" A  b ", "", "\t", "N/A", "Inc.", "3.0", "a\0", "\x1f", " \0 q", "1.#IND", odd]
    assert level_keys(texts) == list(map(level_key, texts))
    assert level_keys([]) == []


@pytest.mark.parametrize("form", [np.array, pl.Series, pd.Series, lambda values: np.array(values, object)])
@pytest.mark.parametrize("values", [["b", "a", "B", "b"] * 600, [5, 0, 5, 2], [-1, 10**12, 3, -1]])
def test_groups_are_coded_as_numpy_codes_them(form, values):
    codes, expected = group_codes(form(values)), np.unique(values, return_inverse=True)[1]
    assert len(set(zip(codes, expected, strict=True))) == codes.max() + 1 == expected.max() + 1


def test_threads_change_nothing(learn, monkeypatch):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({name: rng.choice(list("abcdef"), 500) for name in "pqr"} | {"x": rng.random(500)})
    target = (table["p"] < "c").to_numpy() + rng.random(500)
    schema, matrix = learn(table, target)
    encoded = schema.encode(table)
    monkeypatch.setattr(threads, "_FROM_ROWS", 1)
    threaded, again = learn(table, target)
    assert threaded == schema
    np.testing.assert_equal((again, threaded.encode(table)), (matrix, encoded))


@pytest.mark.parametrize("names", [["f"], ["t"], ["i", "f"], ["f", "i", "t", "d", "s", "b"], ["f", "c"]])
@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas])
def test_a_few_rows_of_a_frame_are_encoded_as_they_are_among_many(learn, names, form):
    steps = np.arange(50)
    columns = {
        "f": np.where(steps == 1, np.nan, steps * 0.1).astype(np.float32),
        "i": steps + 2**60,
        "t": np.where(steps == 2, np.datetime64("NaT"), np.datetime64("2024-01-01", "ns") + steps * 10**13),
        "d": steps.astype("m8[s]"),
        "s": ["a", None, "b", "c", "a"] * 10,
        "b": steps % 2 == 0,
        "c": pd.Categorical(["x", "y"] * 25),
    }
    frame = form(pd.DataFrame({name: columns[name] for name in names}))
    schema, _ = learn(frame)
    np.testing.assert_array_equal(schema.encode(frame[:4]), schema.encode(frame)[:4])


def test_very_many_groups_stay_together():
    groups = pl.Series([f"g{row % 60_000}" if row % 7 else None for row in range(130_000)])
    assert group_codes(groups).max() + 1 == groups.n_unique()
    train, valid = grouped_split(groups)
    assert not set(groups[train]) & set(groups[valid])


def test_threads_give_results_in_order_or_the_first_error(monkeypatch):
    monkeypatch.setattr(pl, "thread_pool_size", lambda: 4)
    assert threads.each(int, map(str, range(1_000)), 10**6) == list(range(1_000))
    with pytest.raises(ValueError, match="'first'"):
        threads.each(int, [*range(500), "first", *["later"] * 500], 10**6)
