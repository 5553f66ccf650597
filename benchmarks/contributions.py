"""SHAP values beside shap's TreeExplainer, and beside LightGBM's and XGBoost's own, on the same fitted models.

    python benchmarks/contributions.py [--only forest|boosted] [--rows N] [TASK ...]

Every timing starts from the fitted model and the rows, so it includes each side's conversion.
"""

import argparse
import time
import warnings

import lightgbm
import numpy as np
import shap
import tasks
import xgboost
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import tablewood as tw

THREADS = 2
TASKS = ["bulldozers", "bike_sharing", "adult", "bank_marketing", "hotel_bookings", "letter", "mnist_5k"]
WITH_CATEGORIES = ["bulldozers", "adult"]
SLOW_TO_BOOST = ["mnist_5k"]


def timed(call):
    """The best of up to five calls; a call that takes seconds is made once."""
    times = []
    while len(times) < 5 and sum(times) < 1.0:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def compare(name, model, X, theirs, spread):
    """One line of the table. `theirs` gives (rows, columns[, classes]), for two classes maybe only the second."""
    their_seconds, expected = timed(theirs)
    tw.contributions(model, X[:1])  # loads the kernels
    seconds, result = timed(lambda: tw.contributions(model, X))
    alone, _ = timed(lambda: tw.contributions(model.set_params(n_jobs=1), X))
    values = result.values if result.values.ndim == expected.ndim else result.values[:, :, 1]
    difference = np.abs(values - expected).max() / spread
    cells = f"{len(X):,}", f"{their_seconds * 1e3:,.0f}", f"{seconds * 1e3:.1f}", f"{their_seconds / seconds:.0f}x"
    print(f"| {name} | {' | '.join(cells)} | {their_seconds / alone:.0f}x | {difference:.0e} |", flush=True)


def spread_of(task):
    """The target's standard deviation; for classes, that of the rarest one's indicator."""
    share = np.bincount(task.train.y).min() / len(task.train.y) if task.classification else None
    return task.train.y.std() if share is None else np.sqrt(share * (1 - share))


def forest(task, rows):
    kind = RandomForestClassifier if task.classification else RandomForestRegressor
    model = kind(40, max_features=0.5, min_samples_leaf=5, n_jobs=THREADS, random_state=0)
    model.fit(task.train.matrix, task.train.y)
    X = task.test.matrix[:rows]
    compare(
        task.name, model, X, lambda: shap.TreeExplainer(model).shap_values(X, check_additivity=False), spread_of(task)
    )


def boosted(task, rows, library, categories):
    train, X = task.train.matrix, task.test.matrix[:rows]
    if categories:
        texts = task.train.frame.select_dtypes(exclude="number").columns.drop(task.time or [])
        train = task.train.frame.drop(columns=task.time or []).astype(dict.fromkeys(texts, "category"))
        with warnings.catch_warnings(action="ignore"):  # levels that training lacks become gaps
            X = task.test.frame[train.columns][:rows].astype(train.dtypes[texts].to_dict())
    if library == "LightGBM":
        model = (lightgbm.LGBMClassifier if task.classification else lightgbm.LGBMRegressor)(verbose=-1)
    else:
        model = (xgboost.XGBClassifier if task.classification else xgboost.XGBRegressor)(enable_categorical=True)
    model.set_params(n_jobs=THREADS, random_state=0).fit(train, task.train.y)

    def theirs():
        if library == "LightGBM":
            values = model.booster_.predict(X, pred_contrib=True, num_threads=THREADS)
        else:
            values = model.get_booster().predict(xgboost.DMatrix(X, enable_categorical=True), pred_contribs=True)
        values = values.reshape(len(X), -1, X.shape[1] + 1)[:, :, :-1].transpose(0, 2, 1)
        return values if values.shape[2] > 1 else values[:, :, 0]

    compare(task.name + ", with categories" * categories, model, X, theirs, spread_of(task))


def heading(peer):
    print(f"\n| Task | Rows | {peer}, ms | tablewood, ms | Speed-up | Ours on one thread | Largest difference |")
    print("|---|---:|---:|---:|---:|---:|---:|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--only", choices=["forest", "boosted"])
    parser.add_argument("--rows", type=int, help="by default 500 beside shap, which is slow, and 2,000 for boosting")
    options = parser.parse_args()
    loaded = [tasks.load(name) for name in options.tasks]
    if options.only != "boosted":
        heading("shap")
        for task in loaded:
            forest(task, options.rows or 500)
    for library in ("LightGBM", "XGBoost") if options.only != "forest" else ():
        heading(library)
        for task in loaded:
            if task.name not in SLOW_TO_BOOST or options.tasks is not TASKS:
                for categories in (False, True)[: 1 + (task.name in WITH_CATEGORIES)]:
                    boosted(task, options.rows or 2000, library, categories)


if __name__ == "__main__":
    main()
