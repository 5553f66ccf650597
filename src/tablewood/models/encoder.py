"""tablewood's preparation as a scikit-learn transformer, for other people's models."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tablewood.errors import TablewoodError
from tablewood.notices import notify
from tablewood.table.floats import has_fractions
from tablewood.table.parsing.words import show
from tablewood.table.preparation import DateOrder, Preparation, as_preparation
from tablewood.table.schema import learn_schema
from tablewood.table.sources import has_no_names
from tablewood.table.target import read_labels, read_numbers
from tablewood.table.typed import type_table

_TARGET_TYPES = ("auto", "numbers", "classes")
_MOST_CLASSES = 30  # "auto" takes whole numbers with more distinct values than this for amounts


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turns any table that tablewood reads into a float64 matrix, with NaN for a gap.

    Given `y`, text columns also get means of the target. `fit_transform` computes each row's from other rows, so it
    differs from `fit(...).transform(...)`, as it does in scikit-learn's TargetEncoder.

    Args:
        kinds: column -> kind, where the kind found is not the one meant.
        date_order: "day-first" or "month-first", where dates such as 01/02/2024 cannot tell.
        preparation: further choices. `Preparation(fill="median")` leaves no NaN outside derived columns.
        target_type: "numbers", "classes", or "auto", which takes labels and a few whole numbers for classes.
    """

    def __init__(
        self,
        *,
        kinds: Mapping[str, str] | None = None,
        date_order: DateOrder = None,
        preparation: Preparation | None = None,
        target_type: str = "auto",
    ) -> None:
        self.kinds = kinds
        self.date_order = date_order
        self.preparation = preparation
        self.target_type = target_type

    def fit(self, X: Any, y: Any = None) -> Self:
        self._learn(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return self._learn(X, y)

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        if has_no_names(X) and getattr(X, "ndim", 0) == 2 and X.shape[1] != self.n_features_in_:
            raise TablewoodError(
                f"X has {X.shape[1]} features, but TableEncoder is expecting {self.n_features_in_} features as input. "
                "Give every column in the order of fitting, or a table with named columns."
            )
        return self.schema_.encode(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names such as "Age", "saledate.year" and "state.mean". `input_features` names the columns of an array."""
        check_is_fitted(self)
        fitted = self.schema_.input_columns
        given = fitted if input_features is None else tuple(map(str, input_features))
        if len(given) != len(fitted) or (hasattr(self, "feature_names_in_") and given != fitted):
            raise TablewoodError(f"input_features is not equal to the fitted columns, {show(fitted)}. Leave it out.")
        names = dict(zip(fitted, given, strict=True))
        features = self.schema_.features
        return np.array([names.get(one.column, one.column) + one.name[len(one.column) :] for one in features], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _learn(self, X: Any, y: Any) -> np.ndarray:
        table = type_table(X, as_preparation(self.preparation, self.kinds, self.date_order))
        if table.notices:
            notify(" ".join(table.notices))
        target, n_classes = (None, 0) if y is None else self._read_target(y)
        if target is None or len(target) != len(table) or (known := ~np.isnan(target)).all():
            self.schema_, matrix = learn_schema(table, target, n_classes=n_classes)
        else:  # rows without a target teach nothing, and are encoded as new rows are
            self.schema_, learned = learn_schema(table.take(known), target[known], n_classes=n_classes)
            matrix = np.empty((len(table), learned.shape[1]))
            matrix[known], matrix[~known] = learned, self.schema_.encode(table.take(~known))
        self.n_features_in_ = len(self.schema_.input_columns)
        self.feature_names_in_ = np.array(self.schema_.input_columns, dtype=object)
        if has_no_names(X):
            del self.feature_names_in_
        return matrix

    def _read_target(self, y: Any) -> tuple[np.ndarray, int]:
        if self.target_type not in _TARGET_TYPES:
            raise TablewoodError(f"target_type is one of {show(_TARGET_TYPES)}, not {self.target_type!r}.")
        if self.target_type == "numbers" or (self.target_type == "auto" and _holds_amounts(y)):
            return read_numbers(y, "y"), 0
        classes, codes = read_labels(y, "y")
        return np.where(codes < 0, np.nan, codes), len(classes)


def _holds_amounts(y: Any) -> bool:
    try:
        numbers = read_numbers(y, "y")
    except TablewoodError:
        return False
    return has_fractions(numbers) or len(np.unique(numbers[~np.isnan(numbers)])) > _MOST_CLASSES
