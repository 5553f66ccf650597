"""A table as one of our own models reads it: the counterpart of an imported model's `NumericColumns`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tablewood.table.applying import read_as_fitted
from tablewood.table.preparation import DateOrder
from tablewood.table.schema import Schema
from tablewood.table.sources import as_columns
from tablewood.table.typed import TypedTable, type_table


@dataclass(frozen=True, eq=False)
class SchemaColumns:
    schema: Schema
    date_order: DateOrder

    @property
    def names(self) -> tuple[str, ...]:
        return self.schema.input_columns

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.schema.features)

    @cached_property
    def column_features(self) -> dict[str, tuple[int, ...]]:
        features: dict[str, list[int]] = {name: [] for name in self.names}
        for index, sources in enumerate(self.schema.feature_sources):
            for name in sources:
                features[name].append(index)
        return {name: tuple(indices) for name, indices in features.items()}

    def values(self, X: Any, names: Sequence[str]) -> list[pl.Series]:
        """A column that the model never reads is typed afresh. It need not be in X, and then comes back empty."""
        readings = {name: reading for name, reading in self.schema.readings.items() if name in names}
        columns, n_rows = read_as_fitted(X, readings, self.names, self.date_order)
        values = {name: column.to_series() for name, column in columns.items()}
        if unread := [name for name in names if name not in values]:
            given: Any = X.frame.to_dict() if isinstance(X, TypedTable) else as_columns(X)
            if present := {name: given[name] for name in unread if name in given}:
                values |= type_table(present, problems={}).frame.to_dict()
        return [values[name] if name in values else pl.Series(name, [None] * n_rows) for name in names]

    def encode_column(self, name: str, values: Any) -> np.ndarray:
        cells = values.to_list() if isinstance(values, pl.Series) else list(values)
        encoder = next((encoder for encoder in self.schema.encoders if encoder.name == name), None)
        return np.empty((len(cells), 0)) if encoder is None else encoder.encode_values(cells)
