"""The forest beside scikit-learn, scikit-learn-intelex, fastforest and ONNX Runtime. Prints Markdown; needs Linux.

    python benchmarks/forest.py                                 # everything
    python benchmarks/forest.py --tasks adult letter --sections equal
    python benchmarks/forest.py --save run.json                 # then, after a change to tablewood alone:
    python benchmarks/forest.py --peers-from run.json

docs/benchmarks.md describes the method.
"""

import argparse
import json
import multiprocessing
import os
import platform
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import forest_measure
import forest_startup
import forest_tables
import tasks
from forest_libraries import FASTFOREST, OURS, THREADS

SECTIONS = ["equal", "defaults", "startup"]
FEWEST_ROWS = 5_000  # below this, equal settings would time little but overhead
PACKAGES = ["tablewood", "scikit-learn", "scikit-learn-intelex", "fastforest", "onnxruntime", "numba"]


def main():
    options = _options()
    for name in ["RAYON_NUM_THREADS", "OMP_NUM_THREADS", "POLARS_MAX_THREADS"]:
        os.environ[name] = str(THREADS)
    earlier = json.loads(options.peers_from.read_text()) if options.peers_from else {}
    results = {}

    def run(section, measure, libraries, task):
        known = earlier.get(section, {}).get(task.name, {})
        figures = results.setdefault(section, {})[task.name] = dict(known)
        for library in libraries:
            if library == OURS or library not in known:
                figures |= _in_fresh_process(measure, library, task)
                print(f"{section} {task.name} {library}: {figures[library]}", file=sys.stderr, flush=True)
        _save(results, options.save)

    for name in options.tasks if {"equal", "defaults"} & {*options.sections} else []:
        task = tasks.load(name)
        if "equal" in options.sections and task.rows >= FEWEST_ROWS:
            matrices = replace(task, train=replace(task.train, frame=None), test=replace(task.test, frame=None))
            run("equal", forest_measure.equal_settings, [OURS, *forest_tables.PEERS], matrices)
        if "defaults" in options.sections and name != tasks.DEMO:
            run("defaults", forest_measure.defaults, [OURS, FASTFOREST], task)
    if "startup" in options.sections and "titanic" in tasks.names():
        results["startup"] = forest_startup.measure()
        _save(results, options.save)

    print(_machine())
    if earlier:
        print("\nThe peers' figures come from an earlier run, so these ratios are for orientation only.")
    print(f"\n{forest_tables.markdown(results)}")


def _options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", nargs="+", choices=tasks.names(), default=tasks.names())
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--save", type=Path, help="write the figures to this JSON file as they come")
    parser.add_argument("--peers-from", type=Path, help="reuse the peers' figures in this file")
    if not tasks.specifications():
        print(f"No tasks.toml in {tasks.DATA} (set TABLEWOOD_DATA): only the demo table is measured.", file=sys.stderr)
    return parser.parse_args()


def _in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _save(results, path):
    if path:
        path.write_text(json.dumps(results, indent=1))


def _machine():
    cpu = Path("/proc/cpuinfo").read_text()
    name = match[1] if (match := re.search(r"model name\s*: (.*)", cpu)) else platform.machine()
    vectors = ", AVX-512" if "avx512f" in cpu else ", AVX2" if "avx2" in cpu else ""
    versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES)
    return f"{name}{vectors}, {THREADS} threads. Python {platform.python_version()}, {versions}."


if __name__ == "__main__":
    main()
