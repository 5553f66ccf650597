"""On a real cluster of two worker processes."""

import os
import socket
import time
from concurrent.futures import CancelledError
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone

import tablewood as tw
from tablewood.table.parts import memory
from tablewood.table.parts.memory import LEAST_ROOM, LIBRARIES
from tablewood.table.parts.opening import on_a_worker, open_large
from tablewood.table.parts.store import Typing

dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")
parts_cluster = pytest.importorskip("tablewood.table.parts.cluster.connecting")


def spread(*frames):
    return dd.from_map(lambda index: frames[index].to_pandas(), range(len(frames)), enforce_metadata=False)


@pytest.fixture(scope="module")
def table(table):
    return table.head(20_000)


def test_awkward_partitions_give_the_loss_of_one_machine(client, table, valid, tmp_path, rmse):
    expected = rmse(tw.ForestRegressor(48, random_state=0).fit(table, "y"), valid)
    for column in "y", "day", "store":
        rows = table.sort(column)
        frame = spread(rows[:0], rows[:5], rows[5:15_000], rows[:0], rows[15_000:])
        model = tw.ForestRegressor(48, random_state=0).fit(frame.drop(columns="y"), frame["y"])
        assert rmse(model, valid) == pytest.approx(expected, rel=0.01)
    assert (model.target_name_, model.sampling_.memory) == ("y", 2 * 10**9)
    model.save(tmp_path / "model.tw")
    low, high = tw.load(tmp_path / "model.tw").predict_interval(valid).T
    assert ((low <= valid["y"].to_numpy()) & (valid["y"].to_numpy() <= high)).mean() == pytest.approx(0.9, abs=0.02)
    assert wait_for(lambda: not any(client.has_what().values())), "the workers hold nothing afterwards"


def test_partitions_that_lack_a_class_give_the_loss_of_one_machine(client, shop, valid):
    rows = shop(20_000).drop("y")
    expected = tw.evaluate(tw.ForestClassifier(64, min_samples_leaf=20, random_state=0).fit(rows, "label"), valid)
    model = tw.ForestClassifier(64, min_samples_leaf=20, random_state=0).fit(
        spread(*rows.partition_by("label")), "label"
    )
    assert tw.evaluate(model, valid).score == pytest.approx(expected.score, rel=0.01)
    chances = model.predict_proba(spread(valid[:10], valid[:0], valid[10:50])).compute()
    assert chances.columns.tolist() == ["high", "low", "mid"]
    np.testing.assert_array_equal(chances, model.predict_proba(valid[:50]))
    assert model.predict(spread(valid[:50])).compute().tolist() == model.predict(valid[:50]).tolist()


def test_fitting_and_asking_read_no_row_in_the_client_and_prediction_is_lazy(client, table, valid, tmp_path):
    def read(index, rows):
        (tmp_path / f"{os.getpid()}.reader").touch()
        return rows[index * 5_000 : (index + 1) * 5_000].to_pandas()

    frame, new = (dd.from_map(read, range(4), args=[rows], meta=rows[:0].to_pandas()) for rows in (table, valid))
    model = tw.ForestRegressor(8, random_state=0).fit(table, "y")
    lazy, bounds = model.predict(new), model.predict_interval(new, level=0.8)
    assert isinstance(lazy, dd.Series)
    assert not list(tmp_path.iterdir())
    np.testing.assert_array_equal(lazy.compute(), model.predict(valid))
    np.testing.assert_array_equal(bounds.compute()[["low", "high"]], model.predict_interval(valid, 0.8))

    np.testing.assert_allclose(tw.evaluate(model, new).frame[:, 1:], tw.evaluate(model, valid).frame[:, 1:])
    assert tw.evaluate(model, frame).scored_on == "training"
    np.testing.assert_allclose(tw.importance(model, new).values, tw.importance(model, valid).values)
    tw.ForestRegressor(4).fit(frame, "y")
    assert 0 < len(readers := {int(file.stem) for file in tmp_path.iterdir()}) <= 2
    assert os.getpid() not in readers
    with pytest.raises(tw.TablewoodError, match=r"lacks 1 of the columns.*'x'"):
        model.predict(new.drop(columns="x"))


