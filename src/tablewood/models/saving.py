"""A fitted forest as the document and the arrays of a model file. loading.py is the way back."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from tablewood.engine.ensemble import ARRAYS
from tablewood.models.archive import write_archive
from tablewood.table.preparation import Preparation


def save_forest(forest: Any, path: str | os.PathLike[str]) -> None:
    """Out-of-bag predictions describe training rows, so only their score is kept."""
    trees, classes = forest.ensemble_, getattr(forest, "classes_", None)
    score = float(getattr(forest, "oob_score_", np.nan))
    document = {
        "estimator": forest._own_class().__name__,
        "parameters": {name: _plain(name, value) for name, value in forest._own_parameters().items()},
        "target_name": forest.target_name_,
        "metric": forest.metric_,
        "log_target": getattr(forest, "log_target_", False),
        "classes": None if classes is None else {"labels": classes.tolist(), "dtype": classes.dtype.str},
        "oob_score": score if np.isfinite(score) else None,
        "training": forest.record_ and {name: _plain(name, value) for name, value in forest.record_._asdict().items()},
        "n_features": trees.n_features,
        "named_columns": hasattr(forest, "feature_names_in_"),
        "schema": None if forest.schema_ is None else forest.schema_.to_dict(),
    }
    write_archive(path, document, {name: getattr(trees, name) for name in ARRAYS} | {"tree_seeds": forest.tree_seeds_})


def _plain(name: str, value: Any) -> Any:
    """A parameter as JSON. Functions and generators only steered the fit: they become True and None."""
    if name == "class_weight" and isinstance(value, Mapping):  # JSON would turn its keys into text
        return [[_plain("label", label), float(weight)] for label, weight in value.items()]
    if isinstance(value, Mapping):
        return {str(key): choice for key, choice in value.items()}
    if isinstance(value, Preparation):
        return value.to_dict()
    if isinstance(value, (np.random.RandomState, np.random.Generator)):
        return None
    if name == "label" and not isinstance(value, (int, float, np.number, np.bool_)):
        return str(value)
    return True if callable(value) else value.item() if isinstance(value, np.generic) else value
