"""A Dask DataFrame as the parts of a table, and lazy answers about it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask

from tablewood.errors import TablewoodError
from tablewood.table.parts.cluster.connecting import budget_on, current_client
from tablewood.table.parts.cluster.sending import Sent, call, promise_of
from tablewood.table.parts.memory import Memory
from tablewood.table.parts.parts import Held, Parts


def partitions_of(frame: Any, memory: Memory) -> Parts:
    _require_frame(frame)
    client = current_client()
    parts = [dask.delayed(Held)(one, f"partition {index}") for index, one in enumerate(frame.to_delayed())]
    return Parts(parts, budget_on(client, memory), client)


def with_series(frame: Any, values: dict[str, Any], names: dict[str, str]) -> Any:
    """The frame with more columns. They are matched row by row, as in memory, so their partitions must be alike."""
    _require_frame(frame)
    for option, series in values.items():
        if getattr(series, "npartitions", None) != frame.npartitions or not hasattr(series, "to_frame"):
            raise TablewoodError(
                f"With a Dask DataFrame, {option} is the name of a column, or a Dask Series with the same partitions."
            )
        beside = partial(_beside, name=names[option], option=option)
        frame = frame.map_partitions(beside, series, meta=beside(frame._meta, series._meta))
    return frame


def lazily(task: Callable[[Any], Any], frame: Any) -> Any:
    """A Dask collection of `task`'s pandas result for each partition."""
    _require_frame(frame)
    return frame.map_partitions(_ask, promise_of(task), meta=task(frame._meta))


def _require_frame(frame: Any) -> None:
    if frame.ndim != 2:
        raise TablewoodError("X is a Dask Series. Give a Dask DataFrame; .to_frame() makes one.")


def _ask(partition: Any, sent: Sent) -> Any:
    return call(sent, partition)


def _beside(partition: Any, series: Any, name: str, option: str) -> Any:
    if not partition.index.equals(series.index):
        raise TablewoodError(f"The rows of {option} are not those of X. Make it a column of X, and give its name.")
    return partition.assign(**{name: series.array})
