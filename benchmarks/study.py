"""What a study finds, and its loss and time beside the default blend's. Prints Markdown; needs Linux.

    python benchmarks/study.py                                  # everything
    python benchmarks/study.py --sections loss --inner --tasks adult ames

docs/benchmarks.md describes the method.
"""

import argparse
import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from statistics import geometric_mean

import numpy as np
import polars as pl
import tasks
from forest_libraries import SKLEARN, THREADS, at_equal_settings

import tablewood as tw
from tablewood.demo import truths

HONEST = ["titanic", "adult", "ames", "letter", "flights"]
DEMO_SEEDS = 20
FUTURE_ROWS = 20_000


def findings(options):
    """On the raw files, with nothing dropped beforehand."""
    specs = tasks.specifications()

    def raw(verb, name, **given):
        return verb(tasks.DATA / specs[name]["file"], specs[name]["target"], n_jobs=THREADS, **given)

    _heading("Table", "What must be found", "Found", "Detail")
    if specs:
        bikes = raw(tw.check, "bike_sharing")
        leaks = _columns(bikes, "leak")
        _row("bike_sharing", "casual + registered leaks", [*map(set, leaks)] == [{"casual", "registered"}], leaks)
        _row("bike_sharing", "the row counter tracks time", ("instant",) in _columns(bikes, "drift"), "instant")
        hotels = raw(tw.check, "hotel_bookings")
        leaks = _columns(hotels, "leak")
        _row("hotel_bookings", "two leaks", leaks == [("reservation_status",), ("reservation_status_date",)], leaks)
        repeats = [one.evidence["duplicate rows"] for one in hotels.findings if one.kind == "duplicates"]
        _row("hotel_bookings", "duplicate rows", bool(repeats), repeats)
        _bulldozers(lambda **given: raw(tw.fit, "bulldozers", time="saledate", metric="rmsle", effort="quick", **given))
        for name in HONEST:
            leaks = _columns(raw(tw.check, name, ignore=specs[name].get("drop")), "leak")
            _row(name, "no leak", not leaks, leaks)
    _demo()
    clean = (tw.demo_table(2_500, seed) for seed in range(DEMO_SEEDS))
    leaks = [name for table in clean for name in tw.leaks(table, truths.TARGET, time=truths.TIME).columns]
    _row("demo", f"no leak in {DEMO_SEEDS} clean tables", not leaks, leaks)
    noise = [_quick(_simulated(2_500, seed, signal=0, classes=seed % 2)).has_signal for seed in range(10)]
    _row("pure noise", "nothing to learn, in 10 tables", not any(noise), f"{sum(noise)} claims")
    rule = _simulated(2_500, 0).with_columns(y=pl.col("x0") > 0)
    try:
        _row("a rule of one column", "asks for keep= or ignore=", False, _quick(rule).kept_columns)
    except tw.TablewoodError as error:
        _row("a rule of one column", "asks for keep= or ignore=", "keep=" in str(error), "")


def _bulldozers(fit):
    study, whole = fit(), fit(skip=["placeholders", "derive", "drift", "simplify", "recent"])
    marked = _columns(study, "placeholder")
    _row("bulldozers", "the placeholder year", ("YearMade",) in marked, marked)
    _row("bulldozers", "ids that track time", {"SalesID", "MachineID"} <= {*study.drift.proxies}, study.drift.proxies)
    kept = len(study.kept_columns)
    detail = f"{kept} of {study.columns} columns; rmsle {study.score.value:.4f}, unchanged {whole.score.value:.4f}"
    _row(
        "bulldozers",
        "far fewer columns, no worse",
        3 * kept < 2 * study.columns and study.score.value <= whole.score.value,
        detail,
    )


def _demo():
    table = tw.demo_table(leak=True)
    study = tw.fit(table, truths.TARGET, metric="rmsle", effort="quick", n_jobs=THREADS)
    sets = {kind: [*map(set, _columns(study, kind))] for kind in {one.kind for one in study.findings}}
    planted = {
        "leak": [{truths.LEAK}],
        "placeholder": [{truths.PLACEHOLDER[0]}],
        "drift": [{truths.TIME_PROXY}],
        "derived": [set(truths.AGE)],
        "interaction": [set(truths.INTERACTION)],
        "redundant": [*map(set, truths.REDUNDANT)],
    }
    for kind, wanted in planted.items():
        _row("demo", kind, all(one in sets.get(kind, []) for one in wanted), [sorted(one) for one in wanted])
    kept = {*truths.PURE_NOISE} & {*study.kept_columns}
    _row("demo", "pure noise is dropped", not kept, sorted(kept))


