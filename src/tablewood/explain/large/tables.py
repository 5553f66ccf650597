"""Opening such a table for one of our models."""

from typing import Any

from tablewood.explain.scored import is_known_by_fingerprint, refuse_predictor
from tablewood.explain.subject import fitted_model
from tablewood.models.base import Model
from tablewood.models.large.predicting import memory_of
from tablewood.models.large.sampling import Digest
from tablewood.table.parts.beside import with_columns
from tablewood.table.parts.opening import is_unread
from tablewood.table.parts.parts import Parts


def open_for(model: Any, X: Any, y: Any, sample_weight: Any, sheet: Any = None) -> tuple[Parts, dict[str, str]] | None:
    """The parts, and the columns of any "y" and "sample_weight". None where the table is to be read whole."""
    model = fitted_model(model)
    if sheet is not None or not is_unread(X) or not isinstance(model, Model):
        return None
    model._check_fitted()
    refuse_predictor(model, y)
    given = {"y": model.target_name_ if y is None else y, "sample_weight": sample_weight}
    parts, names = with_columns(X, memory_of(model), given)
    return None if parts is None else (parts, names)


def was_fitted_on(model: Any, targets: Digest) -> bool:
    if is_known_by_fingerprint(model):
        return bool(model.fingerprint_.target == targets.value)
    return (record := getattr(model, "record_", None)) is not None and record.target_digest == targets.value
