"""What kind a column gets, and what its cells then mean."""

import tomllib
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tablewood as tw
from tablewood.table.names import find_column
from tablewood.table.typed import type_table

pytestmark = pytest.mark.filterwarnings("error::tablewood.TablewoodWarning")


def read(cells, **options):
    return tw.read_table({"x": cells}, **options)["x"].to_list()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", " 2 ", "NA", "NULL", "?", "#N/A", "#DIV/0!", ""], [1, 2, *[None] * 6]),
        (["1,234.5", "1,234", "7"], [1234.5, 1234, 7]),
        (["1.234,5", "1.234", "7,925"], [1234.5, 1234, 7.925]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["$5", "(3)", "12%"], [5, -3, 12]),
        (["020", "120", "NA"], ["020", "120", None]),
        (["0", "0.5", "00.5"], [0, 0.5, 0.5]),
        (["Yes", "no", "N/A", "TRUE"], [True, False, None, True]),
        (["F", "N", "F"], ["F", "N", "F"]),
        (["1", "2", "3+", "3+"], ["1", "2", "3+", "3+"]),
        (["1E3"] * 40 + ["a", "b", "c", "d"] * 5, ["1E3"] * 40 + ["a", "b", "c", "d"] * 5),
        ([" Low", "low", "LOW "], ["LOW"] * 3),
        (["9007199254740993", "9007199254740992", None], [2**53 + 1, 2**53, None]),
        ([2**64 - 1, 2**64 - 2], [2**64 - 1, 2**64 - 2]),
        (["20180130", "20180131"], [20180130, 20180131]),
        (["13/03/2021", "1/2/2021", "2021-04-05"], [date(2021, 3, 13), date(2021, 2, 1), date(2021, 4, 5)]),
        (["3/13/21", "1/2/21"], [date(2021, 3, 13), date(2021, 1, 2)]),
        ([3, 3.0, "3", None, float("nan"), pd.NA], [3, 3, 3, None, None, None]),
        ([None, ""], [None, None]),
    ],
)
def test_cells_are_read_by_what_the_whole_column_shows(cells, values):
    assert read(cells) == values
    assert read(cells[::-1]) == values[::-1]


def test_words_among_numbers_are_counted_and_shown():
    with pytest.warns(tw.TablewoodWarning, match="'x' holds numbers; 3 of its cells .* 'about 5', 'tbd'"):
        assert read([*map(str, range(100)), "tbd", "tbd", "about 5"]) == [*range(100), None, None, None]


def test_dates_that_cannot_tell_their_order_ask_for_it():
    with pytest.raises(tw.TablewoodError, match=r"'x'.*'01/02/2024'.*date_order=.*--date-order"):
        read(["01/02/2024", "03/04/2024"])
    assert read(["01/02/2024"], date_order="day-first") == [date(2024, 2, 1)]
    assert read(["01/02/2024"], date_order={"X": "month-first"}) == [date(2024, 1, 2)]
    with pytest.raises(tw.TablewoodError, match="mixes month-first"):
        read(["13/02/2024", "02/13/2024"])


def test_points_that_may_be_thousands_are_settled_by_the_table_or_the_user():
    cells = ["950", "1.200", "2.143"]
    with pytest.raises(tw.TablewoodError, match="decimal-comma"):
        read(cells)
    assert read(cells, kinds={"x": "decimal-comma"}) == [950, 1200, 2143]
    assert read(cells, kinds={"x": "decimal-point"}) == [950, 1.2, 2.143]
    assert tw.read_table({"x": cells, "y": ["1,5"] * 3})["x"].to_list() == [950, 1200, 2143]
    assert tw.read_table({"x": cells, "y": ["1.5"] * 3})["x"].to_list() == [950, 1.2, 2.143]


def test_any_kind_can_be_overridden():
    assert read([20240131, 20240201], kinds={"x": "date"}) == [date(2024, 1, 31), date(2024, 2, 1)]
    assert read([1.0, 2.5], kinds={"x": "text"}) == ["1", "2.5"]
    assert read(["020"], kinds={"x": "number"}) == [20]
    assert read([0, 1], kinds={"x": "boolean"}) == [False, True]
    assert tw.read_table({"x": ["1/2/2024"], "y": [1]}, kinds={"x": "ignore"}).columns == ["y"]
    for kinds, message in [({"x": "date"}, "holds 'a'"), ({"x": "int"}, "not a kind"), ({"xx": "text"}, "mean 'x'")]:
        with pytest.raises(tw.TablewoodError, match=message):
            read(["a"], kinds=kinds)
    with pytest.raises(tw.TablewoodError, match="holds 'a'"):
        read(["yes", "a"], kinds={"x": "boolean"})


def test_a_subset_of_rows_remembers_how_the_whole_was_read(learn):
    table = type_table({"sold": ["13/01/2024", "01/02/2024", "01/03/2024"], "y": [1, 2, 3]}).drop("Y").take([1, 2])
    assert table.frame.rows() == [(date(2024, 2, 1),), (date(2024, 3, 1),)]
    schema, _ = learn(table)
    assert np.array_equal(schema.encode({"sold": "01/02/2024"}), schema.encode({"sold": "2024-02-01"}))


