"""Labels beside a model's predictions of them, for held-out rows or for a forest's own."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tablewood.engine.predict import mean_of_leaves
from tablewood.errors import TablewoodError
from tablewood.explain.changes.tables import opened, reads_cells, take_columns, without_column
from tablewood.explain.kinds import counts_rows
from tablewood.explain.subject import Subject
from tablewood.explain.wording import count
from tablewood.models.base import Model
from tablewood.models.inputs import read_weights
from tablewood.models.metrics import METRICS, Metric, find_metric
from tablewood.models.own_rows import own_target, own_training_rows, target_as_learned
from tablewood.notices import quietly
from tablewood.table.frames import is_pandas
from tablewood.table.names import find_column
from tablewood.table.preparation import Preparation
from tablewood.table.sources import as_columns, as_frame
from tablewood.table.target import match_labels, read_numbers
from tablewood.table.typed import TypedTable, read_table, type_table


class Scored(NamedTuple):
    """What a metric takes."""

    truth: np.ndarray  # amounts, or positions in the model's classes
    predicted: np.ndarray  # amounts, or a probability for each class
    weights: np.ndarray | None
    decided: np.ndarray | None = None  # the classes that the model predicts, where they need not be the likeliest

    @property
    def labels(self) -> np.ndarray:
        """The predicted classes, as positions."""
        return self.predicted.argmax(axis=1) if self.decided is None else self.decided

    def take(self, rows: np.ndarray) -> "Scored":
        """The rows of a boolean mask."""
        if rows.all():
            return self
        weights, decided = (None if part is None else part[rows] for part in (self.weights, self.decided))
        return Scored(self.truth[rows], self.predicted[rows], weights, decided)

    def where_predicted(self) -> "Scored":
        """A row that every tree learned from has no out-of-bag prediction."""
        return self.take(~np.isnan(self.predicted.reshape(len(self.truth), -1)).any(axis=1))


def read_truth(subject: Subject, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Numbers or class codes, and which rows have one."""
    name = subject.target_name or "y"
    if subject.classes is not None:
        codes = match_labels(y, subject.classes, name)
        return codes, codes >= 0
    if np.isinf(numbers := read_numbers(y, name)).any():
        raise TablewoodError("The target has infinite values, which no metric can score. Correct or empty them.")
    return numbers, ~np.isnan(numbers)


def read_target(frame: pl.DataFrame, name: str, kind: str | None = None) -> pl.Series:
    """Read as tw.fit reads it: among the other columns, which may be what shows that 12.500 means 12500."""
    try:
        name = find_column(name, frame.columns)
    except TablewoodError as error:
        raise TablewoodError(f"The table to be scored must hold the true values of the target. {error}") from None
    preparation = Preparation(kinds={name: kind} if kind else {})
    return type_table(frame, preparation, problems={}, only=lambda _: [name]).target(name)


def narrowed(X: Any, names: list[Any]) -> Any:
    """A frame without its other columns, unless those may be needed to tell what a cell such as 12.500 means."""
    if not (is_pandas(X) or isinstance(X, pl.DataFrame)) or len(set(names)) < len(names):
        return X
    given = X.columns.tolist() if is_pandas(X) else X.columns
    if any(not isinstance(name, str) or not name.strip() or given.count(name) != 1 for name in names):
        return X
    few = take_columns(X, list(map(given.index, names)))
    texts = (column for column in as_columns(few).values() if not isinstance(column, np.ndarray))
    return X if any(map(_has_doubtful_marks, texts)) else few


def _has_doubtful_marks(cells: pl.Series) -> bool:
    """Whether some cell is like 12.500, and none like 12.5 settles it."""
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return False
    texts = cells.cast(pl.String).str
    return texts.contains(r"[.,]\d{3}(\D|$)").any() and not texts.contains(r"^-?\d+\.(\d\d?|\d{4,})$").any()


def take_target(model: Any, X: Any, y: Any, sheet: str | None = None) -> tuple[Any, Any, str]:
    """X, the labels and their name. `y` is the labels, or their column in X; by default, the one that was fitted."""
    model = model if hasattr(model, "predict") else getattr(model, "model", model)  # a study
    name = y if isinstance(y, str) else getattr(model, "target_name_", None) or getattr(y, "name", None)
    if y is None and name is None:
        raise TablewoodError("This model does not record the name of its target. Name it with y= or --target.")
    refuse_predictor(model, y)
    if sheet is not None:
        X = as_frame(X, sheet=sheet) if reads_cells(model) else read_table(X, sheet=sheet)
    X = opened(model, X)
    if isinstance(X, TypedTable) and (y is None or isinstance(y, str)):
        X, y = X.drop(str(name)), X.target(str(name))
    elif y is None or isinstance(y, str):
        y = read_target(as_frame(narrowed(X, [name])), str(name))
        X = without_column(X, y.name)
    return X, y, name if isinstance(name, str) and name else "target"


