"""Threads made per operation. Nothing is shared between calls, so concurrent callers and forks are safe."""

import threading
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")


def run_all(
    task: Callable[[Item], Result], items: Sequence[Item], threads: int, stop: np.ndarray | None = None
) -> list[Result]:
    """Run `task` on every item, and return the results in the items' order, or raise the earliest item's error.

    The calling thread works too, and waits for the tasks that have begun even after an error, so tasks must be short.
    For long tasks give a `stop_flag()`: the calling thread then only waits, gives up at the first error, and sets the
    flag, which tasks may watch.
    """
    caller_works = stop is None
    flag = stop_flag() if stop is None else stop
    results: list[Any] = [None] * len(items)
    errors: list[tuple[int, BaseException]] = []
    waiting = iter(range(len(items)))

    def work() -> None:
        # An item that was taken is always run, so none before a failed one is skipped.
        while not flag[0] and (index := next(waiting, None)) is not None:
            try:
                results[index] = task(items[index])
            except BaseException as error:
                errors.append((index if isinstance(error, Exception) else -1, error))  # Ctrl-C comes first
                flag[0] = True

    workers = [threading.Thread(target=work, daemon=True) for _ in range(min(threads, len(items)) - caller_works)]
    try:
        for worker in workers:
            worker.start()
        if caller_works:
            work()
        for worker in workers:
            while worker.is_alive() and (caller_works or not errors):
                worker.join(0.1)  # On Windows a wait without a timeout cannot be interrupted.
    finally:
        flag[0] = True
    if errors:
        raise min(errors, key=itemgetter(0))[1]
    return results


def stop_flag() -> np.ndarray:
    return np.zeros(1, np.bool_)


def blocks(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `count` items."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
