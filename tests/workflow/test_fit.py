import dataclasses
import datetime
import json

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.base import clone

import tablewood as tw
from tablewood.demo import truths

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")


def small_table(y, **columns):
    return pl.DataFrame({"x": np.random.default_rng(0).normal(size=len(y)), "y": y, **columns})


def quick(table, target="y", **options):
    return tw.fit(table, target, effort="quick", n_jobs=1, **options)


def plain(table, target="y", **options):
    """With no change tried."""
    return quick(table, target, skip=["placeholders", "derive", "drift", "simplify", "recent"], **options)


@pytest.fixture(scope="module")
def sales():
    return tw.demo_table(truths.TOUR_SIZE, leak=True)


@pytest.fixture(scope="module")
def study(sales):
    return quick(sales, "price", time="sale_date", metric="rmsle")


def columns_of(study, kind):
    return [set(finding.columns) for finding in study.findings if finding.kind == kind]


def test_every_planted_truth_is_found(study):
    assert columns_of(study, "leak") == [{truths.LEAK}]
    assert columns_of(study, "placeholder") == [{truths.PLACEHOLDER[0]}]
    assert {truths.TIME_PROXY} in columns_of(study, "drift")
    assert set(truths.INTERACTION) in columns_of(study, "interaction")
    assert all(set(pair) in columns_of(study, "redundant") for pair in truths.REDUNDANT)
    assert not set(study.kept_columns) & {truths.LEAK, truths.TIME_PROXY, *truths.PURE_NOISE}
    assert study.model.preparation.derived == {"age_from_year_made": ("sale_date.year", "-", "year_made")}
    assert study.model.preparation.missing == {"year_made": (1000,)}
    assert truths.NOISE < study.score.value < 0.45 * study.score.baseline


def test_the_score_is_that_of_the_validated_model_on_the_latest_rows(sales, study):
    held, cut = study.held_out, sales["sale_date"].sort()[-study.validation_rows]
    early, late = sales.filter(pl.col("sale_date") < cut), sales.filter(pl.col("sale_date") >= cut)
    assert (len(early), len(late)) == (study.training_rows, study.validation_rows)
    assert sales[held.positions].equals(late)
    assert held.times.equals(late["sale_date"])
    np.testing.assert_allclose(held.predictions, held.model.predict(late))

    rmsle, score = metrics.root_mean_squared_log_error, study.scores["forest"]
    assert study.score.value == score.validation == pytest.approx(rmsle(late["price"], held.predictions))
    assert score.training == pytest.approx(rmsle(early["price"], held.model.predict(early)))
    assert 1.4 * score.training < score.out_of_bag < 1.1 * score.validation
    constant = np.full(len(late), np.expm1(early["price"].log1p().mean()))
    assert study.score.baseline == pytest.approx(rmsle(late["price"], constant))
    assert study.score.low < study.score.value < study.score.high


def test_the_saved_model_asks_only_for_the_kept_columns_and_is_an_ordinary_estimator(sales, study, tmp_path):
    model, summary = study.save(tmp_path / "prices", report=False)
    new, kept = tw.demo_table(50, seed=1), list(study.kept_columns)
    loaded = tw.load(model)
    assert (loaded.feature_names_in_.tolist(), loaded.target_name_, loaded.metric_) == (kept, "price", "rmsle")
    np.testing.assert_allclose(loaded.predict(new.select(kept)), study.model.predict(new))
    again = clone(study.model).fit(sales.select(kept), sales["price"])
    np.testing.assert_allclose(np.log(again.predict(new)), np.log(study.model.predict(new)), atol=0.2)

    saved = json.loads(summary.read_text())
    assert saved["scores"] == study.scores.to_frame().to_dicts()
    assert saved["decisions"] == study.decisions.to_frame().to_dicts()
    assert [one["message"] for one in saved["findings"]] == study.findings.to_frame()["message"].to_list()
    assert saved["settings"] == {"time": "sale_date", "metric": "rmsle", "effort": "quick", "n_jobs": 1}


