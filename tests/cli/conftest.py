import json
import shutil
import warnings
from pathlib import Path
from typing import NamedTuple

import pytest

import tablewood as tw
from tablewood.cli.app import app
from tablewood.cli.running import run as run_command

COLUMNS = ["sale_id", "sale_date", "year_made", "hours", "enclosure", "product_size", "state", "price"]


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("prepared"), tw.demo_table(660).select(COLUMNS)
    sales = table.head(600)
    sales.write_csv(folder / "sales.csv")
    table.tail(60).write_csv(folder / "new.csv")
    with warnings.catch_warnings(action="ignore"):
        prices = tw.BlendRegressor(log_target=True, n_jobs=1, random_state=0)
        prices.fit(sales.drop("price"), sales["price"]).save(folder / "prices/model.tw")
        cabs = tw.ForestClassifier(n_estimators=10, n_jobs=1, random_state=0)
        cabs.fit(sales.drop("enclosure"), sales["enclosure"]).save(folder / "cabs/model.tw")
    return folder


@pytest.fixture
def run(prepared, tmp_path, monkeypatch, capsys):
    """Run the command in a folder of its own that holds sales.csv, new.csv, and the models prices/ and cabs/."""
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def run(line, *more):
        return Done(run_command(app, [*line.split(), *map(str, more)]), *capsys.readouterr())

    return run


@pytest.fixture
def files():
    """Everything in the current folder, hidden files and folders too."""
    return lambda: {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("tablewood.table.files.saved.CHUNK_BYTES", 1_000)


@pytest.fixture
def small_report(monkeypatch):
    """For tests that are not about the report, which is slow to draw."""
    monkeypatch.setattr("tablewood.workflow.reporting.render_report", lambda study: "a small page")
