"""A blank name, as of the index in a file from pandas. The oracle is the same table with a name there."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestRegressor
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
def test_a_model_finds_it_in_every_form(named, blank, tmp_path):
    table, expected = named.rename({"a": blank}), tw.TreeRegressor().fit(named, "y").predict(named)
    new = forms(table.rename({"y": "other"}), tmp_path / "new")
    for source in forms(table, tmp_path / "old"):
        model = tw.TreeRegressor().fit(source, "y")
        assert model.schema_.input_columns == ("b", "Unnamed: 2")
        for rows in new:
            np.testing.assert_array_equal(model.predict(rows), expected)
            np.testing.assert_array_equal(tw.predict(model, rows)["y"], expected)
        assert model.predict(table[:1]) == expected[0]


@pytest.mark.parametrize("rows", [1, 600])
@pytest.mark.parametrize("new", [("b", ""), ("", "b"), ("", "b", " ")])
def test_an_unnamed_column_elsewhere_does_not_stand_in(named, new, rows):
    model = tw.TreeRegressor().fit(named.rename({"a": ""}), "y")
    table = pl.DataFrame(dict.fromkeys(new, named["b"][:rows]))
    for source in table, table.to_dicts(), tw.read_table(table).to_dicts():
        for predict in model.predict, partial(tw.predict, model):
            with pytest.raises(tw.TablewoodError, match="known only by its position"):
                predict(source)


def test_an_option_means_no_other_unnamed_column_than_the_one_it_names(named):
    with pytest.raises(tw.TablewoodError, match="no column 'Unnamed: 0'"):
        tw.read_table(named.rename({"a": ""}), kinds={"Unnamed: 0": "ignore"})


@BLANKS
def test_it_may_be_the_target(named, blank):
    scores = [
        tw.evaluate(tw.TreeRegressor().fit(table[:300], name), table[300:], name).score
        for table, name in ((named.rename({"y": blank}), blank), (named, "y"))
    ]
    assert scores[0] == scores[1]


@BLANKS
def test_it_is_found_once_the_target_before_it_is_taken_out(named, blank, tmp_path):
    expected = tw.TreeRegressor().fit(named, "y")
    for table in forms(named.rename({"a": blank}), tmp_path / "rows"):
        model = tw.TreeRegressor().fit(table, "y")
        assert tw.evaluate(model, table).score == tw.evaluate(expected, named).score
        assert set(tw.importance(model, table).to_frame()[:, 0]) == {"b", "Unnamed: 2"}
        assert len(tw.dependence(model, table, blank).to_frame()) > 5
        assert tw.predict(model, table, keep=[blank]).width == 2
        tw.segments(model, table)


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


@BLANKS
@pytest.mark.parametrize("form", [pl.DataFrame, pl.DataFrame.to_pandas])
@pytest.mark.parametrize("model", [Ridge(), RandomForestRegressor(3, max_depth=3, random_state=0)])
def test_another_librarys_model_is_explained(named, blank, form, model):
    found = []
    for table in form(named.rename({"a": blank}).drop("y")), form(named.drop("y")):
        model.fit(table, named["y"])
        found += [tw.evaluate(model, table, named["y"]).score]
        found += [tw.importance(model, table, named["y"]).to_frame()[0, 1]]
        found += [tw.dependence(model, table, table.columns[1]).to_frame()[0, 1]]
        found += [tw.contributions(model, table[:5]).values.sum()] if hasattr(model, "estimators_") else []
    np.testing.assert_allclose(*np.array_split(found, 2))
