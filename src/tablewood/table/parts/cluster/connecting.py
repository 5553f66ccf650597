"""Reaching a cluster, and finding out whether it is fit for work."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import distributed

from tablewood.errors import TablewoodError
from tablewood.table.parts.cluster.sending import require_version
from tablewood.table.parts.memory import Budget, Memory, in_words, least_budget, read_budget
from tablewood.version import __version__

PATIENCE = 5  # seconds, for a scheduler to answer and for a first worker to join
_USABLE = 0.8  # of a worker's limit. Past it Dask pauses the worker, for good if nothing can be written to disk.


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


def current_client() -> Any:
    try:
        return distributed.get_client()
    except ValueError:
        raise TablewoodError(
            "A Dask DataFrame needs a running client. Start one first: `client = dask.distributed.Client()` uses this "
            "machine, and `Client(ADDRESS)` a cluster."
        ) from None


def budget_on(client: Any, memory: Memory) -> Budget:
    """Each worker's, once the cluster is known to be fit for work."""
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
        require_version(__version__, found, address)
    limits = [worker["memory_limit"] for worker in client.scheduler_info(n_workers=-1)["workers"].values()]
    if (limit := min(filter(None, limits), default=None)) is None:
        return read_budget(memory)
    if limit * _USABLE < least_budget():
        raise TablewoodError(
            f"A worker's memory_limit of {in_words(limit)} is too small to work in. Give each at least "
            f"{in_words(least_budget() / _USABLE)}, as by starting fewer workers with more threads."
        )
    return Budget(min(read_budget(memory, limit).total, int(limit * _USABLE)))
