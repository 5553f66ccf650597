"""What became of each column of the table."""

import numpy as np
import polars as pl

from tablewood.table.column import Column
from tablewood.table.encoders.derived import derived_values
from tablewood.workflow.framing.reading import Source
from tablewood.workflow.improving.recipe import Recipe
from tablewood.workflow.records import ColumnRole


def column_roles(source: Source, recipe: Recipe) -> tuple[ColumnRole, ...]:
    """The table's columns in their order, then the derived ones."""
    used = recipe.applied_to(source.predictors)
    roles: dict[str | None, str] = {source.time: "time", source.group: "group", source.weight: "weight"}
    roles |= {name: f"dropped: {why}" for name, why in recipe.dropped.items()}
    roles |= dict.fromkeys(used.columns, "used") | {source.target: "target"}
    found = []
    for name in source.typed.source_columns:
        if (column := source.typed.typed.get(name)) is None:
            found.append(ColumnRole(name, "not read", None, None, "ignored"))
        else:
            found.append(ColumnRole(name, column.reading.kind, *_extent(column), roles.get(name, "ignored")))
    for name, formula in used.preparation.derived.items():
        if (values := derived_values(formula, used)) is not None:
            found.append(ColumnRole(name, "number", *_extent_of_numbers(values), "derived"))
    return tuple(found)


def _extent(column: Column) -> tuple[float, int]:
    """The share of gaps, and the number of distinct values."""
    if column.keys is None:
        return _extent_of_numbers(column.values)
    present = [
        (key, rows) for key, rows in zip(column.keys, column.cells.counts().tolist(), strict=True) if key and rows
    ]
    return 1 - sum(rows for _, rows in present) / len(column), len({key for key, _ in present})


def _extent_of_numbers(values: np.ndarray) -> tuple[float, int]:
    known = values[~np.isnan(values)]
    return 1 - len(known) / len(values), pl.Series(known).n_unique()
