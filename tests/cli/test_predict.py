"""predict, evaluate and explain, against the model's own answers for the whole table."""

import csv
import re
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics

import tablewood as tw

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")


def read_rows(path):
    with open(path, newline="") as file:
        return list(csv.reader(file))


def test_kept_columns_are_copied_as_saved_and_stay_text(run, small_blocks):
    codes = [f"{number:04}" for number in range(59)] + ["=1+1"]
    new = pl.read_csv("new.csv").with_columns(code=pl.Series(codes))
    new.write_csv("coded.csv")
    done = run("predict prices/model.tw coded.csv --out p.csv --keep code --keep price --json")
    header, *rows = read_rows("p.csv")
    assert header == done.json["columns"] == ["code", "price", "predicted_price"]
    assert [row[0] for row in rows] == [*codes[:-1], "'=1+1"]
    assert [float(row[2]) for row in rows] == tw.load("prices/model.tw").predict(new).tolist()


def test_intervals_flags_and_reasons_are_those_of_the_whole_table(run, small_blocks):
    new = pl.read_csv("new.csv").with_columns(pl.col("hours").shift(-1, fill_value=10**7))
    new.write_csv("worn.csv")
    done = run("predict prices worn.csv --out p.csv --interval 0.8 --out-of-range --reasons 2 --json")
    found, model = pl.read_csv("p.csv"), tw.load("prices/model.tw")
    np.testing.assert_allclose(found.select("price_low", "price_high"), model.predict_interval(new, 0.8))
    assert found["out_of_range"].to_list() == model.out_of_range(new).flags.tolist()
    assert done.json["out_of_range"] == found["out_of_range"].sum()
    assert "hours 10000000 is above" in found["out_of_range_reason"][-1]
    shares = tw.contributions(model, new)
    for row, values in enumerate(shares.values):
        for rank, column in enumerate(np.argsort(-np.abs(values))[:2], 1):
            name, reason = shares.columns[column], found[f"reason_{rank}"][row]
            cell = new[name][row]
            assert reason.replace(",", "") == (f"{name} is missing" if cell is None else f"{name} = {cell}")
            assert found[f"reason_{rank}_factor"][row] == pytest.approx(np.exp(values[column]), rel=1e-3)


def test_classes_come_with_probabilities_and_reasons_for_the_predicted_one(run, small_blocks):
    run("predict cabs new.csv --out p.csv --probabilities --reasons 1 --method path")
    found, model = pl.read_csv("p.csv"), tw.load("cabs/model.tw")
    chances = model.predict_proba("new.csv")
    assert found["enclosure"].to_list() == model.predict("new.csv").tolist()
    np.testing.assert_allclose(found.select(f"probability_{label}" for label in model.classes_), chances)
    values = tw.contributions(model, "new.csv", "path").values[np.arange(60), :, chances.argmax(axis=1)]
    np.testing.assert_allclose(found["reason_1_effect"].abs(), np.abs(values).max(axis=1), rtol=1e-3)


def test_unseen_levels_get_one_notice_with_their_total(run, small_blocks):
    pl.read_csv("new.csv").with_columns(enclosure="Tent " + pl.col("sale_id").cast(str)).write_csv("odd.csv")
    done = run("predict prices odd.csv --out p.csv --interval 0.9 --out-of-range --reasons 1")
    assert (done.status, done.out, done.err.count("Note: ")) == (0, "", 1)
    assert "60 in 'enclosure' (such as 'Tent " in done.err


def test_ambiguous_dates_are_settled_by_an_option(run):
    pl.read_csv("new.csv").with_columns(sale_date=pl.lit("03/04/2015")).write_csv("ambiguous.csv")
    line = "predict prices ambiguous.csv --out p.csv"
    assert "--date-order" in run(line).err
    assert run(f"{line} --date-order day-first").status == 0
    expected = tw.load("prices/model.tw").predict(pl.read_csv("new.csv").with_columns(sale_date=pl.lit("2015-04-03")))
    np.testing.assert_allclose(pl.read_csv("p.csv")["price"], expected)


def test_a_table_without_rows_gives_the_header_alone(run):
    pl.read_csv("new.csv").clear().write_csv("none.csv")
    line = "--out p.csv --keep sale_id --interval 0.9 --out-of-range --reasons 1"
    assert run(f"predict prices none.csv {line}").status == 0
    empty = read_rows("p.csv")
    run(f"predict prices new.csv {line}")
    assert empty == read_rows("p.csv")[:1]


