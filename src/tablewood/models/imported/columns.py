"""A table as another library reads it: numbers and category codes, plus a feature for each rule that is no threshold."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.models.inputs import numeric_matrix
from tablewood.table.frames import RawColumn, from_values
from tablewood.table.names import match_columns
from tablewood.table.parsing.words import show
from tablewood.table.sources import as_columns, has_no_names
from tablewood.table.typed import type_table


@dataclass(frozen=True, eq=False)
class Membership:
    """A feature that is 1 where a column's code is in a set, 0 where it is another, and a gap where it is a gap."""

    column: int
    codes: np.ndarray


@dataclass(frozen=True, eq=False)
class NumericColumns:
    """The matrix has a feature for each column, then the `memberships`, then the `zero_gaps`."""

    names: tuple[str, ...]
    by_name: bool  # otherwise a table's columns are taken in order
    dtype: type = np.float64  # the precision in which the library compares
    levels: Mapping[int, Sequence[Any]] = field(default_factory=dict)  # per column of categories, by code
    memberships: Sequence[Membership] = ()
    zero_gaps: Sequence[int] = ()  # columns that are copied with a gap for each zero
    zero: float = 0.0  # values this close to zero are zero
    missing: float = np.nan  # a number that stands for a gap
    takes_gaps: bool = True

    @classmethod
    def named(cls, names: Iterable[str] | None, width: int, **options: Any) -> "NumericColumns":
        known = tuple(f"x{index}" for index in range(width)) if names is None else tuple(map(str, names))
        return cls(known, names is not None, **options)

    @property
    def n_features(self) -> int:
        return len(self._sources)

    @cached_property
    def _sources(self) -> list[int]:
        return [*range(len(self.names)), *(one.column for one in self.memberships), *self.zero_gaps]

    @cached_property
    def column_features(self) -> dict[str, tuple[int, ...]]:
        features: dict[str, list[int]] = {name: [] for name in self.names}
        for feature, column in enumerate(self._sources):
            features[self.names[column]].append(feature)
        return {name: tuple(indices) for name, indices in features.items()}

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        names = self.names
        sets = (f"{names[one.column]}.set{index}" for index, one in enumerate(self.memberships))
        return (*names, *sets, *(f"{names[column]}.nonzero" for column in self.zero_gaps))

    def for_table(self, X: Any) -> "NumericColumns":
        """The same columns under the names that X gives them."""
        if has_no_names(X):
            return self
        names = list(getattr(X, "columns", ()))
        names = names if names and all(isinstance(name, str) for name in names) else list(as_columns(X))
        return replace(self, names=tuple(self._find(names)), by_name=True)

    def matrix(self, X: Any) -> np.ndarray:
        numbers = numeric_matrix(X)
        if numbers is None:
            numbers = np.array([self._numbers(*pair) for pair in enumerate(self._raw(X))]).T
        self._check_width(numbers.shape[1])
        numbers = self._as_compared(numbers)
        if not self.takes_gaps and np.isnan(numbers).any():
            name = self.names[np.isnan(numbers).any(axis=0).argmax()]
            raise TablewoodError(f"Column {name!r} has gaps, which this model does not accept. Fill them as at fit.")
        if self.n_features == len(self.names):
            return numbers
        matrix = np.empty((self.n_features, len(numbers)), numbers.dtype)
        for column, features in enumerate(self.column_features.values()):
            matrix[list(features)] = self._features(column, numbers[:, column])
        return matrix.T

    def values(self, X: Any, names: Sequence[str]) -> list[pl.Series]:
        raw = dict(zip(self.names, self._raw(X), strict=True))
        return [pl.Series(name, raw[name], nan_to_null=True) for name in names]

    def encode_column(self, name: str, values: Any) -> np.ndarray:
        column = self.names.index(name)
        numbers = self._as_compared(self._numbers(column, from_values(values)))
        return self._features(column, numbers).T.astype(np.float64)

    def _find(self, given: list[str]) -> list[str]:
        if self.by_name:
            return match_columns(self.names, self.names, given)
        self._check_width(len(given))
        return given

    def _check_width(self, width: int) -> None:
        if width != len(self.names):
            raise TablewoodError(
                f"X has {width} columns, but the model was fitted on {len(self.names)}. "
                "Give the columns that it was fitted on, in the same order."
            )

    def _raw(self, X: Any) -> list[RawColumn]:
        raw = as_columns(X)
        if has_no_names(X):
            self._check_width(len(raw))
            return list(raw.values())
        return [raw[name] for name in self._find(list(raw))]

    def _numbers(self, column: int, values: RawColumn) -> np.ndarray:
        if column in self.levels:
            return _codes(pl.Series(values, nan_to_null=True), self.levels[column])
        if isinstance(values, np.ndarray):
            return values.astype(np.float64)
        if values.dtype == pl.String:  # the cells of a file
            values = type_table(values.to_frame()).frame.to_series()
        if not (values.dtype.is_numeric() or values.dtype == pl.Boolean or values.null_count() == len(values)):
            raise TablewoodError(
                f"The model reads column {self.names[column]!r} as numbers, but it holds "
                f"{show(values.drop_nulls().head(3).to_list())}. Prepare X as it was prepared for the model's fit."
            )
        return values.cast(pl.Float64).to_numpy()

    def _as_compared(self, numbers: np.ndarray) -> np.ndarray:
        if numbers.dtype != np.float32:
            with np.errstate(over="ignore"):
                numbers = numbers.astype(self.dtype, copy=False)
        if self.zero and (tiny := (np.abs(numbers) <= self.zero) & (numbers != 0)).any():
            numbers = np.where(tiny, 0, numbers)
        return numbers if np.isnan(self.missing) else np.where(numbers == self.dtype(self.missing), np.nan, numbers)

    @cached_property
    def _tables(self) -> dict[int, np.ndarray]:
        """Per column, each membership's value for each code, then for any other code, then for a gap."""
        sets: dict[int, list[np.ndarray]] = {}
        for one in self.memberships:
            sets.setdefault(one.column, []).append(one.codes)
        tables = {}
        for column, members in sets.items():
            codes = np.concatenate(members)
            table = tables[column] = np.zeros((len(members), codes.max(initial=0) + 3), np.float32)
            table[np.repeat(np.arange(len(members)), list(map(len, members))), codes] = 1
            table[:, -1] = np.nan
        return tables

    def _features(self, column: int, numbers: np.ndarray) -> np.ndarray:
        """Every feature of one column, of shape (features, rows)."""
        parts = [numbers[None]]
        if (table := self._tables.get(column)) is not None:
            other = table.shape[1] - 2
            codes = np.where((numbers < 0) | (numbers > other), other, numbers)
            parts.append(table.take(np.nan_to_num(codes, nan=other + 1).astype(np.intp), axis=1))
        if column in self.zero_gaps:
            parts.append(np.where(numbers == 0, np.nan, numbers)[None])
        return np.concatenate(parts)


def _codes(values: pl.Series, levels: Sequence[Any]) -> np.ndarray:
    """Each value's position among the levels; a gap for one that is not there."""
    distinct = values.drop_nulls().unique()
    positions = {level: float(position) for position, level in enumerate(levels)}
    codes = [positions.get(value) for value in distinct.to_list()]
    if not codes:
        return np.full(len(values), np.nan)
    return values.replace_strict(distinct, codes, default=None, return_dtype=pl.Float64).to_numpy()
