"""The commands from start to exit, beside a script with pandas and fastforest, which is the quickest peer to start.

The harness sees neither the memory nor the CPU time of a child, so each run prints its own on stderr.
"""

import compileall
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from contest import THREADS, job, ours, peer
from forest_libraries import FASTFOREST, OURS, at_equal_settings
from jobs import _glue as glue
from shapes import SIZES, TARGET

import tablewood as tw

FOLDER = Path(tempfile.mkdtemp())
MODEL_ROWS = 20_000  # of the other rows, from which the saved models have learned
TABLES = [*SIZES, "3,000 columns", "rare indicators", "a million levels", "95% missing"]  # those that tax a reader
_DYING_WITH_ITS_PARENT = ["setpriv", "--pdeathsig", "KILL"]

compileall.compile_dir(Path(tw.__file__).parent, quiet=1)  # as pip does, and an editable install may not


def run(*arguments):
    measured = ["time", "--format", "%U s + %S s of CPU, %M kB", *_DYING_WITH_ITS_PARENT, sys.executable]
    command = [*_DYING_WITH_ITS_PARENT, *measured, *map(str, arguments)]
    done = subprocess.run(command, cwd=FOLDER, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr[-200:])
    print(*(Path(str(word)).name for word in arguments[:3]), done.stderr.splitlines()[-1], file=sys.stderr)


def our(*arguments, loss=None):
    return ours("shell", partial(run, "-m", "tablewood", *arguments, "--threads", THREADS), loss)


def script(case, *arguments, loss=None):
    """A script has nothing to compile, so it gets no warm-up."""
    return peer("script", partial(run, glue.__file__, *arguments) if len(case.train) >= 1_000 else list, loss)


def saved(library, case):
    """A forest at equal settings."""
    if not (path := FOLDER / f"{library} {case.name} {len(case.train)}.model").exists():
        rows = case.test[:MODEL_ROWS]
        X = rows.polars if library == OURS else glue.arrow(glue.read(rows.file).drop(columns=TARGET))
        at_equal_settings(library, case, seed=0).fit(X, rows.table[TARGET] if library == OURS else rows.y).save(path)
    return path


@job("tablewood fit --effort quick", TABLES, patience=2)
def fit(case):
    def our_loss(_):
        return case.loss(tw.load(FOLDER / "study/model.tw").predict(case.test.polars))

    def their_loss(_):
        return case.loss(glue.predictions(str(FOLDER / "study.ffm"), glue.read(case.test.file)))

    yield our("fit", case.train.file, "--target", TARGET, "--effort", "quick", "--out", "study", loss=our_loss)
    yield script(case, "fit", case.train.file, TARGET, "study.ffm", loss=their_loss)


@job("tablewood predict", TABLES, patience=3)
def predict(case):
    yield our("predict", saved(OURS, case), case.train.file, "--out", "ours.csv")
    yield script(case, "predict", saved(FASTFOREST, case), case.train.file, "theirs.csv")


@job("tablewood evaluate", TABLES, patience=3)
def evaluate(case):
    yield our("evaluate", saved(OURS, case), case.train.file)
    yield script(case, "evaluate", saved(FASTFOREST, case), case.train.file, TARGET)


@job("tablewood explain --row", TABLES, patience=3)
def explain(case):
    yield our("explain", saved(OURS, case), case.train.file, "--row", 3)
    yield script(case, "explain", saved(FASTFOREST, case), case.train.file, 3)


@job("tablewood check", TABLES, patience=3)
def check(case):
    yield our("check", case.train.file, "--target", TARGET)
    yield script(case, "check", case.train.file, TARGET)


@job("tablewood drift", TABLES, patience=3)
def drift(case):
    yield our("drift", case.train.file, case.test.file)
    yield script(case, "drift", case.train.file, case.test.file)
