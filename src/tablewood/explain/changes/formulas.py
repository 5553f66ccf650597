"""Derived features, such as age = sale year - year made, must follow when a column that they read is changed."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

from tablewood.explain.schema_columns import SchemaColumns
from tablewood.explain.subject import Subject
from tablewood.table.applying import read_as_fitted
from tablewood.table.column import Column
from tablewood.table.encoders.derived import DerivedEncoder


def derived_columns(subject: Subject) -> dict[str, int]:
    """Each derived column's feature."""
    return {encoder.name: feature for feature, encoder in _encoders(subject).items()}


def _encoders(subject: Subject) -> dict[int, DerivedEncoder]:
    if subject.is_plain or not isinstance(subject.reader, SchemaColumns):
        return {}
    return dict(zip(subject.derived_features, subject.reader.schema.derived, strict=True))


class Formulas:
    """A model's derived features, and the columns of one table that they read."""

    def __init__(self, subject: Subject, X: Any) -> None:
        self._reader, self._encoders = subject.reader, _encoders(subject)
        self._readings = {side.name: side.reading for encoder in self._encoders.values() for side in encoder.inputs}
        self.columns = self.read(X, self._readings)

    def read(self, table: Any, names: Iterable[str]) -> dict[str, Column]:
        readings = {name: self._readings[name] for name in names}
        if not readings:
            return {}
        assert isinstance(self._reader, SchemaColumns)
        return read_as_fitted(table, readings, self._reader.names, self._reader.date_order)[0]

    def recompute(self, matrix: np.ndarray, changed: Collection[str], column: Callable[[str], Column]) -> None:
        """Write anew each feature that reads a changed column. `column` gives an input for the matrix's rows."""
        for feature, encoder in self._encoders.items():
            if any(side.name in changed for side in encoder.inputs):
                encoder.encode(
                    {side.name: column(side.name) for side in encoder.inputs}, matrix.T[feature : feature + 1]
                )
