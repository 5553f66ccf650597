"""The one view of a fitted model that every explanation uses."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.exceptions import NotFittedError as TheirNotFittedError
from sklearn.utils.validation import check_is_fitted

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.predict import mean_of_leaves
from tablewood.errors import TablewoodError
from tablewood.explain.mixture import Mixture, Part, mixture_of
from tablewood.explain.schema_columns import SchemaColumns
from tablewood.models.base import Model, NotFittedError
from tablewood.models.imported.columns import NumericColumns, numbered_columns
from tablewood.models.imported.conversion import convert
from tablewood.models.imported.nodes import NotConvertible
from tablewood.models.imported.tables import read_plainly, select_columns
from tablewood.models.links import LINEAR, Scale, finish
from tablewood.models.settings import thread_count
from tablewood.table.names import find_column, unique_names
from tablewood.table.parsing.words import show
from tablewood.table.sources import as_columns, has_no_names
from tablewood.table.target import match_labels
from tablewood.table.typed import TypedTable
from tablewood.threads import blocks

TREE_MODELS = "tablewood's models and studies, scikit-learn's trees, forests and boosting, LightGBM and XGBoost"
_CELLS_AT_ONCE = 1 << 24


@dataclass(frozen=True, eq=False)
class Subject:
    model: Any
    mixture: Mixture | None  # None for another library's model whose trees cannot be read; so is `reader`
    reader: SchemaColumns | NumericColumns | None
    scale: Scale  # of the raw output
    classes: np.ndarray | None
    target_name: str | None
    threads: int
    why_plain: str = ""
    held: tuple[Any, Callable[[], np.ndarray]] | None = None  # see `holding`

    def holding(self, X: Any) -> "Subject":
        """For a question that reads X more than once: our own model then encodes it only the first time."""
        is_ours = isinstance(self.model, Model)
        return replace(self, held=(X, cache(partial(self.model._matrix, X)))) if is_ours else self

    @property
    def is_plain(self) -> bool:
        """Whether it is known only by its predictions for a table, as a blend with another library's member is."""
        return self.mixture is None or self.mixture.reads_table

    @property
    def trees(self) -> Ensemble | None:
        """Where the raw output is the mean of one ensemble."""
        return self.mixture.parts[0].trees if self.mixture and self.mixture.mixer is None else None

    @property
    def has_only_trees(self) -> bool:
        """If not, each changed row costs a whole prediction, and questions take a sample of the rows by default."""
        return self.mixture is not None and all(part.trees for part in self.mixture.parts)

    @property
    def parts(self) -> Mixture:
        return self.require_parts("This")

    @property
    def is_linear(self) -> bool:
        """Whether `finish` commutes with averaging."""
        return self.asked_scale in LINEAR

    def finish(self, raw: np.ndarray) -> np.ndarray:
        """Raw outputs, of shape (rows, outputs), in the form of `predict`. Two classes have one output."""
        return self.model._finish(raw) if isinstance(self.model, Model) else finish(raw, self.scale)

    @property
    def asked_scale(self) -> Scale:
        """Of the outputs for changed rows. A plain model gives its predictions."""
        return _own_scale(self.classes) if self.is_plain else self.scale

    def predict(self, X: Any) -> np.ndarray:
        """Amounts in the target's units, of shape (rows,), or probabilities, of shape (rows, classes)."""
        if isinstance(self.model, Model) and not self.is_plain:
            return self.finish(self.model._raw(self.matrix(X)))
        if self.trees is not None:
            parts = [mean_of_leaves(self.trees, matrix, self.threads) for matrix in self.matrices(X)]
            return self.finish(np.concatenate(parts))
        if self.classes is None:
            return _one_amount_per_row(self.ask("predict", X))
        if hasattr(self.model, "predict_proba"):
            return np.asarray(self.ask("predict_proba", X), np.float64)
        return (np.asarray(self.ask("predict", X)).reshape(-1, 1) == self.classes).astype(np.float64)

    def ask(self, method: str, X: Any) -> Any:
        """The answer of a plain model's own method."""
        X = X.frame if isinstance(X, TypedTable) else X
        table = self.own_columns(read_plainly(X) if isinstance(X, (str, os.PathLike)) else X)
        try:
            return getattr(self.model, method)(table)
        except TablewoodError:
            raise
        except (ValueError, TypeError, LookupError) as error:
            raise TablewoodError(
                f"{type(self.model).__name__}.{method}() fails on this table: {str(error).strip():.400}\n"
                "Give X with the columns and types that the model was fitted on."
            ) from error

    def own_columns(self, X: Any) -> Any:
        """X with only the columns that the model was fitted on, in that order, where both know them by name."""
        if has_no_names(X):
            return X
        if isinstance(self.reader, SchemaColumns):
            names = self.reader.names
            return select_columns(X, names, names if self.is_plain else self.reader.schema.columns)
        if self.reader is not None:
            return select_columns(X, self.reader.names, self.reader.names) if self.reader.by_name else X
        names = tuple(unique_names(getattr(self.model, "feature_names_in_", ())))
        try:
            return select_columns(X, names, names) if names else X
        except TablewoodError:  # a pipeline may do without the columns that it drops
            return X

    def require_parts(self, purpose: str) -> Mixture:
        if self.mixture is None:
            raise TablewoodError(
                f"{purpose} needs the model's trees, and those of this {type(self.model).__name__} cannot be read, "
                f"since {self.why_plain}. It takes {TREE_MODELS}. Any model with predict() has permutation "
                "importance and dependence."
            )
        return self.mixture

    def require_trees(self, purpose: str) -> Ensemble:
        mixture = self.require_parts(purpose)
        if self.trees is None:
            remedy = "Give one of its .members_ that has trees" if mixture.mixer else "Fit a tree or a forest"
            raise TablewoodError(
                f"{purpose} needs one set of trees, which a {type(self.model).__name__} is not. {remedy}, or ask "
                "for its importance, dependence or contributions."
            )
        return self.trees

    def matrix(self, X: Any) -> np.ndarray:
        """The float32 or float64 matrix that the model reads, in any memory order. It may be X itself."""
        if isinstance(self.model, Model):
            return self.held[1]() if self.held and X is self.held[0] else self.model._matrix(X)
        assert isinstance(self._reader, NumericColumns)
        return self._reader.matrix(X)

    def matrices(self, X: Any) -> Iterator[np.ndarray]:
        """`matrix` in one or more blocks of rows: a model's splits on categories can make it very wide."""
        reader = self._reader
        if isinstance(reader, NumericColumns) and reader.sets:
            numbers = reader.numbers(X)
            for part in blocks(len(numbers), _CELLS_AT_ONCE // reader.n_features) or [slice(0)]:
                yield reader.expand(numbers[part])
        else:
            yield self.matrix(X)

    def columns(self, X: Any) -> list[str]:
        """The original columns: those that the model was fitted on, or where they are unknown those of X."""
        return list(as_columns(X) if self.reader is None else self.reader.names)

    @property
    def column_features(self) -> dict[str, tuple[int, ...]]:
        """For each of `columns`, in order, the features that depend on it: its own, then derived ones. Maybe none."""
        return self._reader.column_features

    @property
    def derived_features(self) -> range:
        """The features computed by a formula, which may read two columns. They are the matrix's last."""
        width = len(self.feature_names)
        return range(
            width - len(self.reader.schema.derived) if isinstance(self.reader, SchemaColumns) else width, width
        )

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self._reader.feature_names

    def values(self, X: Any, column: str) -> pl.Series:
        """One column as numbers, dates, booleans or labels, with nulls for gaps."""
        return self.values_of(X, [find_column(column, self.columns(X))])[0]

    def values_of(self, X: Any, columns: Sequence[str]) -> list[pl.Series]:
        """As `values`, reading X once, for columns given by their exact names."""
        if self.reader is not None:
            return self.reader.values(X, columns)
        raw = as_columns(read_plainly(X) if isinstance(X, (str, os.PathLike)) else X)
        return [pl.Series(name, raw[name], nan_to_null=True) for name in columns]

    def encode_column(self, column: str, values: Any) -> np.ndarray:
        """Values as `values` gives them (None for a gap), as a float64 array of shape (values, own features).

        Derived features are left out, since they depend on the rest of the row.
        """
        return self._reader.encode_column(find_column(column, self._reader.names), values)

    @property
    def _reader(self) -> SchemaColumns | NumericColumns:
        self.require_parts("This")
        assert self.reader is not None
        return self.reader


def as_subject(model: Any, X: Any = None) -> Subject:
    """Given X, a model that was fitted without names, or that respells them, takes the names of X's columns."""
    if isinstance(model, Subject):
        return model
    model = fitted_model(model)
    _check_usable(model)
    n_jobs = getattr(model, "n_jobs", None)
    threads = thread_count(n_jobs or None if isinstance(n_jobs, int) else None)
    target_name, classes = getattr(model, "target_name_", None), getattr(model, "classes_", None)
    reader: SchemaColumns | NumericColumns
    if isinstance(model, Model):
        mixture, schema, scale = mixture_of(model), model.schema_, model._scale
        reader = SchemaColumns(schema, model.date_order) if schema else numbered_columns(model._width)
    else:
        try:
            converted = convert(model, X)
        except NotConvertible as reason:
            plain = Subject(model, None, None, _own_scale(classes), classes, target_name, threads, str(reason))
            if hasattr(model, "inplace_predict"):  # the predict() of XGBoost's bare booster takes no table
                plain.require_trees("Explaining a bare Booster")
            return plain
        reader, scale, classes = converted.columns, converted.scale, converted.classes
        mixture = Mixture((Part(model, 1.0, scale, converted.trees),))
    if X is not None and isinstance(reader, NumericColumns):
        reader = reader.for_table(X)
    return Subject(model, mixture, reader, scale, classes, target_name, threads)


def fitted_model(model: Any) -> Any:
    """The model itself, out of a subject, a study or one of scikit-learn's searches for settings."""
    if isinstance(model, Subject) or (not hasattr(model, "predict") and hasattr(model, "scores")):
        return getattr(model, "model", model)
    is_search = type(model).__module__.startswith("sklearn.model_selection")
    return getattr(model, "best_estimator_", model) if is_search else model


def find_class(label: Any, classes: np.ndarray | None) -> int:
    """The position of the class that `label=` names, spelled in any way that a target's labels may be."""
    if classes is None:
        raise TablewoodError("label= names a class, and this model predicts amounts. Leave it out.")
    with suppress(TablewoodError):
        if (position := int(match_labels([label], classes, "label=")[0])) >= 0:
            return position
    raise TablewoodError(f"There is no class {label!r}. The classes are {show(np.asarray(classes).tolist(), 20)}.")


def _own_scale(classes: np.ndarray | None) -> Scale:
    return "target" if classes is None else "probability"


def _check_usable(model: Any) -> None:
    if isinstance(model, type) or not hasattr(model, "predict"):
        given = f"The class {model.__name__}" if isinstance(model, type) else f"A {type(model).__name__}"
        raise TablewoodError(
            f"{given} is not a fitted model. Give one of {TREE_MODELS}, or any fitted object with predict()."
        )
    if hasattr(model, "fit") and hasattr(model, "__sklearn_tags__"):
        try:
            check_is_fitted(model)
        except TheirNotFittedError:
            raise NotFittedError(f"This {type(model).__name__} is not fitted yet. Call fit(X, y) first.") from None


def _one_amount_per_row(predictions: Any) -> np.ndarray:
    array = np.asarray(predictions)
    if array.dtype.kind not in "biuf" or array.shape[1:] not in ((), (1,)):
        raise TablewoodError(
            f"The model's predict() gives {array.dtype} values of shape {array.shape}. It should give one number per "
            "row; a classifier also needs classes_ and predict_proba(). Explain several targets one model at a time."
        )
    return array.astype(np.float64).ravel()
