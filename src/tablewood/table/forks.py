"""Polars' threads do not survive a fork: in a child whose parent had started them, any query waits for ever."""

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


@cache
def _polars_answers(process: int) -> bool:
    if process == _IMPORTED_BY and not _is_fork():
        return True
    probe = threading.Thread(target=_use_every_pool, daemon=True)
    probe.start()
    probe.join(_PATIENCE)
    return not probe.is_alive()


def _is_fork() -> bool:
    """Covers a child that imports tablewood only after the fork. Where the system cannot say, assume so."""
    try:
        return bool(int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[6]) & _FORKED_WITHOUT_EXEC)
    except (OSError, ValueError, IndexError):
        return hasattr(os, "fork")


def _use_every_pool() -> None:
    frame = pl.read_csv(b"a,b\n1,x\n2,y\n")
    frame.select(pl.all().sort()).lazy().unique().collect(engine="streaming")
