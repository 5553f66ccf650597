"""One column's values as the numbers that another library's trees compare."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.frames import RawColumn
from tablewood.table.parsing.words import show
from tablewood.table.typed import type_table


def as_numbers(values: RawColumn, name: str) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return values.astype(np.float64)
    typed = (
        type_table(values.to_frame(name)).frame.to_series() if values.dtype == pl.String else values
    )  # a file's cells
    if typed.dtype == pl.Boolean and values.dtype == pl.String:  # "yes" may have been given any code
        typed = values.str.to_lowercase().replace_strict({"false": 0, "true": 1}, default=None)
        typed = typed if typed.null_count() == values.null_count() else values
    if not (typed.dtype.is_numeric() or typed.dtype == pl.Boolean or typed.null_count() == len(typed)):
        _refuse(name, "numbers", values)
    return typed.cast(pl.Float64).to_numpy()


def level_codes(values: RawColumn, levels: Sequence[Any], name: str) -> np.ndarray:
    """Each value's position among the levels; a gap for one that is not there."""
    series = pl.Series(values, nan_to_null=True)
    series = series.cast(pl.String) if series.dtype in (pl.Categorical, pl.Enum) else series
    distinct = series.drop_nulls().unique()
    if not len(distinct):
        return np.full(len(series), np.nan)
    are_text = [isinstance(level, str) for level in levels]
    if series.dtype != pl.String and levels and all(are_text):
        _refuse(name, f"labels such as {show(levels, 3)}", series)
    if series.dtype == pl.String and levels and not any(are_text):
        return level_codes(as_numbers(series, name), levels, name)
    keys = map(str, levels) if series.dtype == pl.String else levels
    positions = {level: float(position) for position, level in enumerate(keys)}
    codes = [positions.get(value) for value in distinct.to_list()]
    return series.replace_strict(distinct, codes, default=None, return_dtype=pl.Float64).to_numpy()


def _refuse(name: str, expected: str, values: pl.Series) -> NoReturn:
    raise TablewoodError(
        f"The model reads column {name!r} as {expected}, but it holds {show(values.drop_nulls().head(3).to_list())}. "
        "Prepare X as it was prepared for the model's fit."
    )
