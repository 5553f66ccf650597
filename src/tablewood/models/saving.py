"""A fitted model as the document and the arrays of a model file. loading.py is the way back."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.models.archive import write_archive
from tablewood.table.preparation import Preparation
from tablewood.table.stored import require, to_json


class Stored(NamedTuple):
    document: dict[str, Any]  # JSON values
    arrays: dict[str, np.ndarray]  # of one dimension
    members: tuple[Any, ...] = ()  # fitted models within this one

    def field(self, name: str, kind: Any) -> Any:
        require(isinstance(self.document[name], kind), f"{name} has the wrong type")
        return self.document[name]

    def folder(self, name: str) -> dict[str, np.ndarray]:
        """The arrays whose names begin with `name` and a slash, under the rest of their names."""
        start = f"{name}/"
        return {path.removeprefix(start): array for path, array in self.arrays.items() if path.startswith(start)}


def save_model(model: Any, path: str | os.PathLike[str]) -> None:
    write_archive(path, *_flatten(model))


def _flatten(model: Any, shared_schema: Any = None) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    classes, schema = getattr(model, "classes_", None), model.schema_
    document = _recipe(model) | {
        "target_name": model.target_name_,
        "metric": model.metric_,
        "log_target": getattr(model, "log_target_", False),
        "classes": None if classes is None else {"labels": classes.tolist(), "dtype": classes.dtype.str},
        "n_features": model._width,
        "fingerprint": to_json(getattr(model, "fingerprint_", None)),
        "named_columns": hasattr(model, "feature_names_in_"),
        "schema": None if schema is None else "shared" if schema is shared_schema else schema.to_dict(),
    }
    own, arrays, members = model._store()
    for index, member in enumerate(members):
        inner, inner_arrays = _flatten(_savable(member), schema)
        own.setdefault("members", []).append(inner)
        arrays |= {f"members/{index}/{name}": array for name, array in inner_arrays.items()}
    limits = model._store_limits()
    return document | own | limits.document, arrays | limits.arrays


def _recipe(model: Any) -> dict[str, Any]:
    parameters = {name: plain(name, value) for name, value in _savable(model)._own_parameters().items()}
    return {"estimator": model._own_class().__name__, "parameters": parameters}


def _savable(model: Any) -> Any:
    if not hasattr(model, "_store"):
        raise TablewoodError(
            f"The member {type(model).__name__} is another library's, and a model file holds no code. "
            "Save this blend with pickle, or blend only tablewood's models."
        )
    return model


def plain(name: str, value: Any) -> Any:
    """A parameter as JSON. Functions and generators only steered the fit: they become True and None."""
    if name == "class_weight" and isinstance(value, Mapping):  # JSON would turn its keys into text
        return [[plain("label", label), float(weight)] for label, weight in value.items()]
    if name == "members" and value is not None:
        return [member if isinstance(member, str) else _recipe(member) for member in value]
    if isinstance(value, Mapping):
        return {str(key): choice for key, choice in value.items()}
    if isinstance(value, Preparation):
        return value.to_dict()
    if isinstance(value, (np.random.RandomState, np.random.Generator)):
        return None
    if name == "label" and not isinstance(value, (int, float, np.number, np.bool_)):
        return str(value)
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [plain("item", item) for item in value]
    return True if callable(value) else value.item() if isinstance(value, np.generic) else value
