"""The checks type only what they look at. They must still see what the whole table would show."""

import numpy as np
import polars as pl
import pytest

import tablewood as tw
from tablewood.diagnose.segments.search import segments_of
from tablewood.diagnose.source import open_source
from tablewood.table.typed import type_table

ROWS = 30_000


@pytest.fixture(scope="module")
def long():
    random = np.random.default_rng(0)
    x = random.normal(size=ROWS)
    year = np.where(random.random(ROWS) < 0.05, 1000, random.integers(1980, 2010, ROWS))
    columns = {"x": x, "year": year, "*": random.choice(["Oslo", "Rome"], ROWS), "y": x + random.normal(size=ROWS)}
    return pl.DataFrame(columns)


def test_one_row_settles_the_dates_of_a_sample(long):
    days = pl.Series("day", ["01/02/2020", "01/03/2020"] * (ROWS // 2)).scatter(ROWS - 1, "13/03/2020")
    assert "from 2020-03-01 on" in str(tw.drift(long.with_columns(days), time="day", n_jobs=1))


def test_one_word_among_the_new_numbers_is_found(long):
    new = long.with_columns(long["x"].cast(pl.String).scatter(7, "broken"))
    (found,) = tw.drift(long, new, n_jobs=1).findings
    assert (found.columns, found.severity) == (("x",), "high")


def test_numbers_as_text_are_checked_and_counted_in_every_row(long):
    (found,) = tw.placeholders(long.cast(pl.String).to_pandas(), "y").findings
    assert (found.columns, found.evidence["rows"]) == (("year",), (long["year"] == 1000).sum())


def test_a_sample_keeps_rows_and_targets_together(long):
    table = long.with_columns(copy=pl.col("y") * 2, y=pl.when(pl.col("x") > -1).then("y"))
    assert tw.leaks(table, "y", n_jobs=1).columns == ("copy",)
    assert tw.redundancy(table, "y", sample=2_000, n_jobs=1, max_refits=0).score > 0.95


def test_segments_of_a_sample(long):
    model = tw.ForestRegressor(5, min_samples_leaf=50, n_jobs=1).fit(long[:2_000].select("x"), long["y"][:2_000])
    table = long.rename({"*": "city"}).with_columns(pl.col("y") + 5 * (pl.col("year") == 1000))
    found = tw.segments(model, table.with_columns(y=pl.when(pl.col("x") > -1).then("y")))
    assert found.segments[0].segment == "year = 1000"
    assert found.segments[0].bias == pytest.approx(-5, abs=0.2)
    assert "a sample of 20,000" in str(found)


@pytest.mark.parametrize(("gaps", "said"), [(0, "year is 1000"), (20, "year is empty or 1000")])
def test_a_placeholder_is_not_called_empty(long, gaps, said):
    year = long["year"][:3_000].scatter(np.arange(gaps), None)
    table = type_table({"year": year}, tw.Preparation(missing={"year": [1000]}))
    truth = long["x"][:3_000].to_numpy() + 5 * (year == 1000).fill_null(True).to_numpy()
    assert segments_of(table, truth, np.zeros(3_000), "rmse").segments[0].segment == said


def test_another_column_settles_the_marks_of_a_comparison():
    table = {"price": ["12.500", "13.500"] * 5, "*": ["1,5", "2,25"] * 5}
    assert tw.compare(table, "price").to_frame()["group"].to_list() == ["12500", "13500"]


def test_spreads_of_very_many_levels_are_those_of_polars():
    random = np.random.default_rng(0)
    table = pl.DataFrame({"group": random.integers(0, 90_000, 150_000).astype(str), "y": random.normal(size=150_000)})
    expected = table.group_by("group").agg(mean=pl.mean("y"), low=pl.quantile("y", 0.25, "linear")).sort("group")
    found = tw.compare(table, "group", "y", kinds={"group": "text"}).to_frame()
    assert found["group"].equals(expected["group"])
    np.testing.assert_allclose(found["mean", "25%"], expected["mean", "low"], atol=1e-12)


def test_pairs_are_found_among_hundreds_of_columns():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 400))
    y = X[:, 0] + random.normal(size=600)
    X[:, 300] = 1_000 * X[:, 390] + y
    X[:, 390] *= 1_000
    assert tw.leaks(X, y, n_jobs=1).findings[0].evidence["formula"] == "x300 - x390"
    X[:, 300] = X[:, 390] + np.sign(y) * random.uniform(1, 9, 600)
    assert tw.leaks(X, y > 0, n_jobs=1).findings[0].evidence["mechanism"] == "comparison"


@pytest.mark.parametrize("saved", [False, True])
def test_few_numbers_beside_a_word_are_checked(long, tmp_path, saved):
    cells = pl.Series("age", ["unknown"] * ROWS).scatter(range(500), [str(20 + row % 50) for row in range(500)])
    table = long.select("x", cells.scatter(range(20), "-999"))
    table.write_csv(path := tmp_path / "table.csv")
    with pytest.warns(tw.TablewoodWarning, match="read as gaps"):
        assert tw.placeholders(path if saved else table).values == {"age": (-999,)}


def test_a_file_s_plain_floats_settle_the_marks_of_its_text(long, tmp_path):
    table = long.select("x", pl.Series("price", [f"{1 + row % 9},{row % 1000:03}" for row in range(ROWS)]))
    table.write_csv(path := tmp_path / "table.csv", separator=";")
    assert open_source(path).column("price").values[:2].tolist() == [1000, 2001]


@pytest.mark.parametrize("order", ["C", "F"])
def test_an_array_s_sample_is_that_of_the_typed_table(order):
    array = np.random.default_rng(0).normal(size=(ROWS, 7)).round(2).astype(np.float32, order=order)
    rows = np.random.default_rng(1).permutation(ROWS)[:11_111]
    assert open_source(array).drop("x2").take(rows).frame.equals(type_table(array).drop("x2").take(rows).frame)


def test_a_code_in_float32_is_named_as_it_was_written(long):
    assert tw.placeholders(long.select(long["x"].scatter([3, 4], 999.9).cast(pl.Float32))).values == {"x": (999.9,)}
