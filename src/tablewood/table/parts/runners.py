"""Running passes over a table's blocks. What a pass leaves for later ones stays where it was made, behind handles."""

import os
import pickle
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.parts.parts import Parts

Result = TypeVar("Result")
Handle = Any
Task = Callable[..., Any]

_BLOCKS_IN_A_TASK = 6  # the memory that a thread needs, with the blocks that wait for it


class Runner(Protocol):
    """Each argument of a pass is a list with an item for each task: a handle, or a small value.

    Tasks must be pure, since one whose result is lost runs again. Results are joined in the order of the blocks.
    """

    def read(self, task: Callable[[pl.DataFrame, str], Any]) -> list[Handle]:
        """`task` takes each block of the table, and the name of its part."""

    def scan(self, task: Callable[[Iterable[pl.DataFrame], int], Any]) -> list[Handle]:
        """`task` takes a run of blocks, which it may loop over again, and the number of that run."""

    def split(self, task: Task, count: int, *arguments: Sequence[Any]) -> list[list[Handle]]:
        """`task` returns `count` things, and each gets a list of handles."""

    def fold(self, task: Task | None, join: Callable[[Result, Result], Result], *arguments: Sequence[Any]) -> Result:
        """Without a task, what the handles stand for is joined."""

    def gather(self, task: Task, *arguments: Sequence[Any], size: int = 0) -> list[Handle]:
        """For tasks that need `size` bytes each, and whose arguments may be lists of handles. They get `threads=`."""

    def fetch(self, handles: Sequence[Handle]) -> Iterator[Any]: ...


@contextmanager
def running(parts: Parts, threads: int) -> Iterator[Runner]:
    """On leaving, whatever the passes left on disk or on workers is let go."""
    if parts.client is None:
        runner: Any = _Local(parts, threads)
    else:
        from tablewood.table.parts.cluster.runner import Cluster

        runner = Cluster(parts)
    try:
        yield runner
    finally:
        runner.close()


def in_turn(task: Callable[[Any], Result], items: Iterable[Any], threads: int) -> Iterator[Result]:
    """As `map`, on threads. Items are taken only as results are, so few are in memory at a time."""
    if threads < 2:
        yield from map(task, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(pool.submit(copy_context().run, task, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def spill_folder(mounts: Path = Path("/proc/mounts")) -> str:
    """Many Linux systems keep /tmp in memory, and /var/tmp for large files."""
    folder = tempfile.gettempdir()
    with suppress(OSError):
        if "TMPDIR" not in os.environ and f" {folder} tmpfs " in mounts.read_text() and os.access("/var/tmp", os.W_OK):
            return "/var/tmp"
    return folder


class _Spill:
    """A temporary file without a name, so that nothing is left behind even by a process that is killed."""

    def __init__(self) -> None:
        with _on_disk():
            self._file = tempfile.TemporaryFile(prefix="tablewood-", dir=spill_folder())  # noqa: SIM115
        self._turn = threading.Lock()
        self.close = weakref.finalize(self, self._file.raw.close if hasattr(self._file, "raw") else self._file.close)

    def keep(self, value: Any) -> "_Kept":
        with self._turn, _on_disk():
            start = self._file.seek(0, 2)
            pickle.dump(value, self._file, protocol=5)
            self._file.flush()
        return _Kept(self, start)

    def load(self, start: int) -> Any:
        with self._turn:
            self._file.seek(start)
            return pickle.load(self._file)


class _Kept(NamedTuple):
    spill: _Spill
    start: int


@contextmanager
def _on_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TablewoodError(
            f"Cannot keep the table's typed cells in {spill_folder()}: {error.strerror or error}. Free space "
            "there, or name another folder in the environment variable TMPDIR."
        ) from error


def _load(item: Any) -> Any:
    if isinstance(item, list):
        return list(map(_load, item))
    return item.spill.load(item.start) if isinstance(item, _Kept) else item


class _Local:
    def __init__(self, parts: Parts, threads: int) -> None:
        self._parts, self._threads, self._spills = parts, threads, weakref.WeakSet[_Spill]()
        self._width = min(threads, parts.budget.room // (_BLOCKS_IN_A_TASK * parts.budget.for_block))

    def read(self, task: Callable[[pl.DataFrame, str], Any]) -> list[Handle]:
        keep = self._new_spill().keep
        return list(in_turn(lambda named: keep(task(named[1], named[0])), self._parts.named_blocks(), self._width))

    def scan(self, task: Callable[[Iterable[pl.DataFrame], int], Any]) -> list[Handle]:
        return [task(self._parts, 0)]

    def split(self, task: Task, count: int, *arguments: Sequence[Any]) -> list[list[Handle]]:
        keep = self._new_spill().keep
        found = list(self._each(lambda *values: list(map(keep, task(*values))), arguments, self._width))
        return [[handles[index] for handles in found] for index in range(count)]

    def fold(self, task: Task | None, join: Callable[[Result, Result], Result], *arguments: Sequence[Any]) -> Result:
        return reduce(join, self.fetch(arguments[0]) if task is None else self._each(task, arguments, self._width))

    def gather(self, task: Task, *arguments: Sequence[Any], size: int = 0) -> list[Handle]:
        """Tasks run side by side only where there is memory for that, and a few threads for each."""
        keep, fitting = self._new_spill().keep, self._parts.budget.for_sample // max(size, 1)
        together = max(1, min(self._threads // 4, fitting, len(arguments[0])))
        return list(self._each(lambda *one: keep(task(*one, threads=self._threads // together)), arguments, together))

    def fetch(self, handles: Sequence[Handle]) -> Iterator[Any]:
        return map(_load, handles)

    def close(self) -> None:
        for spill in list(self._spills):
            spill.close()

    def _each(self, task: Task, arguments: Sequence[Sequence[Any]], threads: int) -> Iterator[Any]:
        return in_turn(lambda items: task(*map(_load, items)), zip(*arguments, strict=True), threads)

    def _new_spill(self) -> _Spill:
        self._spills.add(spill := _Spill())
        return spill
