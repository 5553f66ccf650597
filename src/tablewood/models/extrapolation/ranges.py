"""The least and the greatest training value of each feature, and the new rows that lie outside them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tablewood.engine.threads import blocks, run_all
from tablewood.models.extrapolation.out_of_range import Beyond, OutOfRange, Unknown
from tablewood.table.applying import read_as_fitted
from tablewood.table.column import Column
from tablewood.table.encoders.derived import DerivedEncoder
from tablewood.table.encoders.text import UNKNOWN, TextEncoder
from tablewood.table.notices import Unseen
from tablewood.table.preparation import DateOrder
from tablewood.table.schema import Schema
from tablewood.table.stored import require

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

    def find(part: slice) -> np.ndarray:
        block = _rounded(matrix[part], dtype)
        return np.flatnonzero((block < low) | (block > high)) + part.start * len(low)

    parts = blocks(len(matrix), max(1, _CELLS_AT_ONCE // len(low))) or [slice(0, 0)]
    rows, features = np.divmod(np.concatenate(run_all(find, parts, threads)), len(low))
    order = np.argsort(features.astype(np.uint16), kind="stable")
    found = []
    for feature, own in enumerate(np.split(rows[order], np.bincount(features).cumsum()[:-1])):
        if len(own):
            values = _rounded(matrix[own, feature], dtype)
            found.append(Beyond(f"x{feature}", own, values, low[feature], high[feature]))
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
            if isinstance(encoder, DerivedEncoder):
                encoder.encode(columns, out)
            else:
                replace(encoder, parts=(part,)).encode(columns[encoder.name], out, Unseen())  # type: ignore[arg-type]
            low, high = ranges.low[index], ranges.high[index]
            rows = np.flatnonzero((out[0] < low) | (out[0] > high))
            yield Beyond(encoder.name, rows, out[0, rows], low, high, part, getattr(encoder, "offset", None))


def _unknown_levels(encoder: TextEncoder, column: Column) -> Unknown:
    keys = [None, *(column.keys or ())]  # the first is for a gap, which is never new
    cleaned = [key and encoder.clean(key) for key in keys] if encoder.placeholders else keys
    is_new = np.roll(encoder.lookups[0].find_all(cleaned) == UNKNOWN, -1)
    rows = np.flatnonzero(is_new[column.values]) if is_new.any() else np.empty(0, np.intp)
    return Unknown(encoder.name, rows, column.values[rows], column.cells.texts)


def _rounded(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    with np.errstate(over="ignore"):
        return values.astype(dtype, copy=False)
