import json

import numpy as np
import polars as pl
import pytest

import tablewood as tw
from tablewood.cli.app import app
from tablewood.cli.running import run as run_command
from tablewood.table.parts.memory import LIBRARIES


@pytest.fixture
def budget(tight):
    return LIBRARIES + 12_000_000


def test_choices_are_made_on_a_sample_and_said_to_be_and_the_forest_has_all_rows(shop, save, budget, tmp_path, rmse):
    table = shop(40_000).drop("label", "day").with_columns(tax=pl.col("y") * 0.2)
    table = table.with_columns(y=pl.when(pl.int_range(40_000) % 400 > 0).then("y")).sort("store")
    study = tw.fit(save(table.iter_slices(9_000)), "y", memory=budget)
    assert (study.rows, study.rows_without_target, study.model.sampling_.rows) == (39_900, 100, 39_900)
    assert study.training_rows == 39_900 - study.validation_rows
    assert "tax" not in study.kept_columns
    assert {"leaks", "simplify", "score"} <= {step for step, _ in study.sampled}
    assert f"ran on a sample of {study.sampled[0].rows:,}" in " ".join(repr(study).split())
    np.testing.assert_array_equal(study.held_out.truth, table["y"][study.held_out.positions])
    assert study.score.value == pytest.approx(rmse(study.model, shop(20_000, seed=1)), rel=0.06)
    study.save(tmp_path / "out")
    assert json.loads((tmp_path / "out/summary.json").read_text())["settings"] == {"memory": budget}
    assert "ran on a sample" in (tmp_path / "out/report.html").read_text()


def test_no_row_as_late_as_a_scored_one_is_learned_and_a_trend_is_carried(budget, tmp_path, rmse):
    def draw(days):
        x = np.random.default_rng(len(days)).normal(size=(2, len(days)))
        return pl.DataFrame({"x": x[0], "day": np.datetime64("2015-01-01") + days, "y": x.sum(0) + days / 100})

    table = draw(np.random.default_rng(0).integers(2_000, size=40_000))
    study = tw.fit(table.lazy(), "y", time="day", memory=budget, effort="quick")
    assert study.training_rows <= (table["day"] < study.held_out.times.min()).sum() < 33_000
    study.model.save(tmp_path / "model.tw")
    assert rmse(tw.load(tmp_path / "model.tw"), draw(np.arange(2_000, 2_400))) < 1.5  # 2.6 without the trend
    assert tw.evaluate(study.model, table.lazy()).scored_on == "training"


@pytest.mark.parametrize("group", ["customer", None])
def test_neither_a_group_nor_a_copy_of_a_scored_row_is_learned(group, budget):
    random = np.random.default_rng(0)
    rows = pl.DataFrame(random.normal(size=(5_000, 3)), ["a", "b", "y"]).with_row_index("customer")
    table = pl.concat([rows] * 12)
    table = table.with_columns(pl.col("y") + random.normal(0, 0.01, 60_000)) if group else table.drop("customer")
    study = tw.fit(table.lazy(), "y", group=group, memory=budget, effort="quick")
    assert study.model.sampling_.rows == 60_000
    assert study.score.value > 0.95
    assert not study.has_signal


def test_a_rare_class_is_scored_on_enough_rows_at_its_true_share(shop, budget):
    table = shop(60_000).select("x", "z", fraud=(pl.col("x") > 2.3) & (pl.col("noise") < 300))
    study = tw.fit(table.lazy(), "fraud", memory=budget, effort="quick", metric="auc", keep=["x"])
    held = study.held_out
    assert held.truth.sum() > 20
    assert np.average(held.truth, weights=held.weights) == pytest.approx(table["fraud"].mean(), rel=0.15)
    assert study.score.value > 0.95


def test_a_large_second_table_is_scored_on_a_sample(shop, budget):
    second = shop(30_000, seed=1).drop("label")
    study = tw.fit(shop(1_000).drop("label"), "y", valid=second.lazy(), memory=budget, effort="quick")
    assert study.sampled == (("score", study.validation_rows), ("segments", study.validation_rows))
    assert "of the 30,000" in study.split
    np.testing.assert_array_equal(study.held_out.truth, second["y"][study.held_out.positions])


def run(capsys, *arguments):
    status = run_command(app, [*map(str, arguments), "--json"])
    return status, json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("is_on_cluster", [False, True])
def test_the_command_fits_checks_predicts_and_scores_a_folder(is_on_cluster, request, shop, save, budget, capsys):
    table = shop(24_000).drop("label", "day")
    folder = save(table.iter_slices(7_000), "csv")
    out, options = folder.parent / "out", ["--memory", budget]
    options += ["--scheduler", request.getfixturevalue("cluster").scheduler_address] if is_on_cluster else []
    _, study = run(capsys, "fit", folder, "--target", "y", "--effort", "quick", "--out", out, *options)
    assert (study["rows"], study["sampled"][0]["step"]) == (24_000, "columns")
    _, checked = run(capsys, "check", folder / "*.csv", "--target", "y", *options)
    assert "a sample of" in checked["findings"][0]["message"]
    _, written = run(capsys, "predict", out, folder, "--out", out / "p.csv", "--keep", "noise", *options)
    assert written["rows"] == 24_000
    found = pl.read_csv(out / "p.csv")
    assert found["noise"].equals(table["noise"])
    np.testing.assert_allclose(found["y"], tw.load(out / "model.tw").predict(table))
    _, scored = run(capsys, "evaluate", out, folder, *options)
    assert (scored["rows"], scored["scored_on"]) == (24_000, "training")
    status, refused = run(capsys, "predict", out, folder, "--out", folder / "part-1.csv")
    assert (status, "is an input" in refused["error"]) == (1, True)


def test_numbered_classes_are_classes_as_in_memory(budget):
    random = np.random.default_rng(0)
    codes = random.integers(30, size=20_000)
    table = pl.DataFrame(random.normal(size=(30, 2))[codes] + random.normal(0, 0.1, (20_000, 2))).with_columns(y=codes)
    study = tw.fit(table.lazy(), "y", memory=budget, effort="quick")
    assert study.sampled
    assert study.model.classes_.tolist() == list(range(30))


@pytest.mark.filterwarnings("ignore:The time column")
@pytest.mark.parametrize("time", ["sale_date", None])
def test_a_stray_time_that_the_sample_lacks_is_a_gap(time, budget):
    x = np.random.default_rng(0).normal(size=(2, 30_000))
    days = np.datetime64("2015-01-01") + np.arange(30_000) // 15
    days[7] = "9999-12-31"
    table = pl.DataFrame({"x": x[0], "sale_date": days, "y": x.sum(0) + np.arange(30_000) / 1_500})
    study = tw.fit(table.lazy(), "y", time=time, memory=budget, effort="quick")
    assert study.sampled
    later = {"x": [0.0, 0.0], "sale_date": ["2018-01-01", "2030-01-01"]}
    assert study.model.out_of_range(later).flags.tolist() == [False, True]


@pytest.mark.parametrize("rows", [60, 30_000])
def test_a_doubtful_comma_between_semicolons_is_refused_in_a_folder_of_any_size(rows, tight, tmp_path):
    (tmp_path / "part.csv").write_text("y;weight\n" + "1;1,250\n2;2,375\n3;1,125\n" * (rows // 3))
    with pytest.raises(tw.TablewoodError, match="semicolons"):
        tw.ForestRegressor(4, memory=tight).fit(tmp_path, "y")
