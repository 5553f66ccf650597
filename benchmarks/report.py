"""Times `study.report` and weighs its page. The targets are 3 s and 2 MB.

python benchmarks/report.py [TASK ...]

Each task gets a new process, and its report is the first of that process, so the time includes the imports.
"""

import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import tasks

import tablewood as tw

TASKS = ["bulldozers", "hotel_bookings", "letter", "mnist_5k"]


def measure(name):
    """The study is of the whole file, with nothing dropped beforehand."""
    warnings.simplefilter("ignore", tw.TablewoodWarning)
    spec = tasks.specifications()[name]
    metric = "rmsle" if spec.get("log") else None
    study = tw.fit(tasks.DATA / spec["file"], spec["target"], time=spec.get("time"), metric=metric)
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        path = study.report(Path(folder, "report.html"))
        seconds, page = time.perf_counter() - start, path.read_bytes()
    return f"| {name} | {study.seconds:.1f} | {seconds:.2f} | {len(page) / 1e3:,.0f} | {page.count(b'<figure')} |"


if __name__ == "__main__":
    print("| Task | Study, s | Report, s | Size, kB | Charts |\n|---|---|---|---|---|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
        for line in processes.map(measure, sys.argv[1:] or TASKS):
            print(line, flush=True)
