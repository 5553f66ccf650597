import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import calibration, metrics
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline

import tablewood as tw


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    x = random.normal(size=300)
    y = x + random.normal(size=300)
    return pl.DataFrame({"x": x, "amount": y, "label": np.array(["low", "mid", "high"])[np.digitize(y, [-1, 1])]})


@pytest.fixture(scope="module")
def classifier(table):
    return tw.ForestClassifier(10, random_state=0).fit(table[:200, ["x"]], table["label"][:200])


def test_labels_may_be_values_a_name_or_the_models_own_column(table):
    model, rows = tw.ForestRegressor(10, random_state=0).fit(table[:200, ["x"]], table["amount"][:200]), table[200:]
    expected = metrics.root_mean_squared_error(rows["amount"], model.predict(rows))
    for y in [rows["amount"], "amount", None]:
        assert tw.evaluate(model, rows, y).score == pytest.approx(expected)
    assert tw.evaluate(model, rows).baseline == pytest.approx(rows["amount"].std(ddof=0))


@pytest.mark.parametrize("rate", [0.03, 0.4])
def test_the_interval_of_auc_is_delongs_for_rare_and_common_classes_with_ties(rate):
    random = np.random.default_rng(0)
    y = random.random(1000) < rate
    X = (y + random.normal(size=1000)).round(1)[:, None]
    result = tw.evaluate(LogisticRegression().fit(X, y), X, y, metric="auc")
    wins = (np.sign(X[y] - X[~y].T) + 1) / 2
    variance = wins.mean(axis=1).var() / y.sum() + wins.mean(axis=0).var() / (~y).sum()
    low, high = stats.logistic.ppf(result.interval)
    assert (result.score, result.baseline) == (pytest.approx(wins.mean()), 0.5)
    assert (high - low) / 2 * result.score * (1 - result.score) == pytest.approx(2 * variance**0.5, rel=0.08)


def test_rows_that_lack_a_class_or_a_label_are_scored_rightly(table, classifier):
    rows = table[200:].with_columns(pl.col("label").replace("high", None))
    labelled = rows.drop_nulls()
    result = tw.evaluate(classifier, rows)
    expected = metrics.log_loss(labelled["label"], classifier.predict_proba(labelled), labels=classifier.classes_)
    assert result.score == pytest.approx(expected)
    assert (result.rows, result.rows_without_target) == (len(labelled), len(rows) - len(labelled))


@pytest.mark.parametrize(
    ("y", "metric", "message"),
    [
        (["low.", "mid."], None, r"never seen.*'low\.'.*'high'"),
        (["low", "low"], "auc", "undefined"),
        (["low", "mid"], "rmse", "does not suit"),
        (["low"], None, "1 label for 2 rows"),
        ([None, None], None, "No row"),
    ],
)
def test_refusals(table, classifier, y, metric, message):
    with pytest.raises(tw.TablewoodError, match=message):
        tw.evaluate(classifier, table[:2], y, metric=metric)


class Amounts:
    def predict(self, X):
        return X[:, 0]


class Chances:
    classes_ = np.array([0, 1])

    def predict(self, X):
        return X[:, 0] > 0.5

    def predict_proba(self, X):
        return np.hstack([1 - X, X])


def draw(model, size, random):
    if type(model) is Amounts:
        X = random.uniform(5, 10, (size, 1))
        return X, X[:, 0] * random.lognormal(0, 0.2, size)
    X = random.beta(2, 3, (size, 1))
    return X, (random.random(size) < X[:, 0]).astype(int)


def scores_of(result, column="validation"):
    return dict(result.to_frame().select("metric", column).rows())


