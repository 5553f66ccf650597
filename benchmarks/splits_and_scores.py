"""Times best_splits, a single tree, evaluate and redundancy beside scikit-learn and SciPy, on two threads.

python benchmarks/splits_and_scores.py [ROWS ...]
"""

import sys
import time
import warnings

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from scipy.stats import spearmanr
from sklearn import metrics
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

import tablewood as tw

COLUMNS = 20


def make_table(rows):
    """Half the columns are continuous and half have few values. The first two say nearly the same."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, COLUMNS))
    X[:, 1] = X[:, 0] + 0.2 * X[:, 1]
    X[:, COLUMNS // 2 :] = (3 * X[:, COLUMNS // 2 :]).round()
    return X, X[:, 0] * X[:, 2] + np.sin(X[:, 3]) + X[:, -1] / 3 + random.normal(size=rows)


class Given:
    """Predictions that cost nothing, so that only the scoring is timed."""

    def predict(self, X):
        return X[:, 0]


class GivenChances:
    classes_ = np.array([0, 1])

    def predict(self, X):
        return X[:, 1] > 0.5

    def predict_proba(self, X):
        return X


def their_redundancy(X, y):
    linkage(squareform(1 - np.abs(spearmanr(X)[0]), checks=False), "average")
    for dropped in ([], [0], [1]):
        forest = RandomForestRegressor(40, max_features=0.7, min_samples_leaf=3, oob_score=True, n_jobs=2)
        forest.fit(np.delete(X, dropped, axis=1), y)


def pairs(rows):
    X, y = make_table(rows)
    chance = 1 / (1 + np.exp(-X[:, -1]))
    chances, labels, few = np.column_stack([1 - chance, chance]), (y > 0).astype(int), slice(10_000)
    amounts = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    return {
        "best_splits": (
            lambda: tw.best_splits(X, y, "variance", n_jobs=2),
            lambda: [DecisionTreeRegressor(max_depth=1).fit(X[:, [column]], y) for column in range(COLUMNS)],
        ),
        "tree, 25 rows a leaf": (
            lambda: tw.TreeRegressor(min_samples_leaf=25, n_jobs=2).fit(X, y),
            lambda: DecisionTreeRegressor(min_samples_leaf=25).fit(X, y),
        ),
        "tree, no limit": (lambda: tw.TreeRegressor(n_jobs=2).fit(X, y), lambda: DecisionTreeRegressor().fit(X, y)),
        "evaluate, amounts": (
            lambda: tw.evaluate(Given(), X, y),
            lambda: [f(y, guess) for f in amounts for guess in (X[:, 0], np.full(rows, y.mean()))],
        ),
        "evaluate, classes": (
            lambda: tw.evaluate(GivenChances(), chances, labels),
            lambda: [
                (metrics.log_loss(labels, p), metrics.roc_auc_score(labels, p), metrics.accuracy_score(labels, p > 0.5))
                for p in (chance, np.full(rows, labels.mean()))
            ],
        ),
        "redundancy, up to 10,000 rows": (
            lambda: tw.redundancy(X[few], y[few], n_jobs=2),
            lambda: their_redundancy(X[few], y[few]),
        ),
    }


def seconds(call):
    """The best of as many runs as fit half a second."""
    times = []
    while sum(times) < 0.5:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for ours, _ in pairs(200).values():
        ours()  # loads the compiled kernels
    for rows in map(int, sys.argv[1:] or ["1000", "200000"]):
        for name, (ours, theirs) in pairs(rows).items():
            mine, peer = seconds(ours), seconds(theirs)
            print(f"{rows:>9,} rows  {name:30} {mine:8.4f} s  peer {peer:8.4f} s  {peer / mine:5.1f}x", flush=True)
