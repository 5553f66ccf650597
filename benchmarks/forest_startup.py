"""Timing the command from the shell: the first run ever, and later ones."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tasks


def measure():
    """Compiling time is what an empty cache adds to a classification, a regression and a prediction."""
    spec = tasks.specifications()["titanic"]
    titanic = tasks.DATA / spec["file"]
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        commands = [
            ["fit", titanic, "--target", spec["target"], "--effort", "quick", "--out", out],
            ["predict", out / "model.tw", titanic, "--out", out / "predictions.csv"],
            ["demo", "--rows", "3000", "--effort", "quick", "--out", out / "demo"],
        ]
        cold = [_run(command, out / "cache") for command in commands]
        warm = [min(_run(command, out / "cache")[0] for _ in range(3)) for command in commands]
    return {
        "compiling": sum(seconds for seconds, _ in cold) - sum(warm),
        "announced": "compiling" in cold[0][1].lower(),
        "titanic": warm[0],
    }


def _run(arguments, cache):
    environment = os.environ | {"TABLEWOOD_CACHE_DIR": str(cache)}
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "tablewood", *arguments], env=environment, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"tablewood {arguments[0]} failed: {done.stderr}")
    return time.perf_counter() - start, done.stderr
