"""The least and the greatest training value of each feature, and the new rows that lie outside them."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tablewood.models.extrapolation.out_of_range import Beyond, OutOfRange, Unknown
from tablewood.table.applying import read_as_fitted
from tablewood.table.column import Column
from tablewood.table.encoders.derived import DerivedEncoder
from tablewood.table.encoders.number import NumberEncoder
from tablewood.table.encoders.text import UNKNOWN, TextEncoder
from tablewood.table.notices import Unseen
from tablewood.table.preparation import DateOrder
from tablewood.table.schema import Schema
from tablewood.table.stored import require
from tablewood.threads import blocks, run_all

_AMOUNTS = ("value", "log", "elapsed")  # other parts, such as a month, come round again
_CELLS_AT_ONCE = 1 << 16
_LONG_RUN = 1024  # NumPy reduces across rows slowly unless each is about this long


class Ranges(NamedTuple):
    """In the training matrix's own type; NaN for a feature that had only gaps."""

    low: np.ndarray
    high: np.ndarray

    def widened(self, matrix: np.ndarray) -> "Ranges":
        other = learn_ranges(matrix)
        return Ranges(np.fmin(self.low, other.low), np.fmax(self.high, other.high))

    def check(self, width: int) -> None:
        require(all(end.dtype in (np.float32, np.float64) and len(end) == width for end in self), "a range is missing")


def learn_ranges(matrix: np.ndarray) -> Ranges:
    n_rows, width = matrix.shape
    together = _LONG_RUN // width
    if matrix.flags.c_contiguous and 1 < together < n_rows // 4:
        whole = n_rows - n_rows % together
        ends = learn_ranges(matrix[:whole].reshape(-1, together * width))
        matrix = np.vstack([*(end.reshape(together, width) for end in ends), matrix[whole:]])
    return Ranges(np.fmin.reduce(matrix), np.fmax.reduce(matrix))


def outside_in_array(ranges: Ranges, matrix: np.ndarray, threads: int) -> OutOfRange:
    # Both sides are rounded to the coarser type, so that 0.1 is not below its own float32.
    dtype = min(matrix.dtype, ranges.low.dtype)
    low, high = (_rounded(end, dtype) for end in ranges)

    # NumPy compares slowly along short rows, so it is given several as one.
    width = len(low)
    together = max(1, _LONG_RUN // width) if len(matrix) >= _LONG_RUN * 4 else 1

    def find(part: slice) -> np.ndarray:
        block = _rounded(matrix[part], dtype)
        times = math.gcd(len(block), together)
        block, lows, highs = block.reshape(-1, times * width), np.tile(low, times), np.tile(high, times)
        return np.flatnonzero((block < lows) | (block > highs)) + part.start * width

    parts = blocks(len(matrix), together * max(1, _CELLS_AT_ONCE // (together * width))) or [slice(0, 0)]
    rows, features = np.divmod(np.concatenate(run_all(find, parts, threads)), width)
    order = np.argsort(features.astype(np.uint16), kind="stable")
    rows, values = rows[order], _rounded(matrix[rows, features], dtype)[order]
    found = [
        Beyond(f"x{feature}", rows[start:end], values[start:end], low[feature], high[feature])
        for feature, (start, end) in enumerate(pairwise([0, *np.bincount(features).cumsum().tolist()]))
        if start < end
    ]
    return OutOfRange(len(matrix), tuple(found))


def outside_in_table(ranges: Ranges, schema: Schema, X: Any, date_order: DateOrder) -> OutOfRange:
    """One column at a time, so the whole matrix is never made."""
    columns, n_rows = read_as_fitted(X, schema.readings, schema.input_columns, date_order)
    found = (one for one in _each_column(ranges, schema, columns, n_rows) if len(one.rows))
    return OutOfRange(n_rows, tuple(found))


def _each_column(ranges: Ranges, schema: Schema, columns: dict[str, Column], n_rows: int) -> Iterator[Beyond | Unknown]:
    amounts = {one.column: (index, one.part) for index, one in enumerate(schema.features) if one.part in _AMOUNTS}
    out = np.empty((1, n_rows))
    for encoder in (*schema.encoders, *schema.derived):
        if isinstance(encoder, TextEncoder):
            if not encoder.is_free_text:
                yield _unknown_levels(encoder, columns[encoder.name].as_levels())
        elif encoder.name in amounts:
            index, part = amounts[encoder.name]
            low, high, values = ranges.low[index], ranges.high[index], out[0]
            if isinstance(encoder, DerivedEncoder):
                encoder.encode(columns, out)
            elif isinstance(encoder, NumberEncoder) and encoder.is_plain:
                encoder.check(column := columns[encoder.name])
                values = column.values.astype(np.float64, copy=False)
            else:
                replace(encoder, parts=(part,)).encode(columns[encoder.name], out, Unseen())  # type: ignore[arg-type]
            if len(rows := ((values < low) | (values > high)).nonzero()[0]):
                yield Beyond(encoder.name, rows, values[rows], low, high, part, getattr(encoder, "offset", None))


def _unknown_levels(encoder: TextEncoder, column: Column) -> Unknown:
    keys = [None, *(column.keys or ())]  # the first is for a gap, which is never new
    cleaned = [key and encoder.clean(key) for key in keys] if encoder.placeholders else keys
    is_new = np.roll(encoder.lookups[0].find_all(cleaned) == UNKNOWN, -1)
    rows = np.flatnonzero(is_new[column.values]) if is_new.any() else np.empty(0, np.intp)
    return Unknown(encoder.name, rows, column.values[rows], column.cells.texts)


def _rounded(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    with np.errstate(over="ignore"):
        return values.astype(dtype, copy=False)
