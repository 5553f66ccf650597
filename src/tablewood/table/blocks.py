"""Any table in blocks of rows, so that a file of any size takes little memory."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from tablewood.table.forks import require_polars
from tablewood.table.limits import check_width
from tablewood.table.parts.memory import read_budget
from tablewood.table.parts.parts import Parts, Query
from tablewood.table.sources import as_frame

BLOCK_ROWS = 100_000


class _Unmeasured:
    """Pieces of a table whose length is not known."""

    def __init__(self, frames: Iterable[pl.DataFrame]) -> None:
        self._frames = frames

    def __iter__(self) -> Iterator[tuple[pl.DataFrame, float]]:
        return ((frame, 0.0) for frame in self._frames)


class Blocks:
    """Frames of at most `rows` rows that, end to end, are what `as_frame` gives. Each loop starts from the top.

    There is always a block. All have the same columns, and in one file the same types. A fault is raised when met.
    Workbooks, and JSON that is not in lines, can only be read whole.
    """

    def __init__(self, source: Any, *, sheet: str | int | None = None, rows: int = BLOCK_ROWS) -> None:
        self._rows = rows
        self.share_read = 0.0  # an estimate, up to the end of the latest block
        self._pieces: Iterable[tuple[pl.DataFrame, float]]
        if isinstance(source, (str, os.PathLike)):
            from tablewood.table.files.opening import FilePieces
            from tablewood.table.parts.folders import FolderPieces, names_many

            require_polars()
            self._pieces = (FolderPieces if names_many(source) else FilePieces)(source, sheet)
        elif isinstance(source, Parts) or (isinstance(source, pl.LazyFrame) and sheet is None):
            self._pieces = _Unmeasured(
                source if isinstance(source, Parts) else Parts([Query(source)], read_budget(None))
            )
        else:
            self._pieces = [(as_frame(source, sheet=sheet), 1.0)]

    def __iter__(self) -> Iterator[pl.DataFrame]:
        is_empty, before, of_outer_loop = True, 0.0, self.share_read
        for piece, share in self._pieces:
            check_width(piece.width)
            for start in range(0, piece.height, self._rows):
                is_empty = False
                self.share_read = before + (share - before) * min((start + self._rows) / piece.height, 1)
                yield piece.slice(start, self._rows)
            before = share
        if is_empty:
            self.share_read = 1.0
            yield piece
        self.share_read = of_outer_loop
