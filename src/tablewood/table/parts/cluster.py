"""The passes as tasks of a Dask cluster. Nothing else imports Dask."""

import operator
import os
import pickle
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial, reduce
from itertools import repeat
from typing import Any
from uuid import uuid4

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.parts.memory import Budget, Memory, read_budget
from tablewood.table.parts.parts import Held, Part, Parts, blocks_of
from tablewood.version import __version__

try:
    import dask
    import distributed
except ImportError as error:
    raise TablewoodError("Work on a cluster needs Dask. Install it with: pip install 'tablewood[dask]'") from error

PATIENCE = 5  # seconds, for a scheduler to answer and for a first worker to join
_JOINED_AT_ONCE = 8
_ONE_AT_A_TIME = threading.Lock()  # the budget is a process's, whatever its number of threads


@contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        client = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise TablewoodError(
            f"No Dask scheduler answers at {address} ({error!s:.200}). Check the address, which looks like "
            "tcp://10.0.0.5:8786, and that `dask scheduler` runs there."
        ) from None
    with client:
        yield client


def budget_on(client: Any, memory: Memory) -> Budget:
    """Each worker's, once the cluster is known to be fit for work."""
    if memory is not None:
        read_budget(memory)
    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError:
        raise TablewoodError("The Dask cluster has no workers. Start some, or wait until they have joined.") from None

    def version() -> str:  # sent by value, so that it also runs where tablewood is missing
        try:
            return __import__("tablewood").__version__
        except ImportError:
            return "none"

    for address, found in {"the scheduler": client.run_on_scheduler(version), **client.run(version)}.items():
        _require_version(__version__, found, address)
    limits = [worker["memory_limit"] for worker in client.scheduler_info(n_workers=-1)["workers"].values()]
    return read_budget(memory, min(filter(None, limits), default=None))


def partitions_of(frame: Any, memory: Memory) -> Parts:
    if frame.ndim != 2:
        raise TablewoodError("X is a Dask Series. Give a Dask DataFrame; .to_frame() makes one.")
    try:
        client = distributed.get_client()
    except ValueError:
        raise TablewoodError(
            "A Dask DataFrame needs a running client. Start one first: `client = dask.distributed.Client()` uses this "
            "machine, and `Client(ADDRESS)` a cluster."
        ) from None
    parts = [dask.delayed(Held)(one, f"partition {index}") for index, one in enumerate(frame.to_delayed())]
    return Parts(parts, budget_on(client, memory), client)


def with_series(frame: Any, values: dict[str, Any], names: dict[str, str]) -> Any:
    """The frame with more columns. They are matched row by row, as in memory, so their partitions must be alike."""
    for option, series in values.items():
        if getattr(series, "npartitions", None) != frame.npartitions or series.ndim != 1:
            raise TablewoodError(
                f"With a Dask DataFrame, {option} is the name of a column, or a Dask Series with the same partitions."
            )
        beside = partial(_beside, name=names[option], option=option)
        frame = frame.map_partitions(beside, series, meta=beside(frame._meta, series._meta))
    return frame


def lazily(task: Callable[[Any], Any], frame: Any) -> Any:
    """A Dask collection of `task`'s pandas result for each partition."""
    promise = dask.delayed(_unpacked)(pickle.dumps(task, 5), __version__, dask_key_name=f"tablewood-{uuid4().hex}")
    return frame.map_partitions(_ask, promise, meta=task(frame._meta))


