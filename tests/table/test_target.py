"""Targets: labels come back as given, and unknown ones are never scored."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tablewood as tw
from tablewood.table.target import match_labels, read_labels, read_numbers
from tablewood.table.typed import type_table

FORMS = [list, pd.Series, pl.Series, pa.array, lambda values: type_table({"y": values}).target("y")]


@pytest.mark.parametrize("form", [*FORMS, np.array, pd.Categorical, lambda values: pd.DataFrame({"y": values})])
@pytest.mark.parametrize("labels", [["yes", "no", "yes"], [3, -1, 2**60 + 1], [True, False], ["020", "None", "a"]])
def test_labels_come_back_as_given(form, labels):
    classes, codes = read_labels(form(labels), "y")
    assert classes.tolist() == sorted(set(labels))
    assert [(type(label), label) for label in classes[codes].tolist()] == [(type(label), label) for label in labels]


@pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")
@pytest.mark.parametrize("form", FORMS)
def test_rows_without_a_target_are_marked(form):
    classes, codes = read_labels(form([" Yes", "yes", "yes", None, "no", "NA"]), "y")
    assert (classes.tolist(), codes.tolist()) == (["no", "yes"], [1, 1, 1, -1, 0, -1])
    assert read_labels(form([2, None, 1]), "y")[1].tolist() == [1, -1, 0]
    np.testing.assert_array_equal(read_numbers(form(["$1,200.5", None, "n/a", "3"]), "y"), [1200.5, np.nan, np.nan, 3])


@pytest.mark.parametrize("form", FORMS)
def test_a_word_among_amounts_is_an_error(form):
    with pytest.raises(tw.TablewoodError, match="'price' should hold numbers, but has 'sold'"):
        read_numbers(form([*map(str, range(200)), "sold"]), "price")


def test_a_word_among_the_codes_of_a_target_is_a_class_and_not_a_gap():
    table = type_table({"y": [1, 2, 3] * 50 + ["other"]}, target="Y")
    assert (read_labels(table.target("y"), "y")[0].tolist(), table.notices) == (["1", "2", "3", "other"], [])


def test_labels_match_by_meaning_and_unknown_ones_show_both_sets():
    assert match_labels([" YES", None, "no"], np.array(["no", "yes"]), "y").tolist() == [1, -1, 0]
    assert match_labels([20, 120.0], np.array(["020", "120"]), "y").tolist() == [0, 1]
    assert match_labels(["TRUE", "0"], np.array([False, True]), "y").tolist() == [1, 0]
    with pytest.raises(tw.TablewoodError, match=r"'<=50K\.', '>50K\.'.*'<=50K', '>50K'"):
        match_labels([" <=50K.", " >50K."], np.array(["<=50K", ">50K"]), "income")


def test_too_many_classes_and_too_many_dimensions_are_refused():
    with pytest.raises(tw.TablewoodError, match="limit is 1,000"):
        read_labels(np.arange(1001), "y")
    with pytest.raises(tw.TablewoodError, match="shape"):
        read_numbers(np.zeros((3, 2)), "y")


def test_merged_spellings_and_words_read_as_no_label_are_named():
    with pytest.warns(tw.TablewoodWarning) as notices:
        read_labels(["Asia", "Asia", "ASIA", "NA", "Europe"], "region")
    assert "'ASIA' as 'Asia'" in str(notices[0].message)
    assert "'NA' is read as no label" in str(notices[1].message)


def test_another_librarys_classes_are_matched_as_they_stand():
    assert match_labels(["a", "A", "NA", None, " b"], ["A", "NA", "a", "b"], "y").tolist() == [2, 0, 1, -1, 3]