def test_names_that_polars_takes_for_patterns_are_only_names(saved):
    table = tw.read_table(saved("^a$,*,,^.*$\n1,x,,2024-01-01 10:00:00\n2,y,,\n3,z,,\n,,,\n"))
    assert (table.columns, table.row(1)) == (["^a$", "*", "^.*$"], (2, "y", None))


def test_typed_decimals_are_never_taken_for_thousands():
    for form in (pl.DataFrame, pd.DataFrame):
        assert tw.read_table(form({"x": [Decimal("1.234")], "y": ["1,5"]})).rows() == [(1.234, 1.5)]


def test_names_match_exactly_then_loosely():
    assert find_column("age", ["Age", "age"]) == "age"
    assert find_column(" sale PRICE", ["SalePrice"]) == "SalePrice"
    with pytest.raises(tw.TablewoodError, match="any of 'AGE', 'Age'"):
        find_column("age", ["Age", "AGE"])


@pytest.mark.parametrize("source", [None, 5, [1, 2], np.zeros((2, 2, 2)), {"a": [1], "b": [1, 2]}, [[1, 2], [3]]])
def test_what_is_not_a_table_is_refused(source):
    with pytest.raises(tw.TablewoodError):
        tw.read_table(source)


def test_the_profile_shows_what_was_understood_and_what_was_not():
    table = {"<b>": ["ash", "Ash", "<i>", None], "n": ["1,5", "2", "NA", "4"], "d": ["1/2/2024"] * 4}
    profile = tw.profile(table)
    assert profile.to_frame().select("column", "kind", "gaps", "distinct", "median").rows() == [
        ("<b>", "text", 1, 2, None),
        ("n", "number", 1, 3, 2),
        ("d", "text", 0, 1, None),
    ]
    assert "decimal comma" in str(profile)
    assert "--date-order" in str(profile)
    assert not any(markup in profile._repr_html_() for markup in ("<b>", "<i>"))


def test_public_files_are_read_as_pandas_reads_them_with_options(data_dir):
    tasks = tomllib.loads((data_dir / "tasks.toml").read_text()).values()
    separators = {data_dir / task["file"]: task.get("separator", ",") for task in tasks}
    for path in sorted(data_dir.glob("*/*.[ct]sv*")):
        ours = tw.read_table(path)
        options = {"sep": separators.get(path, ","), "skipinitialspace": True, "na_values": "?", "low_memory": False}
        theirs = pd.read_csv(path, dtype={"PID": str, "MS SubClass": str}, **options)
        assert ours.columns == list(theirs.columns)
        for column in ours.get_columns():
            expected = theirs[column.name]
            if column.dtype.is_temporal():
                expected = pd.to_datetime(expected, utc=True).dt.tz_convert(None).to_numpy("datetime64[us]")
                assert np.array_equal(column.cast(pl.Datetime("us")).to_numpy(), expected), (path, column.name)
            elif pd.api.types.is_numeric_dtype(expected):
                assert np.array_equal(column.to_numpy(), expected, equal_nan=True), (path, column.name)
            else:
                pairs = pl.DataFrame({"ours": column, "theirs": pl.from_pandas(expected)}).unique().rows()
                assert all(plainly(one) == plainly(other) for one, other in pairs), (path, column.name)
    assert tw.read_table(data_dir / "bulldozers" / "Data_Dictionary.xlsx").columns[:2] == ["Variable", "Description"]


def plainly(cell):
    words = " ".join(str(cell or "").lower().split()) if not isinstance(cell, bool) else "yn"[not cell]
    return {"yes": "y", "no": "n"}.get(words, words)


def test_typed_numbers_beside_text_keep_their_value():
    assert tw.read_table({"x": [950, 1.234, "n/a", "2,5"]})["x"].to_list() == [950, 1.234, None, 2.5]


def test_an_open_ended_count_is_a_level_and_not_a_gap():
    assert tw.read_table({"x": ["0", "1", "2"] * 30 + ["3+"] * 5})["x"][-1] == "3+"


def test_one_point_among_whole_numbers_is_not_guessed_at():
    with pytest.raises(tw.TablewoodError, match="decimals or for thousands"):
        tw.read_table({"x": ["29", "2", "231", "447", "121", "2.143"]})


def test_a_level_goes_by_its_most_frequent_spelling():
    assert tw.read_table({"x": ["MALE", "male", "male", "Female", "female"]})["x"].to_list()[2:4] == ["male", "Female"]


def test_columns_given_as_dicts_are_aligned_by_their_keys():
    assert tw.read_table({"a": {0: 1, 1: 2}, "b": {1: 20, 0: 10}}).rows() == [(1, 10), (2, 20)]


def test_the_last_moment_of_9999_can_be_a_level():
    assert tw.read_table({"x": np.array(["9999-12-31T23:59:59.999999"], "M8[us]")}, kinds={"x": "text"}).height == 1
