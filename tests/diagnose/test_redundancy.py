import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import tablewood as tw


@pytest.fixture(scope="module")
def table():
    random, n = np.random.default_rng(0), 1500
    x, first, second = random.normal(size=n), random.integers(0, 8, n), random.integers(0, 8, n)
    table = pd.DataFrame(
        {
            "x": x,
            "blurred": -np.exp(x + 0.4 * random.normal(size=n)).round(1),
            "noise": random.normal(size=n),
            "kind": np.array(list("abcdefgh"))[first],
            "renamed": np.array(list("vzsxtwuy"))[first],
            "same": 1,
        }
    )
    return table, 3 * x + first % 3 + second / 8


def test_correlations_are_scipys(table):
    numbers = table[0][["x", "blurred", "noise"]].to_numpy()
    np.testing.assert_allclose(tw.redundancy(numbers, table[1], max_refits=0).correlations, spearmanr(numbers)[0])


def test_the_groups_and_the_scores_without_each_column(table):
    X, y = table
    result = tw.redundancy(X, y, n_estimators=20)
    assert (result.groups, result.not_compared) == ((("kind", "renamed"), ("x", "blurred")), ("same",))

    def refit(*dropped):
        forest = tw.ForestRegressor(20, max_features=0.5, oob_score=True, random_state=0)
        return forest.fit(X.drop(columns=list(dropped)), y).oob_score_

    assert result.score == pytest.approx(refit(), abs=0.01)
    for column, score in result.to_frame().select("column", "score").rows():
        assert score == pytest.approx(refit(column), abs=0.03)
    assert "blurred" in result.dropped
    assert result.score_without == pytest.approx(refit(*result.dropped), abs=0.03)


def test_unrelated_levels_that_both_follow_the_target_are_not_similar():
    random = np.random.default_rng(0)
    levels = random.integers(0, 900, (2, 3000))
    y = random.normal(size=900)[levels].sum(axis=0)
    table = {name: [f"l{level}" for level in row] for name, row in zip("ab", levels, strict=True)}
    assert abs(tw.redundancy(table, y).correlations[0, 1]) < 0.07


def test_classes_sampling_and_a_limit_on_refits_are_reported(table):
    X, y = table
    text = str(tw.redundancy(X.assign(label=np.where(y > 0, "hi", "lo")), "label", sample=500, max_refits=2))
    assert all(part in text for part in ("auc", "500", "Not tried: 2 similar columns"))


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [(["x", "same"], {}, "fewer than two"), (["x", "noise"], {"threshold": 2}, "threshold")],
)
def test_refusals(table, columns, options, message):
    with pytest.raises(tw.TablewoodError, match=message):
        tw.redundancy(table[0][columns], table[1], **options)
