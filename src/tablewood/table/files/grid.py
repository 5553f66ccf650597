"""Rows of cells, before it is known which of them is the header."""

from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest

import polars as pl

from tablewood.table.parsing.numbers import numeric_value
from tablewood.table.parsing.words import VALUE_GAPS, fold

TOP_ROWS = 40  # the layout of a file is told from these

Row = Sequence[str | None]
Pieces = Callable[[], Iterator[pl.DataFrame]]  # each call reads the rows from the top, as one frame or more


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell and not cell.isspace()]


def is_word(cell: str | None) -> bool:
    """Whether a cell is neither a number nor a gap."""
    return cell is not None and numeric_value(cell) is None and fold(cell) not in VALUE_GAPS


def numeric_columns(rows: Sequence[Row]) -> list[int]:
    """The positions of the columns that have cells, and no word among them."""
    columns = enumerate(zip_longest(*rows))
    return [position for position, cells in columns if filled(cells) and not any(map(is_word, cells))]
