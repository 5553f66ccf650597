"""The oracle is the same table, typed and learned in memory."""

import numpy as np
import polars as pl
import pytest

import tablewood as tw
from tablewood.models.large.labels import Labeller, Roles, label_rows
from tablewood.models.large.sampling import Digest
from tablewood.models.training import digest
from tablewood.table.encoders.text_features import Outcome
from tablewood.table.parts import learning
from tablewood.table.parts.block import Block, join_blocks
from tablewood.table.parts.store import read_store
from tablewood.table.schema import learn_schema
from tablewood.table.typed import type_table

ROWS = 30_000
RANDOM = np.random.default_rng(0)
AMOUNTS = RANDOM.integers(1_000, 900_000, ROWS)
DAYS = np.datetime64("1950-01-01") + RANDOM.integers(25_000, size=ROWS)


def ending(cells, *last):
    return [*cells[: ROWS - len(last)], *last]


COLUMNS = {
    "empty at first": [None] * (ROWS - 3) + ["1.5", "2", "7"],
    "numbers that prove to be text": [f"{n % 50}.50" for n in range(ROWS // 2)] + [f"w{n}" for n in range(ROWS // 2)],
    "a late word": ending(list(map(str, AMOUNTS)), "unknown", "ask"),
    "a late zero": ending(list(map(str, AMOUNTS)), "00123"),
    "a late decimal comma": ending([f"{n // 1000},{n % 1000:03}" for n in AMOUNTS], "12,5"),
    "money": ending([f"${n:,}" for n in AMOUNTS], "n/a", "refused", "$0.50"),
    "a late day first": ending([f"{n % 12 + 1}/{n % 11 + 1}/{1700 + n % 301}" for n in AMOUNTS], "25/3/2020"),
    "many dates": list(map(str, DAYS)),
    "moments, then days in digits": [f"{day}T08:30:00" for day in DAYS[:14_000]]
    + [f"202402{n % 28 + 1:02}" for n in AMOUNTS[14_000:]],
    "moments, then amounts": [f"{day}T08:30:00" for day in DAYS[:14_000]] + list(map(str, AMOUNTS[14_000:])),
    "a late percent": ending(["0.5"] * ROWS, "40%"),
    "ids": [f"id-{n}" for n in range(ROWS)],
    "truths": ending(["yes", "no"] * ROWS, "1"),
    "nothing": [None] * ROWS,
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_is_read_as_it_is_whole_though_its_parts_differ(name, as_parts):
    frame = pl.DataFrame({name: COLUMNS[name]}, {name: pl.String})
    whole = type_table(frame)
    with read_store(as_parts(frame[:0], *frame.iter_slices(7_000)), tw.Preparation(), 1) as store:
        (block,) = store.runner.fetch([store.even_sample(ROWS, 0)])
        by_block = [store.typing.table(one).frame for one in store.runner.fetch(store.blocks[1:])]
    assert store.typing.readings[name] == whole.typed[name].reading
    assert store.values.notices == whole.notices
    assert store.typing.table(block).frame.equals(whole.frame)
    assert pl.concat(by_block, how="vertical_relaxed").to_series().to_list() == whole.frame.to_series().to_list()


def assert_alike(found, expected):
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found, expected = list(found.values()), list(expected.values())
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_alike(*pair)
    else:
        assert found == (pytest.approx(expected, rel=1e-7, abs=1e-9) if isinstance(expected, float) else expected)


PREPARATIONS = [
    tw.Preparation(),
    tw.Preparation(
        missing={"year_made": [1000], "paint": ["Red"]},
        fill={"hours": "median", "usage_band": "mode"},
        floor={"photos": 2},
        log=["weight_kg"],
        order={"climate": ["Cold", "Mild", "Hot"]},
        one_hot_below=4,
        categories_below=50,
        derived={"age": ("sale_date.year", "-", "year_made")},
        kinds={"lot_number": "category", "state": "ignore"},
    ),
]


@pytest.mark.parametrize(("target", "preparation"), [("price", 0), ("price", 1), ("enclosure", 0), ("is_dear", 0)])
def test_the_schema_and_the_matrix_are_those_of_the_table_in_memory(target, preparation, as_parts, monkeypatch):
    frame = tw.demo_table(4_000).sort("price").with_columns(is_dear=pl.col("price") > 30_000)
    frame = frame.with_columns(note=pl.format("{} no. {}", pl.col("product_group"), pl.col("machine_id")))
    preparation, model = PREPARATIONS[preparation], tw.ForestRegressor() if target == "price" else tw.ForestClassifier()
    table = type_table(frame, preparation)
    truth = model._read_target(table.target(target), target)
    n_classes = 0 if truth.classes is None else len(truth.classes)
    schema, matrix = learn_schema(table.drop(target), truth.values, n_classes=n_classes)

    monkeypatch.setattr(learning, "_folds", lambda block: Outcome(truth.values, 0, True).folds[block.marks["position"]])
    with read_store(as_parts(frame[:1], frame[:0], frame[1:900], frame[900:]), preparation, 2) as store:
        rows, totals = label_rows(store, Labeller.of(store, Roles(target), model), store.values.drop(target))
        learned, ends = learning.learn_whole(store, rows)
        found = learned.encode(join_blocks(list(store.runner.fetch(rows.blocks))))
    assert_alike(learned.schema.to_dict(), schema.to_dict())
    np.testing.assert_allclose(found, matrix, rtol=1e-7, atol=1e-9)
    amounts = [one.part in ("value", "log", "elapsed") for one in schema.features]
    np.testing.assert_array_equal(ends[:, amounts], np.array([np.nanmin(matrix, 0), np.nanmax(matrix, 0)])[:, amounts])
    assert totals.digest.value == truth.digest()


def test_a_vocabulary_past_the_budget_keeps_its_common_levels_and_leaks_nothing(as_parts):
    random = np.random.default_rng(1)
    codes = np.where(random.random(40_000) < 0.6, random.integers(20, size=40_000), 100 + np.arange(40_000) // 2)
    frame = pl.DataFrame({"code": [f"c{code}" for code in codes], "y": (codes < 10) + random.normal(size=40_000)})
    with read_store(as_parts(*frame.iter_slices(3_000), room=8_000_000), tw.Preparation(), 1) as store:
        rows, _ = label_rows(store, Labeller.of(store, Roles("y"), tw.ForestRegressor()), store.values.drop("y"))
        with pytest.warns(tw.TablewoodWarning, match="room for .* of the levels in 'code'"):
            learned, _ = learning.learn_whole(store, rows)
        matrix = learned.encode(join_blocks(list(store.runner.fetch(rows.blocks))))
    labels = learned.schema.encoder("code").labels
    assert {f"c{code}" for code in range(20)} <= set(labels)
    assert len(labels) < 1_000
    means = matrix[:, [one.part for one in learned.schema.features].index("mean")]
    assert means[codes < 10].mean() == pytest.approx(1, abs=0.05)
    assert abs(np.corrcoef(means[codes >= 100], frame["y"].to_numpy()[codes >= 100])[0, 1]) < 0.03


def test_blocks_keep_every_value_exactly():
    values = [[2.0**24 + 1, 0.1, np.nan], [1.0, np.inf, -3.0], [2**62 + 1, 5, -(2**62) - 3]]
    tables = [type_table({"v": np.array(some), "t": [f"{some[0]}", None, "b"]}) for some in values]
    block = join_blocks([Block.of_columns(3, table.typed.values()) for table in tables])
    column = block.column("v", tables[0].typed["v"].reading)
    np.testing.assert_array_equal(column.values, np.concatenate(values))
    assert column.remainders.tolist() == [0] * 6 + [1, 0, -3]
    assert block.column("t", tables[0].typed["t"].reading).to_series().to_list()[3:6] == ["1.0", None, "b"]


def test_digests_of_blocks_join_into_that_of_the_table():
    values = np.random.default_rng(0).normal(size=50_000)
    joined = Digest.of(values[:7]).join(Digest.of(values[:0])).join(Digest.of(np.append(values[7:], np.nan)))
    assert joined == (50_000, digest(values))
