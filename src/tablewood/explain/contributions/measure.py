"""From a model and a table to contributions by original column."""

from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tablewood.engine.shapley.sharing import Method
from tablewood.errors import TablewoodError
from tablewood.explain.changes.tables import count_outputs, opened, pickable
from tablewood.explain.contributions.result import LOGARITHMIC, Contributions
from tablewood.explain.contributions.sharing import Sharing, prepare_sharing
from tablewood.explain.subject import Subject, as_subject
from tablewood.notices import quietly
from tablewood.table.frames import frame_of


def contributions(
    model: Any,
    X: Any,
    method: Method = "shap",
    *,
    background: Any = None,
    orders: int | None = None,
    random_state: Any = 0,
) -> Contributions:
    """What each column adds to the prediction of each row of X.

    Args:
        model: a tablewood model or study, or fitted trees of scikit-learn, LightGBM or XGBoost.
        method: "shap" for Shapley values, with the unknown columns following the training rows down each tree;
            "path" for the changes in the mean along the row's own path, which favours the deeper splits.
        background: 20 or more typical rows, with which a net or another library's member is compared; trees need
            none. By default, a study's held-out rows, or else X.
        orders: how many random orders of the columns such a model is asked in; by default 32 to 256.
    """
    X, sharing = _prepare(model, X, method, background, orders, random_state)
    subject, columns = sharing.subject, sharing.subject.columns(X)
    found = sharing.share(X)
    baseline, values = _by_class(subject, found.baseline, found.values)
    return Contributions(
        method=method,
        scale=subject.scale,
        target=subject.target_name,
        columns=tuple(columns),
        classes=subject.classes,
        baseline=baseline,
        values=values,
        prediction=subject.finish(found.total),
        read=partial(_as_data, subject.reader, copy(pickable(X)), columns),
        shared=tuple(tuple(columns[owner] for owner in owners) for owners in sharing.pairs),
        approximation=sharing.approximation,
    )


class ToPredicted(NamedTuple):
    """As in `Contributions`, but the values have the shape (rows, columns) for a classifier too."""

    values: np.ndarray
    data: pl.DataFrame
    are_factors: bool
    approximate: bool


def contributions_to_predicted(
    model: Any, X: Any, method: Method = "shap", *, background: Any = None, orders: int | None = None
) -> ToPredicted:
    """`contributions` to each row's amount, or to its likeliest class alone.

    The trees do no work for the other classes, so this is the quick way to the reasons for many rows.
    """
    X, sharing = _prepare(model, X, method, background, orders, 0)
    subject, likeliest = sharing.subject, None
    if count_outputs(subject) > 1:
        with quietly():
            likeliest = subject.predict(X).argmax(axis=1)
    found = sharing.share(X, likeliest)
    values = found.values[..., 0]
    if subject.classes is not None and likeliest is None:  # the one output is the second class
        values = np.where(subject.finish(found.total).argmax(axis=1)[:, None], values, 0.0 - values)
    data = _as_data(subject.reader, X, subject.columns(X))
    return ToPredicted(values, data, subject.scale in LOGARITHMIC, bool(sharing.approximation))


def _prepare(
    model: Any, X: Any, method: Method, background: Any, orders: int | None, random_state: Any
) -> tuple[Any, Sharing]:
    if method not in ("shap", "path"):
        raise TablewoodError(f'method={method!r:.60} is not known. Contributions are by "shap" or by "path".')
    X = opened(model, X)
    subject = as_subject(model, X)
    if not subject.has_only_trees:
        background = _held_out_rows(model, subject) if background is None else opened(model, background)
    return X, prepare_sharing(subject, X, method, background, orders, random_state)


def _held_out_rows(model: Any, subject: Subject) -> Any:
    """Those that a study keeps. Another library's member may not take them in that form."""
    return None if subject.is_plain else getattr(getattr(model, "held_out", None), "table", None)


def _as_data(reader: Any, X: Any, columns: list[str]) -> pl.DataFrame:
    return frame_of(reader.values(X, columns))


def _by_class(subject: Subject, baseline: np.ndarray, values: np.ndarray) -> tuple[Any, np.ndarray]:
    if subject.classes is None:
        return float(baseline[0]), values[:, :, 0]
    if len(baseline) > 1:
        return baseline, values
    # A model of two classes gives only the second. The first has the rest of the probability, or the opposite odds.
    first = (1.0 if subject.scale == "probability" else 0.0) - baseline
    return np.append(first, baseline), np.concatenate((0.0 - values.T, values.T)).T
