"""The schema: learned at fit, saved with the model, and applied by column name ever after."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.table.applying import read_as_fitted
from tablewood.table.column import Column
from tablewood.table.encoders.base import ColumnEncoder
from tablewood.table.encoders.date import DateEncoder, learn_date
from tablewood.table.encoders.derived import DerivedEncoder, learn_derived
from tablewood.table.encoders.number import NumberEncoder, learn_number
from tablewood.table.encoders.text import TextEncoder
from tablewood.table.encoders.text_features import Fill, Outcome, learn_text
from tablewood.table.floats_only import FloatsOnly
from tablewood.table.names import find_column, match_columns, unique_names, unnamed
from tablewood.table.notices import Unseen, warn_of_unseen
from tablewood.table.preparation import DateOrder, Preparation
from tablewood.table.reading import Reading
from tablewood.table.rows import Row, RowEncoder, few_rows
from tablewood.table.stored import from_json, require, to_json, without_caches
from tablewood.table.threads import each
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
        require(all(encoder.features for encoder in self.encoders), "a column has no features")
        require(len(set(names)) == len(names), "a column is encoded twice")
        require(len(set(self.input_columns)) == len(self.input_columns), "a column is listed twice")
        require(self.readings.keys() <= set(self.input_columns), "an encoded column is not among the inputs")
        require(all(one.reading == self.readings[one.name] for one in self._readers), "a column is read in two ways")

    def __repr__(self) -> str:
        return f"Schema({len(self.columns):,} columns, {len(self.features):,} features)"

    __getstate__ = without_caches

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The input columns that a table must have."""
        return tuple(name for name in self.input_columns if name in self.readings)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        pairs = [(encoder.name, part) for encoder in self._all for part in encoder.features]
        names = unique_names(
            column if part in ("value", "code") else column + part if part.startswith("=") else f"{column}.{part}"
            for column, part in pairs
        )
        return tuple(Feature(column, name, part) for (column, part), name in zip(pairs, names, strict=True))

    @cached_property
    def feature_sources(self) -> tuple[tuple[str, ...], ...]:
        """The input columns behind each feature: its own column, or those that a derived column reads."""
        inputs = {made.name: tuple(dict.fromkeys(side.name for side in made.inputs)) for made in self.derived}
        return tuple(inputs.get(feature.column, (feature.column,)) for feature in self.features)

    def encoder(self, column: str) -> ColumnEncoder | DerivedEncoder:
        """The encoder of one column, which turns values into its features and thresholds back into values."""
        encoders = {encoder.name: encoder for encoder in self._all}
        return encoders[find_column(column, encoders)]

    def encode(self, source: Any, *, date_order: DateOrder = None, part: "Schema | None" = None) -> np.ndarray:
        """The float64 matrix of any table. `date_order` replaces the stored order.

        Given a `part` of this schema, it is that part's matrix. The table is still refused for a fault in the rest.
        """
        unseen, part = Unseen(), part or self
        matrix = self._floats_only.encode(source, unseen) if part is self and date_order is None else None
        rows = few_rows(source, self.input_columns) if matrix is None and date_order is None else None
        if rows and (rows := self._under_fitted_names(rows)) and self._row_encoder.are_independent(rows):
            matrix = np.array([self._encode_row(row, unseen) for row in rows], dtype=np.float64)
            if part is not self:
                matrix = matrix[:, self.places_of(part)]
                unseen = Unseen({key: count for key, count in unseen.items() if key[0] in part._names})
        elif matrix is None:
            idle = () if part is self else self.readings.keys() - part.readings.keys()
            columns, n_rows = read_as_fitted(source, self.readings, self.input_columns, date_order, idle)
            for encoder in self.encoders if part is not self else ():
                if encoder.name in columns and isinstance(encoder, NumberEncoder):
                    encoder.check(columns[encoder.name])
            matrix = part._encode_columns(columns, n_rows, unseen)
        warn_of_unseen(unseen)
        return matrix

    def part_with(self, features: Iterable[int]) -> "Schema":
        """The columns that give these features, each with all of its own."""
        names = {self.features[feature].column for feature in features}
        if names == self._names:
            return self
        encoders = tuple(encoder for encoder in self.encoders if encoder.name in names)
        return Schema(self.input_columns, encoders, tuple(made for made in self.derived if made.name in names))

    def places_of(self, part: "Schema") -> list[int]:
        """Where a part's features stand in the whole matrix."""
        return [place for place, feature in enumerate(self.features) if feature.column in part._names]

    def to_dict(self) -> dict[str, Any]:
        return to_json(self)

    @classmethod
    def from_dict(cls, data: Any) -> "Schema":
        try:
            return from_json(cls, _upgraded(data))
        except ValueError as error:
            raise TablewoodError(f"The model's schema is damaged ({error}). Fit and save the model again.") from None

    @property
    def _all(self) -> tuple[ColumnEncoder | DerivedEncoder, ...]:
        return (*self.encoders, *self.derived)

    @cached_property
    def _names(self) -> set[str]:
        return {encoder.name for encoder in self._all}

    @property
    def _readers(self) -> list[ColumnEncoder]:
        return [*self.encoders, *(side for encoder in self.derived for side in encoder.inputs)]

    @cached_property
    def readings(self) -> dict[str, Reading]:
        """How each needed column is read."""
        return {encoder.name: encoder.reading for encoder in self._readers}

    @cached_property
    def _uses_unnamed(self) -> bool:
        return bool(unnamed(self.readings))

    @cached_property
    def _row_encoder(self) -> RowEncoder:
        return RowEncoder(self.encoders, self.readings)

    @cached_property
    def _floats_only(self) -> FloatsOnly:
        return FloatsOnly(self._all, self.input_columns)

    def _under_fitted_names(self, rows: Sequence[Row]) -> Sequence[Row]:
        if rows[0].keys() >= self.readings.keys() and not self._uses_unnamed:
            return rows
        keys = dict(zip(unique_names(rows[0]), rows[0], strict=True))
        found = match_columns(self.columns, self.input_columns, list(keys))
        return [{name: row[keys[given]] for name, given in zip(self.columns, found, strict=True)} for row in rows]

    def _encode_row(self, row: Row, unseen: Unseen) -> list[float]:
        features = self._row_encoder.encode(row, unseen)
        for encoder in self.derived:
            features += encoder.encode_row(row)
        return features

    def _encode_columns(self, columns: dict[str, Column], n_rows: int, unseen: Unseen) -> np.ndarray:
        matrix, blocks = self._new_matrix(n_rows)

        def encode(place: int) -> Unseen:
            encoder, own = encoders[place], Unseen()
            if isinstance(encoder, DerivedEncoder):
                encoder.encode(columns, blocks[place])
            else:
                encoder.encode(columns[encoder.name], blocks[place], own)
            return own

        encoders = self._all
        for own in filter(None, each(encode, range(len(encoders)), n_rows)):
            unseen.update(own)
        return matrix

    def _new_matrix(self, n_rows: int) -> tuple[np.ndarray, list[np.ndarray]]:
        """A column-major matrix, and each encoder's block of it, of shape (features, rows)."""
        bounds = [0, *accumulate(len(encoder.features) for encoder in self._all)]
        matrix = np.empty((bounds[-1], n_rows))
        return matrix.T, [matrix[start:end] for start, end in pairwise(bounds)]


