import gzip
import os
import tempfile

import numpy as np
import polars as pl
import pytest

import tablewood as tw
from tablewood.table.parts.memory import container_limits, read_budget, total_memory
from tablewood.table.parts.runners import spill_folder


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_folder_a_glob_or_a_query_that_fits_gives_the_model_of_the_table_in_memory(kind, shop, save):
    table = shop(1_200).drop("label")
    folder = save([table[:0], *table.iter_slices(100)], kind)  # so part-10 must come after part-9
    (folder / "_SUCCESS").touch()
    expected = tw.ForestRegressor(8, random_state=0).fit(table.drop("y"), table["y"]).predict(table)
    for source, y in (folder, "y"), (f"{folder}/part-*", "y"), (table.lazy().drop("y"), table.lazy().select("y")):
        forest = tw.ForestRegressor(8, random_state=0).fit(source, y)
        assert (forest.sampling_, forest.target_name_) == (None, "y")
        np.testing.assert_array_equal(forest.predict(source), expected)


def test_parts_may_differ_in_order_format_and_empty_columns(tmp_path):
    pl.DataFrame({"a": [1, 2], "b": [None, None]}, {"a": pl.Int32, "b": pl.Float64}).write_parquet(
        tmp_path / "1.parquet"
    )
    pl.DataFrame({"b": ["x"], "a": [2.5]}).write_ipc(tmp_path / "2.feather")
    (tmp_path / "3.csv.gz").write_bytes(gzip.compress(b"a,b\n7,y\n"))
    (tmp_path / "README.md").write_text("About these files")
    with pytest.warns(tw.TablewoodWarning, match="left out: 'README.md'"):
        assert tw.read_table(tmp_path).rows() == [(1, None), (2, None), (2.5, "x"), (7, "y")]


def test_folders_named_for_a_value_give_a_column(tmp_path):
    table = pl.DataFrame({"x": [1, 2, 3], "year": [2020, 2021, 2021], "town": ["a/b", "c", None]})
    table.to_pandas().to_parquet(tmp_path / "sales", partition_cols=["year", "town"])
    assert tw.read_table(tmp_path / "sales").sort("x").equals(table)


def test_a_file_whose_name_looks_like_a_glob_is_that_file(tmp_path):
    (tmp_path / "a[1].csv").write_text("x,y\n1,2\n")
    (tmp_path / "a1.csv").write_text("x,y\n3,4\n")
    assert tw.read_table(tmp_path / "a[1].csv").rows() == [(1, 2)]


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("csv", lambda part: part.rename({"x": "w"}), r"part-3.csv lacks 'x' and adds 'w'"),
        ("parquet", lambda part: part.drop("z"), r"part-3.parquet lacks 'z'"),
        ("parquet", lambda part: part.with_columns(x="store"), r"'x' holds numbers in .*, but text in .*part-3"),
        ("parquet", lambda part: part.with_columns(day="noise"), r"'day' holds dates in .*, but numbers in .*part-3"),
    ],
)
def test_a_part_that_disagrees_is_named(kind, change, message, is_large, shop, save, tight):
    part = shop(3_000)
    with pytest.raises(tw.TablewoodError, match=message):
        tw.ForestRegressor(memory=tight if is_large else None).fit(save([part] * 3 + [change(part)], kind), "y")


def write_parts(folder, *names):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"x,y\n{number},1\n")


def test_a_glob_may_begin_in_a_folder_whose_name_looks_like_one(tmp_path):
    write_parts(tmp_path, "sales [2024]/a.csv", "sales 2/a.csv")
    assert tw.read_table(tmp_path / "sales [2024]/*.csv")["x"].to_list() == [0]


def test_drafts_are_no_parts_and_a_table_that_is_set_aside_is_named(tmp_path):
    write_parts(tmp_path, "a.csv", "_temporary/0/a.csv", "~$a.xlsx", "_b.csv")
    for source in tmp_path, tmp_path / "**/*.csv":
        with pytest.warns(tw.TablewoodWarning, match=r"left out: '_b.csv'\.$"):
            assert tw.read_table(source)["x"].to_list() == [0]
    assert tw.read_table(tmp_path / "_*.csv")["x"].to_list() == [3]


def test_links_repeat_no_row_and_a_broken_one_is_named(tmp_path):
    write_parts(tmp_path, "year=1/a.csv", "year=2/a.csv")
    (tmp_path / "youngest").symlink_to("year=2")
    (tmp_path / "year=1/up").symlink_to("..")
    assert tw.read_table(tmp_path).rows() == [(0, 1, 1), (1, 1, 2)]
    (tmp_path / "year=2/b.csv").symlink_to("gone.csv")
    for source in tmp_path, tmp_path / "*/*.csv":
        with pytest.raises(tw.TablewoodError, match=r"Cannot read .*b\.csv"):
            tw.read_table(source)


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/x", "metadata/v1.metadata.json"])
def test_a_folder_that_keeps_deleted_rows_is_refused(log, tmp_path):
    write_parts(tmp_path, "data/a.csv", log)
    with pytest.raises(tw.TablewoodError, match="rows that were changed or deleted"):
        tw.read_table(tmp_path)


def test_cells_are_not_kept_in_a_folder_that_is_itself_in_memory(tmp_path, monkeypatch):
    monkeypatch.delenv("TMPDIR", raising=False)
    monkeypatch.setattr(os, "access", lambda *_: True)
    for kind, expected in ("tmpfs", "/var/tmp"), ("ext4", tempfile.gettempdir()):
        (tmp_path / "mounts").write_text(f"none {tempfile.gettempdir()} {kind} rw 0 0\n")
        assert spill_folder(tmp_path / "mounts") == expected


def test_nothing_to_read_is_an_error(tmp_path):
    with pytest.raises(tw.TablewoodError, match=r"No file matches .*\*\.csv"):
        tw.ForestRegressor().fit(tmp_path / "*.csv", "y")
    with pytest.raises(tw.TablewoodError, match="holds no table"):
        tw.ForestRegressor().fit(tmp_path, "y")


def test_budgets_are_read_in_their_units():
    totals = [read_budget(given).total for given in ("4GB", "4 gib", "1.5G", "900mb", 1e9, "2000000000")]
    assert totals == [4 * 10**9, 4 * 2**30, 15 * 10**8, 9 * 10**8, 10**9, 2 * 10**9]
    assert read_budget(None).total == max(total_memory() // 2, 8 * 10**8)


@pytest.mark.parametrize(
    ("memory", "message"), [("50MB", "50 MB is too small.*at least 800 MB"), (4, "too small"), ("lots", "such as")]
)
def test_a_bad_budget_is_refused_whatever_the_table(memory, message):
    with pytest.raises(tw.TablewoodError, match=message):
        tw.ForestRegressor(memory=memory).fit(np.eye(3), [1, 2, 3])


def test_a_container_is_limited_by_its_own_group_and_those_above(tmp_path):
    for name, limit in {"pod": "3000", "pod/job": "max", "memory/old": "500"}.items():
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / ("memory.limit_in_bytes" if "old" in name else "memory.max")).write_text(limit + "\n")
    (tmp_path / "groups").write_text("0::/pod/job\n5:cpu:/old\n4:memory:/old\n")
    assert container_limits(tmp_path / "groups", tmp_path) == [3000, 500]
