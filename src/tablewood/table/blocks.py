"""Any table in blocks of rows, so that a file of any size takes little memory."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from tablewood.table.forks import require_polars
from tablewood.table.limits import check_width
from tablewood.table.sources import as_frame

BLOCK_ROWS = 100_000


class Blocks:
    """Frames of at most `rows` rows that, end to end, are what `as_frame` gives. Each loop starts from the top.

    There is always a block, and all have the same columns and types. A fault in a file is raised when it is reached.
    Workbooks, and JSON that is not in lines, can only be read whole.
    """

    def __init__(self, source: Any, *, sheet: str | int | None = None, rows: int = BLOCK_ROWS) -> None:
        self._rows = rows
        self.share_read = 0.0  # an estimate, up to the end of the latest block
        self._pieces: Iterable[tuple[pl.DataFrame, float]]
        if isinstance(source, (str, os.PathLike)):
            from tablewood.table.files.opening import FilePieces

            require_polars()
            self._pieces = FilePieces(source, sheet)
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
