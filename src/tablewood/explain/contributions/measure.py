"""From a model and a table to contributions by original column."""

import os
from typing import Any

import numpy as np
import polars as pl

from tablewood.engine.predict import mean_of_leaves
from tablewood.engine.shapley.balance import balance
from tablewood.engine.shapley.sharing import Method, share_out
from tablewood.errors import TablewoodError
from tablewood.explain.contributions.result import Contributions
from tablewood.explain.subject import Subject, as_subject
from tablewood.models.imported.columns import NumericColumns
from tablewood.models.inputs import FLOATS
from tablewood.table.frames import is_pandas
from tablewood.table.sources import as_frame


def contributions(model: Any, X: Any, method: Method = "shap") -> Contributions:
    """What each column adds to the prediction of each row of X.

    Args:
        model: a tablewood model or study, or fitted trees of scikit-learn, LightGBM or XGBoost.
        method: "shap" for Shapley values, with the unknown columns following the training rows down each tree;
            "path" for the changes in the mean along the row's own path, which favours the deeper splits.
    """
    if method not in ("shap", "path"):
        raise TablewoodError(f'method={method!r:.60} is not known. Contributions are by "shap" or by "path".')
    X = as_frame(X) if isinstance(X, (str, os.PathLike)) else X
    subject = as_subject(model, X)
    trees, columns = subject.require_trees("tw.contributions"), subject.columns(X)
    players, shared = _players(subject)

    raws, parts = [], []
    for matrix in subject.matrices(X):
        if not len(matrix):
            raise TablewoodError("X has no rows to explain. Give at least one.")
        raws.append(mean_of_leaves(trees, matrix, subject.threads))
        baseline, values = share_out(trees, matrix, players, len(columns) + len(shared), method, subject.threads)
        balance(values, raws[-1] - baseline, subject.threads)
        parts.append(values)
    values = parts[0] if len(parts) == 1 else np.concatenate(parts)
    for player, owners in enumerate(shared, len(columns)):
        values[:, owners] += values[:, player, None] / len(owners)
    baseline, values = _by_class(subject, baseline, values[:, : len(columns)])
    return Contributions(
        method=method,
        scale=subject.scale,
        target=subject.target_name,
        columns=tuple(columns),
        classes=subject.classes,
        baseline=baseline,
        values=values,
        prediction=subject.finish(np.concatenate(raws)),
        cells=_cells(subject, X, columns),
        shared=tuple(tuple(columns[owner] for owner in owners) for owners in shared),
    )


def _cells(subject: Subject, X: Any, columns: list[str]) -> Any:
    """A copy of the rows. One that needs no typing stays as it is, since converting may cost more than explaining."""
    is_floats = type(X) is np.ndarray and X.dtype in FLOATS
    if isinstance(subject.reader, NumericColumns) and (is_floats or is_pandas(X)):
        return X.copy()
    return pl.DataFrame(subject.values_of(X, columns))


def _players(subject: Subject) -> tuple[np.ndarray, list[list[int]]]:
    """Each feature's player. The columns come first; then, for formulas, each pair of columns that one reads."""
    columns, players = subject.column_features.values(), np.zeros(len(subject.feature_names), np.int64)
    for column, features in enumerate(columns):
        players[list(features)] = column
    shared: list[list[int]] = []
    for feature in subject.derived_features:
        owners = [column for column, features in enumerate(columns) if feature in features]
        if len(owners) > 1:
            shared += [] if owners in shared else [owners]
            players[feature] = len(columns) + shared.index(owners)
    return players, shared


def _by_class(subject: Subject, baseline: np.ndarray, values: np.ndarray) -> tuple[Any, np.ndarray]:
    if subject.classes is None:
        return float(baseline[0]), values[:, :, 0]
    if len(baseline) > 1:
        return baseline, values
    # Trees of two classes hold only the second. The first has the rest of the probability, or the opposite odds.
    first = (1.0 if subject.scale == "probability" else 0.0) - baseline
    return np.append(first, baseline), np.concatenate((0.0 - values.T, values.T)).T
