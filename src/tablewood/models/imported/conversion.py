"""Finding the reader of a model's trees."""

from dataclasses import replace
from typing import Any

import numpy as np

from tablewood.models.imported.converted import Converted
from tablewood.models.imported.light_gbm import from_lightgbm
from tablewood.models.imported.nodes import NotConvertible
from tablewood.models.imported.scikit import from_scikit_learn
from tablewood.models.imported.xg_boost import from_xgboost
from tablewood.models.links import Scale

_LOGARITHMS: dict[Any, Scale] = {np.exp: "log", np.expm1: "log1p"}


def convert(model: Any, X: Any = None) -> Converted:
    """Raises NotConvertible, with the reason, for a model that the conversion would not reproduce exactly.

    X supplies what the libraries themselves take from the table to be predicted: which columns are categories.
    """
    # By the class's own module: someone's subclass may predict in its own way.
    library, name = type(model).__module__.partition(".")[0], type(model).__name__
    if (library, name) == ("sklearn", "Pipeline"):
        if any(step not in (None, "passthrough") for _, step in model.steps[:-1]):
            raise NotConvertible("it transforms the table first: give model[-1] and model[:-1].transform(X)")
        return convert(model[-1], X)
    if (library, name) == ("sklearn", "TransformedTargetRegressor"):
        inner = convert(model.regressor_, X)
        if inner.scale != "target" or model.inverse_func not in _LOGARITHMS:
            raise NotConvertible("its inverse_func is neither numpy.exp nor numpy.expm1 of the trees' own output")
        return replace(inner, scale=_LOGARITHMS[model.inverse_func])
    if library == "sklearn":
        return from_scikit_learn(model)
    if library in ("lightgbm", "xgboost"):
        return (from_lightgbm if library == "lightgbm" else from_xgboost)(model, X)
    raise NotConvertible("it is not a model of trees that tablewood knows")
