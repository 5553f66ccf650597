"""Work on the columns of a long table side by side. NumPy and Polars release the GIL."""

from collections.abc import Callable, Iterable

import polars as pl

from tablewood.threads import Item, Result, run_all

_FROM_ROWS = 50_000  # shorter columns spend their time in Python
_MOST_THREADS = 8  # each holds a few arrays as long as the table


def each(work: Callable[[Item], Result], items: Iterable[Item], n_rows: int) -> list[Result]:
    """The results in order, or the first error. It takes as many threads as Polars does."""
    if n_rows < _FROM_ROWS:
        return list(map(work, items))
    return run_all(work, list(items), min(pl.thread_pool_size(), _MOST_THREADS))
