"""The columns that move each row's prediction most."""

import numpy as np
import polars as pl

from tablewood.explain.contributions.result import Contributions, value_in_words

_DIGITS = 4


def reason_columns(found: Contributions, most: int) -> dict[str, pl.Series]:
    """`reason_1` is such as "year_made = 1995", and beside it is its effect on the amount or on the predicted class."""
    rows, values = np.arange(len(found.values)), found.values
    if found.classes is not None:
        values = values[rows, :, found.prediction.argmax(axis=1)]
    ranked = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :most]
    phrases = pl.concat([_phrases(column) for column in found.data.get_columns()])
    columns = {}
    for rank, chosen in enumerate(ranked.T, 1):
        effects = values[rows, chosen]
        none = np.flatnonzero(effects == 0)
        sizes = pl.Series(np.exp(effects) if found.are_factors else effects).round_sig_figs(_DIGITS)
        columns[f"reason_{rank}"] = phrases.gather(chosen * len(rows) + rows).scatter(none, None)
        columns[f"reason_{rank}_{'factor' if found.are_factors else 'effect'}"] = sizes.scatter(none, None)
    return columns


def _phrases(column: pl.Series) -> pl.Series:
    cells = column.alias("cells")  # Polars takes a name such as "*" for a pattern
    distinct, gap = cells.drop_nulls().unique(), f"{column.name} is missing"
    if distinct.is_empty():
        return pl.Series([gap] * len(cells), dtype=pl.String)
    phrases = [f"{column.name} = {value_in_words(value)}" for value in distinct]
    return cells.replace_strict(distinct, phrases, default=gap, return_dtype=pl.String)
