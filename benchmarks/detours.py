"""Permutation importance and dependence beside scikit-learn and woodelf, on one fitted forest. Prints Markdown.

    python benchmarks/detours.py
    python benchmarks/detours.py --tasks adult letter --sections permutation

docs/importance.md and docs/dependence.md describe the method.
"""

import argparse
import sys
import time
import warnings
from copy import copy
from statistics import geometric_mean

import numpy as np
import pandas as pd
import tasks
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.inspection import partial_dependence, permutation_importance

import tablewood as tw

THREADS, REPEATS = 2, 5
TASKS = ["bulldozers", "bike_sharing", "adult", "bank_marketing", "letter"]
FOREST = {"n_estimators": 40, "max_features": 0.5, "min_samples_leaf": 5, "n_jobs": THREADS, "random_state": 0}


def timed(call, runs, seconds=2.0):
    """The best time of at most `runs`, stopping once they have taken `seconds`; and the result."""
    times = []
    while len(times) < runs and sum(times) < seconds:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def ours(call):
    call()  # compiles the kernels, or loads them
    return timed(call, 5)


def alone(forest):
    """The same forest on one thread. scikit-learn's threads cost more than they save on a small batch."""
    return copy(forest).set_params(n_jobs=1)


def permutation(forest, X, y, classification):
    """scikit-learn's better way to use the threads counts: across the trees, or across the columns."""
    seconds, found = ours(lambda: tw.importance(forest, X, y, repeats=REPEATS))
    options = {"scoring": "neg_log_loss" if classification else "neg_root_mean_squared_error", "random_state": 0}
    permutation_importance(alone(forest), X[:400], y[:400], n_repeats=1, n_jobs=THREADS)  # starts its processes
    theirs, expected = min(
        timed(lambda: permutation_importance(forest, X, y, n_repeats=REPEATS, **options), 2),
        timed(lambda: permutation_importance(alone(forest), X, y, n_repeats=REPEATS, n_jobs=THREADS, **options), 2),
        key=lambda run: run[0],
    )
    order = np.argsort([int(name[1:]) for name in found.columns])
    bars = np.maximum(found.errors[order] + expected.importances_std, 1e-12)
    return theirs, seconds, (np.abs(found.values[order] - expected.importances_mean) / bars).max()


def brute(forest, X, grids, kind):
    """The faster of one thread and two counts."""
    options = {"features": list(grids), "custom_values": grids, "method": "brute", "kind": kind}
    first = options | {"custom_values": {column: grid[:4] for column, grid in grids.items()}}
    model = min(forest, alone(forest), key=lambda model: timed(lambda: partial_dependence(model, X, **first), 2)[0])
    return timed(lambda: partial_dependence(model, X, **options), 2)


def difference(found, expected):
    """scikit-learn puts the classes first."""
    return np.abs(found - (np.moveaxis(expected, 0, -1) if len(expected) > 1 else expected[0])).max()


def main_columns(forest, X, y):
    """The two most important columns of those with 50 values or more; failing that, with the most values."""
    sizes = np.minimum([len(np.unique(column)) for column in X.T], 50)
    ranked = [int(name[1:]) for name in tw.importance(forest, X, y).columns]
    return sorted(ranked, key=lambda column: -sizes[column])[:2]


def full_grid(values, size):
    """None leaves the grid to tablewood. A column of fewer values is given `size` points all the same."""
    return None if len(np.unique(values)) >= size else np.linspace(values.min(), values.max(), size)


def ice(forest, X, y, classification):
    column = main_columns(forest, X, y)[0]
    grid = full_grid(X[:, column], 50)
    seconds, found = ours(lambda: tw.dependence(forest, X, column, grid=grid))
    theirs, expected = brute(forest, X, {column: found.grid}, "both")
    return (
        theirs,
        seconds,
        max(difference(found.lines, expected.individual), difference(found.average, expected.average)),
    )


def two_way(forest, X, y, classification):
    columns = main_columns(forest, X, y)
    grids = [full_grid(X[:, column], 20) for column in columns]
    seconds, found = ours(lambda: tw.dependence(forest, X, columns, grid=grids))
    theirs, expected = brute(forest, X, dict(zip(columns, found.grid, strict=True)), "average")
    return theirs, seconds, difference(found.average, expected.average)


def woodelf(forest, X, y, classification):
    """woodelf gives every column's average in one call, so tablewood is called once for each column."""
    from woodelf.pdp import woodelf_fast_pdp

    if len(getattr(forest, "classes_", ())) > 2:
        return None
    seconds, found = ours(lambda: [tw.dependence(forest, X, column) for column in range(X.shape[1])])
    # Given float32, woodelf rounds the thresholds too, and departs from the forest's own predictions.
    table = pd.DataFrame(X, columns=[one.column for one in found], dtype=np.float64)
    points = pd.DataFrame({one.column: np.resize(one.grid, 50) for one in found}, dtype=np.float64)
    theirs, centred = timed(lambda: woodelf_fast_pdp(forest, points, table, verbose=False), 1)
    # Its curves are changes from the mean prediction, and for the first class.
    mean, sign = (forest.predict_proba(X)[:, 1].mean(), -1) if classification else (forest.predict(X).mean(), 1)
    apart = [np.abs(mean + sign * centred[one.column][: len(one.grid)] - one.average) for one in found]
    return theirs, seconds, np.concatenate(apart).max()


SECTIONS = {
    "permutation": (permutation, "Permutation importance, 5 repeats", "scikit-learn", "in error bars", 20),
    "ice": (ice, "ICE and partial dependence of one column", "scikit-learn", "absolute", 30),
    "two-way": (two_way, "Two-way dependence", "scikit-learn", "absolute", 30),
    "woodelf": (woodelf, "Partial dependence of every column", "woodelf", "absolute", 1),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", nargs="+", default=TASKS, choices=tasks.names())
    parser.add_argument("--sections", nargs="+", default=list(SECTIONS), choices=list(SECTIONS))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    results = {section: {} for section in options.sections}
    for task in map(tasks.load, options.tasks):
        forest = (RandomForestClassifier if task.classification else RandomForestRegressor)(**FOREST)
        forest.fit(task.train.matrix, task.train.y)
        X, y = task.test.matrix, task.test.y
        for section, rows in results.items():
            if figures := SECTIONS[section][0](forest, X, y, task.classification):
                rows[f"{task.name} | {len(X):,} x {X.shape[1]}"] = figures
                print(section, task.name, *figures, file=sys.stderr, flush=True)
    for section, rows in results.items():
        _, title, peer, unit, target = SECTIONS[section]
        print(f"\n### {title}\n\n| Task | Rows x columns | {peer}, s | tablewood, s | Ratio | Most apart, {unit} |")
        print("|---|---|---|---|---|---|")
        for name, (theirs, seconds, off) in rows.items():
            print(f"| {name} | {theirs:.3f} | {seconds:.4f} | {theirs / seconds:.1f}x | {off:.2g} |")
        if ratios := [theirs / seconds for theirs, seconds, _ in rows.values()]:
            print(f"\nGeometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x; the target is {target}x.")


if __name__ == "__main__":
    main()
