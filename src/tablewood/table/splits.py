"""Ways to hold rows out for validation.

`valid_size` is a share of the rows (a float) or a number of rows (an int). Where rows must stay together, the
validation part is as near to that size as they allow. Neither part is ever empty.
"""

import datetime
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from tablewood.errors import TablewoodError
from tablewood.table.distinct import distinct_objects, distinct_texts
from tablewood.table.floats import any_of
from tablewood.table.forks import require_polars
from tablewood.table.frames import from_values, is_arrow_text
from tablewood.table.parsing.words import spell

_MOST_SORTED = 50_000  # texts; sorting a million takes five times as long as the rest of a split


class Split(NamedTuple):
    """Row positions, each in rising order."""

    train: np.ndarray
    valid: np.ndarray


def random_split(n_rows: int, valid_size: float = 0.2, random_state: int | None = 0) -> Split:
    held, wanted = np.zeros(_row_count(n_rows), bool), _rows_wanted(valid_size, n_rows)
    held[np.random.default_rng(random_state).choice(n_rows, wanted, replace=False, shuffle=False)] = True
    return _split(held)


def last_rows_split(n_rows: int, valid_size: float = 0.2) -> Split:
    """Hold out the end of the table."""
    rows = np.arange(_row_count(n_rows))
    return Split(*np.split(rows, [n_rows - _rows_wanted(valid_size, n_rows)]))


def grouped_split(groups: ArrayLike, valid_size: float = 0.2, random_state: int | None = 0) -> Split:
    """Hold out whole groups, drawn at random. The rows without a group count as one more."""
    codes = group_codes(groups)
    order = np.random.default_rng(random_state).permutation(codes.max(initial=-1) + 1)
    return _hold_out_highest(order.astype(np.int32).take(codes), valid_size, "groups")


def time_split(times: ArrayLike, valid_size: float = 0.2) -> Split:
    """Hold out the latest rows. Equal times stay together, and a row without a time is in neither part."""
    instants = _instants(times)
    known = np.flatnonzero(~gaps) if (gaps := np.isnan(instants)).any() else None
    instants = instants.view(np.int64) if instants.dtype.kind in "Mm" else instants
    split = _hold_out_highest(instants if known is None else instants[known], valid_size, "different times")
    return split if known is None else Split(known[split.train], known[split.valid])


def stratified_split(labels: ArrayLike, valid_size: float = 0.2, random_state: int | None = 0) -> Split:
    """Hold out the same share of each class, to within a row. Every class keeps a row for training."""
    codes = group_codes(labels)
    wanted = _rows_wanted(valid_size, len(codes))
    order = np.random.default_rng(random_state).permutation(len(codes))
    narrow = codes.astype(np.min_scalar_type(codes.max()))  # 16 bits or fewer are sorted by counting
    order = order[np.argsort(narrow[order], kind="stable")]
    # With the classes laid end to end, evenly spaced picks give each its share.
    held = np.zeros(len(codes), bool)
    held[picks := order[((np.arange(wanted) + 0.5) * len(codes) / wanted).astype(np.intp)]] = True
    counts = np.bincount(codes)
    emptied = np.bincount(narrow[picks], minlength=len(counts)) == counts
    held[order[np.cumsum(counts)[emptied] - 1]] = False
    if not held.any():
        raise TablewoodError(
            f"No row can be held out: there are {len(counts):,} classes in {len(codes):,} rows, and each must keep "
            "one for training. Check that this column holds classes, or add rows."
        )
    return _split(held)


def _split(held: np.ndarray) -> Split:
    return Split(np.flatnonzero(~held), np.flatnonzero(held))


def _hold_out_highest(values: np.ndarray, valid_size: float, units: str) -> Split:
    """Rows of equal value stay together."""
    if len(values) < 2 or not any_of(lambda part: part != values[0], values):
        raise TablewoodError(f"A split needs at least two {units}. Add rows, or split in another way.")
    wanted = _rows_wanted(valid_size, len(values))
    border = np.partition(values, -wanted)[-wanted]
    choices = [held for held in (values >= border, values > border) if 0 < np.count_nonzero(held) < len(held)]
    # Nearest by odds: half of the rows are nearer to a fifth than a handful is.
    counts = np.array([wanted, *map(np.count_nonzero, choices)])
    odds = counts / (len(values) - counts)
    return _split(choices[np.abs(np.log(odds[1:] / odds[0])).argmin()])


def _row_count(n_rows: int) -> int:
    if not isinstance(n_rows, int | np.integer) or n_rows < 0:
        raise TablewoodError(f"This split takes a number of rows, such as len(table); got {n_rows!r:.60}.")
    return n_rows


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
    """Codes from 0, none skipped: in sorted order, or for very many texts in the order of appearance."""
    column = from_values(values) if is_arrow_text(values) else values
    if isinstance(column, pl.Series) and column.dtype in (pl.String, pl.Categorical, pl.Enum):
        require_polars()
        distinct, codes = distinct_texts(column)
    elif (column := _column(column)).dtype.kind in "OUT":
        distinct, codes = distinct_objects(column.tolist())
    elif column.dtype.kind in "biu" and len(column) and 0 <= column.min() <= column.max() <= 4 * len(column):
        small = column.astype(np.intp, copy=False)
        return (np.cumsum(np.bincount(small) > 0) - 1).take(small)
    else:
        return np.unique(column, return_inverse=True)[1]
    if len(distinct) > _MOST_SORTED and (isinstance(column, pl.Series) or set(map(type, distinct)) == {str}):
        return np.where(codes < 0, len(distinct), codes).astype(np.intp)
    # Objects may mix text with numbers and gaps, which cannot be sorted together.
    texts = ["None" if spell(value) is None else str(value) for value in distinct] + ["None"] * bool((codes < 0).any())
    places = {text: place for place, text in enumerate(sorted(set(texts)))}
    return np.array([places[text] for text in texts], np.intp).take(codes)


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
