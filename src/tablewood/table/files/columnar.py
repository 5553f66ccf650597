"""Parquet and Feather."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from tablewood.table.files.grid import Pieces
from tablewood.table.files.saved import SavedFile

COLUMNAR_STARTS = b"PAR1", b"ARROW1"
PIECE_BYTES = 64 * 2**20

_TRIAL_ROWS = 1_000
_CELL_BYTES = 16  # what a cell of text takes beside its characters


def open_columnar(saved: SavedFile) -> Pieces:
    is_parquet = saved.start.startswith(b"PAR1")
    if saved.is_held and is_parquet and not saved.is_packed:
        with open(saved.path, "rb") as file:
            return partial(iter, [pl.read_parquet(file)])
    if saved.is_held:
        data = b"".join(saved.chunks())
        return partial(iter, [pl.read_parquet(data) if is_parquet else pl.read_ipc(data)])
    scan = pl.scan_parquet if is_parquet else pl.scan_ipc
    return partial(_slices, saved, scan(saved.unpack_to_disk().absolute(), glob=False, hive_partitioning=False))


def _slices(saved: SavedFile, table: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """Each slice is a query of its own, since the pages that a query has mapped stay in memory until it ends."""
    rows, trial = table.select(pl.len()).collect().item(), table.head(_TRIAL_ROWS).collect()
    step = int(PIECE_BYTES / (trial.estimated_size() / max(trial.height, 1) + _CELL_BYTES * trial.width + 1)) + 1
    for start in range(0, max(rows, 1), step):
        saved.share_read = min((start + step) / max(rows, 1), 1.0)
        yield table.slice(start, step).collect()
