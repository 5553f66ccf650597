"""Ways to hold rows out for validation.

`valid_size` is a share of the rows (a float) or a number of rows (an int). Where rows must stay together, the
validation part is as near to that size as they allow. Neither part is ever empty.
"""

import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tablewood.errors import TablewoodError


class Split(NamedTuple):
    """Row positions, each in rising order."""

    train: np.ndarray
    valid: np.ndarray


def random_split(n_rows: int, valid_size: float = 0.2, random_state: int | None = 0) -> Split:
    return _hold_out_highest(np.random.default_rng(random_state).permutation(n_rows), valid_size, "rows")


def last_rows_split(n_rows: int, valid_size: float = 0.2) -> Split:
    """Hold out the end of the table."""
    return _hold_out_highest(np.arange(n_rows), valid_size, "rows")


def grouped_split(groups: ArrayLike, valid_size: float = 0.2, random_state: int | None = 0) -> Split:
    """Hold out whole groups, drawn at random. The rows without a group count as one more."""
    codes = group_codes(groups)
    order = np.random.default_rng(random_state).permutation(codes.max(initial=-1) + 1)
    return _hold_out_highest(order[codes], valid_size, "groups")


def time_split(times: ArrayLike, valid_size: float = 0.2) -> Split:
    """Hold out the latest rows. Equal times stay together, and a row without a time is in neither part."""
    instants = _instants(times)
    known = np.flatnonzero(~np.isnan(instants))
    train, valid = _hold_out_highest(group_codes(instants[known]), valid_size, "different times")
    return Split(known[train], known[valid])


def stratified_split(labels: ArrayLike, valid_size: float = 0.2, random_state: int | None = 0) -> Split:
    """Hold out the same share of each class, to within a row. Every class keeps a row for training."""
    codes = group_codes(labels)
    wanted = _rows_wanted(valid_size, len(codes))
    order = np.random.default_rng(random_state).permutation(len(codes))
    order = order[np.argsort(codes[order], kind="stable")]
    # With the classes laid end to end, evenly spaced picks give each its share.
    held = np.zeros(len(codes), bool)
    held[order[((np.arange(wanted) + 0.5) * len(codes) / wanted).astype(np.intp)]] = True
    counts = np.bincount(codes)
    emptied = np.bincount(codes[held], minlength=len(counts)) == counts
    held[order[np.cumsum(counts)[emptied] - 1]] = False
    if not held.any():
        raise TablewoodError(
            f"No row can be held out: there are {len(counts):,} classes in {len(codes):,} rows, and each must keep "
            "one for training. Check that this column holds classes, or add rows."
        )
    return Split(np.flatnonzero(~held), np.flatnonzero(held))


def _hold_out_highest(ranks: np.ndarray, valid_size: float, units: str) -> Split:
    """`ranks` run from 0 with none skipped; rows of equal rank stay together."""
    rows_above = len(ranks) - np.cumsum(np.bincount(ranks))[:-1]
    if len(rows_above) == 0:
        raise TablewoodError(f"A split needs at least two {units}. Add rows, or split in another way.")
    held = ranks > np.abs(rows_above - _rows_wanted(valid_size, len(ranks))).argmin()
    return Split(np.flatnonzero(~held), np.flatnonzero(held))


def _rows_wanted(valid_size: float, n_rows: int) -> int:
    if n_rows < 2:
        raise TablewoodError(f"A split needs at least two rows; there are {n_rows}.")
    if isinstance(valid_size, int | np.integer) and 0 < valid_size < n_rows:
        return int(valid_size)
    if isinstance(valid_size, float | np.floating) and 0 < valid_size < 1:
        return min(max(round(valid_size * n_rows), 1), n_rows - 1)
    raise TablewoodError(
        f"valid_size must be a share between 0 and 1, or a number of rows from 1 to {n_rows - 1:,}; got {valid_size!r}."
    )


def _column(values: ArrayLike) -> np.ndarray:
    column = np.asarray(values)
    if column.ndim != 1:
        raise TablewoodError(f"A split needs a column with one value for each row; got shape {column.shape}.")
    return column


def group_codes(values: ArrayLike) -> np.ndarray:
    column = _column(values)
    # Objects may mix text with gaps, which cannot be sorted together.
    return np.unique(column.astype(str) if column.dtype == object else column, return_inverse=True)[1]


def _instants(times: ArrayLike) -> np.ndarray:
    column = _column(times)
    if column.dtype.kind in "iufMm":
        return column
    # Text is refused: in alphabetical order, 1/5/2012 comes before 11/16/2006.
    for value in column.tolist():
        if value is not None and not isinstance(value, datetime.date):
            raise TablewoodError(
                f"A time split needs dates or numbers, and got {value!r}. Convert the column first, or give its name "
                "to tw.fit as time=."
            )
    return np.array([_in_utc(value) for value in column], "datetime64[us]")


def _in_utc(value: datetime.date | None) -> datetime.date | None:
    if value != value:  # pandas' NaT
        return None
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        return value.astimezone(datetime.UTC).replace(tzinfo=None)
    return value
