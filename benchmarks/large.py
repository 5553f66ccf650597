"""Tables larger than memory, on one machine and on a local Dask cluster. Linux only, for peak memory.

    python benchmarks/large.py FOLDER [--rows 20000000] [--memory 4GB] [--sections files scaling ...]

FOLDER keeps the generated demo rows for later runs: 270 bytes a row. Every measurement has a fresh process.
"""

import argparse
import bisect
import multiprocessing
import os
import re
import resource
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil

import tablewood as tw
from tablewood.table.parts.memory import in_words, read_budget
from tablewood.table.parts.opening import open_large
from tablewood.workflow.large.sampling import STUDY_COPIES

PART_ROWS = 200_000  # also of the validation table, since the demo's ids are spread over its number of rows
FORMATS = ("parquet", "csv")
SECTIONS = ("files", "scaling", "sample", "command", "whole", "partitions", "workers")
AWKWARD_ROWS = 100_000
THREADS = 2
BILLION = 10**9


def generate(folder, rows):
    for index in range(rows // PART_ROWS):
        if missing := [path for kind in FORMATS if not (path := part(folder, kind, index)).exists()]:
            table = tw.demo_table(PART_ROWS, seed=index + 1)
            for path in missing:
                path.parent.mkdir(parents=True, exist_ok=True)
                getattr(table, f"write_{path.parent.name}")(draft := path.with_name(".draft"))
                draft.rename(path)


def part(folder, kind, index):
    return Path(folder, kind, f"part-{index:04}.{kind}").absolute()


def first_rows(folder, kind, rows, scratch):
    """A folder of links to the first parts."""
    links = Path(tempfile.mkdtemp(dir=scratch))
    for path in (part(folder, kind, index) for index in range(rows // PART_ROWS)):
        (links / path.name).symlink_to(path)
    return links


def fresh(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def counter(file, name):
    return int(re.search(rf"{name}:\s+(\d+)", Path("/proc/self", file).read_text())[1])


def forest(memory=None):
    return tw.ForestRegressor(log_target=True, random_state=0, n_jobs=THREADS, memory=memory)


def warm_up():
    forest().set_params(n_estimators=2).fit(table := tw.demo_table(2_000), "price").predict_interval(table)


def loss(model, table=None):
    model = tw.load(model) if isinstance(model, Path) else model
    with warnings.catch_warnings(action="ignore", category=tw.TablewoodWarning):  # of a few new levels
        return tw.evaluate(model, tw.demo_table(PART_ROWS, seed=0) if table is None else table).score


def timed(action):
    start, cpu = time.perf_counter(), time.process_time()
    return action(), time.perf_counter() - start, time.process_time() - cpu


def on_one_machine(source, memory, also_predict=False):
    warm_up()
    written = counter("io", "wchar")
    model, seconds, cpu = timed(lambda: forest(memory).fit(source, "price"))
    found = {"fit": seconds, "fit cpu": cpu, "disk": counter("io", "wchar") - written, "sampling": model.sampling_}
    if also_predict:
        predictions, found["predict"], found["predict cpu"] = timed(lambda: model.predict(source))
        assert len(predictions) == model.sampling_.rows
    return found | {"peak": counter("status", "VmHWM") * 1024, "loss": loss(model)}


def in_memory(folder, rows):
    warm_up()
    files = [part(folder, "parquet", index) for index in range(-(-rows // PART_ROWS))]
    model, seconds, _ = timed(lambda: forest().fit(pl.scan_parquet(files).head(rows).collect(), "price"))
    return {"rows": rows, "fit": seconds, "peak": counter("status", "VmHWM") * 1024, "loss": loss(model)}


def command(memory, *arguments):
    """Seconds, and the peak memory of the command with any processes that it starts."""
    line = [sys.executable, "-m", "tablewood", *arguments, "--memory", memory, "--threads", THREADS]
    start, peak, process = time.perf_counter(), 0, psutil.Popen(list(map(str, line)), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
        time.sleep(0.1)
    assert not process.returncode
    return time.perf_counter() - start, max(peak, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)


def study(source, memory, out):
    """`tw.fit` with its defaults, and the report."""
    seconds, peak = fresh(command, memory, "fit", source, "--target", "price", "--metric", "rmsle", "--out", out)
    return {"fit": seconds, "peak": peak, "loss": fresh(loss, out / "model.tw")}


def most_rows_read_whole(folder, memory, path):
    """Write the largest table that a study does not sample."""
    table = pl.scan_parquet(Path(folder, "parquet"))

    def is_large(rows):
        return open_large(table.head(rows), memory, copies=STUDY_COPIES) is not None

    rows = bisect.bisect(range(read_budget(memory).total // 1_000), False, key=is_large) * 99 // 100
    table.head(rows).sink_parquet(path)
    assert open_large(path, memory, copies=STUDY_COPIES) is None
    return rows


def local_cluster(memory):
    from distributed import LocalCluster

    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    limit = 2 * read_budget(memory).total  # as much as makes this budget the default
    return LocalCluster(n_workers=THREADS, threads_per_worker=1, memory_limit=limit, host="127.0.0.1", **quiet)


def on_workers(source, memory):
    import dask.dataframe as dd

    with local_cluster(memory) as cluster, cluster.get_client() as client:
        client.run(warm_up)
        model, seconds, _ = timed(lambda: forest(memory).fit(dd.read_parquet(source), "price"))
        moved = sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())
    return {"fit": seconds, "loss": loss(model), "moved": moved}


def awkward_partitions(memory, scratch):
    import dask.dataframe as dd

    def spread(frames):
        folder = Path(tempfile.mkdtemp(dir=scratch))
        for index, frame in enumerate(frames):
            frame.write_parquet(folder / f"{index:02}.parquet")
        return dd.read_parquet(folder)

    def classes(rows):
        return rows.with_columns(pl.col("price").cut([15_000, 40_000], labels=["low", "mid", "high"]).cast(pl.String))

    table, new = (tw.demo_table(AWKWARD_ROWS, seed) for seed in (1, 0))
    layouts = {
        "sorted by target": table.sort("price").iter_slices(25_000),
        "sorted by time": table.sort("sale_date").iter_slices(25_000),
        "uneven and empty": [table[:0], table[:7], table[7:-5_000], table[:0], table[-5_000:]],
        "one product group each": table.partition_by("product_group"),
    }
    classifier = tw.ForestClassifier(random_state=0, n_jobs=THREADS, memory=memory)
    alone = {"rmsle": loss(forest().fit(table, "price"), new)}
    alone["log_loss"] = loss(classifier.fit(classes(table), "price"), classes(new))
    with local_cluster(memory) as cluster, cluster.get_client() as client:
        client.run(warm_up)
        rows = []
        for name, frames in layouts.items():
            model, seconds, _ = timed(lambda frames=frames: forest(memory).fit(spread(frames), "price"))
            rows.append((name, "rmsle", loss(model, new)))
        classifier.fit(spread(classes(table).partition_by("price")), "price")
        rows.append(("one class each", "log_loss", loss(classifier, classes(new))))

        pid = next(iter(cluster.workers.values())).pid
        threading.Timer(seconds / 2, os.kill, (pid, 9)).start()
        again = forest(memory).fit(spread(table.partition_by("product_group")), "price")
        was_killed = pid not in client.run(os.getpid).values()
    is_same = np.array_equal(model.predict(table), again.predict(table))
    return [(name, metric, score, alone[metric]) for name, metric, score in rows], was_killed, is_same


def show(heading, *rows):
    lines = [heading, ["---"] * len(heading), *rows]
    print("\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines), end="\n\n", flush=True)


def figures(found):
    return f"{found['fit']:.0f} s", in_words(found["peak"]), f"{found['loss']:.4f}"


def more_figures(found):
    samples = f"{found['sampling'].samples} of {found['sampling'].sample_rows:,} rows"
    return f"{found['predict']:.0f} s", in_words(found["disk"]), samples


def billion(kind, rows, found):
    """Growing the trees costs no more beyond about 16 million rows, so scaling the whole fit errs on the high side."""
    scale, cores = BILLION / rows, 64
    hours = [f"{found[step] * scale / 3600:.1f} h" for step in ("fit", "predict")]
    minutes = [f"{found[f'{step} cpu'] * scale / 60 / cores:.0f} min" for step in ("fit", "predict")]
    return kind, *hours, *minutes, in_words(found["disk"] * scale)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?", default=Path(tempfile.gettempdir(), "tablewood-large"))
    parser.add_argument("--rows", type=int, default=20_000_000, help=f"a multiple of {10 * PART_ROWS:,}")
    parser.add_argument("--cluster-rows", type=int, default=2_000_000, help=f"a multiple of {PART_ROWS:,}")
    parser.add_argument("--memory", default="4GB")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    given = parser.parse_args()
    budget, runs = read_budget(given.memory).total, {}
    generate(given.folder, max(given.rows, given.cluster_rows))
    print(f"{given.rows:,} demo rows, a budget of {in_words(budget)}, {THREADS} threads, default forests.\n")

    with tempfile.TemporaryDirectory() as scratch:

        def run(kind, rows, also_predict=False):
            if (kind, rows) not in runs:
                source = first_rows(given.folder, kind, rows, scratch)
                runs[kind, rows] = fresh(on_one_machine, source, given.memory, also_predict)
            return runs[kind, rows]

        if "files" in given.sections:
            found = {kind: run(kind, given.rows, also_predict=True) for kind in given.formats}
            show(
                ["Source", "Fit", "Peak memory", "RMSLE", "Predict", "Written to disk", "Samples"],
                *([kind, *figures(one), *more_figures(one)] for kind, one in found.items()),
            )
            print("An ESTIMATE for a billion rows: the costs above, in proportion, and with perfect use of cores.\n")
            show(
                ["Source", "Fit here", "Predict here", "Fit on 64 cores", "Predict on 64 cores", "Written to disk"],
                *(billion(kind, given.rows, one) for kind, one in found.items()),
            )
        if "scaling" in given.sections:
            sizes = {rows: run("parquet", rows) for rows in (given.rows // 10, given.rows * 3 // 10, given.rows)}
            show(
                ["Rows", "Fit", "Peak memory", "RMSLE", "Fit, for each million"],
                *([f"{rows:,}", *figures(one), f"{one['fit'] * 1e6 / rows:.1f} s"] for rows, one in sizes.items()),
            )
        if "sample" in given.sections:
            # The first fit shows what a row costs, and the second has as many as then fill the budget.
            first = fresh(in_memory, given.folder, min(budget // 3_000, given.rows))
            base = fresh(in_memory, given.folder, 1_000)["peak"]
            rows = min(int(first["rows"] * (budget - base) / (first["peak"] - base)), given.rows)
            fits = [("A sample, in memory", one["rows"], one) for one in (first, fresh(in_memory, given.folder, rows))]
            show(
                ["Forest of", "Rows", "Fit", "Peak memory", "RMSLE"],
                *(
                    [name, f"{rows:,}", *figures(one)]
                    for name, rows, one in (*fits, ("All rows", given.rows, run("parquet", given.rows)))
                ),
            )
        if "command" in given.sections:
            fresh(warm_up)
            rows, out = [], Path(scratch, "study")
            for kind in given.formats:
                found = study(source := first_rows(given.folder, kind, given.rows, scratch), given.memory, out)
                seconds, peak = fresh(command, given.memory, "predict", out, source, "--out", out / "predictions.csv")
                assert pl.scan_csv(out / "predictions.csv").select(pl.len()).collect().item() == given.rows
                rows.append([kind, *figures(found), f"{seconds:.0f} s", in_words(peak)])
            show(["Source", "tablewood fit", "Peak memory", "RMSLE", "tablewood predict", "Peak memory"], *rows)
        if "whole" in given.sections:
            rows = fresh(most_rows_read_whole, given.folder, given.memory, source := Path(scratch, "whole.parquet"))
            found = study(source, given.memory, Path(scratch, "whole"))
            show(["The most rows read whole", "tablewood fit", "Peak memory", "RMSLE"], [f"{rows:,}", *figures(found)])
        if "partitions" in given.sections:
            rows, was_killed, is_same = fresh(awkward_partitions, given.memory, scratch)
            show(
                [f"Partitions of {AWKWARD_ROWS:,} rows", "Metric", "Two workers", "One machine", "Difference"],
                *([*row, f"{ours:.4f}", f"{alone:.4f}", f"{ours / alone - 1:+.2%}"] for *row, ours, alone in rows),
            )
            print(f"A worker was killed half way through a fit: {was_killed}. The model is the same: {is_same}.\n")
        if "workers" in given.sections:
            local = run("parquet", given.cluster_rows)
            workers = fresh(on_workers, first_rows(given.folder, "parquet", given.cluster_rows, scratch), given.memory)
            show(
                [f"{given.cluster_rows:,} rows", "Fit", "RMSLE", "Sent by workers"],
                ["Two threads", f"{local['fit']:.1f} s", f"{local['loss']:.4f}", ""],
                ["Two workers", f"{workers['fit']:.1f} s", f"{workers['loss']:.4f}", in_words(workers["moved"])],
            )
            print(f"The workers take {workers['fit'] / local['fit']:.2f} times as long.")


if __name__ == "__main__":
    main()
