"""Runs a target under libFuzzer. It goes on after a failure, and keeps one input of each kind."""

import os
import re
import resource
import signal
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path

import atheris

FINDINGS = Path(os.environ.get("FUZZ_FINDINGS", "fuzz/findings"))
_MOST_SECONDS = 10  # of CPU, so that a busy machine makes no hang
_MOST_KILOBYTES = 300_000  # that one input may add to the peak of memory


class Hang(BaseException):
    """Not an Exception, which the loader would report as damage."""


def fuzz(check: Callable[[bytes], None]) -> None:
    def on_alarm(*_: object) -> None:
        raise Hang

    def run_one(data: bytes) -> None:
        nonlocal runs
        runs, peak = runs + 1, _peak()
        signal.setitimer(signal.ITIMER_PROF, _MOST_SECONDS)
        try:
            check(data)
            assert _peak() - peak < _MOST_KILOBYTES, "runaway allocation"
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:
            _keep(data, error)
        if runs & (runs - 1) == 0 or runs % 4096 == 0 or time.process_time() > told[-1] + 1:
            told.append(time.process_time())
            print(f"fuzzed {told[-1] - told[0]:.1f} CPU seconds, {runs} inputs", file=sys.stderr)

    runs, told = 0, [time.process_time()]
    FINDINGS.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGPROF, on_alarm)
    atheris.Setup([*sys.argv, f"-artifact_prefix={FINDINGS}/"], run_one)
    atheris.Fuzz()


def _peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _keep(data: bytes, error: BaseException) -> None:
    """A kind of failure is an exception and the last line of ours that it passed."""
    frames = [one for one in traceback.extract_tb(error.__traceback__) if re.search("tablewood/|fuzz/", one.filename)]
    path = FINDINGS / f"{Path(frames[-1].filename).stem}-{frames[-1].lineno}-{type(error).__name__}"
    if not path.exists() or len(data) < path.stat().st_size:
        path.write_bytes(data)
        path.with_suffix(".txt").write_text("".join(traceback.format_exception(error)), errors="backslashreplace")