@pytest.mark.parametrize("weighted", [False, True])
def test_the_metrics_and_baselines_are_scikit_learns(weighted):
    random = np.random.default_rng(0)
    weights = random.integers(0, 4, 501) if weighted else None
    X, y = draw(Amounts(), 501, random)
    result = tw.evaluate(Amounts(), X, y, sample_weight=weights)
    theirs = {
        "rmse": metrics.root_mean_squared_error,
        "rmsle": metrics.root_mean_squared_log_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    assert scores_of(result) == pytest.approx(
        {name: f(y, X[:, 0], sample_weight=weights) for name, f in theirs.items()}
    )
    repeated = y if weights is None else np.repeat(y, weights)
    expected = [repeated.std(), np.log1p(repeated).std(), np.abs(repeated - np.median(repeated)).mean(), 0]
    assert list(scores_of(result, "baseline").values()) == pytest.approx(expected)

    X, y = draw(Chances(), 501, random)
    expected = {
        "log_loss": metrics.log_loss(y, X[:, 0], sample_weight=weights),
        "auc": metrics.roc_auc_score(y, X[:, 0], sample_weight=weights),
        "accuracy": metrics.accuracy_score(y, X[:, 0] > 0.5, sample_weight=weights),
    }
    assert scores_of(tw.evaluate(Chances(), X, y, sample_weight=weights)) == pytest.approx(expected)


@pytest.mark.parametrize("model", [Amounts(), Chances()])
def test_ninety_percent_intervals_hold_the_true_score_nine_times_in_ten(model):
    random = np.random.default_rng(0)
    true = tw.evaluate(model, *draw(model, 500_000, random)).to_frame()["validation"]
    frames = (tw.evaluate(model, *draw(model, 200, random), level=0.9).to_frame() for _ in range(400))
    held = np.mean([(frame["low"] <= true) & (true <= frame["high"]) for frame in frames], axis=0)
    assert ((held > 0.85) & (held < 0.95)).all(), held


def test_a_perfect_score_on_few_rows_is_not_certain():
    y = np.arange(20) % 2
    X = 0.2 + 0.6 * y[:, None]
    wilson = stats.binomtest(20, 20).proportion_ci(method="wilson")
    assert tw.evaluate(Chances(), X, y, metric="accuracy").interval == pytest.approx(tuple(wilson))
    assert tw.evaluate(Chances(), X, y, metric="auc").interval[0] < 0.9


def test_the_curves_and_the_confusion_matrix_are_scikit_learns(table, classifier):
    X, y = draw(Chances(), 2000, np.random.default_rng(0))
    result = tw.evaluate(Chances(), X := X.round(2), y)
    np.testing.assert_allclose(result.roc(), metrics.roc_curve(y, X, drop_intermediate=False)[:2], atol=1e-12)
    ours = result.calibration().select("observed", "predicted").to_numpy().T
    np.testing.assert_allclose(ours, calibration.calibration_curve(y, X[:, 0], n_bins=10))
    expected = metrics.confusion_matrix(table["label"][200:], classifier.predict(table[200:]))
    np.testing.assert_array_equal(tw.evaluate(classifier, table[200:]).confusion, expected)


def test_a_forests_own_table_is_scored_out_of_bag(table):
    train, valid = table[:200, ["x", "amount"]], table[200:]
    forest = tw.ForestRegressor(30, oob_score=True, random_state=0).fit(train[["x"]], train["amount"])
    own, beside = tw.evaluate(forest, train, metric="r2"), tw.evaluate(forest, valid, metric="r2", train=train)
    assert (own.scored_on, own.score) == ("out_of_bag", pytest.approx(forest.oob_score_))
    assert "out-of-bag" in str(own)
    np.testing.assert_allclose(own.residuals, train["amount"] - forest.oob_prediction_)
    expected = forest.score(train, train["amount"]), forest.oob_score_, forest.score(valid, valid["amount"])
    assert beside.to_frame().select("training", "out_of_bag", "validation").row(0) == pytest.approx(expected)


def test_a_study_knows_its_table_though_some_rows_had_no_target(table):
    rows = table.select("x", pl.when(pl.col("x") < 1).then("amount").alias("amount"))
    assert tw.evaluate(tw.fit(rows, "amount", effort="quick"), rows).scored_on == "out_of_bag"
    assert tw.evaluate(tw.fit(rows, "amount"), rows).scored_on == "training"


def test_a_tree_says_when_it_is_scored_on_its_training_rows(table):
    result = tw.evaluate(tw.TreeRegressor().fit(table[["x"]], table["amount"]), table)
    assert (result.scored_on, result.score) == ("training", 0)


def test_other_models_get_their_own_kind_of_table_without_the_target(table):
    rows = table.to_pandas()[["x", "amount"]]
    model = make_pipeline(make_column_transformer(("passthrough", ["x"])), LinearRegression())
    model.fit(rows[["x"]], rows["amount"])
    assert tw.evaluate(model, rows, "amount", metric="r2").score == pytest.approx(model.score(rows, rows["amount"]))
    labels = RidgeClassifier().fit(rows[["x"]], table["label"])
    result = tw.evaluate(labels, rows[["x"]], table["label"])
    assert scores_of(result) == {"accuracy": pytest.approx(labels.score(rows[["x"]], table["label"]))}
    with pytest.raises(tw.TablewoodError, match="no 'roc'"):
        result.plot(kind="roc")


def test_accuracy_and_confusion_follow_a_models_own_threshold(table):
    X, y = table[["x"]].to_numpy(), np.where(table["amount"] > 0, "up", "down")
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.85).fit(X, y)
    result = tw.evaluate(model, X, y, metric="accuracy")
    assert result.score == pytest.approx(metrics.accuracy_score(y, model.predict(X)))
    assert result.baseline == pytest.approx(max(np.mean(y == "up"), np.mean(y == "down")))
    np.testing.assert_array_equal(result.confusion, metrics.confusion_matrix(y, model.predict(X)))