class Cluster:
    """A `Runner`. Every result comes from a task, and none is scattered, so whatever a worker loses is made again."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self._client, self._futures = parts, parts.client, weakref.WeakSet[Any]()

    def read(self, task: Callable[[pl.DataFrame, str], Any]) -> list[Any]:
        lists = self._over_parts(partial(_each_block, task, self._parts.budget))
        counts = list(self.fetch(self._map(len, lists)))
        places = [(one, index) for one, count in zip(lists, counts, strict=True) for index in range(count)]
        return self._map(operator.getitem, *zip(*places, strict=True))

    def scan(self, task: Callable[[Iterable[pl.DataFrame], int], Any]) -> list[Any]:
        return self._over_parts(partial(_whole_part, task, self._parts.budget))

    def split(self, task: Any, count: int, *arguments: Sequence[Any]) -> list[list[Any]]:
        lists = self._run(task, *arguments)
        return [self._map(operator.getitem, lists, [index] * len(lists)) for index in range(count)]

    def fold(self, task: Any, join: Any, *arguments: Sequence[Any]) -> Any:
        found = arguments[0] if task is None else self._run(task, *arguments)
        while len(found) > 1:
            runs = [found[start : start + _JOINED_AT_ONCE] for start in range(0, len(found), _JOINED_AT_ONCE)]
            found = self._run(partial(reduce, join), runs)
        return next(self.fetch(found))

    def gather(self, task: Any, *arguments: Sequence[Any], size: int = 0) -> list[Any]:
        return self._run(partial(_alone, task), *arguments)

    def fetch(self, handles: Sequence[Any]) -> Iterator[Any]:
        try:
            for handle in handles:
                yield handle.result()
        except distributed.KilledWorker as error:
            raise TablewoodError(
                f"Workers kept dying on one task, most likely for lack of memory, under a budget of "
                f"{self._parts.budget}. Lower memory= / --memory, use smaller partitions, or give workers more."
            ) from error

    def close(self) -> None:
        with suppress(Exception):  # a cluster that is gone holds nothing
            self._client.cancel(list(self._futures))

    def _over_parts(self, task: Callable[[Part, int], Any]) -> list[Any]:
        shared = self._share(task)
        promises = [dask.delayed(_call)(shared, part, index) for index, part in enumerate(self._parts.parts)]
        self._futures.update(futures := self._client.compute(promises))
        return futures

    def _run(self, task: Any, *arguments: Sequence[Any]) -> list[Any]:
        return self._map(_call, list(repeat(self._share(task), len(arguments[0]))), *arguments)

    def _map(self, function: Any, *arguments: Sequence[Any]) -> list[Any]:
        self._futures.update(futures := self._client.map(function, *arguments, pure=False))
        return futures

    def _share(self, task: Any) -> Any:
        """A task may hold a vocabulary or a model, so it is sent once."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._map(_unpacked, [pickle.dumps(task, 5)], [__version__])[0]


class _Sent:
    """A task, which checks on every worker that it reaches, also on one that joined late."""

    def __init__(self, task: Any, version: str, size: int) -> None:
        self.task, self.version, self._size = task, version, size

    def __sizeof__(self) -> int:
        return self._size


def _unpacked(data: bytes, version: str) -> _Sent:
    _require_version(version, __version__, "a worker")
    return _Sent(pickle.loads(data), version, len(data))


def _call(sent: _Sent, *arguments: Any) -> Any:
    _require_version(sent.version, __version__, "a worker")
    return sent.task(*arguments)


def _ask(partition: Any, sent: _Sent) -> Any:
    return _call(sent, partition)


def _require_version(mine: str, theirs: str, where: str) -> None:
    if theirs != mine:
        found = "no tablewood" if theirs == "none" else f"tablewood {theirs}"
        raise TablewoodError(
            f"The cluster has {found} on {where}, and this process has {mine}. Install the same version on the "
            f"scheduler and on every worker: pip install 'tablewood[dask]=={mine}'"
        )


def _each_block(task: Any, budget: Budget, part: Part, _: int) -> list[Any]:
    return [task(block, part.name) for block in blocks_of(part, budget)]


def _whole_part(task: Any, budget: Budget, part: Part, index: int) -> Any:
    return task(Parts([part], budget), index)


def _alone(task: Any, *arguments: Any) -> Any:
    with _ONE_AT_A_TIME:
        return task(*arguments, threads=min(distributed.get_worker().state.nthreads, os.cpu_count() or 1))


def _beside(partition: Any, series: Any, name: str, option: str) -> Any:
    if not partition.index.equals(series.index):
        raise TablewoodError(f"The rows of {option} are not those of X. Make it a column of X, and give its name.")
    return partition.assign(**{name: series.array})
