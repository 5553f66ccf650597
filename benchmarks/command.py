"""The command as a user runs it: help, the demo, and prediction on a huge file. Prints Markdown; needs Linux.

python benchmarks/command.py
python benchmarks/command.py --sections predict --rows 1000000 --formats parquet

The largest file takes 2.5 GB of the temporary folder.
"""

import argparse
import gzip
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

FORMATS = ["csv", "csv.gz", "parquet"]
DISTINCT_ROWS = 100_000  # the huge file repeats these
TREES, FITTED_ROWS = 10, 5_000


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of resident memory, mapped pages included


def run(folder, *arguments):
    start = time.perf_counter()
    with open(folder / "log", "w") as log:
        command = [sys.executable, "-m", "tablewood", *map(str, arguments)]
        child = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit((folder / "log").read_text())
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def show(what, cost, target):
    print(f"| {what} | {cost.seconds:.2f} | {cost.cpu_seconds:.2f} | {cost.megabytes:.0f} | {target} |", flush=True)


def make_files(folder, form, repeats):
    import polars as pl

    import tablewood as tw

    table = tw.demo_table(DISTINCT_ROWS)
    fitted = table.head(FITTED_ROWS)
    tw.ForestRegressor(n_estimators=TREES).fit(fitted.drop("price"), fitted["price"]).save(folder / "model.tw")
    table.head(100).write_csv(folder / "few.csv")
    if form == "parquet":
        pl.concat([table.lazy()] * repeats).sink_parquet(folder / "huge.parquet")
        return
    parts = [text.encode() for text in (table.clear().write_csv(), table.write_csv(include_header=False))]
    header, body = (gzip.compress(part, 6) for part in parts) if form == "csv.gz" else parts
    with open(folder / f"huge.{form}", "wb") as file:
        file.writelines([header, *[body] * repeats])


def time_predict(folder, form, rows):
    repeats = -(-rows // DISTINCT_ROWS)
    # In a process of its own, since a child starts with its parent's peak of memory.
    maker = multiprocessing.get_context("spawn").Process(target=make_files, args=(folder, form, repeats))
    maker.start()
    maker.join()
    run(folder, "predict", "model.tw", "few.csv", "--out", "out.csv")  # compiles
    huge = folder / f"huge.{form}"
    cost = run(folder, "predict", "model.tw", huge, "--out", "out.csv", "--keep", "sale_id")
    with open(folder / "out.csv", "rb") as file:
        written = sum(1 for _ in file) - 1
    assert written == repeats * DISTINCT_ROWS
    show(f"`predict`, {written:,} rows of {form} ({huge.stat().st_size / 1e6:,.0f} MB)", cost, "under 1,000 MB")
    huge.unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    sections = ["help", "demo", "predict"]
    parser.add_argument("--sections", nargs="+", choices=sections, default=sections)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--rows", type=int, default=10_000_000)
    asked = parser.parse_args()
    print("| Command | Seconds | CPU seconds | Peak MB | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if "help" in asked.sections:
            show("`--help`, median of 7", sorted(run(folder, "--help") for _ in range(7))[3], "under 0.3 s")
        if "demo" in asked.sections:
            run(folder, "demo")  # compiles
            show("`demo`, with its report", run(folder, "demo"), "under 15 s")
        for form in asked.formats if "predict" in asked.sections else ():
            time_predict(folder, form, asked.rows)


if __name__ == "__main__":
    main()
