import os

import numpy as np
import polars as pl
import pytest

from tablewood.table.parts import memory
from tablewood.table.parts.memory import LIBRARIES, Budget
from tablewood.table.parts.parts import Held, Parts


@pytest.fixture
def tight(monkeypatch):
    """A budget with room for some thousands of rows, so that small tables are past it."""
    monkeypatch.setattr(memory, "LEAST_ROOM", 0)
    monkeypatch.setattr(memory, "READER", 0)
    return LIBRARIES + 6_000_000


@pytest.fixture
def as_parts():
    def make(*frames, room=10**9):
        return Parts([Held(frame, f"part {index}") for index, frame in enumerate(frames)], Budget(LIBRARIES + room))

    return make


@pytest.fixture(scope="session")
def shop():
    """Amounts `y` with noise of 1, and `label`, three classes, from numbers, levels and dates."""

    def make(rows, seed=0):
        random = np.random.default_rng(seed)
        x, z = random.normal(size=(2, rows)).round(3)
        store, day = random.integers(60, size=rows), random.integers(2000, size=rows)
        signal = 2 * np.sin(x) + (z > 0) + np.cos(store * 1.7) + day / 2000
        return pl.DataFrame(
            {
                "x": x,
                "z": pl.Series(z).set(pl.Series(random.random(rows) < 0.05), None),
                "store": [f"S{code}" for code in store],
                "day": np.datetime64("2015-01-01") + day,
                "noise": random.integers(1000, size=rows),
                "y": (20 + signal + random.normal(size=rows)).round(4),
                "label": np.array(["low", "mid", "high"])[np.digitize(signal + random.normal(size=rows), [0, 2])],
            }
        )

    return make


@pytest.fixture(scope="session")
def table(shop):
    return shop(40_000).drop("label")


@pytest.fixture(scope="session")
def valid(shop):
    return shop(20_000, seed=1)


@pytest.fixture(scope="session")
def rmse():
    return lambda model, rows: float(np.sqrt(np.mean((model.predict(rows) - rows["y"].to_numpy()) ** 2)))


@pytest.fixture
def save(tmp_path):
    def write(frames, kind="parquet", name="table"):
        (folder := tmp_path / name).mkdir()
        for index, frame in enumerate(frames):
            getattr(frame, f"write_{kind}")(folder / f"part-{index}.{kind}")
        return folder

    return write


@pytest.fixture(scope="session")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "worker_dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, memory_limit="4GB", **options) as started:
        assert os.getpid() not in [worker.pid for worker in started.workers.values()]
        yield started


@pytest.fixture
def client(cluster):
    with cluster.get_client() as connected:
        connected.wait_for_workers(2, timeout=30)
        yield connected