def test_nothing_is_saved_if_the_report_fails(study, tmp_path, monkeypatch):
    monkeypatch.setattr("tablewood.workflow.reporting.gather_contents", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        study.save(tmp_path)
    assert not list(tmp_path.iterdir())


def test_every_column_has_a_role_and_the_kept_ones_an_importance(sales, study):
    roles = {one.name: one for one in study.column_roles}
    assert list(roles) == [*sales.columns, "age_from_year_made"]
    assert [roles[name].role for name in ("price", truths.LEAK, "sale_id", "paint", "hours")] == [
        "target",
        "dropped: leak",
        "dropped: drift",
        "dropped: unimportant",
        "used",
    ]
    for name in ("hours", "usage_band"):
        assert roles[name][2:4] == (pytest.approx(sales[name].is_null().mean()), sales[name].drop_nulls().n_unique())
    assert set(study.importances) == set(study.kept_columns)
    assert sum(study.importances.values()) == pytest.approx(1)


def test_the_study_is_frozen_and_prints_briefly_with_the_leak_first(study):
    with pytest.raises(dataclasses.FrozenInstanceError):
        study.target = "other"
    lines = str(study).splitlines()
    assert len(lines) <= 20
    assert lines[1].startswith("LEAK")
    assert all(word in str(study) for word in ["baseline", "out-of-bag", "90% interval", 'keep=["buyer_fee"]'])
    assert study.findings[0].kind == "leak"


def test_without_changes_a_quick_study_is_the_plain_forest():
    table = tw.demo_table(2500).select("price", "product_class", "weight_kg", "hours")
    study = plain(table, "price")
    train = table.with_row_index().filter(~pl.col("index").is_in(study.held_out.positions)).drop("index")
    forest = tw.ForestRegressor(oob_score=True, random_state=0, n_jobs=1).fit(train.drop("price"), train["price"])
    error = metrics.root_mean_squared_error(train["price"], forest.oob_prediction_)
    assert study.scores["forest"].out_of_bag == pytest.approx(error)
    forest.fit(table.drop("price"), table["price"])
    np.testing.assert_allclose(study.model.predict(table[:50]), forest.predict(table[:50]))


@pytest.mark.parametrize("y", ["amount", "label"])
def test_a_standard_study_blends_and_scores_each_member(y):
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(2100, 3)), ["a", "b", "c"])
    amount = table["a"] + table["b"].abs() + random.normal(size=2100)
    steps = []
    table = table.with_columns(y=amount if y == "amount" else amount > 1)
    study = tw.fit(table, "y", n_jobs=1, progress=lambda *now: steps.append(now))
    assert [score.model for score in study.scores] == ["baseline", "forest", "boosting", "blend"]
    assert study.score.model == "blend"
    assert study.score.value < min(study.scores["forest"].validation, 0.85 * study.score.baseline)
    assert study.scores["forest"].out_of_bag > 0.85 * study.scores["forest"].validation
    assert study.has_signal
    shares = [share for _, share in steps]
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)


@pytest.mark.parametrize(
    ("y", "options", "task", "metric"),
    [
        (["yes", "no"] * 30, {}, "classification", "log_loss"),
        ([0.0, 1.0] * 30, {}, "classification", "log_loss"),
        ([1, 2, 3] * 20, {}, "classification", "log_loss"),
        ([9500, 12000, 31000] * 20, {}, "regression", "rmse"),
        ([5, 10, 15, 20] * 15, {}, "regression", "rmse"),
        ([0, 1, 2, 3] * 20 + list(range(4, 13)), {}, "regression", "rmse"),
        ([0.5, 1.5, 2.5] * 20, {}, "regression", "rmse"),
        (list(range(12)), {}, "regression", "rmse"),
        ([1, 2, 3] * 20, {"metric": "mae"}, "regression", "mae"),
        ([1, 2, 3] * 20, {"task": "regression"}, "regression", "rmse"),
        ([100, 200, 300] * 20, {"task": "classification", "metric": "auc"}, "classification", "auc"),
        ([100, 200, 300] * 20, {"kinds": {"y": "category"}}, "classification", "log_loss"),
    ],
)
def test_the_task_and_metric_are_inferred(y, options, task, metric):
    study = plain(small_table(y), **options)
    assert (study.task, study.metric) == (task, metric)


@pytest.mark.parametrize("labels", [["b", "a"], [7, 3], [True, False]])
def test_labels_come_back_as_given(labels):
    table = pl.DataFrame({"x": [0, 1] * 30, "y": labels * 30})
    predicted = plain(table, keep="x").model.predict({"x": [0, 1]}).tolist()
    assert predicted == labels
    assert type(predicted[0]) is type(labels[0])


@pytest.mark.parametrize("y", [[1.5, 2.5, None, 4.0] * 15, ["a", "b", None, "b"] * 15])
def test_rows_without_a_target_are_left_out_and_counted(y):
    table = small_table(y)
    study = plain(table)
    assert (study.rows, study.rows_without_target) == (45, 15)
    assert "15 rows with no y" in str(study)
    assert study.scores["forest"] == plain(table.drop_nulls()).scores["forest"]


def test_a_class_that_appears_only_after_the_time_split_is_scored_as_missed():
    y = ["b", "c"] * 40 + ["a", "b", "c", "b"] * 5
    table = pl.DataFrame({"x": y, "day": range(100), "y": y})
    study = plain(table, time="day", ignore="day", keep="x", metric="accuracy")
    held = study.held_out
    assert (held.predictions[held.positions == 80, 0] == 0).all()
    assert 0.5 < study.score.value == (held.predictions.argmax(axis=1) == held.truth).mean() < 1
    assert study.model.classes_.tolist() == ["a", "b", "c"]
    assert list(study.importances) == ["x"]


