import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import tablewood as tw
from tablewood.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared")
    tw.demo_table(600).write_csv(folder / "sales.csv")
    tw.demo_table(40, seed=1).write_csv(folder / "new.csv")
    tw.fit(folder / "sales.csv", "price", metric="rmsle").save(folder / "prices")
    return folder


@pytest.fixture
def run(prepared, tmp_path, monkeypatch, capsys):
    """Run the command in a folder of its own that holds sales.csv, new.csv and prices/."""
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["tablewood", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run


def read_rows(path):
    with open(path, newline="") as file:
        return list(csv.reader(file))


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_fit_prints_and_saves_what_the_library_gives(run):
    done = run("fit sales.csv --target price --time sale_date --metric rmsle --ignore paint --seed 3 --out a/b")
    study = tw.fit("sales.csv", "price", time="sale_date", metric="rmsle", ignore=["paint"], random_state=3)
    assert (done.status, done.out) == (0, f"{study}\n")
    assert json.loads(Path("a/b/summary.json").read_text()) == study.summary()
    assert tw.load("a/b/model.tw").predict("new.csv").tolist() == study.model.predict("new.csv").tolist()


def test_predict_copies_kept_columns_as_saved_then_predicts_in_order(run):
    new = pl.read_csv("new.csv").with_columns(code=pl.Series([f"{n:04}" for n in range(40, 0, -1)]))
    new.write_csv("coded.csv")
    assert run("predict prices/model.tw coded.csv --out p.csv --keep code --keep sale_id").status == 0
    header, *rows = read_rows("p.csv")
    codes, ids, prices = zip(*rows, strict=True)
    assert header == ["code", "sale_id", "price"]
    assert (list(codes), list(map(int, ids))) == (new["code"].to_list(), new["sale_id"].to_list())
    np.testing.assert_allclose(np.array(prices, float), tw.load("prices/model.tw").predict(new))


def test_a_kept_target_is_not_replaced_by_the_prediction(run):
    run("predict prices/model.tw new.csv --out p.csv --keep price")
    assert read_rows("p.csv")[0] == ["price", "predicted_price"]


def test_evaluate_uses_the_metric_of_the_fit(run):
    error = metrics.root_mean_squared_log_error(
        pl.read_csv("new.csv")["price"], tw.load("prices/model.tw").predict("new.csv")
    )
    done = run("evaluate prices/model.tw new.csv")
    assert done.status == 0
    assert all(part in done.out for part in ["rmsle", "baseline", f"{error:.4f}"])


def test_demo(run):
    before = files()
    done = run("demo --rows 500")
    assert (done.status, files()) == (0, before)
    assert "out-of-bag" in done.out


def test_kinds_sheets_and_date_order_reach_the_reader(run):
    days = [f"{day:02}/{month:02}/2020" for month in range(1, 7) for day in range(1, 11)]
    table = pl.DataFrame({"when": days, "y": [100, 200, 300] * 20})
    table.write_excel("book.xlsx", worksheet="Sales")
    line = "fit book.xlsx --sheet Sales --target y --kind y=category --time when"
    assert "--date-order" in run(line).err
    done = run(f"{line} --date-order day-first")
    assert "classification" in done.out
    assert "from 2020-05-09" in done.out


def test_ambiguous_dates_are_settled_at_prediction(run):
    pl.read_csv("new.csv").with_columns(sale_date=pl.lit("03/04/2019")).write_csv("ambiguous.csv")
    line = "predict prices/model.tw ambiguous.csv --out p.csv"
    assert "--date-order" in run(line).err
    assert run(f"{line} --date-order day-first").status == 0
    expected = tw.load("prices/model.tw").predict(pl.read_csv("new.csv").with_columns(sale_date=pl.lit("2019-04-03")))
    np.testing.assert_allclose(pl.read_csv("p.csv")["price"], expected)


def test_notices_are_short_and_go_to_stderr(run):
    pl.read_csv("new.csv").with_columns(enclosure=pl.lit("Tent")).write_csv("odd.csv")
    done = run("predict prices/model.tw odd.csv --out p.csv")
    assert (done.status, done.out) == (0, "")
    assert done.err.startswith("Note: ")
    assert ".py" not in done.err


def test_the_users_text_is_printed_as_it_stands(run):
    pl.DataFrame({"[/bold] :smile: \x1b[2J": range(30), "[red]y": range(30)}).write_csv("marks.csv")
    done = run("fit marks.csv --target [red]y")
    assert done.out.startswith("[red]y: regression")
    assert r"[/bold] :smile: \x1b[2J" in done.out
    assert "'[/red]'" in run("fit marks.csv --target [/red]").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit sales.csv --target prise --out prices", "Did you mean 'price'"),
        ("fit absent.csv --target price --out other", "absent.csv"),
        ("fit sales.csv --target price --kind paint --out other", "COLUMN=KIND"),
        ("fit sales.csv --target price --kind paint=colour", "'colour'"),
        ("fit sales.csv --target price --out sales.csv", "not a folder"),
        ("fit prices/summary.json --target price --out prices", "never overwritten"),
        ("fit sales.csv", "--target"),
        ("predict prices/model.tw new.csv --out prices/../new.csv", "never overwritten"),
        ("predict prices/model.tw new.csv --out prices/model.tw", "never overwritten"),
        ("predict prices/model.tw new.csv --out prices", "not a file"),
        ("predict prices/model.tw new.csv --out p.xlsx", "writes CSV"),
        ("predict prices/model.tw new.csv --out p.csv --keep saleidd", "Did you mean 'sale_id'"),
        ("predict new.csv new.csv --out p.csv", "new.csv"),
        ("evaluate prices/model.tw new.csv --metric auc", "does not suit"),
    ],
)
def test_a_mistake_gives_a_few_lines_and_changes_no_file(run, line, message):
    before = files()
    done = run(line)
    assert done.status in (1, 2)
    assert message in done.err
    assert len(done.err.splitlines()) <= 5
    assert (done.out, files()) == ("", before)


