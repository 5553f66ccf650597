"""A blend's members: choosing them, and fitting one.

Most share the blend's schema and folds, and read its matrix. A member from another library, or one of ours that reads
its table or its target in its own way, is fitted and asked through its public methods, on the table as it was given,
less any column that the blend ignores.
"""

import os
from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing

from tablewood.errors import TablewoodError
from tablewood.models.base import Model
from tablewood.models.imported.tables import read_plainly, select_columns
from tablewood.models.job import Job
from tablewood.models.links import Scale, finish
from tablewood.models.settings import refuse
from tablewood.notices import quietly
from tablewood.table.names import unique_names
from tablewood.table.preparation import as_preparation
from tablewood.table.sources import as_columns, as_frame, has_no_names
from tablewood.table.typed import TypedTable

DEFAULT = ("forest", "boosting")
_HOMES = {"forest": "forests", "boosting": "boosting.estimators", "neural": "neural.estimators"}
_OWN_WAYS = ("kinds", "date_order", "preparation", "time", "class_weight")
# Beside boosting, deeper and more random trees add more than a forest's own defaults do.
_FOREST_OF_CLASSES = {"max_features": 0.3, "min_samples_leaf": 1}


def choose_members(blend: Any, seed: int) -> list[Any]:
    """Unfitted copies. Those of ours take the blend's threads, seed and logarithm unless they have their own."""
    given = DEFAULT if blend.members is None else blend.members
    if isinstance(given, str) or not isinstance(given, Sequence) or not given:
        refuse("members", given, f"a list of estimators, or of the names {', '.join(map(repr, _HOMES))}")
    members = [_member(one, blend._task == "classification") for one in given]
    for index, member in enumerate(members):
        if isinstance(member, Model):
            member.n_jobs = blend.n_jobs if member.n_jobs is None else member.n_jobs
            member.random_state = (seed + index) % 2**32 if member.random_state is None else member.random_state
            if getattr(blend, "log_target", False):
                member.set_params(log_target=True)
    return members


def names_of(members: Sequence[Any]) -> list[str]:
    """ "forest", "boosting", "ridge" and so on, with a number where one repeats."""
    kinds = [type(one).__name__.removesuffix("Regressor").removesuffix("Classifier").lower() for one in members]
    repeats = Counter(kinds)
    return [kind if repeats[kind] == 1 else f"{kind} {kinds[: at + 1].count(kind)}" for at, kind in enumerate(kinds)]


def can_share(member: Any, blend: Any) -> bool:
    return (
        isinstance(member, Model)
        and member._learns_from_jobs()
        and all(getattr(member, name, None) is None for name in _OWN_WAYS)
        and getattr(member, "log_target", False) == getattr(blend, "log_target", False)
    )


def takes_typed_rows(model: Any) -> bool:
    """Whether rows that were read by the model's schema suit every member too."""
    if not isinstance(model, Model) or model.schema_ is None:
        return False
    readings = model.schema_.readings.items()
    return all(
        takes_typed_rows(member) and member.schema_.readings.items() <= readings
        for member in getattr(model, "members_", ())
    )


def read_as(blend: Model, member: Any) -> None:
    """A member of ours that reads the table itself does so as the blend does, where it has no choice of its own."""
    if isinstance(member, Model):
        common, own = (as_preparation(one.preparation, one.kinds, one.date_order) for one in (blend, member))
        member.kinds, member.date_order = {**common.kinds, **own.kinds} or None, own.date_order or common.date_order
        member.preparation = member.preparation or blend.preparation


def ignored_columns(job: Job) -> tuple[str, ...]:
    if not isinstance(table := job.training.rows, TypedTable):
        return ()
    return tuple(name for name in table.source_columns if table.preparation.choice("kinds", name) == "ignore")


def fit_apart(member: Any, X: Any, job: Job, scale: Scale, needs_held_out: bool) -> np.ndarray | None:
    """Fit `member` on X. Returns its raw outputs for the held-out rows, from copies that did not learn them."""
    table, weights, groups = _as_given(member, X, ignored_columns(job)), job.training.weights, job.training.groups
    positions = np.arange(len(job.target.values))[job.training.used]

    def fit(model: Any, rows: Any, values: np.ndarray) -> Any:
        labels = job.target.classes[values.astype(np.intp)] if job.n_classes else finish(values[:, None], scale)
        options = {} if weights is None else {_weight_option(model): weights[rows] / weights[rows].mean()}
        if groups is not None and isinstance(model, Model) and np.ptp(groups[rows]):
            options["groups"] = groups[rows]
        return _call(model, "fit", _safe_indexing(table, positions[rows]), labels, **options)

    held_out = []
    with quietly():
        for index, (train, valid) in enumerate(job.splits if needs_held_out else ()):
            copy = fit(clone(member), train, job.fold(index).train.values)
            held_out.append(ask_apart(copy, _safe_indexing(table, positions[valid]), job.target.classes, scale))
        fit(member, slice(None), job.rows.values)
    return np.concatenate(held_out) if held_out else None


