"""Writing the page: for any table, whole or not at all, and with no more of the user's data than the docs say."""

import html
import json
import re
import shlex
import warnings
from dataclasses import replace
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import tablewood as tw
from tablewood.cli.app import app
from tablewood.cli.running import run
from tablewood.workflow.reporting import render_report
from tablewood.workflow.reporting.reproducing import recipe_of

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")
RANDOM = np.random.default_rng(0)
ROWS = 240
X, Z, NOISE = RANDOM.normal(size=(3, ROWS))
Y = 3 * X + 2 * NOISE
DAYS = [date(2020, 1, 1) + timedelta(day) for day in range(ROWS)]


def quick(table, **options):
    return tw.fit(table, "y", effort="quick", n_jobs=1, skip=["derive", "simplify"], **options)


def page_of(study):
    with warnings.catch_warnings(action="error"):
        page = render_report(study)
    assert re.findall(r".{0,40}(?:\bnan\b|\bNone\b|inf[%,])", page.partition("<body>")[2]) == []
    return html.unescape(page)


AWKWARD = {
    "twenty rows": ({"y": Y[:20] - 2 * NOISE[:20], "x": X[:20], "z": Z[:20]}, {"keep": "x"}),
    "six rows": ({"y": [0, 1, 0, 1, 1, 0], "x": X[:6]}, {"keep": "x"}),
    "one predictor": ({"y": Y, "x": X}, {"metric": "r2"}),
    "a flag and gaps": ({"y": Y, "flag": X > 0, "z": np.where(X > 1, np.nan, Z), "none": [None] * ROWS}, {}),
    "infinities": ({"y": Y, "x": np.where(np.abs(X) > 1.5, X * np.inf, X), "z": Z}, {"metric": "mae"}),
    "huge amounts": ({"y": Y * 1e40, "x": X * 1e30, "z": Z}, {}),
    "tiny amounts": ({"y": 1 + Y * 1e-9, "x": X * 1e-12, "z": Z}, {}),
    "mostly zeros": ({"y": np.maximum(Y - 3, 0), "x": X, "z": Z}, {"metric": "rmsle"}),
    "weights": ({"y": Y > 0, "x": X, "z": Z, "w": RANDOM.integers(0, 4, ROWS)}, {"weight": "w", "metric": "auc"}),
    "moments": ({"y": Y, "at": [datetime(2020, 1, 1) + timedelta(hours=x) for x in X], "z": Z}, {"skip": "time"}),
    "a late class": ({"y": [*np.where(Y[:-9] > 0, "a", "b"), *"c" * 9], "x": X, "day": DAYS}, {"time": "day"}),
    "many numbered classes": (
        {"y": (3 * X + NOISE).round().clip(-6, 6).astype(int), "x": X},
        {"metric": "accuracy", "task": "classification"},
    ),
    "one class to score": (
        {"y": Y > 0, "x": X},
        {"valid": pl.DataFrame({"y": True, "x": np.abs(Z[:40]) + 1}), "metric": "auc"},
    ),
    "one row to score": ({"y": Y, "x": X}, {"valid": {"y": [1.0], "x": [0.5]}}),
    "no time to spare": ({"y": Y, "x": X, "day": DAYS}, {"time": "day", "budget": 1e-3}),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_table_gets_every_section_that_applies(name):
    table, options = AWKWARD[name]
    study = tw.fit(table, "y", **{"effort": "quick", "n_jobs": 1, "skip": ["derive", "simplify"]} | options)
    page = page_of(study)
    assert study.verdict[0] in page
    assert study.verdict[0] in html.unescape(study._repr_html_())
    assert set(re.findall(r'href="#(\w+)"', page)) <= set(re.findall(r'<section id="(\w+)"', page))
    assert ('id="examples"' in page) == (study.has_signal and len(study.held_out.table) >= 10)


def test_a_model_of_noise_is_not_explained():
    page = page_of(quick({"y": NOISE, "x": X, "z": Z}))
    assert "No better than the baseline" in page
    assert "would only show noise" in page
    assert "nothing serious" not in page
    assert "matters most" not in page


def test_identifying_text_and_unused_columns_stay_off_the_page():
    names = [f"{'Dr.' if x > 0 else 'Mx.'} Secret{row}" for row, x in enumerate(X)]
    study = quick({"y": Y, "name": names, "z": Z, "note": ["Private", "Hidden"] * (ROWS // 2)}, ignore="note")
    page = page_of(study)
    assert "name matters most" in page
    assert not re.search("Secret|Private|Hidden", page)


def test_a_very_wide_table_gives_a_small_page(studies):
    study = studies["many classes"]
    extra = [study.column_roles[0]._replace(name=f"c{at}", role="dropped: unimportant") for at in range(30_000)]
    page = render_report(replace(study, column_roles=(*extra, *study.column_roles)))
    assert len(page) < 300_000
    assert "<td>used</td>" in page


def test_one_study_gives_one_page(studies, reports):
    assert render_report(studies["amounts"]) == reports["amounts"].read_text(encoding="utf-8")


def test_a_failed_report_leaves_the_earlier_one(studies, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "report.html").write_text("earlier")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(tw.TablewoodError, match="No space"):
        studies["many classes"].report(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("report.html", "earlier")]


def test_the_code_and_the_command_make_the_same_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    target, dashed, equals, source = 'it\'s "$y" `z`; \\', "--x", "a=b 東", "-my 'table'.csv"
    pl.DataFrame({target: Y, "x": X, dashed: Z, equals: (Z > 0) + 1}).write_csv(source)
    options = {"ignore": dashed, "kinds": {equals: "category"}, "skip": ["derive", "simplify"], "random_state": 3}
    study = tw.fit(tmp_path / source, target, effort="quick", n_jobs=1, **options)
    page = render_report(study)
    assert str(tmp_path) not in page
    code, command = map(html.unescape, re.findall(r"<pre[^>]*><code>(.*?)</code>", page, re.DOTALL))

    exec(code, again := {})
    assert (again["study"].settings, again["study"].score) == (study.settings, study.score)
    assert run(app, shlex.split(command)[1:]) == 0
    saved = json.loads(Path("study/summary.json").read_text())
    assert (saved["settings"], saved["score"]["value"]) == (study.settings, study.score.value)


def test_what_the_command_cannot_say_is_given_as_code_alone(studies):
    study = replace(studies["many classes"], source="table.csv", target="y", settings={})
    assert recipe_of(study).command == "tablewood fit table.csv --target y --out study"
    assert recipe_of(replace(study, target="y\r")).command is None
    assert recipe_of(replace(study, source=None)).command is None
    assert recipe_of(replace(study, settings={"n_jobs": -1})).command == recipe_of(study).command
    namesake = recipe_of(replace(study, settings={"valid": "table.csv"}))  # as in train/table.csv and test/table.csv
    assert (namesake.command, "valid=validation_table" in namesake.code) == (None, True)
    prepared = recipe_of(replace(study, settings={"preparation": {"missing": {"x": [1]}}}))
    assert prepared.command is None
    assert "preparation=tw.Preparation(missing={'x': [1]})" in prepared.code
    assert "?.csv" in render_report(replace(study, source="\udcff.csv"))
