"""A column's share of gaps and its number of distinct values, without the cost of a profile."""

import numpy as np

from tablewood.table.column import Column


def extent(column: Column) -> tuple[float, int]:
    if column.keys is None:
        return extent_of_numbers(column.values)
    used = np.flatnonzero(counts := column.cells.counts())
    keys = np.array(column.keys, object)[used]
    return 1 - int(counts[used[keys.astype(bool)]].sum()) / len(column), len(set(keys) - {None, ""})


def extent_of_numbers(values: np.ndarray) -> tuple[float, int]:
    known = np.sort(values[~np.isnan(values)])
    return 1 - len(known) / len(values), len(known) and 1 + int((known[1:] != known[:-1]).sum())