def ask_apart(
    member: Any,
    X: Any,
    classes: np.ndarray | None,
    scale: Scale,
    columns: Sequence[str] = (),
    ignored: Sequence[str] = (),
) -> np.ndarray:
    """Raw outputs: numbers on the blend's `scale`, or probabilities. `columns` are those of the fit, in order."""
    is_own = isinstance(member, Model) and isinstance(X, TypedTable)
    table = X if is_own else _as_given(member, X, ignored, columns)
    if not len(table):
        return np.empty((0, 1 if classes is None or len(classes) == 2 else len(classes)))
    answer = np.asarray(_call(member, "predict" if classes is None else "predict_proba", table), float)
    if not np.isfinite(answer).all():
        raise TablewoodError(f"The member {type(member).__name__} predicts NaN or infinity. Mend it, or leave it out.")
    if classes is None:
        return (np.log1p(answer.clip(0)) if scale == "log1p" else answer).reshape(-1, 1)
    chances = np.zeros((len(answer), len(classes)))  # a fold may lack a class
    chances[:, [classes.tolist().index(label) for label in member.classes_.tolist()]] = answer
    return chances if len(classes) > 2 else chances[:, 1:]


def _member(given: Any, of_classes: bool) -> Any:
    if isinstance(given, str):
        if given not in _HOMES:
            refuse("members", given, f"estimators, or the names {', '.join(map(repr, _HOMES))}")
        kind = given.title() + ("Classifier" if of_classes else "Regressor")
        settings = _FOREST_OF_CLASSES if kind == "ForestClassifier" else {}
        return getattr(import_module(f"tablewood.models.{_HOMES[given]}"), kind)(**settings)
    needed = ("fit", "get_params", "predict_proba" if of_classes else "predict")
    if (
        isinstance(given, type)
        or not all(hasattr(given, name) for name in needed)
        or (not of_classes and hasattr(given, "__sklearn_tags__") and is_classifier(given))
    ):
        wanted = "a classifier with predict_proba()" if of_classes else "a regressor"
        raise TablewoodError(
            f"The member {given!r:.60} is not {wanted} in the manner of scikit-learn. Give one that is."
        )
    return clone(given)


def _as_given(member: Any, X: Any, ignored: Sequence[str], columns: Sequence[str] = ()) -> Any:
    """X in a form whose rows can be picked. Our own members leave out the `ignored` columns themselves."""
    if isinstance(X, (str, os.PathLike)) and not isinstance(member, Model):
        X = read_plainly(X)
    table = X if hasattr(X, "shape") or has_no_names(X) else as_frame(X)
    if isinstance(member, Model) or not (ignored or len(columns)):
        return table
    if has_no_names(table):
        kept = [at for at, name in enumerate(columns or as_columns(table[:1])) if name not in ignored]
        return _safe_indexing(np.asarray(table), kept, axis=1) if ignored else table
    names = columns or unique_names(table.columns)  # some libraries take columns by position
    return select_columns(table, [name for name in names if name not in ignored], ())


def _weight_option(model: Any) -> str:
    """A pipeline hands it to its last step."""
    if not hasattr(model, "named_steps"):
        return "sample_weight"
    name, last = model.steps[-1]
    return f"{name}__{_weight_option(last)}"


def _call(member: Any, method: str, *arguments: Any, **options: Any) -> Any:
    try:
        return getattr(member, method)(*arguments, **options)
    except TablewoodError:
        raise
    except (ValueError, TypeError, LookupError) as error:
        remedy = (
            "With sample_weight or class_weight, every member must take sample_weight. Choose one that does."
            if "sample_weight" in str(error)
            else "Another library's member gets X as it is. Put it in a pipeline after tablewood.TableEncoder()."
        )
        raise TablewoodError(
            f"{type(member).__name__}.{method}() fails on this table: {str(error).strip():.400}\n{remedy}"
        ) from error
