"""Reading and encoding beside pandas with skrub, one raw row, and the limits. Prints Markdown; needs Linux.

python benchmarks/tables.py
python benchmarks/tables.py --sections reading --tables bulldozers
"""

import argparse
import gzip
import os
import resource
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import tasks
from forest import _in_fresh_process
from forest_libraries import FASTFOREST, OURS, THREADS, at_defaults
from forest_measure import _best_seconds
from measures import reset_peak_memory, status_bytes

import tablewood as tw
from tablewood.demo import truths
from tablewood.table import limits
from tablewood.table.schema import learn_schema
from tablewood.table.target import read_numbers
from tablewood.table.typed import type_table

MEMORY_CAP = 2**30  # beyond what the process holds once its libraries are loaded
FITTED_ROWS = 20_000  # of the forests that predict single rows


def encode_ours(path, target):
    table = type_table(path)
    y = read_numbers(table.target(target), target)
    return learn_schema(table.drop(target).take(~np.isnan(y)), y[~np.isnan(y)])[1]


def encode_theirs(path, target):
    from skrub import TableVectorizer

    frame = pd.read_csv(path, low_memory=False).dropna(subset=target)
    y = frame.pop(target)
    return TableVectorizer(n_jobs=1).fit_transform(frame, y)


def measure(encode, path, target, warm_up):
    """The best seconds of up to three runs, and the first one's growth of peak memory."""
    warnings.simplefilter("ignore")
    encode(warm_up, truths.TARGET)
    resident, seconds, memory = reset_peak_memory(), [], 0
    while len(seconds) < 3 and sum(seconds) < 5:
        start = time.perf_counter()
        encode(path, target)
        seconds.append(time.perf_counter() - start)
        memory = memory or status_bytes("VmHWM") - resident
    return min(seconds), memory


def demo_file(folder, rows):
    tw.demo_table(rows).write_csv(path := folder / f"demo-{rows}.csv")
    return path


def reading(folder, names):
    yield "Table", "tablewood, s", "pandas + skrub, s", "Ratio", "tablewood, MB", "pandas + skrub, MB"
    for name in names:
        spec = tasks.specifications().get(name)
        source = (
            (tasks.DATA / spec["file"], spec["target"])
            if spec
            else (demo_file(folder, truths.FULL_SIZE), truths.TARGET)
        )
        ours, theirs = (
            _in_fresh_process(measure, encode, *source, demo_file(folder, 500))
            for encode in (encode_ours, encode_theirs)
        )
        yield name, f"{ours[0]:.2f}", f"{theirs[0]:.2f}", f"{theirs[0] / ours[0]:.1f}x", ours[1] >> 20, theirs[1] >> 20


def row_seconds(library, name):
    """The mean over 200 different rows. fastforest takes no dict, so the frame that it needs is made beforehand."""
    warnings.simplefilter("ignore")
    task = tasks.load(name)
    model = at_defaults(library, task, 0).fit(task.train.frame[-FITTED_ROWS:], task.train.y[-FITTED_ROWS:])
    frame = task.test.frame[:200]
    rows = frame.to_dict("records") if library == OURS else [frame[row : row + 1] for row in range(len(frame))]
    return _best_seconds(lambda: [model.predict(row) for row in rows]) / len(rows)


def one_row(_, names):
    yield "Table", "tablewood, µs", "fastforest, µs", "Ratio"
    for name in names:
        ours, theirs = (_in_fresh_process(row_seconds, library, name) for library in (OURS, FASTFOREST))
        yield name, f"{ours * 1e6:.0f}", f"{theirs * 1e6:.0f}", f"{theirs / ours:.1f}x"


def refusal(path, warm_up):
    tw.ForestClassifier, tw.read_table(warm_up)
    cap = status_bytes("VmData") + MEMORY_CAP
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    start = time.perf_counter()
    try:
        table = type_table(path)
        tw.ForestClassifier().fit(table.drop("y"), table.target("y"))
    except tw.TablewoodError as error:
        if "memory" in str(error):
            raise
        return time.perf_counter() - start
    raise AssertionError(f"{path} was accepted")


def refusals(folder, _):
    yield "Refused within 1 GB", "Seconds"
    contents = {
        "columns": b"y," * 50 * limits.MAX_COLUMNS + b"x\n",
        "classes": b"x,y\n" + b"".join(b"1,c%d\n" % row for row in range(100 * limits.MAX_CLASSES)),
        "cell length": b"x,y\n" + b"1,a\n" * 100 + b"x" * 100 * limits.MAX_CELL_LENGTH + b",b\n",
        "unpacked size": gzip.compress(b"1,a\n" * 2**22) * 1000,
    }
    for name, content in contents.items():
        (folder / "refused").write_bytes(content)
        yield name, f"{_in_fresh_process(refusal, folder / 'refused', demo_file(folder, 500)):.2f}"


SECTIONS = {"reading": reading, "row": one_row, "limits": refusals}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    names = [name for name in ("bulldozers", "flights", tasks.DEMO) if name in tasks.names()]
    parser.add_argument("--tables", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    os.environ |= dict.fromkeys(["RAYON_NUM_THREADS", "OMP_NUM_THREADS", "POLARS_MAX_THREADS"], str(THREADS))
    with tempfile.TemporaryDirectory() as folder:
        for section in options.sections:
            for position, cells in enumerate(SECTIONS[section](Path(folder), options.tables)):
                print("|", " | ".join(map(str, cells)), "|", flush=True)
                if position == 0:
                    print("|---" * len(cells) + "|")
            print()


if __name__ == "__main__":
    main()
