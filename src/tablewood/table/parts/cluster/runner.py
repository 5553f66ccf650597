"""The passes over a table as tasks of a cluster."""

import operator
import os
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial, reduce
from typing import Any

import dask
import distributed
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.notices import notify, quietly
from tablewood.table.parts.cluster.sending import call, promise_of
from tablewood.table.parts.memory import Budget
from tablewood.table.parts.parts import Part, Parts, blocks_of

_JOINED_AT_ONCE = 8
_ONE_AT_A_TIME = threading.Lock()  # the budget is a process's, whatever its number of threads


class Cluster:
    """A `Runner`. Every result comes from a task, so whatever a worker loses is made again."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self._client, self._futures = parts, parts.client, weakref.WeakSet[Any]()

    def read(self, task: Callable[[pl.DataFrame, str], Any]) -> list[Any]:
        found = self._over_parts(partial(_each_block, task, self._parts.budget))
        counts, notices = zip(*self.fetch(self._map(_count_and_notices, found)), strict=True)
        for notice in dict.fromkeys(notice for some in notices for notice in some):
            notify(notice)
        places = [(one, index) for one, count in zip(found, counts, strict=True) for index in range(count)]
        return self._map(_block, *zip(*places, strict=True))

    def scan(self, task: Callable[[Iterable[pl.DataFrame], int], Any]) -> list[Any]:
        return self._over_parts(partial(_whole_part, task, self._parts.budget))

    def split(self, task: Any, count: int, *arguments: Sequence[Any]) -> list[list[Any]]:
        lists = self.run(task, *arguments)
        return [self._map(operator.getitem, lists, [index] * len(lists)) for index in range(count)]

    def fold(self, task: Any, join: Any, *arguments: Sequence[Any]) -> Any:
        found = arguments[0] if task is None else self.run(task, *arguments)
        while len(found) > 1:
            runs = [found[start : start + _JOINED_AT_ONCE] for start in range(0, len(found), _JOINED_AT_ONCE)]
            found = self.run(partial(reduce, join), runs)
        return next(self.fetch(found))

    def gather(self, task: Any, *arguments: Sequence[Any], size: int = 0) -> list[Any]:
        return self.run(partial(_alone, task), *arguments)

    def run(self, task: Any, *arguments: Sequence[Any]) -> list[Any]:
        return self._map(call, [self._share(task)] * len(arguments[0]), *arguments)

    def fetch(self, handles: Sequence[Any]) -> Iterator[Any]:
        try:
            for handle in handles:
                yield handle.result()
        except distributed.KilledWorker as error:
            raise TablewoodError(
                f"Workers kept dying on one task, most likely for lack of memory, under a budget of "
                f"{self._parts.budget}. Lower memory= / --memory, use smaller partitions, or give workers more."
            ) from error
        except CancelledError as error:
            raise TablewoodError(
                f"The Dask cluster gave up the work ({error!s:.200}). Check that its scheduler runs, and try again."
            ) from error

    def close(self) -> None:
        """Not by `Client.cancel`, on which the scheduler can fail and drop the client, with all that it persisted."""
        for future in list(self._futures):
            future.release()

    def _over_parts(self, task: Callable[[Part, int], Any]) -> list[Any]:
        shared = self._share(task)
        promises = [dask.delayed(call)(shared, part, index) for index, part in enumerate(self._parts.parts)]
        return self._kept(self._client.compute(promises))

    def _map(self, function: Any, *arguments: Sequence[Any]) -> list[Any]:
        return self._kept(self._client.map(function, *arguments, pure=False))

    def _share(self, task: Any) -> Any:
        """Each pass begins here. Dask cannot stop a running task, so an errand that is not wanted ends itself."""
        if self._parts.errand is not None and self._parts.errand.state == "cancelled":
            raise CancelledError
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._kept(self._client.compute([promise_of(task)]))[0]

    def _kept(self, futures: list[Any]) -> list[Any]:
        self._futures.update(futures)
        return futures


def _each_block(task: Any, budget: Budget, part: Part, _: int) -> tuple[list[Any], list[str]]:
    with quietly() as notices:
        return [task(block, part.name) for block in blocks_of(part, budget)], notices


def _count_and_notices(found: tuple[list[Any], list[str]]) -> tuple[int, list[str]]:
    return len(found[0]), found[1]


def _block(found: tuple[list[Any], list[str]], index: int) -> Any:
    return found[0][index]


def _whole_part(task: Any, budget: Budget, part: Part, index: int) -> Any:
    return task(Parts([part], budget), index)


def _alone(task: Any, *arguments: Any) -> Any:
    with _ONE_AT_A_TIME:
        return task(*arguments, threads=min(distributed.get_worker().state.nthreads, os.cpu_count() or 1))
