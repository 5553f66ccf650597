"""A table as another library reads it: numbers and category codes, with more features for what is no threshold."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.models.imported.cells import as_numbers, level_codes
from tablewood.models.imported.sets import Sets
from tablewood.models.inputs import numeric_matrix
from tablewood.table.frames import RawColumn, from_values, is_pandas
from tablewood.table.names import match_columns, unique_names
from tablewood.table.sources import as_columns, has_no_names


@dataclass(frozen=True, eq=False)
class NumericColumns:
    """The matrix has a feature for each column, then those of the `sets`, then the `zero_gaps`."""

    names: tuple[str, ...]
    by_name: bool  # otherwise a table's columns are taken in order
    dtype: type = np.float64  # the precision in which the library compares
    levels: Mapping[int, Sequence[Any]] = field(default_factory=dict)  # per column of categories, by code
    arrays_hold_codes: bool = True  # in place of the levels
    sets: Mapping[int, Sets] = field(default_factory=dict)
    zero_gaps: Sequence[int] = ()  # columns that are copied with a gap for each zero
    zero: float = 0.0  # values this close to zero are zero
    missing: float = np.nan  # a number that stands for a gap
    takes_gaps: bool = True
    integer_arrays: type = np.float64  # what an array of integers is rounded to

    @classmethod
    def named(cls, names: Iterable[str] | None, width: int, **options: Any) -> "NumericColumns":
        known = tuple(f"x{index}" for index in range(width)) if names is None else tuple(unique_names(names))
        return cls(known, names is not None, **options)

    @property
    def n_features(self) -> int:
        return len(self.names) + sum(len(sets.members) for sets in self.sets.values()) + len(self.zero_gaps)

    @cached_property
    def column_features(self) -> dict[str, tuple[int, ...]]:
        features, count = [[column] for column in range(len(self.names))], len(self.names)
        for column, size in self._extras:
            features[column] += range(count, count := count + size)
        return dict(zip(self.names, map(tuple, features), strict=True))

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        sets = (f"{self.names[at]}.set{index}" for at, own in self.sets.items() for index in range(len(own.members)))
        return (*self.names, *sets, *(f"{self.names[column]}.nonzero" for column in self.zero_gaps))

    def for_table(self, X: Any) -> "NumericColumns":
        """The same columns under the names that X gives them."""
        if has_no_names(X):
            return replace(self, levels={}) if self.arrays_hold_codes and self.levels else self
        names = unique_names(X.columns) if is_pandas(X) or isinstance(X, pl.DataFrame) else list(as_columns(X))
        return replace(self, names=tuple(self._find(names)), by_name=True)

    def categories_in(self, X: Any) -> dict[int, list[Any]]:
        """The levels of each of our columns that X holds as a pandas categorical."""
        if not is_pandas(X):
            return {}
        dtypes = dict(zip(unique_names(X.columns), X.dtypes, strict=True))
        found = enumerate(dtypes[name] for name in self._find(list(dtypes)))
        return {column: dtype.categories.tolist() for column, dtype in found if dtype.name == "category"}

    def matrix(self, X: Any) -> np.ndarray:
        return self.expand(self.numbers(X))

    def numbers(self, X: Any) -> np.ndarray:
        """The first features of the matrix, one for each column."""
        numbers = numeric_matrix(X) if self.arrays_hold_codes or not self.levels else None
        if numbers is None and is_pandas(X) and self.levels:
            given = dict(zip(unique_names(X.columns), (values for _, values in X.items()), strict=True))
            found = enumerate(given[name] for name in self._find(list(given)))
            numbers = np.array([self._from_pandas(*pair) for pair in found]).T
        elif numbers is None:
            numbers = np.array([self._numbers(*pair) for pair in enumerate(self._raw(X))]).T
        elif isinstance(X, np.ndarray) and X.dtype.kind in "iu":
            numbers = numbers.astype(self.integer_arrays)
        self._check_width(numbers.shape[1])
        numbers = self._as_compared(numbers)
        if not self.takes_gaps and np.isnan(numbers).any():
            name = self.names[np.isnan(numbers).any(axis=0).argmax()]
            raise TablewoodError(f"Column {name!r} has gaps, which this model does not accept. Fill them as at fit.")
        return numbers

    def expand(self, numbers: np.ndarray) -> np.ndarray:
        """The whole matrix from its first features. With many sets, it is far wider."""
        if not self._extras:
            return numbers
        matrix, count = np.empty((self.n_features, len(numbers)), numbers.dtype), len(self.names)
        matrix[:count] = numbers.T
        for column, size in self._extras:
            self._encode_extras(column, matrix[column], matrix[count : (count := count + size)])
        return matrix.T

    def values(self, X: Any, names: Sequence[str]) -> list[pl.Series]:
        raw, series = dict(zip(self.names, enumerate(self._raw(X)), strict=True)), []
        for name in names:
            column, values = raw[name]
            is_text = isinstance(values, pl.Series) and values.dtype == pl.String
            values = as_numbers(values, name) if is_text and column not in self.levels else values
            series.append(pl.Series(name, values, nan_to_null=True))
        return series

    def encode_column(self, name: str, values: Any) -> np.ndarray:
        column = self.names.index(name)
        numbers = self._as_compared(self._numbers(column, from_values(values)))
        features = np.empty((len(self.column_features[name]), len(numbers)))
        features[0] = numbers
        if len(features) > 1:
            self._encode_extras(column, features[0], features[1:])
        return features.T

    @cached_property
    def _extras(self) -> list[tuple[int, int]]:
        """Each column that has further features, and how many. None has both sets and zero gaps."""
        return [*((at, len(sets.members)) for at, sets in self.sets.items()), *((at, 1) for at in self.zero_gaps)]

    def _encode_extras(self, column: int, numbers: np.ndarray, out: np.ndarray) -> None:
        if column in self.sets:
            self.sets[column].encode(numbers, out)
        else:
            out[0] = np.where(numbers == 0, np.nan, numbers)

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

    def _from_pandas(self, column: int, values: Any) -> np.ndarray:
        """A categorical with the fitted levels holds their codes already."""
        if values.dtype.name == "category" and values.dtype.categories.tolist() == self.levels.get(column):
            return np.where(values.array.codes < 0, np.nan, values.array.codes)
        return self._numbers(column, from_values(values))

    def _numbers(self, column: int, values: RawColumn) -> np.ndarray:
        if column in self.levels:
            return level_codes(values, self.levels[column], self.names[column])
        return as_numbers(values, self.names[column])

    def _as_compared(self, numbers: np.ndarray) -> np.ndarray:
        if numbers.dtype != np.float32:
            with np.errstate(over="ignore"):
                numbers = numbers.astype(self.dtype, copy=False)
        if self.zero and (tiny := (np.abs(numbers) <= self.zero) & (numbers != 0)).any():
            numbers = np.where(tiny, 0, numbers)
        return numbers if np.isnan(self.missing) else np.where(numbers == self.dtype(self.missing), np.nan, numbers)


@lru_cache(4)
def numbered_columns(width: int) -> NumericColumns:
    """Those of a plain array. Naming thousands of them takes longer than many a question does."""
    return NumericColumns.named(None, width)
