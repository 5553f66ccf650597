"""Delimited text at Polars' speed, where it is provable that Polars reads it as records.py would."""

import codecs

import numpy as np
import polars as pl

from tablewood.table.files.casting import Types, has_zero_padding
from tablewood.table.files.saved import CHUNK_BYTES
from tablewood.table.files.text import count_lines, count_of

# A longer run holds a huge line, which Polars would copy many times before it is refused.
_LONGEST_RUN = 4 * CHUNK_BYTES


def by_position(types: Types) -> dict[str, type[pl.DataType]]:
    return {f"column_{position}": dtype for position, dtype in enumerate(types)}


def read_regular(run: bytes, separator: str, types: Types) -> pl.DataFrame | None:
    """The rows of a run of lines, if each is whole and full. Polars pads short rows without a word."""
    if len(run) > _LONGEST_RUN:
        return None
    width = len(types)
    is_tidy = run.endswith(b"\n") and not run.endswith((b"\n\n", b"\n\r\n", b"\r\r\n"))
    data = run if is_tidy else run.rstrip(b"\r\n") + b"\n"
    if width == 1 or data.startswith(codecs.BOM_UTF8) or (b"\r" in data and count_lines(data) != count_of("\n", data)):
        return None
    characters = np.frombuffer(data, np.uint8)
    quotes = _quotes_of_cells(characters, separator) if b'"' in data else np.zeros(0, np.intp)
    if quotes is None or (pl.Int64 in types and has_zero_padding(data, separator)):
        return None
    try:
        quote = '"' if len(quotes) else None
        body = pl.read_csv(data, has_header=False, separator=separator, quote_char=quote, schema=by_position(types))
    except (pl.exceptions.PolarsError, OSError):  # the latter where the first cell looks like compressed data
        return None
    spare = count_of(separator, data) - body.height * (width - 1)
    if spare < 0 or (spare and not len(quotes)):
        return None
    if len(quotes) and body.to_series(-1).has_nulls():
        before = np.searchsorted(np.flatnonzero(characters == ord(separator)), quotes)
        if (before[1::2] - before[::2]).sum() != spare:  # the separators inside cells
            return None
    may_have_empty_text = (quotes[1::2] - quotes[::2] == 1).any()
    return (
        body.with_columns(pl.col(pl.String).replace("", None))
        if may_have_empty_text and _has_empty_text(body)
        else body
    )


def _quotes_of_cells(characters: np.ndarray, separator: str) -> np.ndarray | None:
    """Their positions. Empty if quotes are mere characters, as in 5" nail; None if not all are by the book."""
    quotes = np.flatnonzero(characters == ord('"'))
    before, after = characters[quotes - 1], characters[quotes + 1]  # the data ends in a line end, so both exist
    edges = list(f"{separator}\r\n".encode())
    # By the book, quotes open and close in turn, each at the edge of a cell or beside another.
    if len(quotes) % 2 == 0 and np.isin(np.append(before[::2], after[1::2]), [*edges, ord('"')]).all():
        return quotes
    return None if np.isin(before, [*edges, ord(" ")]).any() else quotes[:0]


def _has_empty_text(body: pl.DataFrame) -> bool:
    return any((column == "").any() for column in body.get_columns() if column.dtype == pl.String)
