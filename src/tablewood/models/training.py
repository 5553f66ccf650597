"""Which rows a model learns from, and their matrix."""

import zlib
from typing import Any, NamedTuple

import numpy as np

from tablewood.engine.ensemble import MAX_FEATURES
from tablewood.errors import TablewoodError
from tablewood.models.inputs import read_weights
from tablewood.notices import notify
from tablewood.table.preparation import Preparation
from tablewood.table.schema import Schema, learn_schema
from tablewood.table.splits import group_codes
from tablewood.table.stored import require
from tablewood.table.typed import TypedTable

_LEAST_SPREAD = 1e-70  # of a target; the variance of squared errors would round to zero


class Target(NamedTuple):
    name: str
    values: np.ndarray  # float64, as the trees learn them; NaN where a row has none
    classes: Any  # an array of labels; None for numbers

    def digest(self) -> int:
        """Rows without a target do not count: a fit may or may not have been given them."""
        return digest(self.values[~np.isnan(self.values)])


class Record(NamedTuple):
    """Enough to know the training table again, and with the seeds to draw its bags. It holds none of its rows."""

    target_digest: int
    rows_digest: int  # of the weights, the groups, and of a few hundred rows of the matrix
    weighted: bool  # by sample_weight
    draws: int  # rows in a bag; 0 without a bootstrap
    preparation: Preparation

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Record":
        record = cls(**fields)._replace(preparation=Preparation.from_dict(fields["preparation"]))
        require(all(isinstance(count, int) and 0 <= count < 2**36 for count in record[:4]), "a count is out of range")
        return record


class Training(NamedTuple):
    """The rows that have a target and some weight."""

    used: np.ndarray | slice  # their positions among the rows given
    rows: np.ndarray | TypedTable
    values: np.ndarray
    n_classes: int  # 0 for numbers
    weights: np.ndarray | None  # None where they are all the same
    groups: np.ndarray | None = None  # codes from 0, none skipped, of rows that must be held out together

    def take(self, rows: np.ndarray) -> "Training":
        """Some of these rows. `used` then gives their positions among these."""
        table = self.rows.take(rows) if isinstance(self.rows, TypedTable) else self.rows[rows]
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else group_codes(self.groups[rows])
        return Training(rows, table, self.values[rows], self.n_classes, weights, groups)

    def encode(self, cross_fit: bool = True) -> tuple[Schema | None, np.ndarray]:
        if not isinstance(self.rows, TypedTable):
            schema, matrix = None, self.rows
        else:
            schema, matrix = learn_schema(
                self.rows, self.values, n_classes=self.n_classes, cross_fit=cross_fit, groups=self.groups
            )
        check_feature_count(matrix.shape[1])
        return schema, matrix

    def record(self, target: Target, matrix: np.ndarray, draws: int, weighted: bool) -> Record:
        preparation = self.rows.preparation if isinstance(self.rows, TypedTable) else Preparation()
        sample = matrix[:: len(matrix) // 256 + 1]
        return Record(target.digest(), digest(sample, self.weights, self.groups), weighted, draws, preparation)


def check_feature_count(count: int) -> None:
    if count == 0:
        raise TablewoodError(
            "No column can tell the rows apart: each is empty, constant, or text that is different in every row. "
            "Add a column to learn from."
        )
    if count > MAX_FEATURES:
        raise TablewoodError(
            f"The table gives {count:,} features, and the limit is {MAX_FEATURES:,}. Drop some columns."
        )


def digest(*arrays: np.ndarray | None) -> int:
    """Of the values as float32, so that another machine's last bits do not change it."""
    result = 0
    for array in arrays:
        if array is not None:
            with np.errstate(over="ignore"):
                rounded = np.ascontiguousarray(array, np.float32)
            result = zlib.crc32(np.where(rounded == rounded, rounded, np.float32("nan")).data, result)
    return result


def choose_rows(
    rows: np.ndarray | TypedTable, target: Target, weights: np.ndarray | None, groups: np.ndarray | None = None
) -> Training:
    name, usable = target.name, ~np.isnan(target.values)
    require_values(name, usable)
    if left_out := len(rows) - usable.sum():
        notify(f"{left_out:,} of {len(rows):,} rows have no value of {name!r}, and are left out.")
    if weights is not None:
        weights = read_weights(np.where(usable, weights, 0), len(rows), "The weight")
        weights = weights / weights.max()
        usable = weights > 1e-30  # the trees hold weights as float32
        weights = None if weights[usable].min() == 1 else weights[usable]
    used: np.ndarray | slice = slice(None)
    if not usable.all():
        used = np.flatnonzero(usable)
        rows = rows.take(used) if isinstance(rows, TypedTable) else rows[used]
    values = target.values[used]
    one = "one value" if target.classes is None else "one class"
    require_variety(name, values, f"it has {one} in the {len(values):,} sample(s) that count")
    if np.ptp(values) < _LEAST_SPREAD:
        raise TablewoodError(f"The target {name!r} varies by less than {_LEAST_SPREAD:g}. Give it in smaller units.")
    groups = None if groups is None else _groups_that_bind(groups[used])
    return Training(used, rows, values, 0 if target.classes is None else len(target.classes), weights, groups)


def require_values(name: str, has_one: np.ndarray) -> None:
    if not has_one.any():
        raise TablewoodError(f"The target {name!r} is empty in every row (NaN). Choose another column, or fill it in.")


def require_variety(name: str, values: np.ndarray, how: str) -> None:
    if values.min() == values.max():
        raise TablewoodError(
            f"The target {name!r} is constant: {how}, so there is nothing to learn. Check that it is the right column, "
            "or add rows."
        )


def _groups_that_bind(groups: np.ndarray) -> np.ndarray | None:
    """Codes from 0, or None where every row is alone."""
    codes = group_codes(groups)
    if not codes.any():
        raise TablewoodError(
            f"All {len(codes):,} rows are in one group, so none can be held out. Give other groups, or leave them out."
        )
    return None if codes.max() + 1 == len(codes) else codes
