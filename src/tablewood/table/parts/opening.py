"""Whether a source fits the memory budget, and if it does not, its parts."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

import polars as pl

from tablewood.notices import quietly
from tablewood.table.forks import require_polars
from tablewood.table.parts.memory import Budget, Memory, read_budget
from tablewood.table.parts.parts import Parts, Query
from tablewood.table.parts.sizes import file_size, fits, query_size
from tablewood.table.sources import is_dask

Result = TypeVar("Result")

_UNREAD = (str, os.PathLike, pl.LazyFrame, Parts)


def is_unread(source: Any) -> bool:
    """Whether its rows are elsewhere than in this process's memory."""
    return isinstance(source, _UNREAD) or is_dask(source)


def open_large(source: Any, memory: Memory, sheet: str | int | None = None, copies: float = 1.0) -> Parts | None:
    """None for a table that is in memory already, or whose fit would take no more than the budget `copies` times."""
    if isinstance(source, Parts):
        return source
    if is_dask(source):
        from tablewood.table.parts.cluster.frames import partitions_of

        return partitions_of(source, memory)
    if not is_unread(source):
        if memory is not None:
            read_budget(memory)
        return None
    require_polars()
    budget = read_budget(memory)
    room = budget.room / copies
    if isinstance(source, pl.LazyFrame):
        return None if fits([query_size(source, room)], room) else Parts([Query(source)], budget)
    from tablewood.table.parts.folders import list_files

    with quietly():
        files = list_files(source, sheet)
        if fits((file_size(file.path, room, len(files)) for file in files), room):
            return None
    return files_of(source, sheet, budget)


def on_a_worker(work: Callable[..., Result], parts: Parts, progress: Callable[..., object] | None = None) -> Result:
    """For parts that are far. See `run_errand`."""
    from tablewood.table.parts.cluster.errands import run_errand

    return run_errand(work, parts, progress)


def files_of(path: str | os.PathLike[str], sheet: str | int | None, budget: Budget) -> Parts:
    from tablewood.table.files.opening import has_semicolons
    from tablewood.table.parts.folders import check_headers, list_files

    check_headers(files := list_files(path, sheet))
    return Parts(files, budget, has_semicolons=files[0].path.is_file() and has_semicolons(files[0].path))


@contextmanager
def files_on_cluster(path: str | os.PathLike[str], address: str, memory: Memory, sheet: Any) -> Iterator[Parts]:
    from tablewood.table.parts.cluster.connecting import budget_on, connected

    parts = files_of(path, sheet, read_budget(memory))
    with connected(address) as client:
        yield replace(parts, budget=budget_on(client, memory), client=client)