@pytest.mark.parametrize("fitted_on", ["array", "table", "members apart"])
def test_a_decimal_comma_in_the_last_block_holds_for_the_first(run, small_blocks, fitted_on):
    x = np.arange(0, 2000.0, 10)
    X = x[:, None] if fitted_on == "array" else {"x": x}
    model = tw.ForestRegressor(n_estimators=5)
    if fitted_on == "members apart":
        model = tw.BlendRegressor([model.set_params(preparation=tw.Preparation(log=["x"]))])
    model.fit(X, x)
    Path("x.csv").write_text('x\n"1,234"\n' + "700\n" * 600 + '"2,5"\n')
    found = tw.predict(model, "x.csv")["prediction"]
    assert found[0] < 100
    assert found.to_list() == model.predict("x.csv").tolist()


@pytest.mark.parametrize("last", [0.5, 50.0])
@pytest.mark.parametrize("sign", ["", "%"])
def test_a_frame_of_numbers_is_judged_in_blocks_as_it_is_whole(monkeypatch, sign, last):
    monkeypatch.setattr("tablewood.workflow.predictions.feeding.BLOCK_ROWS", 40)
    x = np.arange(2, 100)
    model = tw.TreeRegressor().fit({"x": [f"{one}{sign}" for one in x], "level": ["a", "b"] * 49}, x)
    table = pl.DataFrame({"level": ["a"] * 100, "x": np.float32([0.25] * 99 + [last])})
    if sign and last < 1:
        with pytest.raises(tw.TablewoodError, match="percentages"):
            tw.predict(model, table)
    else:
        assert tw.predict(model, table)["prediction"].to_list() == model.predict(table).tolist()


def test_an_array_is_predicted_in_blocks_as_the_model_does_it(monkeypatch):
    monkeypatch.setattr("tablewood.workflow.predictions.feeding._BLOCK_VALUES", 800)
    X = np.random.default_rng(0).normal(size=(350, 2)).astype(np.float32)
    model = tw.ForestRegressor(n_estimators=20, n_jobs=2).fit(X[:300], X[:300].sum(axis=1))
    found = tw.predict(model, 2 * X, interval=0.9, out_of_range=True)
    np.testing.assert_array_equal(found[:, :3], np.c_[model.predict(2 * X), model.predict_interval(2 * X, 0.9)])
    np.testing.assert_array_equal(found["out_of_range"], model.out_of_range(2 * X).flags)


def test_a_member_apart_gets_small_percentages_and_renamed_columns_as_from_the_whole_file(run, small_blocks):
    x = np.arange(0, 2000.0, 10)
    model = tw.BlendRegressor([tw.ForestRegressor(n_estimators=5, preparation=tw.Preparation(log=["x"]))])
    model.fit({"x": x, "rate": [f"{2 + row % 7}%" for row in range(200)]}, x)
    Path("~x.csv").write_text("X;rate\n1,234;0,5%\n" + "700;0,5%\n" * 600 + "2,5;3%\n")
    found = tw.predict(model, "~x.csv")["prediction"]
    assert found[0] < 100
    assert found.to_list() == model.predict("~x.csv").tolist()


def test_python_takes_a_model_a_path_or_a_folder_and_any_table(run):
    model, new = tw.load("prices/model.tw"), pl.read_csv("new.csv")
    expected = new.select("state", price=model.predict(new))
    for given, table in [(model, new.to_pandas()), ("prices", "new.csv"), (Path("prices/model.tw"), new.to_dicts())]:
        assert_frame_equal(tw.predict(given, table, keep="state"), expected)
    assert tw.predict(model, new.drop("price").rows())["price"].equals(expected["price"])
    shares = []
    written = tw.write_predictions(model, "new.csv", "p.csv", progress=lambda step, share: shares.append(share))
    assert (written.rows, shares) == (60, [1.0])
    with pytest.raises(tw.TablewoodError, match="never overwritten"):
        tw.write_predictions("prices", "new.csv", "new.csv")