def test_a_tree_tells_its_training_rows_from_others_with_the_same_targets():
    X, y = np.random.default_rng(0).normal(size=(2, 100, 2)), [0, 1, None, 1] * 25
    with pytest.warns(tw.TablewoodWarning):
        tree = tw.TreeClassifier().fit(X[0], y)
    assert [tw.evaluate(tree, rows, y).scored_on for rows in X] == ["training", "validation"]


def test_the_score_by_trees_of_scikit_learns_forest_is_that_of_its_first_trees(table):
    X, y = table[["x"]].to_numpy(), table["amount"].to_numpy()
    forest = RandomForestRegressor(4, random_state=0).fit(X, y)
    means = np.cumsum([tree.predict(X) for tree in forest], axis=0) / np.c_[1:5]
    expected = [metrics.root_mean_squared_error(y, mean) for mean in means]
    np.testing.assert_allclose(tw.error_by_trees(make_pipeline(forest), X, y).scores, expected)


def test_the_score_by_trees_ends_at_the_forests_own(table, classifier):
    curve = tw.error_by_trees(classifier, table[200:])
    assert curve.to_frame().row(-1) == (10, pytest.approx(tw.evaluate(classifier, table[200:]).score))


@pytest.mark.parametrize("metric", ["rmse", "mae", "r2"])
def test_the_score_by_trees_of_a_long_table_is_that_of_each_shorter_forest(metric):
    X = np.random.default_rng(0).normal(size=(40_000, 2))
    y = np.where(np.arange(len(X)) % 9, X.sum(axis=1), np.nan)
    forest = tw.ForestRegressor(20, random_state=0).fit(X[1:9], y[1:9])
    errors = (forest.predict_trees(X).cumsum(axis=1) / np.arange(1, 21) - y[:, None])[~np.isnan(y)]
    squares = np.square(errors).mean(axis=0)
    expected = {"rmse": squares**0.5, "mae": np.abs(errors).mean(axis=0), "r2": 1 - squares / np.nanvar(y)}
    np.testing.assert_allclose(tw.error_by_trees(forest, X, y, metric=metric).scores, expected[metric])


def test_a_column_without_a_name_can_be_asked_about(table):
    rows = table.select(pl.col("x").alias(""), "amount")
    X, y = rows.drop("amount"), rows["amount"]
    model = tw.TreeRegressor(max_depth=2).fit(X, y)
    assert tw.evaluate(model, rows).score == pytest.approx(metrics.root_mean_squared_error(y, model.predict(X)))
    assert tw.split_scores(rows, "amount", "").to_frame().equals(tw.split_scores(table, "amount", "x").to_frame())
    assert tw.contributions(model, X).data.columns == ["Unnamed: 0"]
    assert tw.dependence(model, X, "").to_frame().columns[0] == "Unnamed: 0"
