import numpy as np
import polars as pl
import pytest
from sklearn import metrics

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
