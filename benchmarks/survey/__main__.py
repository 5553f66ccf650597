"""Every public function and command, through each interface, on three sizes and eight odd shapes. Needs Linux.

python benchmarks/survey                                  # everything
python benchmarks/survey forest --shapes 1k "heavy tail" --jobs fit --details
python benchmarks/survey --log run.jsonl                  # goes on where that run stopped

docs/benchmarks.md describes the method.
"""

import argparse
import multiprocessing
import os
import signal
import sys
import tempfile
from pathlib import Path

import summary
import timing
from contest import THREADS
from shapes import SHAPES

AREAS = sorted(path.stem for path in Path(__file__).with_name("jobs").glob("[a-z]*.py"))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("areas", nargs="*", help=f"any of: {', '.join(AREAS)}")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--jobs", nargs="+", default=[], help="words in the names of the jobs to run")
    parser.add_argument("--seed", type=int, default=0, help="of the tables; tune on another than 0")
    parser.add_argument("--only-ours", action="store_true", help="leave out the peers")
    parser.add_argument("--details", action="store_true", help="also print every entry's own figures")
    parser.add_argument("--log", type=Path, help="keep the figures in this file, as they come")
    given = parser.parse_args()
    for name in ["RAYON_NUM_THREADS", "OMP_NUM_THREADS", "POLARS_MAX_THREADS"]:
        os.environ[name] = str(THREADS)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TMPDIR"] = scratch  # a stopped worker cannot clear up after itself
        log = given.log or Path(scratch, "log.jsonl")
        for area in given.areas or AREAS:
            run_to_the_end(area, log, given.shapes, given.jobs, given.seed, given.only_ours)
        lines = [line for line in timing.records(log).values() if line["name"]]
    if given.details:
        print(summary.details(lines), end="\n\n")
    print(summary.ratios(lines))


def run_to_the_end(*arguments):
    while True:
        worker = multiprocessing.get_context("spawn").Process(target=timing.run_area, args=arguments)
        worker.start()
        worker.join()
        if worker.exitcode == 0:
            return
        if worker.exitcode != -signal.SIGALRM:
            sys.exit(f"The worker for {arguments[0]} ended with code {worker.exitcode}.")


if __name__ == "__main__":
    main()
