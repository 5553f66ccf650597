"""Columns of numbers as float64, without losing what they were."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from tablewood.table.parsing.numbers import EXACT

SHORT_ROWS = 20_000  # columns with fewer are worked on together
_TOP = 500
_RUN = 2**15  # values whose temporaries stay in the cache
# A float32's exponent leaves two choices for its leading decimal place, and one comparison picks between them.
_PLACES = np.floor((np.arange(256) - 127) * np.log10(2)).astype(np.intp)
_NEXT_POWERS = 10.0 ** (_PLACES + 1)
_SCALES = 10.0 ** np.stack([6 - _PLACES, 5 - _PLACES], axis=1).clip(0, 22).ravel()  # all exact
_SHORT_SCALES = 1e4, 1e3, 1e2, 1e1, 1.0  # just below 0.001, two decimals of seven digits can share a float32


def widen(values: np.ndarray) -> np.ndarray:
    """A float32 becomes the decimal of seven digits that it was read from: 0.1, not 0.10000000149."""
    if values.dtype == np.float64:
        return values
    if values.dtype != np.float32:
        with np.errstate(all="ignore"):
            return values.astype(np.float64)
    _widen_into(values, wide := np.empty(len(values)))
    return wide


def widen_together(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Columns of float32, in shape (columns, rows). Short ones, one by one, would spend their time in Python."""
    wide = np.empty((len(columns), len(columns[0]) if columns else 0))
    step = max(_RUN // max(wide.shape[1], 1), 1)
    for start in range(0, len(columns), step):
        _widen_into(np.concatenate(columns[start : start + step]), wide[start : start + step].reshape(-1))
    return wide


def _widen_into(narrow: np.ndarray, out: np.ndarray) -> None:
    with np.errstate(all="ignore"):
        for start in range(0, len(narrow), _RUN):
            run = narrow[start : start + _RUN], out[start : start + _RUN]
            if not _widen_short(*run):
                _widen_any(*run)


def _widen_short(narrow: np.ndarray, out: np.ndarray) -> bool:
    """As `_widen_any`, at a fifth of the cost, if all have so few decimals that one scale serves them."""
    largest = np.fmax.reduce(np.abs(narrow))
    scale = next((scale for scale in _SHORT_SCALES if largest * scale < 1e7), None)
    if scale is None:
        return False
    whole = np.rint(narrow * scale)
    if np.count_nonzero((whole / scale).view(np.uint32) != narrow.view(np.uint32)):  # as bits, a gap equals itself
        return False
    np.divide(whole, scale, out=out, dtype=np.float64)
    return True


def _widen_any(narrow: np.ndarray, out: np.ndarray) -> None:
    out[:] = narrow
    exponents = (narrow.view(np.uint32) >> 23).astype(np.uint8).astype(np.intp)
    scale = _SCALES.take(2 * exponents + (np.abs(out) >= _NEXT_POWERS.take(exponents)))
    short = out * scale
    np.rint(short, out=short)
    short /= scale
    np.putmask(out, short.astype(np.float32) == narrow, short)


def as_floats(column: pl.Series) -> np.ndarray:
    """With NaN for null. On a long column, filling them first is several times quicker."""
    return (column.fill_null(np.nan) if column.has_nulls() and len(column) > _RUN else column).to_numpy()


def has_fractions(values: np.ndarray | None) -> bool:
    return values is not None and values.dtype.kind == "f" and any_of(lambda part: part > np.floor(part), values)


def has_gaps(values: np.ndarray) -> bool:
    """A minimum is NaN if any value is, and takes one pass with no temporary."""
    return values.dtype.kind == "f" and len(values) > 0 and math.isnan(np.minimum.reduce(values))


def any_of(test: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> bool:
    """One cell often settles it, and the top of a column usually does."""
    if len(values) and test(values[-1]):
        return True
    return bool(np.count_nonzero(test(values[:_TOP])) or np.count_nonzero(test(values[_TOP:])))


def remainders_of(exact: pl.Series, numbers: np.ndarray) -> np.ndarray | None:
    """What rounding to `numbers` took off the integers in `exact`; None where none is large enough to lose any."""
    if not len(numbers) or not max(np.fmax.reduce(numbers), -np.fmin.reduce(numbers)) >= EXACT:
        return None
    lost = exact.cast(pl.Int128, strict=False) - pl.Series(numbers).cast(pl.Int128, strict=False)
    return lost.fill_null(0).cast(pl.Float64).to_numpy()
