"""What a conversion gives."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.models.imported.columns import NumericColumns
from tablewood.models.imported.nodes import NotConvertible
from tablewood.models.links import Scale


@dataclass(frozen=True, eq=False)
class Converted:
    trees: Ensemble
    columns: NumericColumns
    scale: Scale
    classes: np.ndarray | None


def classes_of(model: Any, objective: str, scale: Scale | None, n_outputs: int) -> np.ndarray | None:
    """A boosted model's labels, or None for amounts. A bare booster knows its classes only by number."""
    is_bare, classes = not hasattr(model, "fit"), getattr(model, "classes_", None)
    if is_bare and scale == "log-odds":
        classes = np.arange(max(2, n_outputs))
    wanted = 1 if classes is None or len(classes) == 2 else len(classes)
    if scale is None or (scale == "log-odds") != (classes is not None):
        raise NotConvertible(f"its objective, {objective!r}, is not one whose link tablewood knows for such a model")
    if n_outputs != wanted and not (n_outputs == 2 and classes is not None and len(classes) == 2):
        raise NotConvertible("it has several targets")
    if classes is not None and len(classes) < 2:
        raise NotConvertible("it has a single class")
    return classes
