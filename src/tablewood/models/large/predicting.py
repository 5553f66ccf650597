"""Asking a model about a table of any size: block by block, or lazily for a Dask DataFrame."""

from collections.abc import Iterable, Iterator
from copy import copy
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from tablewood.models.blend.members import takes_typed_rows
from tablewood.models.settings import thread_count
from tablewood.table.applying import read_blocks_as_fitted
from tablewood.table.notices import Unseen, counting_unseen, warn_of_unseen
from tablewood.table.parts.memory import Memory, read_budget, total_memory
from tablewood.table.parts.opening import open_large
from tablewood.table.parts.runners import in_turn
from tablewood.table.reading import Reading
from tablewood.table.sources import is_dask

_BLOCK_VALUES = 2**23  # of the matrix that is made from a block


def ask_unread(model: Any, method: Any, X: Any, *arguments: Any, **options: Any) -> Any:
    """`method` is the model's, for a table in memory."""
    model._check_fitted()
    if is_dask(X):
        from tablewood.table.parts.cluster.frames import lazily

        return lazily(partial(_as_pandas, with_threads(model, 1), method.__name__, arguments, options), X)
    if (parts := open_large(X, memory_of(model))) is None:
        return method(model, X, *arguments, **options)

    def answer(fed: tuple[pl.DataFrame, Any]) -> tuple[np.ndarray, Unseen]:
        with counting_unseen(unseen := Unseen()):
            return method(model, fed[1], *arguments, **options), unseen

    # One block is read while another is predicted.
    answers, unseen = zip(*in_turn(answer, rows_for(model, parts), min(thread_count(model.n_jobs), 2)), strict=True)
    warn_of_unseen(sum(unseen, Unseen()))
    return np.concatenate(answers)


def memory_of(model: Any) -> Memory:
    """The budget under which a model reads new rows: its own, unless that was meant for a larger machine."""
    if model.memory is not None:
        return model.memory if read_budget(model.memory).total <= total_memory() else None
    return model.sampling_ and min(model.sampling_.memory, read_budget(None).total)


def rows_for(
    model: Any, blocks: Iterable[pl.DataFrame], more: dict[str, Reading] | None = None
) -> Iterator[tuple[pl.DataFrame, Any]]:
    """Each block, or slices of it, beside its rows as the model would read them in the whole table.

    Where those are typed, they also have `more` columns.
    """
    size = _rows_at_once(model)
    if not takes_typed_rows(model):
        yield from ((block[start:][:size],) * 2 for block in blocks for start in range(0, len(block) or 1, size))
        return
    readings = (more or {}) | model.schema_.readings
    names = list(dict.fromkeys([*model.schema_.input_columns, *readings]))
    for block, typed in read_blocks_as_fitted(blocks, readings, names, model.date_order):
        slices = np.array_split(np.arange(len(block)), len(block) // size + 1)
        if len(slices) == 1:
            yield block, typed
        else:
            yield from ((block.slice(rows[0], len(rows)), typed.take(rows)) for rows in slices)


def with_threads(model: Any, threads: int | None) -> Any:
    """A copy that shares what was learned. A worker has a task on each of its threads, so each task gets one."""
    model = copy(model)
    if hasattr(model, "n_jobs"):
        model.n_jobs = threads
    if hasattr(model, "members_"):
        model.members_ = [with_threads(member, threads) for member in model.members_]
    return model


def _rows_at_once(model: Any) -> int:
    return _BLOCK_VALUES // (model._width + model._n_outputs) + 1


def _as_pandas(model: Any, method: str, arguments: tuple[Any, ...], options: dict[str, Any], partition: Any) -> Any:
    import pandas as pd

    ask, size = getattr(model, method), _rows_at_once(model)
    slices = (partition.iloc[start : start + size] for start in range(0, len(partition) or 1, size))
    values = np.concatenate([ask(rows, *arguments, **options) for rows in slices])
    if values.ndim == 1:
        return pd.Series(values, partition.index, name=model.target_name_ or "prediction")
    return pd.DataFrame(values, partition.index, ["low", "high"] if method == "predict_interval" else model.classes_)