def refuse_predictor(model: Any, y: Any) -> None:
    """Where y is a name, it cannot be that of a column which our model reads."""
    if (
        isinstance(y, str)
        and isinstance(model, Model)
        and y in getattr(getattr(model, "schema_", None), "readings", ())
    ):
        fitted = f", {model.target_name_!r}" if model.target_name_ else ""
        raise TablewoodError(f"The model predicts from {y!r}. Name the column that holds its target{fitted}.")


def has_probabilities(subject: Subject) -> bool:
    return subject.classes is not None and (subject.mixture is not None or hasattr(subject.model, "predict_proba"))


def choose_metric(subject: Subject, name: str | None) -> Metric:
    """By default, the one that the model was validated with."""
    if subject.classes is not None and not has_probabilities(subject):
        name = name or "accuracy"
    elif isinstance(own := getattr(subject.model, "metric_", None), str) and own in METRICS:
        name = name or own
    return find_metric(name, "regression" if subject.classes is None else "classification")


def read_scorable(
    subject: Subject, y: Any, n_rows: int | None, target: str, sample_weight: Any = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The truth, which rows have a label and some weight, and the weights."""
    truth, usable = read_truth(subject, y)
    if n_rows is not None and len(truth) != n_rows:
        raise TablewoodError(f"There are {count(len(truth), 'label')} for {count(n_rows, 'row')}; give one each.")
    weights = None if sample_weight is None else read_weights(sample_weight, len(truth))
    if not (usable := usable if weights is None else usable & (weights > 0)).any():
        raise TablewoodError(f"No row to be scored has a value in {target!r}. Give a table with labels.")
    return truth, usable, weights


def predict_labelled(subject: Subject, X: Any, y: Any, target: str, sample_weight: Any = None) -> Scored:
    """The rows that have a label and some weight."""
    predicted = subject.predict(X)
    truth, usable, weights = read_scorable(subject, y, len(predicted), target, sample_weight)
    scored = Scored(truth, predicted, weights, _decisions(subject, X)).take(usable)
    if not np.isfinite(scored.predicted).all():
        raise TablewoodError("The model predicts NaN or infinity for some rows, which cannot be scored.")
    return scored


def _decisions(subject: Subject, X: Any) -> np.ndarray | None:
    """A plain classifier may have a threshold of its own, or probabilities that were fitted apart from its labels."""
    if subject.mixture is not None or not has_probabilities(subject):
        return None
    matches = np.asarray(subject.ask("predict", X)).reshape(-1, 1) == subject.classes
    return matches.argmax(axis=1) if np.count_nonzero(matches) == len(matches) else None


def is_known_by_fingerprint(model: Any) -> bool:
    """A forest has a record of the rows that it learned, unless those were a sample of the table."""
    return hasattr(model, "fingerprint_") and (getattr(model, "record_", None) is None or model.sampling_ is not None)


def is_training_table(subject: Subject, X: Any, y: Any) -> bool:
    """Whether one of our models was fitted on these rows, or on most of them, in any order."""
    if is_whole_training_table(subject, X, y):
        return True
    model = subject.model
    if not isinstance(model, Model) or model.seen_ is None or (target := target_as_learned(model, y)) is None:
        return False
    # A selection may lack a class, which would shift the codes of the others.
    truth, known = (target.values, True) if target.classes is None else read_truth(subject, y)
    with quietly():
        return model.seen_.has_most_of(subject.matrix(X), np.where(known, truth, np.nan))


def is_whole_training_table(subject: Subject, X: Any, y: Any) -> bool:
    """Where the model weighed its rows, only the targets can tell."""
    model = subject.model
    if isinstance(model, Model) and is_known_by_fingerprint(model):
        if (target := target_as_learned(model, y)) is None or target.digest() != model.fingerprint_.target:
            return False
        with quietly():
            return model.fingerprint_.has_rows(subject.matrix(X), target)
    if (target := own_target(model, y)) is None:
        return False
    record = model.record_
    if counts_rows(model):
        sizes = model.ensemble_.leaf_weights
        return np.allclose(np.bincount(model.apply(X)[~np.isnan(target.values)], minlength=len(sizes)), sizes)
    return record.weighted or not record.draws or predict_out_of_bag(subject, X, y) is not None


def predict_out_of_bag(subject: Subject, X: Any, y: Any, sample_weight: Any = None) -> Scored | None:
    """None unless the model is our bagged forest, and these are its training rows."""
    if (own := own_training_rows(subject.model, X, y, sample_weight)) is None:
        return None
    truth = read_truth(subject, y)[0]
    weights = None if sample_weight is None else read_weights(sample_weight, len(truth))[own.used]
    raw = mean_of_leaves(subject.model.ensemble_, own.matrix, subject.threads, own.wanted)
    scored = Scored(truth[own.used], subject.finish(raw), weights).where_predicted()
    return scored if len(scored.truth) else None