def test_dates_in_text_are_split_by_their_meaning_and_gaps_are_set_aside():
    days = [datetime.date(2019, 12, 1) + datetime.timedelta(day) for day in range(50)]
    table = small_table(np.arange(52.0), when=[f"{d.month}/{d.day}/{d.year}" for d in days] + [None, None])
    study = quick(table, time="when")
    assert (study.training_rows, study.validation_rows, study.rows) == (42, 24, 52)
    assert "from 2019-12-27" in study.split
    assert "2 rows with no when" in study.split


def test_a_second_table_is_scored_and_never_fitted_on(tmp_path):
    first, second = tw.demo_table(600), tw.demo_table(200, seed=1)
    second.select(reversed(second.columns)).write_csv(tmp_path / "valid.csv")
    study = quick(first, "price", valid=tmp_path / "valid.csv", metric="mae")
    assert (study.training_rows, study.validation_rows) == (600, 200)
    error = metrics.mean_absolute_error(second["price"], study.model.predict(second))
    assert study.scores["forest"].validation == pytest.approx(error)


def test_an_ignored_column_is_neither_used_nor_asked_for():
    study = plain(tw.demo_table(100, leak=True), "price", ignore=[truths.LEAK])
    assert truths.LEAK not in study.importances
    assert study.model.predict(tw.demo_table(3)).shape == (3,)


@pytest.mark.filterwarnings("error::tablewood.TablewoodWarning")
def test_a_notice_about_the_table_is_given_once_and_held_out_levels_give_none():
    table = small_table(
        np.arange(200.0) * 37 % 200, size=["broken", *map(str, range(199))], name=[f"n{i // 2}" for i in range(200)]
    )
    with pytest.warns(tw.TablewoodWarning) as caught:
        plain(table)
    assert len(caught) == 1
    assert "broken" in str(caught[0].message)


NUMBERS = np.arange(30.0) + 0.5


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (small_table(NUMBERS, price=NUMBERS), {"target": "prise"}, "no column 'prise'. Did you mean 'price'"),
        (small_table(NUMBERS).clear(), {}, "empty"),
        (small_table([None] * 30), {}, "empty in every row"),
        (small_table([4.5] * 30), {}, "constant.*4.5"),
        (small_table(["a"] * 30), {}, "constant.*'a'"),
        (small_table(NUMBERS - 3), {"metric": "rmsle"}, "rmsle.*negative"),
        (small_table([np.inf, *NUMBERS]), {}, "infinite"),
        (small_table(["ask", *map(str, NUMBERS)]), {}, "'ask'"),
        (small_table([f"name {n}" for n in NUMBERS]), {}, "30 different labels in 30 rows"),
        (small_table([datetime.date(2020, 1, day) for day in range(1, 31)]), {}, "holds dates"),
        (small_table(NUMBERS[:3]), {}, "at least 5"),
        (small_table(NUMBERS).drop("x"), {}, "no column to predict"),
        (small_table(NUMBERS), {"ignore": ["y"]}, "ignored"),
        (small_table(NUMBERS), {"ignore": ["z"]}, "no column 'z'"),
        (small_table(NUMBERS, z=NUMBERS), {"ignore": iter(["z"])}, "a list of names"),
        (small_table([*NUMBERS, None], t=[1] * 30 + [2]), {"time": "t"}, "'t' needs at least two"),
        (small_table(NUMBERS), {"metric": "f1"}, "no metric 'f1'"),
        (small_table(NUMBERS), {"task": "ranking"}, "no task"),
        (small_table(NUMBERS), {"task": "regression", "metric": "auc"}, "does not suit"),
        (small_table(NUMBERS, t=[1] * 30), {"time": "t"}, "'t' needs at least two"),
        (small_table(NUMBERS, t=["May", "June"] * 15), {"time": "t"}, "dates or numbers"),
        (small_table(["a"] * 25 + ["b"] * 5, t=NUMBERS), {"time": "t"}, "every training row"),
        (small_table(NUMBERS), {"effort": "high"}, "effort='high'"),
        (small_table(NUMBERS), {"budget": 0}, "budget=0"),
        (small_table(NUMBERS), {"progress": True}, "progress=True"),
        (small_table(NUMBERS), {"skip": "leaks"}, "name its column in keep"),
        (small_table(NUMBERS), {"keep": ["z"]}, "no column 'z'"),
        (small_table(NUMBERS, z=NUMBERS), {"keep": "z", "ignore": "z"}, "ignored"),
        (small_table(NUMBERS), {"weight": "x"}, "weight 'x' is negative"),
        (small_table(NUMBERS), {"weight": NUMBERS}, "weight is the name of a column"),
        (small_table(NUMBERS), {"group": "y"}, "both the target and the group"),
        (small_table(NUMBERS, g=["a"] * 30), {"group": "g"}, "one group"),
        (small_table(NUMBERS), {"valid": small_table(NUMBERS).drop("y")}, "to be scored.*no column 'y'"),
        (small_table(["a", "b"] * 15), {"valid": small_table(["a.", "b."])}, "never seen"),
    ],
)
def test_bad_input_is_refused_with_its_cause(table, options, message):
    with pytest.raises(tw.TablewoodError, match=message):
        tw.fit(table, **{"target": "y", **options})
