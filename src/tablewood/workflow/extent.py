"""A column's share of gaps and its number of distinct values, without the cost of a profile."""

import numpy as np
import polars as pl

from tablewood.table.column import Column


def extent(column: Column) -> tuple[float, int]:
    if column.keys is None:
        return extent_of_numbers(column.values)
    present = [
        (key, rows) for key, rows in zip(column.keys, column.cells.counts().tolist(), strict=True) if key and rows
    ]
    return 1 - sum(rows for _, rows in present) / len(column), len({key for key, _ in present})


def extent_of_numbers(values: np.ndarray) -> tuple[float, int]:
    known = values[~np.isnan(values)]
    return 1 - len(known) / len(values), pl.Series(known).n_unique()
