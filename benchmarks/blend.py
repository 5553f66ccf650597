"""The default blend beside the defaults of scikit-learn's forest, fastforest, LightGBM and CatBoost, on raw tables.

One fit of each, on two threads. It takes about half an hour, most of it CatBoost's.
"""

import argparse
import sys
import time
import warnings
from dataclasses import replace
from statistics import geometric_mean

import numpy as np
import pandas as pd
import tasks
from forest_libraries import FASTFOREST, SKLEARN, THREADS, at_defaults
from forest_tables import markdown_table, met

import tablewood as tw

BLEND, WITH_NET, LIGHTGBM, CATBOOST = "blend", "with the net", "LightGBM", "CatBoost"
PEERS = (SKLEARN, FASTFOREST, LIGHTGBM, CATBOOST)
SLOW_SECONDS = 10


def contender(name, task):
    """An unfitted model, and the training and test tables in the form that suits it."""
    frames, kind = (task.train.frame, task.test.frame), "Classifier" if task.classification else "Regressor"
    if name in (BLEND, WITH_NET):
        members = None if name == BLEND else ["forest", "boosting", "neural"]
        return getattr(tw, f"Blend{kind}")(members, time=task.time, n_jobs=THREADS, random_state=0), *frames
    if name == SKLEARN:
        return at_defaults(name, task, 0), task.train.matrix, task.test.matrix
    if name == FASTFOREST:
        return at_defaults(name, task, 0), *frames
    whole = _with_date_parts(pd.concat(frames, ignore_index=True), task.time)
    texts = [column for column in whole if not pd.api.types.is_numeric_dtype(whole[column])]
    if name == LIGHTGBM:
        import lightgbm

        whole = whole.astype(dict.fromkeys(texts, "category"))
        model = getattr(lightgbm, f"LGBM{kind}")(n_jobs=THREADS, random_state=0, verbose=-1)
    else:
        import catboost

        whole[texts] = whole[texts].astype(object).fillna("missing").astype(str)
        settings = {"thread_count": THREADS, "random_seed": 0, "verbose": 0, "allow_writing_files": False}
        model = getattr(catboost, f"CatBoost{kind}")(cat_features=texts, **settings)
    return model, whole[: len(frames[0])], whole[len(frames[0]) :]


def _with_date_parts(frame, column):
    if column is None:
        return frame
    date = pd.DatetimeIndex(pd.to_datetime(frame.pop(column), utc=True)).tz_localize(None)
    parts = {part: getattr(date, part) for part in ("year", "month", "day", "dayofweek", "dayofyear")}
    parts["elapsed"] = (date - pd.Timestamp(0)) / pd.Timedelta(days=1)
    return frame.assign(**{f"{column}_{part}": np.asarray(values) for part, values in parts.items()})


def measure(name, task):
    """Seconds to fit, and the test loss."""
    model, train, test = contender(name, task)
    start = time.perf_counter()
    model.fit(train, task.train.y)
    return time.perf_counter() - start, task.loss(task.predict(model, test))


def report(results, names):
    ratios = {
        ours: {task: found[ours][1] / min(found[peer][1] for peer in PEERS) for task, found in results.items()}
        for ours in names[len(PEERS) :]
    }
    rows = [
        [task, *(f"{found[name][0]:.3g} / {found[name][1]:.4g}" for name in names)]
        + [f"{ratios[ours][task]:.3f}" for ours in ratios]
        for task, found in results.items()
    ]
    totals = {name: sum(found[name][0] for found in results.values()) for name in names}
    means = {ours: geometric_mean(ratios[ours].values()) for ours in ratios}
    rows.append(
        [
            "Sum; geometric mean",
            *(f"{total:.0f}" for total in totals.values()),
            *(f"{mean:.3f}" for mean in means.values()),
        ]
    )
    table = markdown_table(["Fit seconds / test loss", *names, *(f"{ours} / best peer" for ours in ratios)], rows)

    worst, share = max(ratios[BLEND].values()), totals[BLEND] / totals[CATBOOST]
    slow = [found[BLEND][0] / found[CATBOOST][0] for found in results.values() if found[CATBOOST][0] >= SLOW_SECONDS]
    targets = [
        ("Loss over the best peer's, geometric mean", 0.96, means[BLEND]),
        ("The same, on the worst task", 1.02, worst),
        ("Fit time over CatBoost's, summed", 0.5, share),
        (f"The same, on the worst task where CatBoost needs {SLOW_SECONDS} s", 1, max(slow, default=0)),
    ]
    verdicts = [[what, f"at most {most:g}", f"{found:.3f}", met(found <= most)] for what, most, found in targets]
    return f"{table}\n\n{markdown_table(['What', 'Target', 'Measured', 'Verdict'], verdicts)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tasks", nargs="+", choices=tasks.names(), default=list(tasks.specifications()) or [tasks.DEMO]
    )
    parser.add_argument("--inner", action="store_true", help="split the training part again, for tuning")
    parser.add_argument("--no-net", action="store_true", help="leave out the blend with the net")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    names, results = [*PEERS, BLEND, *([] if options.no_net else [WITH_NET])], {}
    for name in options.tasks:
        task = tasks.load(name).inner() if options.inner else tasks.load(name)
        if not results:  # imports, and the loading of kernels
            few = task.train.take(np.linspace(0, len(task.train.y) - 1, 200).astype(int))
            for library in set(names) - {CATBOOST, FASTFOREST}:
                measure(library, replace(task, train=few, test=few))
        results[name] = {library: measure(library, task) for library in names}
        print(name, results[name], file=sys.stderr, flush=True)
    print(report(results, names))


if __name__ == "__main__":
    main()
