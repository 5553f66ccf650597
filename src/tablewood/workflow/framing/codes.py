"""Whether a target of many consecutive whole numbers names classes, as the ids of 150 species do."""

from dataclasses import replace
from itertools import islice

import numpy as np

from tablewood.table.column import Column
from tablewood.table.limits import MAX_CLASSES
from tablewood.table.typed import TypedTable
from tablewood.workflow.framing.duplicates import compared_columns

ARE_CODES = "The target's numbers are codes, in no order; if they are amounts, set task to regression."

_FEWEST_CODES, _ROWS_A_CODE = 20, 10
_MOST_ROWS, _MOST_COLUMNS = 50_000, 200
_TELLING = 4.0  # the variance between the codes' means of a column, over what chance gives
_UNORDERED = 0.7  # the same between neighbouring codes, over that between any two
_STANDARD_ERRORS = 3.5  # by which one measurement must fall short of no order, to show that there is one


def has_no_order(target: Column, table: TypedTable) -> bool:
    """Rows with nearly the same amount are alike in the columns that tell it. Rows with adjacent codes are not."""
    some = slice(None, None, len(table) // _MOST_ROWS + 1)
    if target.keys is not None or not (known := ~np.isnan(target.values[some])).any():
        return False
    values, codes = np.unique(target.values[some][known], return_inverse=True)
    are_consecutive = values[0] in (0, 1) and values[-1] <= 1.1 * len(values) and (values == np.round(values)).all()
    if not are_consecutive or not _FEWEST_CODES <= len(values) <= min(MAX_CLASSES, len(codes) / _ROWS_A_CODE):
        return False
    sizes, roughness = np.bincount(codes), {}
    for column in islice(table.typed.values(), _MOST_COLUMNS):
        _, places, counts = np.unique(column.values[some][known], return_inverse=True, return_counts=True)
        ranks = (np.cumsum(counts) - counts / 2 - len(codes) / 2)[places]
        means = np.bincount(codes, ranks) / sizes
        between = sizes @ means**2 / (len(sizes) - 1)
        if len(counts) > 1 and between > _TELLING * ranks.var():
            roughness[column.name] = np.mean(np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1])) / between
    if not roughness or np.median(list(roughness.values())) <= _UNORDERED:
        return False
    # Where a customer has many rows, even columns of noise seem to tell codes apart, and outvote those in order.
    least = min(_UNORDERED, 1 - _STANDARD_ERRORS / len(values) ** 0.5)
    ordered = {name: table.typed[name] for name, value in roughness.items() if value < least}
    return all(ordered[name].reading.kind != "number" for name in compared_columns(replace(table, typed=ordered)))
