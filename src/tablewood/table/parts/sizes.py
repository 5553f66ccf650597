"""How much memory the fit of a table would take, judged without reading it."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import polars as pl

from tablewood.table.parts.parts import querying

# What a forest's fit takes in memory: raw cells, typed cells, a matrix with a feature or two for each, and its ranks.
_CELL_BYTES, _ROW_BYTES, _COPIES_OF_TEXT = 40, 400, 2
_TREE_BYTES, _MOST_TREE_ROWS = 400, 500_000  # for each row, up to the most that a tree draws by default
_LONG_CELL = 5_000  # bytes. Where cells of this length would fit, their true length is not looked at.
_TRIAL_ROWS, _TRIAL_BYTES = 1_000, 2**18
_WORKBOOK_CELL = 5  # bytes, in the file

Size = tuple[float, float]  # rows, and the bytes that fitting takes for their cells


def fits(sizes: Iterable[Size], room: float) -> bool:
    rows = taken = 0.0
    for more_rows, cells in sizes:
        rows, taken = rows + more_rows, taken + cells + more_rows * _ROW_BYTES
        if taken + min(rows, _MOST_TREE_ROWS) * _TREE_BYTES > room:
            return False
    return True


def query_size(query: pl.LazyFrame, room: float, of: int = 1) -> Size:
    """Rows are counted only as far as could fit. It is one `of` so many that share the room."""
    with querying():
        width = len(query.collect_schema())
        most = int(room / (width * _CELL_BYTES + _ROW_BYTES)) + 1
        rows = query.head(most).select(pl.len()).collect(engine="streaming").item()
        if rows * width * _LONG_CELL < room / of:
            return rows, rows * width * _CELL_BYTES
        trial = query.head(_TRIAL_ROWS).collect(engine="streaming")
    return rows, rows * (width * _CELL_BYTES + _COPIES_OF_TEXT * trial.estimated_size() / max(len(trial), 1))


def file_size(path: Path, room: float, of: int) -> Size:
    """An estimate from its beginning. Whatever is wrong with the file is left for its reader to say."""
    from tablewood.table.files.columnar import COLUMNAR_STARTS
    from tablewood.table.files.saved import SavedFile

    with suppress(Exception):
        if not path.is_file():  # a pipe can be read only once
            return 0, 0
        if (saved := SavedFile(path, is_held=False)).is_workbook:
            return 0, path.stat().st_size / _WORKBOOK_CELL * _CELL_BYTES
        if saved.start.startswith(COLUMNAR_STARTS):
            scan = pl.scan_parquet if saved.start.startswith(b"PAR1") else pl.scan_ipc
            return query_size(scan(saved.unpack_to_disk(), glob=False, hive_partitioning=False), room, of)
        chunk = next(saved.chunks())
        size, start = len(chunk) / saved.share_read, chunk[:_TRIAL_BYTES]
        lines = max(start.count(b"\n"), start.count(b"\r"))
        cells = lines + max(start.count(separator) for separator in b",;\t|")
        return lines * size / len(start), cells * size / len(start) * _CELL_BYTES + size * (1 + _COPIES_OF_TEXT)
    return 0, 0
