"""Each way around the general code gives what the general code gives."""

import json
import warnings

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tablewood as tw
from tablewood.table.files.regular_json import read_regular_lines
from tablewood.table.files.saved import SavedFile
from tablewood.table.files.text import TextFile
from tablewood.table.floats import widen
from tablewood.table.frames import from_records, to_frame
from tablewood.table.sources import as_frame
from tablewood.table.typed import type_table


@pytest.mark.parametrize("places", range(7))
def test_a_float32_is_widened_alike_beside_any_neighbours(places):
    digits = np.append(np.random.default_rng(places).integers(-(10**7) + 1, 10**7, 3_000), np.arange(3_000))
    narrow = np.append(digits / 10**places, np.nan).astype(np.float32)
    np.testing.assert_array_equal(widen(narrow), widen(np.append(narrow, np.float32(np.inf)))[:-1])
    np.testing.assert_array_equal(widen(narrow)[:3_000], digits[:3_000] / 10**places)


def test_columns_that_are_passed_on_equal_those_that_are_rebuilt():
    frame = pl.DataFrame(
        {
            "fraction": [0.5, None, 2.0],
            "nan": [0.5, np.nan, 2.0],
            "whole": [1.0, None, 2.0],
            "small": pl.Series([1, 2, 3], dtype=pl.Int8),
            "gap": pl.Series([1, None, 3], dtype=pl.Int8),
            "day": pl.Series([1, None, 3]).cast(pl.Date),
            "never": pl.Series([None] * 3, dtype=pl.Date),
        }
    )
    assert_frame_equal(tw.read_table(frame), type_table(frame).frame, check_exact=True)


def test_columns_that_are_not_typed_still_settle_the_decimal_mark(tmp_path):
    (path := tmp_path / "sales.csv").write_text('size,other,y\n1.250,"1,5",1\n2.500,"2,25",2\n')
    assert type_table(path, only=lambda names: ["size"]).frame.to_dict(as_series=False) == {"size": [1250, 2500]}
    assert tw.split_scores(path, "y", "size").to_frame()["threshold"].to_list() == [1250]
    path.write_text('size,other\n"1,250",0.5\n"2,500",1.5\n')
    assert tw.read_table(path)["size"].to_list() == [1250, 2500]  # without a notice


@pytest.mark.parametrize(
    ("last", "is_regular"),
    [
        ('{"n": -7, "x": 3, "t": "\\u00e9\\n\\"", "b": null}', True),
        ('{"n":null,"x":1.7976931348623157e-30,"t":"","b":false}\r\n', True),
        ('{"n": 1.5, "x": 1, "t": "a", "b": true}', False),
        ('{"n": 1, "x": "2", "t": "a", "b": true}', False),
        ('{"n": 1, "x": 9007199254740993, "t": "a", "b": true}', False),
        ('{"n": 1, "x": 1, "t": 1.234, "b": true}', False),
        ('{"n": 1, "x": 1, "t": "a", "b": true, "new": 1}', False),
        ('{"n": 1, "x": 1, "t": "a", "b": true}\r{"n": 2, "x": 1, "t": "a", "b": true}', False),
    ],
)
def test_json_lines_mean_what_python_reads(tmp_path, last, is_regular):
    numbers = np.random.default_rng(0).lognormal(0, 20, 300).tolist()
    lines = [json.dumps({"n": 1, "x": x, "t": "a", "b": True}) for x in numbers] + [last]
    (path := tmp_path / "rows.jsonl").write_bytes("\n".join(lines).encode())
    assert (read_regular_lines(TextFile(SavedFile(path, is_held=True))) is not None) == is_regular
    assert_frame_equal(
        as_frame(path), to_frame(from_records(list(map(json.loads, "\n".join(lines).splitlines())))), check_exact=True
    )


@pytest.fixture(scope="module")
def stump():
    size = np.arange(100) * 100.0 + 0.5
    X = pl.DataFrame({"colour": ["red", "blue"] * 50, "share": [0.25, 0.5] * 50, "size": size})
    return tw.OneRRegressor().fit(X, size > 5_000), X


@pytest.mark.parametrize("rows", [3, 100])
def test_a_tree_refuses_faults_in_columns_that_it_does_not_split(stump, rows):
    model, X = stump[0], stump[1].tail(rows)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        np.testing.assert_array_equal(model.predict(X.with_columns(colour=pl.lit("green"))), X["size"] > 5_000)
    for cell, problem in (("many", "holds numbers"), ("25%", "percent sign")):
        with pytest.raises(tw.TablewoodError, match=problem):
            model.predict(X.with_columns(share=pl.lit(cell)))
    with pytest.raises(tw.TablewoodError, match="lacks"):
        model.predict(X.drop("colour"))


def test_a_tree_takes_the_decimal_mark_from_columns_that_it_does_not_split(stump):
    model, X = stump
    assert model.predict(X.with_columns(size=pl.lit("9.000"), share=pl.lit("0,5"))).min() == 1
    assert model.predict(X.with_columns(size=pl.lit("9.000"), share=pl.lit("0.5"))).max() == 0


def test_a_tree_predicts_from_the_whole_matrix_what_it_does_from_its_part():
    sales = tw.demo_table(500)
    X, preparation = sales.drop("price"), tw.Preparation(derived={"age": ("sale_date.year", "-", "year_made")})
    model = tw.TreeRegressor(preparation=preparation)
    for depth in (1, 2, 4, None):
        model.set_params(max_depth=depth).fit(X, sales["price"])
        for rows in (X, X.head(5)):
            np.testing.assert_array_equal(model.predict(rows), model.predict_trees(rows)[:, 0])
