"""Polars keeps the blank name of the index in a file from pandas. The oracle is the same table with a name there."""

import numpy as np
import polars as pl
import pytest

import tablewood as tw


@pytest.fixture(scope="module")
def tables():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 600))
    named = pl.DataFrame({"a": a, "b": b, "y": 2 * a + b + noise / 4})
    return named.rename({"a": ""}), named


def test_a_study_keeps_it(tables, tmp_path):
    blank, named = tables
    study, expected = (tw.fit(table, "y", effort="quick", random_state=0) for table in tables)
    assert "" in study.kept_columns
    study.report(tmp_path / "report.html")
    study.model.save(tmp_path / "model.tw")
    found = tw.predict(tw.load(tmp_path / "model.tw"), blank[:50])
    assert found.equals(tw.predict(expected.model, named[:50]))


def test_reading_keeps_it(tables):
    assert tw.read_table(tables[0]).equals(tables[0])


def test_the_checks_keep_it(tables):
    table = tables[0]
    assert tw.drift(table, table.with_columns(pl.col("") + 3)).findings[0].columns == ("",)
    assert tw.leaks(table.with_columns(pl.col("y").alias("")), "y").findings[0].columns == ("",)


def test_it_does_not_take_the_name_of_another_column():
    assert tw.read_table({"": [1, 2], "Unnamed: 0": [3, 4]}).columns == ["", "Unnamed: 0"]
