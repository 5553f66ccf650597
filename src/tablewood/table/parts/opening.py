"""Whether a source fits the memory budget, and if it does not, its parts."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.notices import quietly
from tablewood.table.forks import require_polars
from tablewood.table.frames import from_values
from tablewood.table.parts.memory import Budget, Memory, read_budget
from tablewood.table.parts.parts import Held, Part, Parts, Query
from tablewood.table.sources import as_frame, is_dask

# What a forest's fit takes in memory: raw cells, typed cells, a matrix with a feature or two for each, and its ranks.
_CELL_BYTES, _ROW_BYTES, _COPIES_OF_TEXT = 40, 400, 2
_TREE_BYTES, _MOST_TREE_ROWS = 400, 500_000  # for each row, up to the most that a tree draws by default
_LONG_CELL = 5_000  # bytes. Where cells of this length would fit, their true length is not looked at.
_TRIAL_ROWS, _TRIAL_BYTES = 1_000, 2**18

_UNREAD = (str, os.PathLike, pl.LazyFrame, Parts)


def is_unread(source: Any) -> bool:
    """Whether its rows are elsewhere than in this process's memory."""
    return isinstance(source, _UNREAD) or is_dask(source)


def open_large(source: Any, memory: Memory, sheet: str | int | None = None, copies: float = 1.0) -> Parts | None:
    """None for a table that is in memory already, or whose fit would take no more than the budget `copies` times."""
    if isinstance(source, Parts):
        return source
    if is_dask(source):
        from tablewood.table.parts.cluster import partitions_of

        return partitions_of(source, memory)
    if not is_unread(source):
        if memory is not None:
            read_budget(memory)
        return None
    require_polars()
    budget = read_budget(memory)
    room = budget.room / copies
    if isinstance(source, pl.LazyFrame):
        return None if _fits([_query_size(source, room)], room) else Parts([Query(source)], budget)
    from tablewood.table.parts.folders import list_files

    with quietly():
        if _fits((_file_size(file.path, room) for file in list_files(source, sheet)), room):
            return None
    return files_of(source, sheet, budget)


def files_of(path: str | os.PathLike[str], sheet: str | int | None, budget: Budget) -> Parts:
    from tablewood.table.parts.folders import check_headers, list_files

    check_headers(files := list_files(path, sheet))
    return Parts(files, budget)


@contextmanager
def files_on_cluster(path: str | os.PathLike[str], address: str, memory: Memory, sheet: Any) -> Iterator[Parts]:
    from tablewood.table.parts.cluster import budget_on, connected

    parts = files_of(path, sheet, read_budget(memory))
    with connected(address) as client:
        yield replace(parts, budget=budget_on(client, memory), client=client)


def with_columns(source: Any, memory: Memory, given: dict[str, Any]) -> tuple[Parts | None, dict[str, str]]:
    """As `open_large`, and the column that holds each of `given`: values are set beside the table's own columns."""
    values = {option: one for option, one in given.items() if not isinstance(one, str | None)}
    names = {option: f"\0{option}" if option in values else one for option, one in given.items() if one is not None}
    if values and is_dask(source):
        from tablewood.table.parts.cluster import with_series

        return open_large(with_series(source, values, names), memory), names
    if (parts := open_large(source, memory)) is None or not values:
        return parts, names
    return replace(parts, beside={names[option]: _as_part(one, option) for option, one in values.items()}), names


def _as_part(values: Any, option: str) -> Part:
    if is_dask(values):
        raise TablewoodError(f"{option} is a Dask collection, and X is not. Give X as a Dask DataFrame too.")
    is_table = isinstance(values, pl.LazyFrame) or len(getattr(values, "shape", ())) == 2
    table: Any = values if is_table else {option: from_values(values) if hasattr(values, "__len__") else []}
    width = len(table.collect_schema()) if isinstance(table, pl.LazyFrame) else (table := as_frame(table)).width
    if width != 1:
        raise TablewoodError(f"{option} should be one column, but has {width}. Select one.")
    return Query(table, option) if isinstance(table, pl.LazyFrame) else Held(table, option)


Size = tuple[float, float]  # rows, and the bytes that fitting takes for their cells


def _fits(sizes: Iterable[Size], room: float) -> bool:
    rows = taken = 0.0
    for more_rows, cells in sizes:
        rows, taken = rows + more_rows, taken + cells + more_rows * _ROW_BYTES
        if taken + min(rows, _MOST_TREE_ROWS) * _TREE_BYTES > room:
            return False
    return True


def _query_size(query: pl.LazyFrame, room: float) -> Size:
    """Rows are counted only as far as could fit."""
    try:
        width = len(query.collect_schema())
        most = int(room / (width * _CELL_BYTES + _ROW_BYTES)) + 1
        rows = query.head(most).select(pl.len()).collect(engine="streaming").item()
        if rows * width * _LONG_CELL < room:
            return rows, rows * width * _CELL_BYTES
        trial = query.head(_TRIAL_ROWS).collect(engine="streaming")
    except (pl.exceptions.PolarsError, OSError) as error:
        raise TablewoodError(f"The LazyFrame's query fails: {error!s:.400}") from error
    return rows, rows * (width * _CELL_BYTES + _COPIES_OF_TEXT * trial.estimated_size() / max(len(trial), 1))


def _file_size(path: Any, room: float) -> Size:
    """An estimate from its beginning. Whatever is wrong with the file is left for its reader to say."""
    from tablewood.table.files.columnar import COLUMNAR_STARTS
    from tablewood.table.files.saved import SavedFile

    with suppress(Exception):
        if not path.is_file() or (saved := SavedFile(path, is_held=False)).is_workbook:  # a pipe can be read only once
            return 0, 0
        if saved.start.startswith(COLUMNAR_STARTS):
            scan = pl.scan_parquet if saved.start.startswith(b"PAR1") else pl.scan_ipc
            return _query_size(scan(saved.unpack_to_disk(), glob=False, hive_partitioning=False), room)
        chunk = next(saved.chunks())
        size, start = len(chunk) / saved.share_read, chunk[:_TRIAL_BYTES]
        lines = max(start.count(b"\n"), start.count(b"\r"))
        cells = lines + max(start.count(separator) for separator in b",;\t|")
        return lines * size / len(start), cells * size / len(start) * _CELL_BYTES + size * (1 + _COPIES_OF_TEXT)
    return 0, 0