def _upgraded(value: Any) -> Any:
    """Earlier files have readings without `cased`."""
    if isinstance(value, list):
        return [_upgraded(item) for item in value] if value and isinstance(value[0], dict) else value
    if not isinstance(value, dict):
        return value
    if isinstance(reading := value.get("reading"), dict):
        return value | {"reading": {"cased": []} | reading}
    return {key: _upgraded(item) for key, item in value.items()}


def learn_schema(
    table: TypedTable,
    target: np.ndarray | None,
    *,
    n_classes: int = 0,
    preparation: Preparation | None = None,
    cross_fit: bool = True,
    groups: np.ndarray | None = None,
) -> tuple[Schema, np.ndarray]:
    """A schema and the training matrix. Without a `preparation`, the one that the table was typed with holds.

    `groups` are codes from 0. A row's means of text levels then come from other groups alone.
    """
    if not len(table) or not table.typed:
        raise TablewoodError(
            f"The table is empty: it has {len(table)} rows and {len(table.typed)} columns to learn from."
        )
    if target is not None and len(target) != len(table):
        raise TablewoodError(
            f"The table has {len(table):,} rows, but the target has {len(target):,}. Give one per row."
        )
    preparation = table.preparation if preparation is None else preparation.for_columns(table.source_columns)
    outcome = None if target is None else Outcome(np.asarray(target, np.float64), n_classes, cross_fit, groups)

    learned = each(partial(_learn_column, preparation=preparation, outcome=outcome), table.typed.values(), len(table))
    learned = [(encoder, fill) for encoder, fill in learned if encoder.features]
    derived = [found for name in preparation.derived if (found := learn_derived(name, table, preparation))]
    schema = Schema(input_columns(table), tuple(encoder for encoder, _ in learned), tuple(derived))
    matrix, blocks = schema._new_matrix(len(table))
    fills = [fill for _, fill in learned] + [partial(formula.encode, table.typed) for formula in derived]
    each(lambda place: fills[place](blocks[place]), range(len(fills)), len(table))
    return schema, matrix


def input_columns(table: TypedTable) -> tuple[str, ...]:
    """An ignored column keeps its place, for arrays that are matched by position."""
    ignored = {name for name, kind in table.preparation.kinds.items() if kind == "ignore"}
    return tuple(name for name in table.source_columns if name in table.typed or name in ignored)


def is_learned_as_levels(column: Column, preparation: Preparation) -> bool:
    """Refuses an option that does not suit the column."""
    name, kind = column.name, column.reading.kind
    for option, kinds in (("log", ("number", "empty")), ("floor", ("number", "date", "empty"))):
        if name in getattr(preparation, option) and kind not in kinds:
            raise TablewoodError(f"{option}= names {name!r}, which is read as {kind}. It applies to numbers.")
    most = preparation.categories_below
    may_be_levels = most and kind == "number" and name not in (*preparation.log, *preparation.floor)
    is_few = may_be_levels and len(np.unique(column.values[~np.isnan(column.values)])) < most
    return bool(column.reading.has_levels or is_few or name in preparation.order)


def _learn_column(
    column: Column, preparation: Preparation, outcome: Outcome | None
) -> tuple[NumberEncoder | DateEncoder | TextEncoder, Fill]:
    if is_learned_as_levels(column, preparation):
        return learn_text(column, preparation, outcome)
    if column.reading.kind == "date":
        dates = learn_date(column, preparation)
        return dates, partial(dates.encode, column, unseen=Unseen())
    numbers = learn_number(column, preparation)
    return numbers, partial(numbers.write, column)
