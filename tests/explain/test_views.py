"""Every result prints, shows in a notebook and draws, whatever its labels and however odd its rows."""

import io
from datetime import date, timedelta
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
import pytest

import tablewood as tw

pytestmark = pytest.mark.filterwarnings("ignore::tablewood.TablewoodWarning")
ODD = r"<i>$\nonsense{$"  # fails to draw if it is read as a formula
RANDOM = np.random.default_rng(0)
X = pl.DataFrame(
    {
        ODD: [f"{ODD} {number}" if number else None for number in RANDOM.integers(0, 40, 300)],
        f"x {ODD}": np.append(RANDOM.normal(size=297), [np.nan, np.inf, -np.inf]),
        "day": [date(2020, 1, 1) + timedelta(int(days)) for days in RANDOM.integers(0, 900, 300)],
        "flag": RANDOM.random(300) < 0.5,
        "empty": [None] * 300,
    }
)
AMOUNT = pl.Series(f"y {ODD}", RANDOM.lognormal(size=300) + 3 * X[ODD].str.len_chars().fill_null(0).to_numpy())
LABEL = pl.Series(f"y {ODD}", RANDOM.choice([f"_{ODD}", "b", "c"], 300))


def check(result, **options):
    assert "<i>" not in result._repr_html_()
    assert str(result).startswith(result.title())
    assert isinstance(result.to_frame(), pl.DataFrame)
    before = dict(plt.rcParams)
    figure = result.plot(**options).figure
    figure.savefig(io.BytesIO(), dpi=20)
    plt.close(figure)
    assert dict(plt.rcParams) == before


@pytest.mark.parametrize(
    ("y", "forest", "tree", "kinds"),
    [
        (AMOUNT, tw.ForestRegressor(8, log_target=True), tw.TreeRegressor(), ["residuals", "predictions"]),
        (LABEL, tw.ForestClassifier(8), tw.TreeClassifier(), ["confusion", "roc", "calibration"]),
    ],
)
def test_results_about_models(y, forest, tree, kinds):
    forest.fit(X, y)
    for kind in kinds:
        check(tw.evaluate(forest, X, y), kind=kind)
    check(tw.rules(tree.fit(X, y), X[:20], y[:20]), depth=2)
    check(tw.rules(forest, tree=1), depth=2, ax=plt.subplots()[1])
    for result in (tw.error_by_trees(forest, X, y), tw.confidence(forest, X), tw.confidence(forest, X, by=ODD)):
        check(result)


def test_results_about_tables():
    for result in (tw.best_splits(X, AMOUNT), tw.redundancy(X, AMOUNT), tw.profile(X)):
        check(result)
    for column in X.columns[:3]:
        check(tw.split_scores(X, LABEL, column))
    for column, against in product(X.columns, [None, *X.columns[:3]]):
        check(tw.compare(X, column, against))
