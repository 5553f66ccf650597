"""The schema: learned at fit, saved with the model, and applied by column name ever after."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.table.cells import gather_cells
from tablewood.table.column import Column, read_column
from tablewood.table.encoders.base import ColumnEncoder, varies
from tablewood.table.encoders.date import DateEncoder, learn_date
from tablewood.table.encoders.derived import DerivedEncoder, learn_derived
from tablewood.table.encoders.number import NumberEncoder, learn_number
from tablewood.table.encoders.text import TextEncoder
from tablewood.table.encoders.text_features import Outcome, learn_text
from tablewood.table.names import find_column, match_columns, unique_names
from tablewood.table.notices import Unseen, warn_of_unseen
from tablewood.table.preparation import DateOrder, Preparation
from tablewood.table.reading import Reading
from tablewood.table.rows import Row, RowEncoder, few_rows
from tablewood.table.sources import as_columns, has_no_names
from tablewood.table.stored import from_json, require, to_json
from tablewood.table.typed import TypedTable


@dataclass(frozen=True)
class Feature:
    """One column of the matrix: a `part` ("value", "year", "mean", ...) of a `column` of the table."""

    column: str
    name: str
    part: str


@dataclass(frozen=True, repr=False)
class Schema:
    """The matrix holds the encoders' features in order, then the derived columns."""

    input_columns: tuple[str, ...]
    encoders: tuple[NumberEncoder | DateEncoder | TextEncoder, ...]
    derived: tuple[DerivedEncoder, ...] = ()

    def __post_init__(self) -> None:
        names = [encoder.name for encoder in self._all]
        require(len(set(names)) == len(names), "a column is encoded twice")
        require(len(set(self.input_columns)) == len(self.input_columns), "a column is listed twice")
        require(self._readings.keys() <= set(self.input_columns), "an encoded column is not among the inputs")
        inputs = [side for encoder in self.derived for side in encoder.inputs]
        require(all(side.reading == self._readings[side.name] for side in inputs), "a column is read in two ways")

    def __repr__(self) -> str:
        return f"Schema({len(self.columns):,} columns, {len(self.features):,} features)"

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # without the cached views

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The input columns that a table must have."""
        return tuple(name for name in self.input_columns if name in self._readings)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        pairs = [(encoder.name, part) for encoder in self._all for part in encoder.features]
        names = unique_names(
            column if part in ("value", "code") else column + part if part.startswith("=") else f"{column}.{part}"
            for column, part in pairs
        )
        return tuple(Feature(column, name, part) for (column, part), name in zip(pairs, names, strict=True))

    def encoder(self, column: str) -> ColumnEncoder | DerivedEncoder:
        """The encoder of one column, which turns values into its features and thresholds back into values."""
        encoders = {encoder.name: encoder for encoder in self._all}
        return encoders[find_column(column, encoders)]

    def encode(self, source: Any, *, date_order: DateOrder = None) -> np.ndarray:
        """The float64 matrix of any table. `date_order` replaces the stored order."""
        unseen = Unseen()
        rows = few_rows(source) if date_order is None else None
        if rows and (rows := self._under_fitted_names(rows)) and self._row_encoder.are_independent(rows):
            matrix = np.array([self._encode_row(row, unseen) for row in rows], dtype=np.float64)
        else:
            matrix = self._encode_columns(*self._read(source, date_order), unseen)
        warn_of_unseen(unseen)
        return matrix

    def to_dict(self) -> dict[str, Any]:
        return to_json(self)

    @classmethod
    def from_dict(cls, data: Any) -> "Schema":
        try:
            return from_json(cls, data)
        except ValueError as error:
            raise TablewoodError(f"The model's schema is damaged ({error}). Fit and save the model again.") from None

    @property
    def _all(self) -> tuple[ColumnEncoder | DerivedEncoder, ...]:
        return (*self.encoders, *self.derived)

    @cached_property
    def _readers(self) -> list[ColumnEncoder]:
        return [*(side for encoder in self.derived for side in encoder.inputs), *self.encoders]

    @cached_property
    def _readings(self) -> dict[str, Reading]:
        return {encoder.name: encoder.reading for encoder in self._readers}

    @cached_property
    def _row_encoder(self) -> RowEncoder:
        return RowEncoder(self.encoders)

    def _under_fitted_names(self, rows: Sequence[Row]) -> Sequence[Row]:
        if rows[0].keys() >= self._readings.keys():
            return rows
        keys = dict(zip(unique_names(rows[0]), rows[0], strict=True))
        found = match_columns(self.columns, self.input_columns, list(keys))
        return [{name: row[keys[given]] for name, given in zip(self.columns, found, strict=True)} for row in rows]

    def _encode_row(self, row: Row, unseen: Unseen) -> list[float]:
        features = self._row_encoder.encode(row, unseen)
        for encoder in self.derived:
            features += encoder.encode_row(row)
        return features

    def _read(self, source: Any, date_order: DateOrder) -> tuple[dict[str, Column], int]:
        given: dict[str, Any] = source.typed if isinstance(source, TypedTable) else as_columns(source)
        n_rows = len(source if isinstance(source, TypedTable) else next(iter(given.values()), ()))
        if not isinstance(source, TypedTable) and has_no_names(source):
            if len(given) != len(self.input_columns):
                raise TablewoodError(
                    f"X has {len(given)} features, but the model is expecting {len(self.input_columns)} features as "
                    "input. Give every column in the order of fitting, or a table with named columns."
                )
            given = dict(zip(self.input_columns, given.values(), strict=True))
        found = match_columns(self.columns, self.input_columns, list(given))
        given = {name: given[other] for name, other in zip(self.columns, found, strict=True)}
        readings = self._readings
        if date_order is not None:
            chosen = Preparation(date_order=date_order).for_columns(self.input_columns)
            readings = readings | {
                name: replace(reading, date_order=order)
                for name, reading in readings.items()
                if reading.kind == "date" and (order := chosen.choice("date_order", name))
            }
        if isinstance(source, TypedTable):
            return {name: _read_again(column, readings[name]) for name, column in given.items()}, n_rows
        cells = gather_cells(given, {name for name, reading in readings.items() if reading.has_levels})
        return {name: read_column(name, readings[name], cells[name]) for name in given}, n_rows

    def _encode_columns(self, columns: dict[str, Column], n_rows: int, unseen: Unseen) -> np.ndarray:
        matrix, start = np.empty((sum(len(encoder.features) for encoder in self._all), n_rows)), 0
        for encoder in self._all:
            out = matrix[start : start + len(encoder.features)]
            if isinstance(encoder, DerivedEncoder):
                encoder.encode(columns, out)
            else:
                encoder.encode(columns[encoder.name], out, unseen)
            start += len(out)
        return matrix.T


def _read_again(column: Column, reading: Reading) -> Column:
    """A typed table has settled the order of its own dates."""
    if reading.kind == "date" and column.reading.date_order:
        reading = replace(reading, date_order=column.reading.date_order)
    return column.read_as(reading)


def learn_schema(
    table: TypedTable,
    target: np.ndarray | None,
    *,
    n_classes: int = 0,
    weights: np.ndarray | None = None,
    preparation: Preparation | None = None,
    cross_fit: bool = True,
) -> tuple[Schema, np.ndarray]:
    """A schema and the training matrix. Without a `preparation`, the one that the table was typed with holds."""
    if not len(table) or not table.typed:
        raise TablewoodError(
            f"The table is empty: it has {len(table)} rows and {len(table.typed)} columns to learn from."
        )
    if target is not None and len(target) != len(table):
        raise TablewoodError(
            f"The table has {len(table):,} rows, but the target has {len(target):,}. Give one per row."
        )
    preparation = table.preparation if preparation is None else preparation.for_columns(table.source_columns)
    weights = None if weights is None else weights / np.mean(weights)
    outcome = None if target is None else Outcome(np.asarray(target, np.float64), n_classes, weights, cross_fit)

    encoders, cross_fitted, start = [], {}, 0
    for column in table.typed.values():
        encoder, training = _learn_column(column, preparation, outcome)
        if encoder.features:
            encoders.append(encoder)
            cross_fitted.update({start + encoder.features.index(part): values for part, values in training.items()})
            start += len(encoder.features)
    derived = []
    for name in preparation.derived:
        if formula := learn_derived(name, table, preparation):
            formula.encode(table.typed, values := np.empty((1, len(table))))
            if varies(values[0]):
                derived.append(formula)

    ignored = {name for name in table.source_columns if table.preparation.choice("kinds", name) == "ignore"}
    names = tuple(name for name in table.source_columns if name in table.typed or name in ignored)
    schema = Schema(names, tuple(encoders), tuple(derived))
    matrix = schema._encode_columns(table.typed, len(table), Unseen())
    for position, values in cross_fitted.items():
        matrix[:, position] = values
    return schema, matrix


def _learn_column(
    column: Column, preparation: Preparation, outcome: Outcome | None
) -> tuple[NumberEncoder | DateEncoder | TextEncoder, dict[str, np.ndarray]]:
    kind = column.reading.kind
    for option, kinds in (("log", ("number", "empty")), ("floor", ("number", "date", "empty"))):
        if column.name in getattr(preparation, option) and kind not in kinds:
            raise TablewoodError(f"{option}= names {column.name!r}, which is read as {kind}. It applies to numbers.")
    if column.reading.has_levels or column.name in preparation.order:
        return learn_text(column, preparation, outcome)
    if kind == "date":
        return learn_date(column, preparation), {}
    if preparation.categories_below and column.name not in (*preparation.log, *preparation.floor):
        if len(np.unique(column.values[~np.isnan(column.values)])) < preparation.categories_below:
            return learn_text(column, preparation, outcome)
    return learn_number(column, preparation), {}
