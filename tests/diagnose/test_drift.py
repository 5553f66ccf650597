import json

import numpy as np
import polars as pl
import pytest

import tablewood as tw
from tablewood.demo import truths


def draw(seed, rows=1200):
    random = np.random.default_rng(seed)
    a = random.normal(size=rows)
    columns = {"a": a, "b": a + 0.2 * random.normal(size=rows), "size": random.normal(50, 10, rows).round()}
    return pl.DataFrame(columns | {"noise": random.random(rows), "city": random.choice(["Oslo", "Rome", "Kyiv"], rows)})


def drift(*tables, **options):
    return tw.drift(*tables, n_jobs=1, **options)


def test_random_parts_of_one_table_do_not_differ():
    for seed, (rows, cut) in enumerate([(30, 15), (300, 280), (600, 300), (1600, 800)] * 2):
        table = tw.demo_table(rows, seed=seed)
        found = drift(table[:cut], table[cut:])
        assert found.findings == ()
        assert rows < 600 or abs(found.auc - 0.5) < 0.08


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (pl.col("size") + 8, "median went from 50 to 58"),
        ((pl.col("size") - 50) * 2 + 50, "four in five"),
        (pl.when(pl.col("noise") > 0.3).then("size").alias("size"), "empty cells went from 0% to"),
        (pl.when(pl.int_range(pl.len()) % 30 > 0).then("size").otherwise(-999).alias("size"), "outside"),
        (pl.col("city").replace("Rome", "Lima"), "not seen before, such as 'Lima'"),
        (pl.col("city").replace("Rome", "Oslo"), "'Oslo' went from"),
    ],
)
def test_a_planted_change_is_found_and_put_in_words(change, words):
    new = draw(1).with_columns(change)
    new = new.with_columns(noise=pl.col("noise").shuffle(0))
    found = drift(draw(0), new)
    assert found.columns == (change.meta.output_name(),)
    assert words in found.findings[0].message
    assert found.proxies == ()
    assert found.auc_without < 0.56
    json.dumps(dict(found.findings[0].evidence), allow_nan=False)


def test_a_change_between_columns_is_found_though_each_looks_the_same():
    found = drift(draw(0), draw(1).with_columns(-pl.col("b")))
    assert set(found.columns) == {"a", "b"}
    assert found.auc > 0.85 > 0.56 > found.auc_without


def test_within_one_table_the_rising_id_is_a_proxy_and_the_noise_is_not_named():
    found = drift(tw.demo_table(3000), time=truths.TIME, ignore=truths.TARGET)
    assert found.columns[0] == truths.TIME_PROXY
    assert found.proxies == (truths.TIME_PROXY,)
    assert not {truths.TIME, truths.TARGET, *truths.PURE_NOISE} & set(found.columns)
    assert found.to_frame()["column"].to_list() == list(found.columns)


def test_the_new_file_is_matched_by_name_and_read_as_the_old_one(tmp_path):
    old = draw(0).with_columns(code=pl.Series(["07", "7A", "12"] * 400), price=1.5)
    new = draw(1).with_columns(code=pl.Series(["07", "12"] * 600), note=1).rename({"size": "SIZE"})
    new.select(reversed(new.columns)).write_csv(tmp_path / "new.csv")
    found = drift(old, tmp_path / "new.csv")
    assert (found.columns, found.missing, found.extra) == (("code",), ("price",), ("note",))
    assert "'7A' went from 33% to 0%" in found.findings[0].message
    assert "'price'" in repr(found)
    assert drift(old, new, ignore=["note", "price", "code"]).extra == ()


def test_a_column_that_can_no_longer_be_read_is_a_finding():
    found = drift(draw(0), draw(1).with_columns(size=pl.lit("large")))
    assert [(one.columns, one.severity) for one in found.findings] == [(("size",), "high")]
    assert "'large'" in repr(found)


def test_arrays_are_matched_by_position():
    old, new = np.random.default_rng(0).normal(size=(2, 500, 3))
    assert drift(old, new + np.array([0, 1, 0])).columns == ("x1",)
    with pytest.raises(tw.TablewoodError, match="same order"):
        drift(old, new[:, :2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "second table"),
        ({"time": "same"}, "two different values"),
        ({"time": "city"}, "not dates"),
        ({"new": {"other": [1]}}, "share no column"),
        ({"new": draw(1).clear()}, "no rows"),
    ],
)
def test_what_cannot_be_compared_is_refused(options, message):
    with pytest.raises(tw.TablewoodError, match=message):
        drift(draw(0).with_columns(same=1), **options)


@pytest.mark.parametrize(
    ("file", "time", "proxies"),
    [
        ("bike_sharing/hour.csv", "dteday", {"instant", "yr"}),
        ("bulldozers/labelled.csv.gz", "saledate", {"SalesID", "MachineID"}),
    ],
)
def test_proxies_of_public_tables(data_dir, file, time, proxies):
    assert set(drift(data_dir / file, time=time).proxies) == proxies
