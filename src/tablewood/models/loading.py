"""Opening a model file. Kernels check no bounds, so everything in it is checked here first."""

import os
from typing import Any

import numpy as np

from tablewood.engine.ensemble import ARRAYS, Ensemble
from tablewood.engine.soundness import check_ensemble
from tablewood.errors import TablewoodError
from tablewood.models.archive import UnreadableError, read_archive
from tablewood.models.classifier import ForestClassifier
from tablewood.models.metrics import find_metric
from tablewood.models.regressor import ForestRegressor
from tablewood.models.settings import thread_count
from tablewood.models.single_tree import OneRClassifier, OneRRegressor, TreeClassifier, TreeRegressor
from tablewood.models.training import Record
from tablewood.table.preparation import Preparation
from tablewood.table.schema import Schema
from tablewood.table.stored import require

_ESTIMATORS = {
    kind.__name__: kind
    for kind in (ForestRegressor, ForestClassifier, TreeRegressor, TreeClassifier, OneRRegressor, OneRClassifier)
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `save` wrote. A damaged file, or one from a newer tablewood, is an error that says so."""
    if not isinstance(path, (str, os.PathLike)):
        raise TablewoodError(f"load takes the path of a .tw file, not a {type(path).__name__}.")
    try:
        return _restore(*read_archive(path))
    except UnreadableError:
        raise
    except Exception as error:  # zipfile, zlib, json and NumPy each report damage in several ways
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error) or type(error).__name__
        raise TablewoodError(
            f"{path} is damaged, or is not a tablewood model ({cause:.200}). Copy it again, or fit and save again."
        ) from error


def _restore(document: dict[str, Any], arrays: dict[str, np.ndarray]) -> Any:
    parameters = dict(document["parameters"])
    if parameters.get("preparation") is not None:
        parameters["preparation"] = Preparation.from_dict(parameters["preparation"])
    if isinstance(parameters.get("class_weight"), list):
        parameters["class_weight"] = dict(parameters["class_weight"])
    require(document["estimator"] in _ESTIMATORS, f"its estimator, {document['estimator']!r}, is unknown")
    forest = _ESTIMATORS[document["estimator"]](**parameters)
    thread_count(forest.n_jobs)
    Preparation().with_options(forest.kinds, forest.date_order)

    n_outputs = 1
    if isinstance(forest, ForestClassifier):
        forest.classes_ = _classes(**document["classes"])
        forest.n_classes_ = len(forest.classes_)
        n_outputs = forest.n_classes_ if forest.n_classes_ > 2 else 1
    else:
        forest.log_target_ = _field(document, "log_target", bool)
    trees = Ensemble(_field(document, "n_features", int), n_outputs, **{name: arrays[name] for name in ARRAYS})
    check_ensemble(trees)
    if isinstance(forest, ForestClassifier):
        require(0 <= trees.entry_values.min() <= trees.entry_values.max() <= 1, "a leaf holds no probability")
    forest.ensemble_, forest.tree_seeds_ = trees, arrays["tree_seeds"]
    require(forest.tree_seeds_.dtype == np.uint64 and len(forest.tree_seeds_) == trees.n_trees, "a tree has no seed")

    forest.schema_ = schema = None if document["schema"] is None else Schema.from_dict(document["schema"])
    require(schema is None or len(schema.features) == trees.n_features, "the schema does not fit the trees")
    forest.n_features_in_ = trees.n_features if schema is None else len(schema.input_columns)
    if schema is not None and _field(document, "named_columns", bool):
        forest.feature_names_in_ = np.array(schema.input_columns, dtype=object)
    forest.target_name_ = _field(document, "target_name", str | None)
    forest.metric_ = find_metric(_field(document, "metric", str), forest._task).name
    forest.record_ = None if document["training"] is None else _record(document["training"])
    if (score := _field(document, "oob_score", float | None)) is not None:
        forest.oob_score_ = score
    return forest


def _field(document: dict[str, Any], name: str, kind: Any) -> Any:
    require(isinstance(document[name], kind), f"{name} has the wrong type")
    return document[name]


def _record(fields: dict[str, Any]) -> Record:
    record = Record(**fields)._replace(preparation=Preparation.from_dict(fields["preparation"]))
    require(all(isinstance(number, int) and 0 <= number < 2**36 for number in record[:4]), "a count is out of range")
    return record


def _classes(labels: list[Any], dtype: str) -> np.ndarray:
    kind = np.dtype(dtype).kind
    require(isinstance(labels, list) and kind in "biufUO", "the classes are of an unknown kind")
    require(all(isinstance(label, (str, int, float)) for label in labels), "a class is not a label")
    classes = np.array(labels, str if kind == "U" else dtype)
    require(classes.tolist() == labels and len(set(labels)) == len(labels) >= 2, "the classes are not distinct")
    return classes
