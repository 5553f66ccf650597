"""A blank name, as of the index in a file from pandas. The oracle is the same table with a name there."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import tablewood as tw
from tablewood.table.parts.memory import read_budget
from tablewood.table.parts.parts import Parts, Query

BLANKS = pytest.mark.parametrize("blank", ["", " "])


@pytest.fixture(scope="module")
def named():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 600)).round(2)
    return pl.DataFrame({"y": 2 * a + b + noise / 4, "b": b, "a": a})


def forms(table, stem):
    table.write_csv(text := stem.with_suffix(".csv"))
    table.write_parquet(columnar := stem.with_suffix(".parquet"))
    return [table, table.lazy(), table.to_pandas(), table.to_arrow(), table.to_dict(), table.to_dicts(), text, columnar]


@BLANKS
def test_every_form_gives_it_the_same_name(named, blank, tmp_path):
    for source in forms(named.rename({"a": blank}), tmp_path / "rows"):
        assert tw.read_table(source).equals(named.rename({"a": "Unnamed: 2"}))
        assert tw.read_table(source, kinds={blank: "ignore"}).columns == ["y", "b"]


@BLANKS
def test_a_model_finds_it_in_every_form_though_the_target_before_it_is_gone(named, blank, tmp_path):
    table, expected = named.rename({"a": blank}), tw.TreeRegressor().fit(named, "y").predict(named)
    new = forms(table.drop("y"), tmp_path / "new")
    for source in forms(table, tmp_path / "old"):
        model = tw.TreeRegressor().fit(source, "y")
        assert model.schema_.input_columns == ("b", "Unnamed: 2")
        for rows in new:
            np.testing.assert_array_equal(model.predict(rows), expected)
            np.testing.assert_array_equal(tw.predict(model, rows)["y"], expected)
        assert model.predict(table.drop("y")[:1]) == expected[0]


def test_an_unnamed_column_elsewhere_does_not_stand_in(named):
    model = tw.TreeRegressor().fit(named.rename({"a": ""}), "y")
    with pytest.raises(tw.TablewoodError, match="lacks 1 of the columns"):
        model.predict({"": range(600), "b": named["b"]})


def test_it_does_not_take_the_name_of_another_column():
    table = tw.read_table({"": [1, 2], "Unnamed: 0": [3, 4]})
    assert table.to_dict(as_series=False) == {"Unnamed: 0.1": [1, 2], "Unnamed: 0": [3, 4]}


def test_a_study_keeps_it(named, tmp_path):
    blank = named.rename({"a": ""})
    study, expected = (tw.fit(table, "y", effort="quick", random_state=0) for table in (blank, named))
    assert "Unnamed: 2" in study.kept_columns
    study.report(tmp_path / "report.html")
    study.model.save(tmp_path / "model.tw")
    found = tw.predict(tw.load(tmp_path / "model.tw"), blank[:50])
    assert found.equals(tw.predict(expected.model, named[:50]))


@BLANKS
def test_the_checks_keep_it(named, blank):
    table = named.rename({"a": blank})
    assert tw.drift(table, table.with_columns(pl.col(blank) + 3)).findings[0].columns == ("Unnamed: 2",)
    assert tw.leaks(table.with_columns(pl.col("y").alias(blank)), "y").findings[0].columns == ("Unnamed: 2",)


@BLANKS
def test_another_librarys_model_is_given_the_name_that_it_knows(named, blank):
    X, y = named.rename({"a": blank}).drop("y"), named["y"]
    blend = tw.BlendRegressor(members=[tw.TreeRegressor(), Ridge()], random_state=0)
    np.testing.assert_allclose(blend.fit(X, y).predict(X), blend.fit(named.drop("y"), y).predict(named.drop("y")))


def test_a_table_in_parts_gives_it_the_same_name(named):
    parts = Parts([Query(named.rename({"a": ""}).lazy())], read_budget(None))
    assert pl.concat(parts).equals(named.rename({"a": "Unnamed: 2"}))
