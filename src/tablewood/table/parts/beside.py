"""A table with values for its rows that are given apart from it, such as y.

LazyFrames that go together run as one query, since each run of a join or a grouping gives its rows in another order.
"""

from dataclasses import replace
from typing import Any

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.frames import from_values
from tablewood.table.parts.memory import Memory
from tablewood.table.parts.opening import open_large
from tablewood.table.parts.parts import Held, Part, Parts, Query, querying
from tablewood.table.sources import as_frame, is_dask


def with_columns(source: Any, memory: Memory, given: dict[str, Any]) -> tuple[Parts | None, dict[str, str]]:
    """As `open_large`, and the column that holds each of `given`: values are set beside the table's own columns."""
    values = {option: one for option, one in given.items() if not isinstance(one, str | None)}
    names = {option: f"\0{option}" if option in values else one for option, one in given.items() if one is not None}
    if values and is_dask(source):
        from tablewood.table.parts.cluster.frames import with_series

        return open_large(with_series(source, values, names), memory), names
    if (lazy := _lazy_among(values)) and isinstance(source, pl.LazyFrame):
        columns = (values.pop(option).select(pl.first().alias(names[option])) for option in lazy)
        source = pl.concat([source, *columns], how="horizontal")
    if (parts := open_large(source, memory)) is None or not values:
        return parts, names
    return replace(parts, beside={names[option]: _as_part(one, option) for option, one in values.items()}), names


def in_one_run(source: Any, **given: Any) -> list[Any]:
    """For a table that is to be read whole: it and `given`, with any LazyFrames among `given` collected."""
    if lazy := _lazy_among(given):
        with querying():
            frames = pl.collect_all([*map(given.__getitem__, lazy), *[source] * isinstance(source, pl.LazyFrame)])
        given |= {option: frame.to_series() for option, frame in zip(lazy, frames, strict=False)}
        source = frames[-1] if isinstance(source, pl.LazyFrame) else source
    return [source, *given.values()]


def _lazy_among(given: dict[str, Any]) -> list[str]:
    lazy = [option for option, one in given.items() if isinstance(one, pl.LazyFrame)]
    for option in lazy:
        with querying():
            _require_one(len(given[option].collect_schema()), option)
    return lazy


def _as_part(values: Any, option: str) -> Part:
    if is_dask(values):
        raise TablewoodError(f"{option} is a Dask collection, and X is not. Give X as a Dask DataFrame too.")
    if isinstance(values, pl.LazyFrame):
        return Query(values, option)
    is_table = len(getattr(values, "shape", ())) == 2
    table = as_frame(values if is_table else {option: from_values(values) if hasattr(values, "__len__") else []})
    _require_one(table.width, option)
    return Held(table, option)


def _require_one(width: int, option: str) -> None:
    if width != 1:
        raise TablewoodError(f"{option} should be one column, but has {width}. Select one.")
