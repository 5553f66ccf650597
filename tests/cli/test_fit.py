"""demo, fit, check and drift."""

import inspect
import json
import re
import shlex
from pathlib import Path

import polars as pl
import pytest

import tablewood as tw

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")


def test_fit_saves_and_prints_what_the_library_gives(run):
    done = run("fit sales.csv --target price --time sale_date --metric rmsle --effort quick --seed 3 --out a/b --json")
    study = tw.fit("sales.csv", "price", time="sale_date", metric="rmsle", effort="quick", random_state=3)
    assert done.json["score"] == json.loads(Path("a/b/summary.json").read_text())["score"] == study.summary()["score"]
    assert tw.load(done.json["files"]["model"]).predict("new.csv").tolist() == study.model.predict("new.csv").tolist()
    assert "<html" in Path(done.json["files"]["report"]).read_text()


@pytest.mark.parametrize("command", ["fit", "check"])
def test_every_keyword_of_the_library_has_an_option(run, monkeypatch, command):
    def record(table, target, **options):
        given.update(options, table=table, target=target)
        raise tw.TablewoodError("Enough.")

    given, keywords = {}, inspect.signature(getattr(tw, command)).parameters.keys()
    monkeypatch.setattr(tw, command, record)
    monkeypatch.setenv("POLARS_MAX_THREADS", "2")
    Path("p.json").write_text('{"missing": {"year_made": [1000]}}')
    line = "sales.csv --target y --time t --group g --weight w --metric mae --task regression --ignore a --ignore b"
    line += " --keep k --kind a=b=text --date-order day-first --preparation p.json --sheet S --threads 2 --seed 5"
    line += " --memory 4GB"
    run(f"{command} {line}" + " --valid new.csv --skip drift --effort quick --budget 7.5" * (command == "fit"))
    expected = {"table": Path("sales.csv"), "target": "y", "time": "t", "group": "g", "weight": "w", "metric": "mae"}
    expected |= {"task": "regression", "ignore": ["a", "b"], "keep": ["k"], "kinds": {"a=b": "text"}, "sheet": "S"}
    expected |= {"date_order": "day-first", "preparation": tw.Preparation(missing={"year_made": [1000]})}
    expected |= {"n_jobs": 2, "random_state": 5, "valid": Path("new.csv"), "skip": ["drift"], "effort": "quick"}
    expected |= {"budget": 7.5, "memory": "4GB", "progress": given.get("progress")}
    assert given == {name: expected[name] for name in keywords}


def test_the_demo_writes_a_report_and_its_suggestions_work(run):
    done = run("demo --rows 600 --effort quick")
    assert done.status == 0
    assert "--keep buyer_fee" in " ".join(done.out.split())
    assert max(map(len, done.out.splitlines())) <= 80
    assert Path("tablewood-demo/report.html").exists()
    suggestions = re.findall(r"^  tablewood (.*)", done.err, re.MULTILINE)
    assert [run("", *shlex.split(line)).status for line in suggestions] == [0, 0, 0]


def test_the_printed_way_to_undo_a_decision_undoes_it(run, files):
    pl.read_csv("sales.csv").with_columns((pl.col("price") / 10).alias("a --fee")).write_csv("leaky.csv")
    before, line = files(), "fit leaky.csv --target price --effort quick"
    done = run(line)
    assert (files(), "add --out FOLDER" in done.err) == (before, True)
    undo = re.search(r"Drop a --fee +(.*)", done.out)[1]
    assert "a --fee" in run(f"{line} --json", *shlex.split(undo)).json["kept_columns"]


def test_sheets_and_date_order_reach_the_reader(run):
    days = [f"{day:02}/{month:02}/2020" for month in range(1, 7) for day in range(1, 11)]
    pl.DataFrame({"when": days, "y": [100, 200, 300] * 20}).write_excel("book.xlsx", worksheet="Sales")
    assert "with --date-order day-first or month-first, or write" in run("check book.xlsx --sheet Sales").err
    assert "2020-01-01 to 2020-06-10" in run("check book.xlsx --sheet Sales --date-order day-first").out


def test_check_shows_the_columns_and_finds_a_planted_placeholder(run, files):
    before, done = files(), run("check sales.csv --target price")
    assert re.search(r"sale_date +date", done.out)
    assert re.search(r"placeholder +'year_made' is 1000", done.out)
    assert max(map(len, done.out.splitlines())) <= 80
    assert run("check sales.csv --target price --json").json == tw.check("sales.csv", "price").summary()
    assert files() == before


def test_drift_names_the_column_that_moved(run):
    pl.read_csv("new.csv").with_columns(pl.col("hours").fill_null(0) + 50_000).write_csv("later.csv")
    assert run("drift sales.csv later.csv --ignore price --json").json["columns"] == ["hours"]
    assert re.search(r"hours +1\.00", run("drift sales.csv later.csv").out)


def test_the_users_text_is_printed_as_it_stands(run, small_report):
    name = "[/b] :smile: \x1b[2J\u202e"
    pl.DataFrame({name: [row % 7 for row in range(60)], "[red]y": [row % 7 + row / 9 for row in range(60)]}).write_csv(
        "marks.csv"
    )
    fitted = run("fit marks.csv --target [red]y --effort quick --out marks --keep", name)
    assert fitted.out.startswith("[red]y: regression")
    for done in [fitted, run("explain marks marks.csv --row 1"), run("explain marks"), run("check marks.csv")]:
        assert r"[/b] :smile: \x1b[2J\u202e" in done.out
        assert not {"\x1b", "\u202e"} & set(done.out + done.err)
    assert "'[/red]'" in run("fit marks.csv --target [/red]").err


def test_a_kaggle_submission_for_titanic(run, data_dir, small_report):
    assert run("fit --target Survived --effort quick --out out", data_dir / "titanic/train.csv").status == 0
    assert run("predict out --out submission.csv --keep PassengerId", data_dir / "titanic/test.csv").status == 0
    header, *lines = Path("submission.csv").read_text().splitlines()
    assert header == "PassengerId,Survived"
    assert [re.fullmatch(r"(\d+),[01]", line)[1] for line in lines] == list(map(str, range(892, 1310)))
    women = pl.read_csv(data_dir / "titanic/test.csv")["Sex"] == "female"
    assert (pl.read_csv("submission.csv")["Survived"] == women.cast(int)).mean() > 0.8


def test_a_kaggle_submission_for_bulldozers(run, data_dir, small_report):
    test = data_dir / "bulldozers/Test.csv.gz"
    pl.read_csv(data_dir / "bulldozers/labelled.csv.gz", infer_schema=False)[::8].write_csv("train.csv")
    line = "fit train.csv --target SalePrice --time saledate --metric rmsle --effort quick --out out --json"
    score = run(line).json["score"]
    assert score["value"] < 0.6 * score["baseline"]
    assert run("predict out --out submission.csv --keep SalesID", test).status == 0
    submission = pl.read_csv("submission.csv")
    assert submission.columns == ["SalesID", "SalePrice"]
    assert submission["SalesID"].equals(pl.read_csv(test, columns=["SalesID"])["SalesID"])
    assert submission["SalePrice"].is_between(4_000, 200_000).all()
