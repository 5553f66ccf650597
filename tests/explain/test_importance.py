"""Importance agrees with scikit-learn and with shuffling the raw table, and tells noise from signal."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression

import tablewood as tw
from tablewood.demo import truths
from tablewood.explain.importance.result import noise_floor

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(2, 600, 4))
Y, NEW_Y = (3 * rows[:, 0] + rows[:, 1] + 0.5 * RNG.normal(size=600) for rows in (X, NEW))
AGE = tw.Preparation(missing={"year_made": [1000]}, derived={"age": ("sale_date.year", "-", "year_made")})
COLUMNS = ["year_made", "sale_date", "hours", "model", "enclosure", "machine_id"]


@pytest.fixture(scope="module")
def sales():
    table = tw.demo_table(3000)
    return table[:2500].select(COLUMNS), table["price"][:2500], table[2500:].select(COLUMNS), table["price"][2500:]


@pytest.fixture(scope="module")
def forest(sales):
    return tw.ForestRegressor(20, log_target=True, preparation=AGE, oob_score=True, random_state=0).fit(*sales[:2])


def as_dict(result):
    return dict(zip(result.columns, result.values, strict=True))


def by_position(result, values="values"):
    return getattr(result, values)[np.argsort(result.columns)]


def shuffles(n_rows, repeats=5):
    ring = np.random.default_rng(0).permutation(n_rows)
    return [np.roll(ring, -shift)[np.argsort(ring)] for shift in range(1, repeats + 1)]


def test_permutation_agrees_with_scikit_learn():
    model = RandomForestRegressor(10, random_state=0).fit(X, Y)
    found = tw.importance(model, NEW, NEW_Y, repeats=20)
    scoring = "neg_root_mean_squared_error"
    expected = permutation_importance(model, NEW, NEW_Y, scoring=scoring, n_repeats=20, random_state=1)
    assert (np.abs(by_position(found) - expected.importances_mean) < expected.importances_std).all()
    assert found.to_frame().columns == ["column", "importance", "error"]


def _auc(y, probabilities, **weights):
    return np.mean([metrics.roc_auc_score(y == code, column, **weights) for code, column in enumerate(probabilities.T)])


LOSSES = {
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "r2": lambda y, found, **weights: -metrics.r2_score(y, found, **weights),
    "log_loss": metrics.log_loss,
    "accuracy": lambda y, found, **weights: -metrics.accuracy_score(y, found.argmax(axis=1), **weights),
    "auc": lambda y, found, **weights: -_auc(y, found.round(12), **weights),
}


@pytest.mark.parametrize("weights", [None, RNG.random(600)])
@pytest.mark.parametrize(
    ("model", "edges"),
    [
        (RandomForestRegressor(5, random_state=0), None),
        (LinearRegression(), None),
        (RandomForestClassifier(5, min_samples_leaf=30, random_state=0), [0]),
        (RandomForestClassifier(5, min_samples_leaf=30, random_state=0), [-2, 2]),
        (LGBMClassifier(n_estimators=5, verbose=-1), [-2, 2]),
        (LogisticRegression(), [0]),
    ],
)
def test_every_metric_equals_that_of_the_shuffled_rows(model, edges, weights):
    y, new_y = (values if edges is None else np.digitize(values, edges) for values in (Y, NEW_Y))
    model.fit(X, y)
    predict = model.predict if edges is None else model.predict_proba
    shuffled = [predict(np.where(np.arange(4) == 1, NEW[donors], NEW)) for donors in shuffles(600, 9)]
    for name in list(LOSSES)[:3] if edges is None else list(LOSSES)[3:]:
        base, *losses = (LOSSES[name](new_y, found, sample_weight=weights) for found in [predict(NEW), *shuffled])
        found = tw.importance(model, NEW, new_y, metric=name, repeats=9, sample_weight=weights)
        assert as_dict(found)["x1"] == pytest.approx(np.mean(losses) - base, rel=1e-4)
        assert found.score == pytest.approx(abs(base))


def test_a_column_moves_with_all_its_features_and_the_columns_derived_from_it(forest, sales):
    rows, prices = sales[2:]
    groups = {"when": ["year_made", "sale_date"], "wear": ["year_made", "hours"]}
    found = as_dict(tw.importance(forest, rows, prices)) | as_dict(tw.importance(forest, rows, prices, groups=groups))

    def loss(table):
        return metrics.root_mean_squared_log_error(prices, forest.predict(table))

    for name, members in ({name: [name] for name in COLUMNS} | groups).items():
        losses = [loss(rows.with_columns(rows.select(members)[donors])) for donors in shuffles(len(rows))]
        assert found[name] == pytest.approx(np.mean(losses) - loss(rows), abs=1e-12)


def test_a_level_of_two_is_as_important_and_as_uncertain_as_its_column():
    rows = np.column_stack([X[:, 0] > 0, X[:, 1]])
    model = RandomForestRegressor(5, random_state=0).fit(rows, Y)
    whole, levels = tw.importance(model, rows[:128], Y[:128]), tw.importance(model, rows[:128], Y[:128], levels="x0")
    np.testing.assert_allclose(levels.to_frame().drop("column"), [whole.to_frame().row(0)[1:]] * 2)


def test_a_level_is_shuffled_as_its_indicator_would_be(forest, sales):
    rows, prices = sales[2:]
    found, own = as_dict(tw.importance(forest, rows, prices, levels="enclosure")), rows["enclosure"]
    assert len(found) == 3
    tables = [
        rows.with_columns(own[donors].zip_with((own == "Open") | (own[donors] == "Open"), own))
        for donors in shuffles(len(rows))
    ]
    base, *losses = (metrics.root_mean_squared_log_error(prices, forest.predict(table)) for table in [rows, *tables])
    assert found["enclosure = Open"] == pytest.approx(np.mean(losses) - base)


@pytest.mark.parametrize("method", ["permutation", "impurity"])
def test_a_date_opens_into_its_parts(forest, sales, method):
    found = tw.importance(forest, *sales[2:], method=method, parts=True)
    assert {"age", "sale_date.year", "sale_date.month", "model"} <= set(found.columns)
    assert "sale_date" not in found.columns
    assert as_dict(found)["age"] > 10 * as_dict(found)["sale_date.month"]


def test_the_training_table_is_scored_out_of_bag(forest, sales):
    found = tw.importance(forest, *sales[:2])
    scored = ~np.isnan(forest.oob_prediction_)
    assert found.out_of_bag
    assert "out of bag" in str(found)
    assert found.score == pytest.approx(
        metrics.root_mean_squared_log_error(sales[1].filter(scored), forest.oob_prediction_[scored])
    )
    assert not tw.importance(forest, *sales[2:]).out_of_bag


@pytest.mark.parametrize("method", ["permutation", "drop"])
def test_a_row_that_every_tree_misses_does_not_decide_the_ranking(method):
    labels = (X[:, 0] > 0) ^ (np.arange(len(X)) % 20 == 0)
    forest = tw.ForestClassifier(30, min_samples_leaf=1, random_state=0).fit(X, labels)
    found = tw.importance(forest, X, labels, method)
    assert found.columns[0] == "x0"
    assert np.abs(found.values[1:]).max() < 0.05


def test_rows_without_a_label_are_left_out_and_counted(sales):
    table = sales[0].with_columns(sales[1].clone().scatter(range(0, 2500, 10), None))
    for rows in (table, table.drop_nulls("price")):
        forest = tw.ForestRegressor(30, preparation=AGE, random_state=0).fit(rows.drop("price"), rows["price"])
        found = tw.importance(forest, table)
        assert (found.out_of_bag, found.rows) == (True, 2250)
        assert "Left out: 250 rows" in str(found)


@pytest.mark.parametrize("seed", range(3))
def test_random_ids_stay_under_the_noise_floor(seed):
    table = tw.demo_table(4000, seed).with_columns(row_id=np.random.default_rng(seed + 9).permutation(4000))
    forest = tw.ForestRegressor(30, log_target=True, random_state=0).fit(table.drop("price"), table["price"])
    found = tw.importance(forest, table, "price")
    assert max(as_dict(found)[name] for name in ("row_id", *truths.PURE_NOISE)) < found.noise_floor
    assert min(as_dict(found)[name] for name in ("year_made", "sale_date", "hours")) > found.noise_floor


def test_a_doubtful_column_does_not_lift_the_noise_floor_over_a_sure_one():
    assert 4 < noise_floor(np.array([5.0, 4.0, 0.1]), np.array([0.5, 2.0, 0.1])) < 5


def test_the_error_is_the_spread_over_samples_of_rows():
    model, random = RandomForestRegressor(5, min_samples_leaf=5, random_state=0).fit(X, Y), np.random.default_rng(1)
    found = []
    for seed, rows in enumerate(random.normal(size=(80, 300, 4))):
        y = 3 * rows[:, 0] + rows[:, 1] + 0.5 * random.normal(size=300)
        found.append(tw.importance(model, rows, y, random_state=seed))
    spread = np.std([by_position(one) for one in found], axis=0)
    np.testing.assert_allclose(np.mean([by_position(one, "errors") for one in found], axis=0), spread, rtol=0.25)


@pytest.mark.parametrize("model", [RandomForestRegressor(5), GradientBoostingRegressor(n_estimators=9, subsample=1.0)])
def test_impurity_equals_scikit_learns(model):
    found = tw.importance(model.set_params(random_state=0).fit(X, Y), method="impurity")
    np.testing.assert_allclose(by_position(found), model.feature_importances_, atol=1e-6)


def test_shap_importance_is_the_mean_size_of_the_contributions(forest, sales):
    values = tw.contributions(forest, sales[2]).values
    found = as_dict(tw.importance(forest, sales[2], method="shap", groups=[COLUMNS[:2]]))
    assert found["hours"] == pytest.approx(np.abs(values[:, 2]).mean())
    assert found["year_made + sale_date"] == pytest.approx(np.abs(values[:, :2].sum(axis=1)).mean())


def test_dropping_equals_fitting_without_the_column():
    def loss(kept):
        return metrics.root_mean_squared_error(NEW_Y, LinearRegression().fit(X[:, kept], Y).predict(NEW[:, kept]))

    found = tw.importance(LinearRegression().fit(X, Y), NEW, NEW_Y, method="drop", train=(X, Y))
    expected = [loss(np.arange(4) != column) - loss(slice(None)) for column in range(4)]
    np.testing.assert_allclose(by_position(found), expected, atol=1e-9)


def test_our_forest_is_grown_again_on_the_training_rows_without_the_column():
    def loss(kept):
        forest = tw.ForestRegressor(5, random_state=0).fit(X[:, kept], Y)
        return metrics.root_mean_squared_error(NEW_Y, forest.predict(NEW[:, kept]))

    found = tw.importance(tw.ForestRegressor(5, random_state=0).fit(NEW, NEW_Y), NEW, NEW_Y, "drop", train=(X, Y))
    expected = [loss(np.arange(4) != column) - loss(slice(None)) for column in range(4)]
    np.testing.assert_allclose(by_position(found), expected, atol=1e-9)


@pytest.mark.parametrize("learned", ["xyz", "xy"])
def test_dropping_takes_training_rows_that_lack_a_class_or_some_labels(learned):
    table, labels = pd.DataFrame(X, columns=list("abcd")), np.array(list("xyz"), object)[np.digitize(Y, [0, 5])]
    model = tw.ForestClassifier(10, random_state=0).fit(table, labels)
    train = table[:400], np.where(np.isin(labels, list(learned)) & (np.arange(600) % 9 > 0), labels, None)[:400]
    assert tw.importance(model, table[400:], labels[400:], "drop", metric="accuracy", train=train).columns[0] == "a"


@pytest.mark.parametrize("model", [tw.ForestClassifier(30, random_state=0), RandomForestClassifier(15, random_state=0)])
@pytest.mark.parametrize("rows", [slice(None), slice(500)])
def test_a_dropped_column_is_not_missed_while_its_copy_remains(model, rows):
    table = pd.DataFrame({"a": X[:, 0], "copy": X[:, 0], "b": X[:, 1], "noise": X[:, 2]})
    labels = np.where(X[:, 0] + X[:, 1] > 0, "up", "down")
    options = {"method": "drop", "metric": "accuracy"}
    found = tw.importance(model.fit(table, labels), table[rows], labels[rows], **options)
    assert [name for name, value in as_dict(found).items() if value > found.noise_floor] == ["b"]
    assert (
        as_dict(tw.importance(model, table[rows], labels[rows], groups=[["a", "copy"]], **options))["a + copy"] > 0.15
    )


def test_threads_do_not_change_the_result(forest, sales):
    found = [tw.importance(forest.set_params(n_jobs=jobs), *sales[:2]).to_frame() for jobs in (1, 2)]
    assert found[0].equals(found[1])


def test_a_sample_is_declared_and_a_plot_is_drawn(forest, sales):
    found = tw.importance(forest, *sales[2:], sample=100)
    assert "a sample of 100 of the 500 rows" in str(found)
    ax = found.plot(Figure().add_subplot(), top=3)
    assert [text.get_text() for text in ax.get_yticklabels()] == list(found.columns[:3])


def test_a_plain_model_is_given_the_kind_of_table_it_was_shown():
    class Rule:
        def predict(self, rows):
            assert rows.schema == {"kind": pl.String, "size": pl.Int8}
            return (rows["kind"] == "a").to_numpy()

    table = pl.DataFrame({"kind": ["a", "b"] * 50, "y": [1, 0] * 50, "size": pl.Series(range(100), dtype=pl.Int8)})
    assert as_dict(tw.importance(Rule(), table, "y", metric="mae")) == {"kind": pytest.approx(0.5, abs=0.1), "size": 0}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "gain"}, "permutation, drop, impurity, shap"),
        ({"method": "shap"}, "needs the model's trees"),
        ({"method": "drop", "levels": "x0"}, 'choose "permutation"'),
        ({"repeats": 0}, "whole number"),
        ({"groups": {"a": ["x0", "x9"]}}, "no column 'x9'"),
        ({"groups": ["x0", "x1"]}, "list of such lists"),
        ({"groups": {"x2": ["x0", "x1"]}}, "another name"),
        ({"parts": True}, "reads each column as it is"),
        ({"metric": "auc"}, "does not suit"),
        ({"y": None}, "y="),
        ({"y": Y[:9]}, "9 labels for 600 rows"),
    ],
)
def test_a_bad_request_is_refused_with_a_remedy(options, message):
    with pytest.raises(tw.TablewoodError, match=message):
        tw.importance(LinearRegression().fit(X, Y), X, **{"y": Y} | options)