def test_an_interrupt_while_saving_is_quiet_and_leaves_the_earlier_result(run, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    before = files()
    monkeypatch.setattr(tw.ForestRegressor, "save", interrupt)
    done = run("fit sales.csv --target price --out prices")
    assert (done.status, done.out, done.err.strip(), files()) == (130, "", "", before)


def test_help_loads_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tablewood", "--help"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "typer" in loaded
    assert not loaded & {"numpy", "polars", "numba", "sklearn", "scipy"}


def test_bulldozers_from_raw_file_to_prices_in_dollars(run, data_dir):
    train, test = data_dir / "bulldozers/labelled.csv.gz", data_dir / "bulldozers/Test.csv.gz"
    assert run("fit --target SalePrice --time saledate --metric rmsle --out out", train).status == 0
    assert run("predict --out p.csv --keep SalesID out/model.tw", test).status == 0
    baseline, forest = json.loads(Path("out/summary.json").read_text())["scores"]
    assert forest["validation"] < 0.5 * baseline["validation"]
    predictions = pl.read_csv("p.csv")
    assert predictions["SalesID"].equals(pl.read_csv(test, columns=["SalesID"])["SalesID"])
    assert predictions["SalePrice"].is_between(4_000, 150_000).all()


def test_labels_that_the_model_has_never_seen_are_an_error_not_a_score(run):
    table = pl.DataFrame({"x": range(40), "income": ["<=50K", ">50K"] * 20})
    table.write_csv("train.csv")
    table.with_columns(pl.col("income") + ".").write_csv("test.csv")
    run("fit train.csv --target income --out out")
    done = run("evaluate out/model.tw test.csv")
    assert (done.status, done.out) == (1, "")
    assert all(label in done.err for label in ["'>50K.'", "'>50K'"])
