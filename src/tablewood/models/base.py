"""What every estimator shares: reading rows, turning raw outputs into predictions, and saving."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any, NoReturn, TypeVar

import numpy as np
from sklearn import exceptions
from sklearn.base import BaseEstimator

from tablewood.errors import TablewoodError
from tablewood.models.extrapolation.out_of_range import OutOfRange
from tablewood.models.extrapolation.ranges import Ranges, learn_ranges, outside_in_array, outside_in_table
from tablewood.models.fingerprint import take_fingerprint
from tablewood.models.inputs import FLOATS, matrix_by_position, read_groups, read_weights, take_columns, training_rows
from tablewood.models.job import Job, Learned
from tablewood.models.large.sampling import Sampling
from tablewood.models.links import Scale, finish
from tablewood.models.metrics import Task
from tablewood.models.saving import Stored, save_model
from tablewood.models.seen import Seen, learn_seen
from tablewood.models.settings import thread_count
from tablewood.models.training import Target, Training, choose_rows
from tablewood.table.parts.beside import in_one_run, with_columns
from tablewood.table.parts.memory import Memory
from tablewood.table.parts.opening import is_unread
from tablewood.table.preparation import DateOrder, Preparation, as_preparation
from tablewood.table.schema import Schema
from tablewood.table.stored import from_json, to_json
from tablewood.table.typed import TypedTable

Method = TypeVar("Method", bound=Callable[..., Any])


def of_any_size(method: Method) -> Method:
    """For a method that gives a row of values for each row of X. It is lazy for a Dask DataFrame."""

    @wraps(method)
    def ask(self: Any, X: Any, *arguments: Any, **options: Any) -> Any:
        if type(X) is np.ndarray or not is_unread(X):
            return method(self, X, *arguments, **options)
        from tablewood.models.large.predicting import ask_unread

        return ask_unread(self, method, X, *arguments, **options)

    return ask  # type: ignore[return-value]


class NotFittedError(TablewoodError, exceptions.NotFittedError):
    pass


class Model(BaseEstimator):
    """An estimator joins a way to learn, such as `Forest`, with a kind of target: `Regressor` or `Classifier`."""

    _task: Task
    n_jobs: int | None
    random_state: Any
    kinds: Any
    date_order: DateOrder
    preparation: Preparation | None
    memory: Memory = None  # a parameter of forests alone

    schema_: Schema | None  # None for a model of an array of numbers
    n_features_in_: int
    target_name_: str | None
    metric_: str
    is_member_: bool  # of a blend, whose matrix it shares
    ranges_: Ranges | None  # None for such a member, and from a file of format 1
    seen_: Seen | None = None  # None for a member, for a large table, and from earlier files
    sampling_: Sampling | None = None  # for a table that was past the memory budget, or on a cluster

    # The kind of target supplies these.

    @property
    def _scale(self) -> Scale:
        """Of the raw outputs."""
        raise NotImplementedError

    @property
    def _n_outputs(self) -> int:
        raise NotImplementedError

    def _read_target(self, y: Any, name: str) -> Target:
        raise NotImplementedError

    def _weigh(self, target: Target, weights: np.ndarray | None) -> np.ndarray | None:
        return weights

    def _adopt(self, target: Target) -> None:
        """Keep what is needed to turn raw outputs back into targets."""
        raise NotImplementedError

    def _truth(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """New targets as metrics take them, and which rows have one."""
        raise NotImplementedError

    # The way to learn supplies these.

    def _learn(self, job: Job) -> Learned:
        """Fit to rows that are already encoded, and change nothing in this estimator."""
        raise NotImplementedError

    def _learns_from_jobs(self) -> bool:
        """Whether `_learn` honours every parameter."""
        return True

    def _raw(self, matrix: np.ndarray) -> np.ndarray:
        """Outputs on `_scale`, of shape (rows, outputs). Two classes have one output."""
        raise NotImplementedError

    def _store(self) -> Stored:
        """What was learned, for the model file."""
        raise NotImplementedError

    def _restore(self, stored: Stored) -> None:
        """The way back from `_store`, once the schema and the target are in place. Raise if anything is unsound."""
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, which `tablewood.load` opens. An earlier file is replaced only by a whole one."""
        self._check_fitted()
        save_model(self, path)

    def out_of_range(self, X: Any) -> OutOfRange:
        """The rows with a number, a date or a level that lies outside what training showed, and the reasons."""
        self._check_fitted()
        if self.ranges_ is None:
            self._refuse_without_record("out_of_range")
        if self.schema_ is None:
            return outside_in_array(self.ranges_, self._matrix(X), thread_count(self.n_jobs))
        return outside_in_table(self.ranges_, self.schema_, X, self.date_order)

    def _refuse_without_record(self, method: str) -> NoReturn:
        if self.is_member_:
            raise TablewoodError(
                f"This {type(self).__name__} is a member of a blend. Call {method} on the blend, or fit it alone."
            )
        raise TablewoodError(
            f"This model began in a file of format 1, which lacks what {method} needs. Fit it afresh and save it again."
        )

    def _store_limits(self) -> Stored:
        """What the model knows of its own reach, whatever its way to learn."""
        ends = {} if self.ranges_ is None else self.ranges_._asdict()
        arrays = {f"seen/{name}": array for name, array in (self.seen_._asdict() if self.seen_ else {}).items()}
        document = {"is_member": self.is_member_, "sampling": to_json(self.sampling_)}
        return Stored(document, arrays | {f"ranges/{name}": end for name, end in ends.items()})

    def _restore_limits(self, stored: Stored) -> None:
        self.is_member_, self.ranges_ = bool(stored.document.get("is_member")), None
        if (sampling := stored.document.get("sampling")) is not None:
            self.sampling_ = from_json(Sampling, sampling)
        if ends := stored.folder("ranges"):
            self.ranges_ = Ranges(**ends)
            self.ranges_.check(self._width)
        if marks := stored.folder("seen"):
            self.seen_ = Seen(**marks)
            self.seen_.check(self._width)

    def _keep_parameters(self, given: dict[str, Any]) -> None:
        for name in given.keys() - {"self"}:
            setattr(self, name, given[name])

    @classmethod
    def _own_class(cls) -> type["Model"]:
        """A user's subclass is fitted and saved as the estimator that it derives from."""
        return next(kind for kind in cls.__mro__ if kind.__module__.startswith(__package__))

    def _own_parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._own_class()._get_param_names()}

    def _in_memory(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> tuple[Any, Any, Any, Any] | None:
        """The arguments of `fit`, with values for the names of columns. A table that is too large is fitted here."""
        if self.memory is not None or is_unread(X):
            parts, names = with_columns(X, self.memory, {"y": y, "sample_weight": sample_weight, "groups": groups})
            if parts is not None and y is not None:
                self._fit_large(parts, names, y)
                return None
        X, y, sample_weight, groups = in_one_run(X, y=y, sample_weight=sample_weight, groups=groups)
        if not any(isinstance(one, str) or is_unread(one) for one in (y, sample_weight, groups)):
            return X, y, sample_weight, groups
        return take_columns(X, as_preparation(self.preparation, self.kinds, self.date_order), y, sample_weight, groups)

    def _fit_large(self, parts: Any, names: dict[str, str], y: Any) -> None:
        from tablewood.models.large.entry import fit_on_a_sample

        fit_on_a_sample(self, parts, names, y)

    def _read_rows(self, X: Any) -> np.ndarray | TypedTable:
        return training_rows(X, as_preparation(self.preparation, self.kinds, self.date_order))

    def _choose_training(
        self, rows: np.ndarray | TypedTable, y: Any, sample_weight: Any, groups: Any, name: str
    ) -> tuple[Target, Training]:
        target = self._read_target(y, name)
        if len(target.values) != len(rows):
            raise TablewoodError(
                f"X has {len(rows):,} rows, but {name!r} has {len(target.values):,}. Give one per row."
            )
        weights = None if sample_weight is None else read_weights(sample_weight, len(rows))
        codes = None if groups is None else read_groups(groups, len(rows))
        return target, choose_rows(rows, target, self._weigh(target, weights), codes)

    def _keep(self, job: Job, learned: Learned, name: str | None, named: bool, alone: bool = True) -> None:
        """Become the model that `_learn` made. One that is not `alone` is a member of a blend."""
        ranges = learn_ranges(job.rows.matrix) if alone else None
        self._start_afresh(job.target, name, job.schema, job.rows.matrix.shape[1], named)
        self.fingerprint_ = take_fingerprint(job, with_rows=alone)
        self.is_member_, self.ranges_ = not alone, ranges
        self.seen_ = learn_seen(job.rows.matrix, job.training.values, job.schema) if alone else None
        for attribute, value in learned.attributes.items():
            setattr(self, attribute, value)

    def _start_afresh(self, target: Target, name: str | None, schema: Schema | None, width: int, named: bool) -> None:
        """Forget any earlier fit. Called last, so a refused or interrupted fit leaves the earlier model whole."""
        for attribute in [attribute for attribute in vars(self) if attribute.endswith("_")]:
            delattr(self, attribute)
        self.target_name_ = name
        self._keep_inputs(schema, width, named)
        self._adopt(target)

    def _keep_inputs(self, schema: Schema | None, width: int, named: bool) -> None:
        self.schema_, self.n_features_in_ = schema, width if schema is None else len(schema.input_columns)
        if schema is not None and named:
            self.feature_names_in_ = np.array(schema.input_columns, dtype=object)

    @property
    def _width(self) -> int:
        """Of the matrix."""
        return self.n_features_in_ if self.schema_ is None else len(self.schema_.features)

    def _matrix(self, X: Any) -> np.ndarray:
        self._check_fitted()
        if self.schema_ is not None:
            return self.schema_.encode(X, date_order=self.date_order)
        if type(X) is np.ndarray and X.dtype in FLOATS and X.shape[1:] == (self.n_features_in_,):
            return X
        return matrix_by_position(X, self.n_features_in_, type(self).__name__)

    def _finish(self, raw: np.ndarray) -> np.ndarray:
        """Raw outputs as numbers in the target's units, or as probabilities."""
        return finish(raw, self._scale)

    def _matrix_and_raw(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        matrix = self._matrix(X)
        return matrix, self._raw(matrix)

    def _predict(self, X: Any) -> np.ndarray:
        return self._finish(self._matrix_and_raw(X)[1])

    def _scored_rows(self, y: Any, n_rows: int, sample_weight: Any = None) -> tuple[np.ndarray, np.ndarray, Any]:
        """The truth of the rows that have one, a mask of those rows, and their weights or None."""
        truth, known = self._truth(y)
        if len(truth) != n_rows or not known.any():
            raise TablewoodError(
                f"X has {n_rows:,} rows, and y has {len(truth):,}, of which {known.sum():,} have a value. "
                "Give one target per row."
            )
        return truth[known], known, None if sample_weight is None else read_weights(sample_weight, n_rows)[known]

    def _check_fitted(self) -> None:
        if "schema_" not in self.__dict__:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit(X, y) first.")

    def __sklearn_is_fitted__(self) -> bool:
        return "schema_" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
