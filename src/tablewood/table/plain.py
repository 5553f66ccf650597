"""The vectorised shortcut for text that has only one reading: plain numbers and ISO dates.

Whatever it leaves goes to the parsers in parsing/, which give the same value for everything that it takes.
"""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from tablewood.table.parsing.numbers import EXACT
from tablewood.table.parsing.words import VALUE_GAPS

_SAMPLE = 30  # rows that choose the path; the values do not depend on it
_PLAIN = re.compile(r" *-?[0-9]+(\.[0-9]*)?(e[-+]?[0-9]+)? *", re.IGNORECASE)
_ISO = re.compile(
    r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}([T ])[0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,9})?(Z|[-+][01][0-9]:[0-5][0-9]|)"
)
_CERTAIN_POINT = r"^[-+]?(\d+\.(\d{0,2}|\d{4,})|(0|\d{4,})?\.\d+)$"  # not 1.234, which may be 1234
_POWERS = 10.0 ** np.arange(23)  # all exact


class Plain(NamedTuple):
    numbers: np.ndarray
    rest: pl.Series  # the cells that were not cast; null elsewhere
    remainders: np.ndarray | None = None
    moments: bool = False
    pointed: bool = False


def cast_plain(columns: dict[str, pl.Series]) -> dict[str, Plain]:
    """Cast the columns that look plain at the top. Those with zero-padded or doubtful numbers are left out."""
    found, numeric, padded = {}, {}, set()
    for name, column in columns.items():
        sample = [cell for cell in column.head(_SAMPLE).to_list() if cell]
        sample = [cell for cell in sample if cell.strip().lower() not in VALUE_GAPS]
        if sample and (iso := _ISO.fullmatch(sample[0])):
            found[name] = _cast_moments(column, iso)
        elif sum(1 for cell in sample if _PLAIN.fullmatch(cell)) > 0.85 * len(sample):
            numeric[name] = column
            if any(cell != cell.strip() for cell in sample):
                padded.add(name)
    numeric |= {name: numeric[name].str.strip_chars(" ") for name in padded}
    return found | _cast_numbers(numeric) if numeric else found


def side_by_side(columns: dict[str, pl.Series]) -> pl.DataFrame:
    """One frame for one query, named by position."""
    return pl.DataFrame([column.alias(str(position)) for position, column in enumerate(columns.values())])


def remainders_of(exact: pl.Series, numbers: np.ndarray) -> np.ndarray | None:
    """What rounding to `numbers` took off the integers in `exact`; None where none is large enough to lose any."""
    if not len(numbers) or not max(np.fmax.reduce(numbers), -np.fmin.reduce(numbers)) >= EXACT:
        return None
    lost = exact.cast(pl.Int128, strict=False) - pl.Series(numbers).cast(pl.Int128, strict=False)
    return lost.fill_null(0).cast(pl.Float64).to_numpy()


def widen(values: np.ndarray) -> np.ndarray:
    """Floats as float64. A float32 becomes the decimal that it was read from: 0.1, not 0.10000000149."""
    wide = values.astype(np.float64, copy=False)
    if values.dtype != np.float32:
        return wide
    with np.errstate(all="ignore"):
        scale = _POWERS.take((6 - np.floor(np.log10(np.abs(wide)))).astype(np.intp), mode="clip")
        short = np.rint(wide * scale) / scale
        return np.where(short.astype(np.float32) == values, short, wide)


def _cast_numbers(columns: dict[str, pl.Series]) -> dict[str, Plain]:
    frame, cell = side_by_side(columns), pl.all()
    cast = frame.select(cell.cast(pl.Float64, strict=False)).get_columns()
    dotted = frame.select(cell.str.contains(".", literal=True).any()).row(0)
    zero_padded = frame.select(cell.str.contains(r"^0[0-9]+$").any()).row(0)
    found = {}
    for (name, column), numbers, has_dot, has_zeros in zip(columns.items(), cast, dotted, zero_padded, strict=True):
        pointed = has_dot and any(part.str.contains(_CERTAIN_POINT).any() for part in (column.head(_SAMPLE), column))
        if not has_zeros and pointed == has_dot:
            values = numbers.to_numpy()
            found[name] = Plain(values, _rest(column, numbers), remainders_of(column, values), pointed=pointed)
    return found


def _cast_moments(column: pl.Series, iso: re.Match[str]) -> Plain:
    # Polars alone is too lenient: it would take 21-03-11 for the year 21.
    exact = pl.select(pl.when(column.str.contains(f"^{_ISO.pattern}$")).then(column)).to_series()
    zone = "%:z" if ":" in iso[2] else iso[2]
    moments = exact.str.to_datetime(f"%Y-%m-%d{iso[1]}%H:%M:%S%.f{zone}", time_unit="us", strict=False)
    return Plain(moments.dt.epoch("us").cast(pl.Float64).to_numpy(), _rest(column, moments), moments=True)


def _rest(column: pl.Series, cast: pl.Series) -> pl.Series:
    if cast.null_count() == column.null_count():
        return column.clear()
    return pl.select(pl.when(cast.is_null()).then(column)).to_series()
