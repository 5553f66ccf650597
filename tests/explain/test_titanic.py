"""Figures from the usual walk through Titanic, which were worked out with NumPy and scikit-learn."""

import numpy as np
import pandas as pd
import pytest

import tablewood as tw

COLUMNS = ["Sex", "Embarked", "Age", "SibSp", "Parch", "LogFare", "Pclass"]


@pytest.fixture(scope="module")
def titanic(data_dir):
    table = pd.read_csv(data_dir / "titanic" / "train.csv")
    table = table.fillna({"Fare": 0}).fillna(table.mode().iloc[0])
    table["LogFare"] = np.log1p(table["Fare"])
    for name in ("Sex", "Embarked"):
        table[name] = table[name].astype("category").cat.codes
    order = np.random.RandomState(27).permutation(891)
    return table, table.iloc[order[223:]], table.iloc[order[:223]]


def best(rows):
    frame = tw.best_splits(rows[COLUMNS], rows["Survived"], criterion="std").to_frame()
    return {column: rest for column, *rest in frame.select("column", "threshold", "score").rows()}


def test_the_best_split_of_each_column(titanic):
    _, train, _ = titanic
    expected = {
        "Sex": [0, 0.40174577324058475],
        "Embarked": [0, 0.4811504694588385],
        "Age": [1, 0.48022328558413757],
        "SibSp": [0, 0.483227569996794],
        "Parch": [0, 0.4801137707414689],
        "LogFare": [2.5257286443082556, 0.46121782955908514],
        "Pclass": [2, 0.4624955937741366],
    }
    assert best(train) == {column: pytest.approx(pair, abs=1e-12) for column, pair in expected.items()}
    men, women = (next(iter(best(train[train["Sex"] == code]).items())) for code in (1, 0))
    assert men == ("LogFare", pytest.approx([3.275887339030031, 0.3693625776944378], abs=1e-12))
    assert women == ("Pclass", pytest.approx([2, 0.3540435880443141], abs=1e-12))


def test_the_gini_of_women_and_of_men(titanic):
    table = titanic[0]
    sex = tw.best_splits(table[["Sex"]], table["Survived"], criterion="gini").to_frame()
    assert sex.select("left_impurity", "right_impurity").row(0) == pytest.approx(
        (0.3828350034484158, 0.3064437162277842)
    )


@pytest.mark.parametrize(
    ("model", "errors"),
    [
        (tw.OneRClassifier(), [54]),
        (tw.TreeClassifier(max_leaf_nodes=4), [56]),
        (tw.TreeClassifier(min_samples_leaf=50), [45]),
        (tw.ForestClassifier(100, min_samples_leaf=5, max_features="sqrt", random_state=0), range(34, 45)),
    ],
)
def test_validation_errors(titanic, model, errors):
    _, train, valid = titanic
    model.fit(train[COLUMNS], train["Survived"])
    assert (model.predict(valid[COLUMNS]) != valid["Survived"]).sum() in errors