def test_a_study_a_check_and_any_estimator_hold_their_rows_on_a_worker(client, table, valid, tmp_path, monkeypatch):
    monkeypatch.setattr(Typing, "table", None)  # by which this process would read a sample
    monkeypatch.chdir(tmp_path)
    valid.head(500).write_csv("valid.csv")
    rows, steps = table.head(1_500).with_columns(y=pl.when(pl.col("noise") > 9).then("y")), []
    frame, options = spread(rows[:900], rows[900:]).persist(), {"effort": "quick", "valid": "valid.csv", "n_jobs": 1}
    study, expected = (
        tw.fit(frame, "y", progress=lambda *step: steps.append(step), **options),
        tw.fit(rows, "y", **options),
    )
    assert (study.score, study.settings) == (expected.score, expected.settings)
    assert len(steps) > 3
    assert steps[-1] == ("Done", 1.0)
    assert tw.check(frame, "y", n_jobs=1).summary() == tw.check(rows, "y", n_jobs=1).summary()
    with pytest.warns(tw.TablewoodWarning, match="rows have no value of 'y'"):
        tree = tw.TreeRegressor(max_depth=3).fit(frame, "y")
    np.testing.assert_array_equal(tree.predict(valid), clone(tree).fit(rows.drop_nulls("y"), "y").predict(valid))


def test_an_errand_that_is_interrupted_ends_and_the_client_keeps_what_it_persisted(client, table, tmp_path):
    def endless(parts, progress):
        from tablewood.table.parts.runners import running

        try:
            for _ in range(300):
                with running(parts, 1) as runner:
                    progress(*runner.fetch(runner.read(lambda block, name: len(block))))
        except CancelledError:
            (tmp_path / "ended").touch()

    def interrupt(rows):
        raise KeyboardInterrupt

    frame = spread(table.head(10)).persist()
    with pytest.raises(KeyboardInterrupt):
        on_a_worker(endless, open_large(frame, None), interrupt)
    assert wait_for((tmp_path / "ended").exists)
    assert len(frame.compute()) == 10


def test_a_worker_must_have_room_and_the_budget_stays_within_it(client, monkeypatch):
    assert parts_cluster.budget_on(client, "64GB").total == 32 * 10**8
    monkeypatch.setattr(memory, "LEAST_ROOM", 3 * 10**9)
    with pytest.raises(tw.TablewoodError, match="memory_limit of 4 GB is too small"):
        parts_cluster.budget_on(client, None)


def test_a_partition_that_disagrees_is_named(client, table):
    with pytest.raises(tw.TablewoodError, match="numbers in partition 0, but text in partition 1"):
        tw.ForestRegressor().fit(spread(table, table.with_columns(x=pl.col("store"))), "y")
    with pytest.raises(tw.TablewoodError, match="a Dask Series with the same partitions"):
        tw.ForestRegressor().fit(spread(table), table["y"])
    with pytest.raises(tw.TablewoodError, match="takes a table in memory"):
        tw.profile(spread(table))


def test_a_worker_with_another_version_is_refused(client, table):
    worker = min(client.nthreads())
    client.run(lambda: setattr(__import__("tablewood"), "__version__", "0.0.1"), workers=[worker])
    try:
        with pytest.raises(tw.TablewoodError, match=rf"tablewood 0\.0\.1 on {worker}, and this process has"):
            tw.ForestRegressor().fit(spread(table), "y")
    finally:
        client.run(lambda version: setattr(__import__("tablewood"), "__version__", version), tw.__version__)


def test_without_a_client_or_a_scheduler_the_error_says_what_to_start(table, monkeypatch):
    with pytest.raises(tw.TablewoodError, match="needs a running client"):
        tw.ForestRegressor().fit(spread(table), "y")
    monkeypatch.setattr(parts_cluster, "PATIENCE", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and never listening
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(tw.TablewoodError, match=f"No Dask scheduler answers at {address}"):
            parts_cluster.connected(address).__enter__()


def wait_for(condition, seconds=30):
    end = time.monotonic() + seconds
    while not (found := condition()) and time.monotonic() < end:
        time.sleep(0.01)
    return found


def test_a_worker_that_is_killed_while_trees_grow_changes_nothing(client, table, tmp_path):
    def fit(name):
        forest = tw.ForestRegressor(16, random_state=0, memory=LIBRARIES + LEAST_ROOM)
        forest.fit(spread(*table.iter_slices(2_500)), "y").save(tmp_path / name)
        return (tmp_path / name).read_bytes()

    def die_if_first_to_grow():
        """So that one worker is sure to die with cells, samples and a task in hand."""
        from tablewood.models.large import growing

        def grow(*arguments, as_usual=growing.grow_forest):
            growing.grow_forest = as_usual
            with suppress(FileExistsError):
                (tmp_path / "growing").mkdir()
                os.kill(os.getpid(), 9)
            return as_usual(*arguments)

        growing.grow_forest = grow

    expected, before = fit("calm.tw"), set(client.run(os.getpid).values())
    client.run(die_if_first_to_grow)
    found = fit("killed.tw")
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert found == expected
