"""The vectorised shortcut for text that has only one reading: plain numbers and ISO dates.

Whatever it leaves goes to the parsers in parsing/, which give the same value for everything that it takes.
"""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from tablewood.table.floats import as_floats, remainders_of
from tablewood.table.parsing.dates import DAY
from tablewood.table.parsing.numbers import EXACT
from tablewood.table.parsing.words import VALUE_GAPS
from tablewood.table.threads import each

_SAMPLE, _SPARSE_SAMPLE = 30, 1_000  # rows that choose the path; the values do not depend on it
_PLAIN = re.compile(r" *-?[0-9]+(\.[0-9]*)?(e[-+]?[0-9]+)? *", re.IGNORECASE)
_ISO = re.compile(
    r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}([T ])[0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,9})?"
    r"(Z|[-+](?:0[0-9]|1[0-5]):[0-5][0-9]|)"
)
_ISO_DAYS = re.compile(r"(?:[12][0-9]{3}-[0-9]{2}-[0-9]{2},)++")
CERTAIN_POINT = re.compile(r"^[-+]?([0-9]+\.([0-9]{0,2}|[0-9]{4,})|(0|[0-9]{4,})?\.[0-9]+)$")  # not 1.234, or 1234


class Plain(NamedTuple):
    numbers: np.ndarray
    spelled: pl.Series
    rest: pl.Series  # the cells that were not cast; null elsewhere
    remainders: np.ndarray | None = None
    moments: bool = False
    pointed: bool = False


def cast_plain(columns: dict[str, pl.Series]) -> dict[str, Plain]:
    """Cast the columns that look plain at the top. Those with zero-padded or doubtful numbers are left out."""
    n_rows = len(next(iter(columns.values()), ()))
    found = {name: one for name, one in zip(columns, each(_cast, columns.values(), n_rows), strict=True) if one}
    # A certain decimal point settles a column: beside it, 1.234 is a fraction and 007 is no code.
    unsettled = {name: one for name, one in found.items() if not one.pointed and not one.moments}
    may_be_padded = _have_leading_zeros({name: one.spelled for name, one in unsettled.items()})
    for (name, one), is_suspect in zip(unsettled.items(), may_be_padded, strict=True):
        if one.numbers.dtype.kind == "f" and one.spelled.str.contains(".", literal=True).any():
            found[name] = one._replace(pointed=True)
            if not one.spelled.str.contains(CERTAIN_POINT.pattern).any():
                del found[name]
        elif is_suspect and one.spelled.str.contains(r"^0[0-9]+$").any():
            del found[name]
    return found


def cast_days(texts: list[str]) -> np.ndarray | None:
    """The moments of distinct texts, if every one is a day such as 2024-01-31. Days repeat, so rows are not cast."""
    if not texts or not _ISO_DAYS.fullmatch(texts[0] + ","):
        return None
    if len(joined := ",".join(texts) + ",") != len("2024-01-31,") * len(texts) or not _ISO_DAYS.fullmatch(joined):
        return None
    try:
        return np.array(texts, "M8[D]").astype(np.float64) * DAY
    except ValueError:
        return None


def side_by_side(columns: dict[str, pl.Series]) -> pl.DataFrame:
    """One frame for one query, named by position."""
    return pl.DataFrame([column.alias(str(position)) for position, column in enumerate(columns.values())])


def _cast(column: pl.Series) -> Plain | None:
    sample = _values(column.head(_SAMPLE))
    if len(sample) < _SAMPLE / 3:
        sample = _values(column.head(_SPARSE_SAMPLE))[:_SAMPLE]
    if sample and (iso := _ISO.fullmatch(sample[0])):
        return _cast_moments(column, iso)
    if sum(map(bool, map(_PLAIN.fullmatch, sample))) <= 0.85 * len(sample):
        return None
    characters = "".join(sample)
    if " " in characters:
        column = column.str.strip_chars(" ")
    if "." not in characters:  # whole numbers are read three times as fast
        whole = column.cast(pl.Int64, strict=False)
        if not whole.has_nulls() and np.abs(numbers := whole.to_numpy(), dtype=np.float64).max() < EXACT:
            return Plain(numbers, column, column.clear())
    cast = column.cast(pl.Float64, strict=False)
    numbers, pointed = as_floats(cast), any(map(CERTAIN_POINT.fullmatch, map(str.strip, sample)))
    return Plain(numbers, column, _rest(column, cast), remainders_of(column, numbers), pointed=pointed)


def _values(top: pl.Series) -> list[str]:
    return [cell for cell in top.to_list() if cell and cell.strip().lower() not in VALUE_GAPS]


def _have_leading_zeros(columns: dict[str, pl.Series]) -> tuple[bool, ...]:
    """Seven times quicker than a regular expression."""
    if not columns:
        return ()
    cell = pl.all()
    return side_by_side(columns).select((cell.str.starts_with("0") & (cell.str.len_bytes() > 1)).any()).row(0)


def _cast_moments(column: pl.Series, iso: re.Match[str]) -> Plain:
    # Polars alone is too lenient: it would take 21-03-11 for the year 21.
    exact = pl.select(pl.when(column.str.contains(f"^{_ISO.pattern}$")).then(column)).to_series()
    zone = "%:z" if ":" in iso[2] else iso[2]
    moments = exact.str.to_datetime(f"%Y-%m-%d{iso[1]}%H:%M:%S%.f{zone}", time_unit="us", strict=False)
    return Plain(moments.dt.epoch("us").cast(pl.Float64).to_numpy(), column, _rest(column, moments), moments=True)


def _rest(column: pl.Series, cast: pl.Series) -> pl.Series:
    if cast.null_count() == column.null_count():
        return column.clear()
    return pl.select(pl.when(cast.is_null()).then(column)).to_series()