def test_evaluate_uses_the_metric_of_the_fit(run):
    truth, predicted = pl.read_csv("new.csv")["price"], tw.load("prices/model.tw").predict("new.csv")
    error = metrics.root_mean_squared_log_error(truth, predicted)
    assert re.search(rf"rmsle +[\d.]+ +{error:.4f}", run("evaluate prices new.csv").out)
    found = run("evaluate prices new.csv --metric mae --json").json
    assert (found["score"], found["rows"]) == (pytest.approx(metrics.mean_absolute_error(truth, predicted)), 60)
    assert np.sum(run("evaluate cabs new.csv --json").json["confusion"]) == 60


def test_labels_that_the_model_has_never_seen_are_an_error_not_a_score(run):
    pl.read_csv("new.csv").with_columns(enclosure=pl.lit("Tent")).write_csv("odd.csv")
    done = run("evaluate cabs odd.csv")
    assert (done.status, done.out) == (1, "")
    assert all(label in done.err for label in ["'Tent'", "'Open'"])


@pytest.mark.parametrize("number", [1, 3, 47, 60])
def test_explain_counts_rows_from_one_as_the_predictions_stand(run, small_blocks, number):
    Path("spaced.csv").write_text("Title\n\n" + Path("new.csv").read_text().replace("\n", "\n\n"))
    found, model = run(f"explain prices spaced.csv --row {number} --json").json, tw.load("prices/model.tw")
    expected = tw.contributions(model, "new.csv").row(number - 1)
    assert found["prediction"] == pytest.approx(model.predict("new.csv")[number - 1])
    shares = {one["column"]: one["contribution"] for one in found["columns"]}
    assert shares == pytest.approx(dict(zip(expected.columns, expected.values[0], strict=True)))


def test_the_printed_steps_lead_from_the_baseline_to_the_prediction(run):
    done = run("explain prices new.csv --row 3 --top 3")
    start, end = (
        float(re.search(rf"  {word} +([\d,]+)", done.out)[1].replace(",", "")) for word in ("baseline", "prediction")
    )
    factors = list(map(float, re.findall(r" x (\d\.\d+)", done.out)))
    assert (len(factors), start * np.prod(factors)) == (4, pytest.approx(end, rel=0.005))
    assert "Row 1 is the first below the header" in done.out
    label = tw.load("cabs/model.tw").predict("new.csv")[2]
    assert f"predicted to be {label}, with a probability" in run("explain cabs new.csv --row 3").out


def test_explaining_an_early_row_does_not_read_to_the_end(run, small_blocks):
    Path("long.csv").write_text(Path("sales.csv").read_text() + "ragged\n")
    assert run("explain prices long.csv --row 3").status == 0
    assert "Line 602" in run("explain prices long.csv --row 600").err


@pytest.mark.parametrize("method", ["shap", "permutation", "impurity"])
def test_drivers_are_those_of_the_library(run, small_blocks, method):
    found = run(f"explain prices new.csv --method {method} --json").json["columns"]
    with warnings.catch_warnings(action="ignore"):
        expected = tw.importance(tw.load("prices/model.tw"), "new.csv", method=method)
    assert [one["column"] for one in found] == list(expected.columns)
    np.testing.assert_allclose([one["importance"] for one in found], expected.values)


def test_drivers_sample_the_whole_of_a_long_file(run, small_blocks, monkeypatch):
    monkeypatch.setattr("tablewood.workflow.predictions.explaining._EXPLAINED_ROWS", 100)
    tw.TreeRegressor().fit({"a": [0, 0, 0, 1] * 25}, [0, 0, 0, 4] * 25).save("a.tw")
    Path("sorted.csv").write_text("a,b\n" + "0,x\n" * 1_000 + "1,x\n" * 1_000)
    found = run("explain a.tw sorted.csv --json").json
    assert (found["rows"], found["columns"][0]["importance"]) == (100, pytest.approx((1 + 3) / 2, abs=0.35))


def test_a_model_of_an_array_reads_a_named_table_as_its_own_predict_does():
    X = np.random.default_rng(0).uniform(size=(100, 2))
    model, cells = tw.TreeRegressor().fit(X, X[:, 0]), list(map(str, X[:, 0]))
    for predict in model.predict, lambda table: tw.predict(model, table)["prediction"]:
        with pytest.warns(tw.TablewoodWarning, match="matched by position") as notices:
            found = predict({"a": ["-", *cells[1:]], "b": X[:, 1]})
        assert len(notices) == 1
        np.testing.assert_array_equal(found[1:], model.predict(X)[1:])
        with pytest.raises(tw.TablewoodError, match="abc"):
            predict({"a": ["abc", *cells[1:]], "b": X[:, 1]})