def loss(options):
    """Both get the raw frame of the training part, less the task's `drop` list, and its time column."""
    _heading("Task", "Blend loss", "Study loss", "Ratio", "Blend s", "Study s", "Ratio", "Columns")
    ratios, seconds = {}, np.zeros(2)
    for name in options.tasks:
        task = tasks.load(name).inner() if options.inner else tasks.load(name)
        X, y, given = task.train.frame, task.train.y, {"time": task.time, "n_jobs": THREADS, "random_state": 0}
        kind, blend = (
            ("classification", tw.BlendClassifier) if task.classification else ("regression", tw.BlendRegressor)
        )
        model, blend_seconds = _timed(blend(**given).fit, X, y)
        study, study_seconds = _timed(tw.fit, X.assign(target=y), "target", task=kind, **given)
        plain, studied = (task.loss(task.predict(one, task.test.frame)) for one in (model, study.model))
        ratios[name, task.time is not None], seconds = studied / plain, seconds + (blend_seconds, study_seconds)  # noqa: RUF005
        times = f"{blend_seconds:.1f}", f"{study_seconds:.1f}", f"{study_seconds / blend_seconds:.2f}"
        kept = f"{len(study.kept_columns)} of {study.columns}"
        _row(name, f"{plain:.4f}", f"{studied:.4f}", f"{studied / plain:.4f}", *times, kept)
    times = *(f"{total:.1f}" for total in seconds), f"{seconds[1] / seconds[0]:.2f}"
    _row("all (at most 1, and 3)", "", "", f"{geometric_mean(ratios.values()):.4f}", *times, "")
    if over_time := [ratio for (_, is_timed), ratio in ratios.items() if is_timed]:
        _row("time splits (below 1)", "", "", f"{geometric_mean(over_time):.4f}", "", "", "", "")


def large(options):
    """Each in a fresh process. The study's time includes typing the table; scikit-learn is handed a matrix."""
    _heading(f"{truths.FULL_SIZE:,} demo rows", "Seconds", "Peak memory of the process")
    for name, measure in [("quick study", _quick_study), ("scikit-learn, 40 trees", _scikit_forest)]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            seconds, peak = process.submit(_with_peak, measure).result()
        _row(name, f"{seconds:.1f}", f"{peak / 1e9:.2f} GB")


def _with_peak(measure):
    warnings.simplefilter("ignore")
    seconds = measure()
    with open("/proc/self/status") as status:  # ru_maxrss would count the parent's memory
        return seconds, 1024 * next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))


def _quick_study():
    given = {"time": truths.TIME, "metric": "rmsle", "effort": "quick", "n_jobs": THREADS}
    return _timed(tw.fit, tw.demo_table(truths.FULL_SIZE), truths.TARGET, **given)[1]


def _scikit_forest():
    task = tasks.load(tasks.DEMO)
    X, y = np.concatenate([task.train.matrix, task.test.matrix]), np.concatenate([task.train.y, task.test.y])
    return _timed(at_equal_settings(SKLEARN, task, 0).fit, X, y)[1]


def coverage(options):
    """The true score is the final model's on many new rows. Quick studies, so that many can be made."""
    _heading("Rows", "Metric", "Tables", "90% interval holds the true score", "Too low", "Too high")
    for rows, metric in [(200, "rmse"), (200, "auc"), (2_500, "rmse"), (2_500, "log_loss")]:
        classes, sides = metric != "rmse", []
        future = _simulated(FUTURE_ROWS, 10**6, classes=classes)
        for seed in range(options.tables):
            study = _quick(_simulated(rows, seed, classes=classes), metric=metric, random_state=seed)
            true = tw.evaluate(study.model, future, metric=metric).score
            sides.append((true > study.score.high, true < study.score.low))
        low, high = np.mean(sides, axis=0)
        _row(f"{rows:,}", metric, options.tables, f"{1 - low - high:.0%}", f"{low:.0%}", f"{high:.0%}")


def budget(options):
    _heading("Budget, s", "Taken, s", "Score", "Cut")
    table = tw.demo_table(40_000).drop(truths.TIME)
    for seconds in (3, 10):
        study = tw.fit(table, truths.TARGET, metric="rmsle", budget=seconds, n_jobs=THREADS)
        cut = [step for step, reason in study.skipped if "budget" in reason]
        _row(seconds, f"{study.seconds:.1f}", f"{study.score.value:.4f}", cut)


def _simulated(rows, seed, signal=1.0, classes=False):
    random = np.random.default_rng(seed)
    x = random.normal(size=(6, rows))
    y = signal * (x[0] + np.abs(x[1]) + x[2] * (x[3] > 0)) + random.normal(size=rows)
    return pl.DataFrame(
        {**{f"x{number}": column for number, column in enumerate(x)}, "y": y > signal if classes else y}
    )


def _quick(table, **given):
    return tw.fit(table, "y", effort="quick", n_jobs=THREADS, **given)


def _columns(found, kind):
    return [one.columns for one in found.findings if one.kind == kind]


def _timed(call, *arguments, **given):
    start = time.perf_counter()
    return call(*arguments, **given), time.perf_counter() - start


def _heading(*names):
    print()
    _row(*names)
    _row(*["---"] * len(names))


def _row(*cells):
    shown = (("yes" if cell else "NO") if isinstance(cell, bool) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


SECTIONS = {section.__name__: section for section in (findings, loss, large, coverage, budget)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--tasks", nargs="+", choices=tasks.names(), default=list(tasks.specifications()))
    parser.add_argument(
        "--inner", action="store_true", help="split the training parts, and leave the test parts unseen"
    )
    parser.add_argument("--tables", type=int, default=40, help="simulated tables for each line of the coverage")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    tw.fit(tw.demo_table(2_100).select(truths.TARGET, *truths.AGE), truths.TARGET)  # loads the kernels and libraries
    for name in options.sections:
        if name != "loss" or options.tasks:
            SECTIONS[name](options)


if __name__ == "__main__":
    main()
