"""The threads of Polars and OpenMP do not survive a fork: if the parent had started them, a child waits for ever."""

import os
import threading
from functools import cache
from pathlib import Path

import polars as pl

from tablewood.errors import TablewoodError

_IMPORTED_BY = os.getpid()
_FORKED_WITHOUT_EXEC = 0x40  # a process flag of Linux
_PATIENCE = 3.0  # seconds, for queries that take a millisecond


def require_polars() -> None:
    """Raise where Polars would hang."""
    if not _polars_answers(os.getpid()):
        raise TablewoodError(
            "Tables cannot be read in a process that was forked after its parent had used Polars. Start workers "
            'with multiprocessing.get_context("spawn") or with joblib\'s default backend, or pass numeric arrays.'
        )


def openmp_threads(wanted: int) -> int:
    """For LightGBM and PyTorch, which are safe with one."""
    return 1 if _is_fork(if_unknown=False) else wanted


@cache
def _polars_answers(process: int) -> bool:
    """`process` makes a child ask afresh."""
    if not _is_fork(if_unknown=hasattr(os, "fork")):
        return True
    probe = threading.Thread(target=_use_every_pool, daemon=True)
    probe.start()
    probe.join(_PATIENCE)
    return not probe.is_alive()


def _is_fork(if_unknown: bool) -> bool:
    """Only Linux can tell a child that imports tablewood after the fork."""
    if os.getpid() != _IMPORTED_BY:
        return True
    try:
        return bool(int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[6]) & _FORKED_WITHOUT_EXEC)
    except (OSError, ValueError, IndexError):
        return if_unknown


def _use_every_pool() -> None:
    frame = pl.read_csv(b"a,b\n1,x\n2,y\n")
    frame.select(pl.all().sort()).lazy().unique().collect(engine="streaming")
