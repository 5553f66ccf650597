"""Work on the columns of a long table side by side. NumPy and Polars release the GIL."""

from collections.abc import Callable, Iterable
from threading import Thread
from typing import TypeVar

import polars as pl

_FROM_ROWS = 50_000  # shorter columns spend their time in Python
_MOST_THREADS = 8  # each holds a few arrays as long as the table

Item = TypeVar("Item")
Result = TypeVar("Result")


def each(work: Callable[[Item], Result], items: Iterable[Item], n_rows: int) -> list[Result]:
    """The results in order, or the first error. It takes as many threads as Polars does."""
    if n_rows < _FROM_ROWS or (threads := min(pl.thread_pool_size(), _MOST_THREADS)) == 1:
        return list(map(work, items))
    waiting = enumerate(list(items))  # each thread takes the next item
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}

    def run() -> None:
        for place, item in waiting:
            try:
                results[place] = work(item)
            except BaseException as error:
                errors[place] = error
            if errors:
                return

    # The caller works too: woken for each result of a pool, it would take the GIL from those that work.
    others = [Thread(target=run) for _ in range(threads - 1)]
    for thread in others:
        thread.start()
    run()
    for thread in others:
        thread.join()
    if errors:
        raise errors[min(errors)]
    return [results[place] for place in range(len(results))]
