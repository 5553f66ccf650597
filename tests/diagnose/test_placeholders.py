import numpy as np
import polars as pl
import pytest

import tablewood as tw
from tablewood.demo import truths

ROWS = 2000
DAY = np.datetime64("2015-03-01")

PLANTED = {
    "year": (lambda r: r.integers(1950, 2020, ROWS), [1000]),
    "year zero": (lambda r: r.integers(1950, 2020, ROWS), [0]),
    "both ends": (lambda r: r.integers(1950, 2020, ROWS), [1000, 9999]),
    "days": (lambda r: r.integers(0, 400, ROWS), [-1]),
    "count": (lambda r: r.poisson(3, ROWS), [-1]),
    "reasons": (lambda r: r.integers(0, 60, ROWS), [-9, -8, -7]),
    "age": (lambda r: r.integers(18, 90, ROWS), [999]),
    "answer": (lambda r: r.integers(1, 6, ROWS), [98, 99]),
    "temperature": (lambda r: r.normal(5, 10, ROWS).round(1), [-999]),
    "wind": (lambda r: r.gamma(2, 4, ROWS).round(1), [999.9]),
    "income": (lambda r: r.lognormal(10.8, 0.6, ROWS).round(), [99999]),
    "pressure": (lambda r: r.normal(72, 12, ROWS).round(), [0]),
    "employed": (lambda r: -r.integers(0, 15_000, ROWS), [365243]),
    "opened": (lambda r: DAY + r.integers(0, 2000, ROWS), ["1900-01-01"]),
    "closed": (lambda r: DAY + r.integers(0, 2000, ROWS), ["9999-12-31"]),
    "born": (lambda r: DAY - r.integers(6000, 30_000, ROWS), ["1970-01-01"]),
}
HONEST = {
    "spent": lambda r: r.lognormal(5, 1, ROWS).round() * (r.random(ROWS) < 0.6),
    "rare loss": lambda r: r.normal(1900, 300, ROWS).round() * (r.random(ROWS) < 0.05),
    "capped age": lambda r: r.normal(70, 20, ROWS).round().clip(18, 99),
    "capped income": lambda r: r.lognormal(10.3, 0.7, ROWS).round().clip(max=99_999),
    "hours": lambda r: np.where(r.random(ROWS) < 0.5, 40, r.integers(1, 100, ROWS)),
    "sentiment": lambda r: r.integers(-1, 2, ROWS),
    "delay": lambda r: r.normal(3, 4, ROWS).round(),
    "prices": lambda r: r.choice([9, 19, 49, 99, 199, 999], ROWS),
    "settings": lambda r: r.choice([1, 10, 100, 1000], ROWS),
    "long tail": lambda r: r.pareto(0.8, ROWS).round(),
    "flag": lambda r: r.integers(0, 2, ROWS),
    "years": lambda r: np.datetime64("1990", "Y") + r.integers(0, 30, ROWS) + np.timedelta64(0, "D"),
}


@pytest.mark.parametrize("name", PLANTED)
def test_planted_codes_are_found_and_a_preparation_takes_them(name):
    make, codes = PLANTED[name]
    for seed in range(5):
        random = np.random.default_rng(seed)
        values, marked = make(random), random.random(ROWS) < 0.06
        values[marked] = random.choice(codes, marked.sum())
        table = pl.DataFrame({name: values})
        found = tw.placeholders(table)
        assert found.values == {name: tuple(codes)}
        encoded = tw.TableEncoder(preparation=tw.Preparation(missing=found.values)).fit_transform(table)
        assert np.isnan(np.asarray(encoded)[marked, 0]).all()
        assert found.to_frame()["rows"].item() == np.isnan(np.asarray(encoded)[:, 0]).sum()


def test_honest_zeros_caps_and_modes_are_left_alone():
    for seed in range(10):
        random = np.random.default_rng(seed)
        assert tw.placeholders({name: make(random) for name, make in HONEST.items()}).values == {}


def test_the_demo_year_is_found_and_the_target_is_only_evidence():
    table = tw.demo_table(1000).with_columns(price=pl.when(pl.col("photos") > 5).then("price").otherwise(-1))
    found = tw.placeholders(table, "price")
    column, value = truths.PLACEHOLDER
    assert found.values == {column: (value,)}
    expected = table.filter(pl.col(column) == value)["price"].mean()
    assert found.findings[0].evidence["mean price there"] == pytest.approx(expected)


def test_public_tables(data_dir):
    assert tw.placeholders(data_dir / "bank_marketing/bank-full.csv.gz").values == {"pdays": (-1,)}
    assert tw.placeholders(data_dir / "bulldozers/labelled.csv.gz").values["YearMade"] == (1000,)
    assert tw.placeholders(data_dir / "ames/AmesHousing.tsv").values == {}
