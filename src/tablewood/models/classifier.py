"""What an estimator of two or more classes does with its target."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from tablewood.errors import TablewoodError
from tablewood.models.base import Model, of_any_size
from tablewood.models.inputs import read_weights
from tablewood.models.links import Scale
from tablewood.models.training import Target
from tablewood.table.target import match_labels, read_labels

_MOST_FRACTIONS = 20  # half stars are classes; more values with fractions are amounts


class Classifier(ClassifierMixin, Model):
    _task = "classification"
    _balancing: tuple[str, ...] = ("balanced",)
    class_weight: Any

    @of_any_size
    def predict(self, X: Any) -> np.ndarray:
        """The likeliest label of each row, as it was given."""
        probabilities = self._predict(X)
        return self.classes_[probabilities.argmax(axis=1)]

    @of_any_size
    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities of shape (rows, classes), in the order of `classes_`."""
        return self._predict(X)

    @of_any_size
    def predict_log_proba(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self._predict(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the rows that have a label, however it is spelled."""
        probabilities = np.asarray(self.predict_proba(X))
        codes, known, weights = self._scored_rows(y, len(probabilities), sample_weight)
        return float(np.average(probabilities[known].argmax(axis=1) == codes, weights=weights))

    def _read_target(self, y: Any, name: str) -> Target:
        classes, codes = read_labels(y, name)
        fractions = classes[classes != classes.round()] if classes.dtype.kind == "f" else []
        if len(fractions) and len(classes) > max(2, min(_MOST_FRACTIONS, len(codes) / 5)):
            raise TablewoodError(
                f"Unknown label type: {name!r} is continuous, with values such as {fractions[0]:g}. "
                "Use a regressor for amounts, or give the classes as text."
            )
        if classes.dtype.kind == "f" and np.isinf(classes).any():
            raise TablewoodError(f"The target {name!r} is infinite in some rows. Correct or empty those cells.")
        return Target(name, np.where(codes < 0, np.nan, codes), classes)

    def _weigh(self, target: Target, weights: np.ndarray | None) -> np.ndarray | None:
        choice = self.class_weight
        if not (isinstance(choice, Mapping | None) or (isinstance(choice, str) and choice in self._balancing)):
            raise TablewoodError(
                f"class_weight={choice!r:.60} is not allowed. It takes None, {', '.join(map(repr, self._balancing))}, "
                "or a dict from label to weight."
            )
        if choice is None or not len(target.classes):
            return weights
        codes = np.nan_to_num(target.values).astype(np.intp)
        weights = ~np.isnan(target.values) * (1.0 if weights is None else weights)
        if isinstance(choice, Mapping):
            return weights * _by_class(choice, target.classes)[codes]
        totals = np.bincount(codes, weights)[codes]
        return weights / np.where(totals > 0, totals, 1)

    def _adopt(self, target: Target) -> None:
        self.classes_, self.n_classes_, self.metric_ = target.classes, len(target.classes), "log_loss"

    @property
    def _scale(self) -> Scale:
        return "probability"

    @property
    def _n_outputs(self) -> int:
        return self.n_classes_ if self.n_classes_ > 2 else 1

    def _truth(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        codes = match_labels(y, self.classes_, "y")
        return codes, codes >= 0


def _by_class(choice: Mapping[Any, float], classes: np.ndarray) -> np.ndarray:
    """As in scikit-learn, other labels may be named only if every class is: a fold may lack a rare one."""
    if all(label in choice for label in classes.tolist()):
        return read_weights([choice[label] for label in classes.tolist()], len(classes), "class_weight")
    given = dict(zip(match_labels(list(choice), classes, "class_weight").tolist(), choice.values(), strict=True))
    return read_weights([given.get(code, 1) for code in range(len(classes))], len(classes), "class_weight")
