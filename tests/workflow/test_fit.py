import dataclasses
import datetime
import json

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import tablewood as tw
from tablewood.demo import truths

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")


def small_table(y, **columns):
    return pl.DataFrame({"x": np.random.default_rng(0).normal(size=len(y)), "y": y, **columns})


@pytest.fixture(scope="module")
def sales():
    return tw.demo_table(4000)


@pytest.fixture(scope="module")
def study(sales):
    return tw.fit(sales, target="price", time="sale_date", metric="rmsle")


def test_the_scores_are_those_of_a_forest_that_never_saw_the_latest_rows(sales, study):
    cut = sales["sale_date"].sort()[-study.validation_rows]
    early, late = sales.filter(pl.col("sale_date") < cut), sales.filter(pl.col("sale_date") >= cut)
    assert (len(early), len(late)) == (study.training_rows, study.validation_rows)
    assert len(late) == pytest.approx(800, abs=5)

    forest = tw.ForestRegressor(log_target=True, oob_score=True, random_state=0)
    forest.fit(early.drop("price"), early["price"])
    rmsle, score = metrics.root_mean_squared_log_error, study.scores["forest"]
    assert score.validation == pytest.approx(rmsle(late["price"], forest.predict(late)))
    assert score.training == pytest.approx(rmsle(early["price"], forest.predict(early)))
    assert score.out_of_bag == pytest.approx(rmsle(early["price"], forest.oob_prediction_))
    constant = np.full(len(late), np.expm1(early["price"].log1p().mean()))
    assert study.scores["baseline"].validation == pytest.approx(rmsle(late["price"], constant))
    assert truths.NOISE < score.validation < 0.6 * study.scores["baseline"].validation


def test_the_final_model_is_fitted_on_every_row(sales, study):
    forest = tw.ForestRegressor(log_target=True, random_state=0).fit(sales.drop("price"), sales["price"])
    new = tw.demo_table(50, seed=1)
    np.testing.assert_allclose(study.model.predict(new), forest.predict(new))


def test_the_most_important_columns_are_planted_ones(study):
    top = list(study.importances)[:4]
    assert "year_made" in top
    assert not set(top) & set(truths.PURE_NOISE)
    assert sum(study.importances.values()) == pytest.approx(1)


def test_the_study_is_frozen_prints_briefly_and_saves(study, tmp_path):
    with pytest.raises(dataclasses.FrozenInstanceError):
        study.target = "other"
    text = str(study)
    assert len(text.splitlines()) <= 18
    assert all(word in text for word in ["baseline", "training", "out-of-bag", "validation", "year_made"])

    model, summary = study.save(tmp_path / "prices")
    assert (tw.load(model).target_name_, tw.load(model).metric_) == ("price", "rmsle")
    assert json.loads(summary.read_text())["scores"] == study.scores.to_frame().to_dicts()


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
    study = tw.fit(small_table(y), "y", **options)
    assert (study.task, study.metric) == (task, metric)


@pytest.mark.parametrize("labels", [["b", "a"], [7, 3], [True, False]])
def test_labels_come_back_as_given(labels):
    table = pl.DataFrame({"x": [0, 1] * 30, "y": labels * 30})
    predicted = tw.fit(table, "y").model.predict({"x": [0, 1]}).tolist()
    assert predicted == labels
    assert type(predicted[0]) is type(labels[0])


@pytest.mark.parametrize("y", [[1.5, 2.5, None, 4.0] * 15, ["a", "b", None, "b"] * 15])
def test_rows_without_a_target_are_left_out_and_counted(y):
    table = small_table(y)
    study = tw.fit(table, "y")
    assert (study.rows, study.rows_without_target) == (45, 15)
    assert "15 rows with no y" in str(study)
    assert study.scores["forest"] == tw.fit(table.drop_nulls(), "y").scores["forest"]


def test_a_class_that_appears_only_after_the_time_split_is_scored_as_missed():
    y = ["b", "c"] * 40 + ["a", "b", "c", "b"] * 5
    table = pl.DataFrame({"x": y, "day": range(100), "y": y})
    study = tw.fit(table, "y", time="day", ignore="day", metric="accuracy")
    assert study.scores["forest"].validation == 0.75
    assert study.model.classes_.tolist() == ["a", "b", "c"]
    assert list(study.importances) == ["x"]


def test_dates_in_text_are_split_by_their_meaning_and_gaps_are_set_aside():
    days = [datetime.date(2019, 12, 1) + datetime.timedelta(day) for day in range(50)]
    table = small_table(np.arange(52.0), when=[f"{d.month}/{d.day}/{d.year}" for d in days] + [None, None])
    study = tw.fit(table, "y", time="when")
    assert (study.training_rows, study.validation_rows, study.rows) == (40, 10, 52)
    assert "from 2020-01-10" in study.split
    assert "2 rows with no when" in study.split


def test_a_second_table_is_scored_and_never_fitted_on(tmp_path):
    first, second = tw.demo_table(600), tw.demo_table(200, seed=1)
    second.select(reversed(second.columns)).write_csv(tmp_path / "valid.csv")
    study = tw.fit(first, "price", valid=tmp_path / "valid.csv", metric="mae")
    assert (study.training_rows, study.validation_rows) == (600, 200)
    error = metrics.mean_absolute_error(second["price"], study.model.predict(second))
    assert study.scores["forest"].validation == pytest.approx(error)


def test_an_ignored_column_is_neither_used_nor_asked_for():
    study = tw.fit(tw.demo_table(500, leak=True), "price", ignore=[truths.LEAK])
    assert truths.LEAK not in study.importances
    assert study.model.predict(tw.demo_table(3)).shape == (3,)


def test_on_noise_the_validation_score_is_no_better_than_the_baseline():
    random = np.random.default_rng(1)
    table = small_table(random.normal(size=2000), name=[f"n{code}" for code in random.integers(500, size=2000)])
    scores = tw.fit(table, "y").scores
    assert min(scores["forest"].validation, scores["forest"].out_of_bag) > 0.95 * scores["baseline"].validation


@pytest.mark.filterwarnings("error::tablewood.TablewoodWarning")
def test_a_notice_about_the_table_is_given_once_and_held_out_levels_give_none():
    table = small_table(
        np.arange(200.0), size=["broken", *map(str, range(199))], name=[f"n{i // 2}" for i in range(200)]
    )
    with pytest.warns(tw.TablewoodWarning) as caught:
        tw.fit(table, "y")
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
        (small_table(NUMBERS), {"metric": "f1"}, "no metric 'f1'"),
        (small_table(NUMBERS), {"task": "ranking"}, "no task"),
        (small_table(NUMBERS), {"task": "regression", "metric": "auc"}, "does not suit"),
        (small_table(NUMBERS, t=[1] * 30), {"time": "t"}, "'t' needs at least two"),
        (small_table(NUMBERS, t=["May", "June"] * 15), {"time": "t"}, "dates or numbers"),
        (small_table(["a"] * 25 + ["b"] * 5, t=NUMBERS), {"time": "t"}, "every training row"),
        (small_table(NUMBERS), {"time": "x", "valid": small_table(NUMBERS)}, "one or the other"),
        (small_table(NUMBERS), {"valid": small_table(NUMBERS).drop("y")}, "to be scored.*no column 'y'"),
        (small_table(["a", "b"] * 15), {"valid": small_table(["a.", "b."])}, "never seen"),
    ],
)
def test_bad_input_is_refused_with_its_cause(table, options, message):
    with pytest.raises(tw.TablewoodError, match=message):
        tw.fit(table, **{"target": "y", **options})
