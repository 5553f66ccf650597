"""Columns of a text file that Polars can read straight as numbers, with the values that their text would be given."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from tablewood.table.files.grid import Row
from tablewood.table.names import simplest
from tablewood.table.plain import CERTAIN_POINT
from tablewood.table.preparation import EVERY_OTHER

Types = list[type[pl.DataType]]

_WHOLE = re.compile(r"(?:-?[0-9]++|,)*+")
_PLAIN = re.compile(r"[-+.e,0-9]*")
_ZERO_PADDED = re.compile(r"(?:^|,)0[0-9]")
_RUN = 2**17  # bytes whose temporaries stay in the cache


def choose_types(names: Sequence[str], top: Sequence[Row], as_written: Collection[str]) -> Types:
    """From the first rows. A later cell that does not fit has the whole file read as text."""
    kept, types, has_codes = set(map(simplest, as_written)), list[type[pl.DataType]](), False
    for name, cells in zip(names, zip(*top, strict=True), strict=True):
        joined = ",".join(cells)
        has_codes = has_codes or bool(_ZERO_PADDED.search(joined))
        is_plain = _PLAIN.fullmatch(joined) and joined.count(",") == len(cells) - 1 and any(cells)
        if not is_plain or EVERY_OTHER in kept or (kept and simplest(name) in kept):
            types.append(pl.String)
        elif "." in joined:
            types.append(pl.Float64 if any(map(CERTAIN_POINT.fullmatch, cells)) else pl.String)
        else:
            types.append(pl.Int64 if _WHOLE.fullmatch(joined) else pl.String)
    # Whole numbers need a search of the file for codes such as 020, which pays only where they are many.
    if has_codes or types.count(pl.Int64) * 3 < len(types):
        return [pl.String if dtype is pl.Int64 else dtype for dtype in types]
    return types


def has_zero_padding(data: bytes, separator: str) -> bool:
    """Whether any cell starts as 020 does."""
    characters = np.frombuffer(data, np.uint8)
    for start in range(0, len(data), _RUN):
        run = characters[start : start + _RUN + 2]
        before, is_padded = run[:-2], (run[1:-1] == ord("0")) & (run[2:] - ord("0") < 10)
        if (is_padded & ((before == ord(separator)) | (before <= ord('"')))).any():  # a line end, a space or a quote
            return True
    return data[:1] == b"0" and data[1:2].isdigit()
