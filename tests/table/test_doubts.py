"""Tables with two readings get the right one or an error, and the quick reader of numbers changes nothing."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import tablewood as tw
from tablewood.table.schema import Schema
from tablewood.table.sources import as_frame, open_to_type
from tablewood.table.target import match_labels, read_labels

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")


@pytest.mark.parametrize("levels", [["AA", "Aa", "aa"], ["A", "a", "b"], ["AaBb", "aaBb", "AABB"]])
def test_codes_that_differ_in_case_are_different_levels_and_classes(levels, learn):
    cells = levels * 3
    assert tw.read_table({"gene": cells})["gene"].to_list() == cells
    schema, matrix = learn({"gene": cells})
    assert len(set(matrix["gene"])) == 3
    for rows in ({"gene": cells}, [{"gene": f" {cell}"} for cell in cells]):
        assert Schema.from_dict(schema.to_dict()).encode(rows)[:, 0].tolist() == matrix["gene"].tolist()
    classes, codes = read_labels(cells, "gene")
    assert classes[codes].tolist() == cells
    assert match_labels([f"{cell} " for cell in cells], classes, "gene").tolist() == codes.tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["Y", "y", "n", "N"],
        ["Oslo", "OSLO", "McDonald", "mcdonald"],
        ["No", "no", "maybe"],
        ["OK", "ok", "bad"],
        ["NY", "ny", "Texas", "texas"],
    ],
)
def test_words_that_differ_in_case_are_one(cells):
    assert tw.read_table({"x": cells})["x"].n_unique() == len(read_labels(cells, "x")[0]) == 2


def test_na_is_a_class_among_codes_like_it_and_no_label_elsewhere():
    assert read_labels(["EU", "NA", None, "AS"], "region")[1].tolist() == [1, 2, -1, 0]
    assert read_labels(["high", "NA", "low"], "risk")[1].tolist() == [0, -1, 1]


@pytest.mark.parametrize("span", [20, 400, 4_000])
def test_dates_with_a_short_year_first_are_refused_and_with_it_last_are_read(span):
    days = [date(2013, 1, 5) + timedelta(days=day) for day in range(0, span, 3)]
    with pytest.raises(tw.TablewoodError, match="may start with their year"):
        tw.read_table({"day": [day.strftime("%y-%m-%d") for day in days]})
    assert tw.read_table({"day": [day.strftime("%d-%m-%y") for day in days]})["day"].to_list() == days


def test_the_ends_of_months_have_their_year_last():
    days = [date(2005, 1, 31), date(2008, 2, 29), date(2019, 4, 30)]
    assert tw.read_table({"day": [day.strftime("%d/%m/%y") for day in days]})["day"].to_list() == days


def test_classes_that_differ_only_in_case_are_told():
    with pytest.warns(tw.TablewoodWarning, match="'M', 'm' are different classes"):
        read_labels(["M", "m", "F"], "sex")


def test_a_doubtful_comma_between_semicolons_is_refused(saved):
    path = saved("item;weight\na;1,250\nb;2,375\nc;1,125\n")
    with pytest.raises(tw.TablewoodError, match=r"'weight' has '1,125'.* semicolons"):
        tw.read_table(path)
    assert tw.read_table(path, kinds={"weight": "decimal-comma"})["weight"].to_list() == [1.25, 2.375, 1.125]
    assert tw.read_table(saved("size;weight\n0,5;1,250\n2;2,375\n"))["weight"].to_list() == [1.25, 2.375]


def test_a_half_blank_header_is_kept_or_refused(saved):
    assert as_frame(saved("who,day,,\nal,2024-01-01,x,p\nbo,2024-01-02,y,q\n")).height == 2
    with pytest.raises(tw.TablewoodError, match="could be a title, or a header"):
        as_frame(saved("who,where,,\nal,Oslo,x,p\nbo,Rome,y,q\n"))


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "città però Forlì Cantù più Niccolò caffè così £5"),
        ("cp1252", "España Muñoz José Málaga León Bogotá Pérez año"),
        ("cp932", "東京都 新宿区 大阪府 北海道 男性 女性 はい いいえ"),
    ],
)
def test_a_few_words_tell_a_usual_code_page(saved, encoding, words):
    text = "word,n\n" + "".join(f"{word},{n}\n" for n in range(50) for word in words.split())
    assert as_frame(saved(text.encode(encoding)))["word"].to_list() == words.split() * 50


LATE = [
    "3",
    "",
    "NA",
    "007",
    '"007"',
    " 07",
    "-07",
    "1.5",
    "1e3",
    "1,5",
    '"1,5"',
    '""',
    "5 ",
    "inf",
    "x",
    str(2**60 + 1),
]


@pytest.mark.parametrize("late", LATE)
@pytest.mark.parametrize("column", [0, 1])
def test_numbers_cast_by_the_reader_are_those_of_their_text(saved, late, column):
    rows = [[str(row), f"{row}.5", "ab"[row % 2], f"{row % 3}.125"] for row in range(60)]
    rows[50][column] = late
    path = saved("whole,half,word,doubtful\n" + "".join(",".join(row) + "\n" for row in rows))
    if late == "1,5":
        with pytest.raises(tw.TablewoodError, match="Line 52 has 5 cells"):
            tw.read_table(path)
    else:
        assert tw.read_table(path).to_dict(as_series=False) == tw.read_table(as_frame(path)).to_dict(as_series=False)


def test_the_reader_casts_plain_numbers_but_not_those_that_are_levels(saved, learn):
    path = saved("Part No,size,n\n" + "1.10,0.5,3\n1.1,1.5,4\n" * 5)
    assert [column.dtype for column in open_to_type(path, ["part_no"]).columns.values()] == [
        pl.String,
        pl.Float64,
        pl.Int64,
    ]
    schema, matrix = learn(path, preparation=tw.Preparation(kinds={"part_no": "text"}))
    assert len(set(matrix["Part No"])) == 2
    np.testing.assert_array_equal(schema.encode(path)[:, 0], matrix["Part No"])
