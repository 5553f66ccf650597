"""The random forest for two or more classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from tablewood.errors import TablewoodError
from tablewood.models.forest import Forest
from tablewood.models.inputs import read_weights
from tablewood.models.links import finish
from tablewood.models.training import Target
from tablewood.table.parsing.words import show
from tablewood.table.preparation import DateOrder, Preparation
from tablewood.table.target import match_labels, read_labels

_BALANCED = ("balanced", "balanced_subsample")
_MOST_FRACTIONS = 20  # half stars are classes; more values with fractions are amounts


class ForestClassifier(ClassifierMixin, Forest):
    """A random forest for classes, on arrays or on raw tables with text, dates and gaps.

    It takes the parameters of `ForestRegressor`, with scikit-learn's `class_weight` in place of `log_target`.
    """

    _task = "classification"
    bootstrap: bool
    class_weight: Any

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        max_features: float | str | None = "auto",
        max_samples: float | str | None = "auto",
        min_samples_leaf: float | str = "auto",
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        bootstrap: bool = True,
        oob_score: Any = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        exact: bool = False,
        class_weight: Mapping[Any, float] | str | None = None,
        kinds: dict[str, str] | None = None,
        date_order: DateOrder = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest label of each row, as it was given."""
        probabilities = self._predict(X)
        return self.classes_[probabilities.argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities of shape (rows, classes), in the order of `classes_`."""
        return self._predict(X)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self._predict(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the rows that have a label, however it is spelled."""
        probabilities = self._predict(X)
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
        if not (isinstance(choice, Mapping | None) or (isinstance(choice, str) and choice in _BALANCED)):
            raise TablewoodError(
                f'class_weight={choice!r:.60} is not allowed. It takes None, "balanced", "balanced_subsample", '
                "or a dict from label to weight."
            )
        if choice is None or not len(target.classes) or (choice == "balanced_subsample" and self.bootstrap):
            return weights  # in the last case the grower balances each bag
        codes = np.nan_to_num(target.values).astype(np.intp)
        weights = ~np.isnan(target.values) * (1.0 if weights is None else weights)
        if isinstance(choice, Mapping):
            return weights * _by_class(choice, target.classes)[codes]
        totals = np.bincount(codes, weights)[codes]
        return weights / np.where(totals > 0, totals, 1)

    def _adopt(self, target: Target) -> None:
        self.classes_, self.n_classes_, self.metric_ = target.classes, len(target.classes), "log_loss"

    def _check_same_target(self, target: Target) -> None:
        if not np.array_equal(target.classes, self.classes_):
            raise TablewoodError(
                f"The trees so far know the classes {show(self.classes_.tolist())}, and these rows have "
                f"{show(target.classes.tolist())}. Give the same classes, or set warm_start=False."
            )

    def _finish(self, values: np.ndarray) -> np.ndarray:
        return finish(values, "probability")

    def _truth(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        codes = match_labels(y, self.classes_, "y")
        return codes, codes >= 0

    def _keep_out_of_bag(self, target: Target, predictions: np.ndarray, scored: np.ndarray) -> None:
        labels, truth = self.classes_[predictions.argmax(axis=1)], self.classes_[target.values[scored].astype(np.intp)]
        score = self.oob_score if callable(self.oob_score) else lambda truth, labels: float(np.mean(truth == labels))
        self.oob_decision_function_ = predictions
        self.oob_prediction_ = labels if scored.all() else np.where(scored, labels, None)
        self.oob_score_ = score(truth, labels[scored]) if scored.any() else np.nan


def _by_class(choice: Mapping[Any, float], classes: np.ndarray) -> np.ndarray:
    """As in scikit-learn, other labels may be named only if every class is: a fold may lack a rare one."""
    if all(label in choice for label in classes.tolist()):
        return read_weights([choice[label] for label in classes.tolist()], len(classes), "class_weight")
    given = dict(zip(match_labels(list(choice), classes, "class_weight").tolist(), choice.values(), strict=True))
    return read_weights([given.get(code, 1) for code in range(len(classes))], len(classes), "class_weight")
