"""How much worse the model scores once it is fitted again without a column. No refit is scored on its own rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone

from tablewood.engine.predict import mean_of_leaves
from tablewood.errors import TablewoodError
from tablewood.explain.changes.shuffles import Unit
from tablewood.explain.changes.tables import as_outputs, changeable, column_at, name_column, replace_column, take_rows
from tablewood.explain.importance.labelled import ScoredRows
from tablewood.explain.losses import Losses
from tablewood.explain.scored import read_truth
from tablewood.explain.subject import Subject, as_subject
from tablewood.explain.tallies import Measured, tally
from tablewood.models.forest import Forest
from tablewood.models.own_rows import OwnRows, own_training_rows
from tablewood.models.validated import Validated
from tablewood.notices import quietly
from tablewood.table.frames import from_values
from tablewood.table.names import find_column
from tablewood.table.sources import as_columns, has_no_names

FOLDS = 3
Refit = Callable[[Unit | None], np.ndarray]  # without a unit: the outputs for the scored rows


def is_bagged(model: Any) -> bool:
    return isinstance(model, Forest) and getattr(model, "bootstrap", False)


def fit_again(model: Any, X: Any, y: Any, weights: np.ndarray | None) -> Any:
    """A copy with the same settings. Its seed is fixed, so that refits differ only by their columns."""
    if not hasattr(model, "get_params") or not hasattr(model, "fit"):
        raise TablewoodError(
            f'method="drop" fits copies of the model, which a {type(model).__name__} does not allow. Give a model '
            'with scikit-learn\'s fit() and get_params(), or use method="permutation".'
        )
    copy = clone(model)
    unseeded = [key for key, value in copy.get_params().items() if key.endswith("random_state") and value is None]
    copy.set_params(**dict.fromkeys(unseeded, 0), **_as_stopped(model))
    with quietly():  # the first fit has given these notices
        try:
            return copy.fit(X, y) if weights is None else copy.fit(X, y, sample_weight=weights)
        except TablewoodError:
            raise
        except (ValueError, TypeError) as error:
            raise TablewoodError(
                f'method="drop" fits copies of the model, and that fails on these rows: {str(error).strip():.400}\n'
                'Give train=(X_train, y_train) as the model was fitted on them, or use method="permutation".'
            ) from error


def _as_stopped(model: Any) -> dict[str, Any]:
    """A copy has no rows to stop early on, so it gets the rounds that LightGBM or XGBoost kept."""
    rounds = getattr(model, "best_iteration_", 0) or getattr(model, "best_iteration", -1) + 1
    if not rounds:
        return {}
    settings = [key for key in model.get_params() if key.startswith("early_stopping") or key == "n_iter_no_change"]
    return dict.fromkeys(settings) | {"n_estimators": rounds}


def by_dropping(refit: Refit, losses: Losses, units: Sequence[Unit]) -> Measured:
    base = losses.of(refit(None)[:, None])
    return losses.measure(np.vstack([tally(base, losses.of(refit(unit)[None, :, None])) for unit in units]))


def forest_on(subject: Subject, X: Any, y: Any) -> tuple[Subject, OwnRows] | None:
    """A copy of a bagged forest on these rows, with its matrix. None for another model, or if they lack a class."""
    if not is_bagged(subject.model):
        return None
    X = subject.own_columns(changeable(X))
    known, has_label = _read_train(subject, X, y)
    if subject.classes is not None and len(np.unique(known[has_label])) < len(subject.classes):
        return None
    X, labels = take_rows(X, np.flatnonzero(has_label)), _as_labels(subject, known[has_label])
    copy = fit_again(subject.model, X, labels, None)
    own = own_training_rows(copy, X, labels)
    return own and (as_subject(copy, X), own)


def _read_train(subject: Subject, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    known, has_label = read_truth(subject, y)
    if len(X) != len(known):
        raise TablewoodError(f"train= has {len(known):,} labels for {len(X):,} rows; give one each.")
    return known, has_label


def _as_labels(subject: Subject, truth: np.ndarray) -> np.ndarray:
    return truth if subject.classes is None else np.asarray(subject.classes)[truth]


def regrown(subject: Subject, own: OwnRows, asked: np.ndarray | None, rows: np.ndarray) -> Refit:
    """The forest is grown again on its own matrix and from its own bags, so that the table is encoded only once.

    It predicts some `rows` of the matrix `asked`; or without one, of its own, each with the trees that lack it.
    """
    model = subject.model

    def refit(unit: Unit | None) -> np.ndarray:
        trees, matrix = model.ensemble_, own.matrix if asked is None else asked
        if unit is not None and unit.features:
            _check_some_left(matrix.shape[1] - len(unit.features), unit)
            learned = np.delete(own.matrix, unit.features, axis=1)
            matrix = learned if asked is None else np.delete(asked, unit.features, axis=1)
            trees = model._grow_like(learned, own.training, own.plan, model.tree_seeds_)
        raw = mean_of_leaves(trees, matrix, subject.threads, *[own.wanted] * (asked is None))
        return as_outputs(subject.finish(raw[rows]))

    return refit


def held_out(subject: Subject, X: Any, labelled: ScoredRows, train: tuple[Any, Any] | None) -> Refit:
    """Copies are fitted on `train`, or else on the other folds of the scored rows.

    A dropped column is made constant, since a pipeline may ask for it by name.
    """
    scored, truth = take_rows(changeable(X), labelled.positions), labelled.truth
    if train is None:
        # The rows are in random order already. Classes are dealt out evenly.
        folds = (np.arange(len(truth)) if subject.classes is None else truth.argsort(kind="stable").argsort()) % FOLDS
        source, known, weights = scored, truth, labelled.weights
        splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
    else:
        source, weights = subject.own_columns(changeable(train[0])), None
        known, has_label = _read_train(subject, source, train[1])
        splits = [(np.flatnonzero(has_label), np.arange(len(truth)))]
    labels, columns = _as_labels(subject, known), subject.columns(X)

    def refit(unit: Unit | None) -> np.ndarray:
        dropped: tuple[str, ...] = ()
        if unit is not None and (unit.features or subject.is_plain):  # X may lack a column that is never read
            if not unit.columns:
                raise TablewoodError('With method="drop", parts= needs a bagged forest of ours.')
            _check_some_left(len(columns) - len(unit.columns), unit)
            dropped = unit.columns
        model = _without_time(subject.model, dropped, columns)
        predictions = np.zeros((len(truth), 1 if subject.classes is None else len(subject.classes)))
        for fitted, tested in splits:
            learned, asked = _made_constant([take_rows(source, fitted), take_rows(scored, tested)], dropped, columns)
            copy = fit_again(model, learned, labels[fitted], None if weights is None else weights[fitted])
            # A fold may lack a class.
            outputs = np.zeros(1, int) if subject.classes is None else read_truth(subject, copy.classes_)[0]
            with quietly():  # so may it lack a level
                predictions[np.ix_(tested, outputs)] = as_subject(copy, asked).predict(asked).reshape(len(tested), -1)
        return as_outputs(predictions)

    return refit


def _without_time(model: Any, dropped: Sequence[str], columns: list[str]) -> Any:
    """A time column that is made constant can no longer order the rows."""
    if isinstance(model, Validated) and model.time is not None and name_column(model.time, columns) in dropped:
        return clone(model).set_params(time=None)
    return model


def _made_constant(tables: list[Any], dropped: Sequence[str], columns: list[str]) -> list[Any]:
    """In every table, each dropped column holds the first value that it has in the first table."""
    given = [columns if has_no_names(table) else list(as_columns(table[:1])) for table in tables]
    for name in dropped:
        positions = [names.index(find_column(name, names)) for names in given]
        column = column_at(tables[0], positions[0])
        row = pl.Series(from_values(column), nan_to_null=True).is_not_null().arg_max() or 0
        tables = [
            replace_column(table, position, take_rows(column, np.full(len(table), row)))
            for table, position in zip(tables, positions, strict=True)
        ]
    return tables


def _check_some_left(left: int, unit: Unit) -> None:
    if not left:
        raise TablewoodError(f'Without {unit.name!r} there is nothing to learn from. Use method="permutation".')
