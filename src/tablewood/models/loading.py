"""Opening a model file. Kernels check no bounds, so each model checks everything that it takes from one."""

import os
from importlib import import_module
from typing import Any

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.models.archive import UnreadableError, read_archive
from tablewood.models.classifier import Classifier
from tablewood.models.fingerprint import Fingerprint
from tablewood.models.metrics import find_metric
from tablewood.models.saving import Stored
from tablewood.models.settings import thread_count
from tablewood.table.preparation import Preparation
from tablewood.table.schema import Schema
from tablewood.table.stored import from_json, require

_FAMILIES = {
    "Forest": "forests",
    "Tree": "single_tree",
    "OneR": "single_tree",
    "Boosting": "boosting.estimators",
    "Neural": "neural.estimators",
    "Blend": "blend.estimators",
}
_HOMES = {family + task: home for family, home in _FAMILIES.items() for task in ("Regressor", "Classifier")}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `save` wrote. A damaged file, or one from a newer tablewood, is an error that says so."""
    if not isinstance(path, (str, os.PathLike)):
        raise TablewoodError(f"load takes the path of a .tw file, not a {type(path).__name__}.")
    try:
        return _restore(*read_archive(path))
    except UnreadableError:
        raise
    except MemoryError as error:
        raise TablewoodError(
            f"There is not enough memory to open {path}. Free some, or use a smaller model."
        ) from error
    except Exception as error:  # zipfile, zlib, json and NumPy each report damage in several ways
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error) or type(error).__name__
        raise TablewoodError(
            f"{path} is damaged, or is not a tablewood model ({cause:.200}). Copy it again, or fit and save again."
        ) from error


def _restore(document: dict[str, Any], arrays: dict[str, np.ndarray], shared_schema: Schema | None = None) -> Any:
    model, stored = _unfitted(document), Stored(document, arrays)
    if isinstance(model, Classifier):
        model.classes_ = _classes(**document["classes"])
        model.n_classes_ = len(model.classes_)
    else:
        model.log_target_ = stored.field("log_target", bool)
    model.target_name_ = stored.field("target_name", str | None)
    model.metric_ = find_metric(stored.field("metric", str), model._task).name

    width, schema = stored.field("n_features", int), document["schema"]
    if schema is not None:
        schema = shared_schema if schema == "shared" and shared_schema else Schema.from_dict(schema)
    require(width > 0 and (schema is None or len(schema.features) == width), "the schema does not fit the model")
    model._keep_inputs(schema, width, stored.field("named_columns", bool))

    inner = enumerate(document.get("members", ()))
    members = tuple(_restore(member, stored.folder(f"members/{index}"), schema) for index, member in inner)
    model._restore(stored._replace(members=members))
    model._restore_limits(stored)
    if document.get("fingerprint") is not None:
        model.fingerprint_ = from_json(Fingerprint, document["fingerprint"])
    return model


def _unfitted(recipe: dict[str, Any]) -> Any:
    name, parameters = recipe["estimator"], dict(recipe["parameters"])
    if parameters.get("preparation") is not None:
        parameters["preparation"] = Preparation.from_dict(parameters["preparation"])
    if isinstance(parameters.get("class_weight"), list):
        parameters["class_weight"] = dict(parameters["class_weight"])
    if parameters.get("members") is not None:
        parameters["members"] = [one if isinstance(one, str) else _unfitted(one) for one in parameters["members"]]
    require(name in _HOMES, f"its estimator, {name!r}, is unknown")
    model = getattr(import_module(f"tablewood.models.{_HOMES[name]}"), name)(**parameters)
    thread_count(model.n_jobs)
    Preparation().with_options(model.kinds, model.date_order)
    return model


def _classes(labels: list[Any], dtype: str) -> np.ndarray:
    kind = np.dtype(dtype).kind
    require(isinstance(labels, list) and kind in "biufUO", "the classes are of an unknown kind")
    require(all(isinstance(label, (str, int, float)) for label in labels), "a class is not a label")
    classes = np.array(labels, str if kind == "U" else dtype)
    require(classes.tolist() == labels and len(set(labels)) == len(labels) >= 2, "the classes are not distinct")
    return classes
