"""One decision tree, and one split: a forest of one exact tree that learns from every row."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.predict import mean_of_leaves
from tablewood.models.forest import Forest
from tablewood.models.forests import ForestClassifier, ForestRegressor
from tablewood.models.settings import thread_count
from tablewood.table.preparation import DateOrder, Preparation
from tablewood.table.schema import Schema

_ONE_TREE = {"n_estimators": 1, "max_samples": None, "exact": True}
_ONE_SPLIT = {"max_depth": 1, "max_leaf_nodes": None, "max_features": None}
_DIGITS = 12
_NARROWED = WeakKeyDictionary[Ensemble, tuple[Ensemble, Schema]]()


class SingleTree(Forest):
    _cross_fit = False  # a row's features depend on its cells alone, so a rule selects the rows that made its leaf
    _fixed: ClassVar[dict[str, Any]] = {}
    bootstrap = oob_score = warm_start = False

    def _settings(self) -> dict[str, Any]:
        switches = dict.fromkeys(("bootstrap", "oob_score", "warm_start"), False)
        return super()._settings() | _ONE_TREE | switches | self._fixed

    def _round_thresholds(self, splits: np.ndarray, schema: Schema | None, matrix: np.ndarray) -> None:
        """Make a midpoint such as 0.15000000000000002 print as 0.15, wherever that moves no training row."""
        exact = splits["threshold"]
        with np.errstate(all="ignore"):
            scale = 10.0 ** np.clip(_DIGITS - np.ceil(np.log10(np.abs(exact))), 0, 22)
            rounded = np.round(exact * scale) / scale
        untidy = np.flatnonzero((rounded != exact) & (rounded != 0))
        for feature in np.unique(splits["feature"][untidy]).tolist():
            if schema is None or schema.features[feature].part == "value":
                some = untidy[splits["feature"][untidy] == feature]
                values = np.sort(matrix[:, feature]).astype(np.float64)
                same = np.searchsorted(values, exact[some], "right") == np.searchsorted(values, rounded[some], "right")
                exact[some[same]] = rounded[some[same]]

    def _predict(self, X: Any) -> np.ndarray:
        """Columns that no split reads are not encoded."""
        self._check_fitted()
        if self.schema_ is None or not len(self.ensemble_.splits):
            return super()._predict(X)
        if (narrowed := _NARROWED.get(self.ensemble_)) is None:
            narrowed = _NARROWED[self.ensemble_] = _narrow(self.ensemble_, self.schema_)
        matrix = self.schema_.encode(X, date_order=self.date_order, part=narrowed[1])
        return self._finish(mean_of_leaves(narrowed[0], matrix, thread_count(self.n_jobs)))

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches, numbered from 0."""
        return super().apply(X)[:, 0]

    def get_n_leaves(self) -> int:
        self._check_fitted()
        return len(self.ensemble_.leaf_weights)

    def get_depth(self) -> int:
        """The number of splits on the longest path."""
        self._check_fitted()
        nodes, depth = self.ensemble_.roots, 0
        while len(nodes := nodes[nodes >= 0]):
            nodes, depth = self.ensemble_.splits["child"][nodes].ravel(), depth + 1
        return depth


def _narrow(tree: Ensemble, schema: Schema) -> tuple[Ensemble, Schema]:
    """The part of the schema that the tree reads, and the same tree for that part's matrix."""
    part = schema.part_with(np.flatnonzero(np.bincount(tree.splits["feature"])))
    if part is schema:
        return replace(tree), schema  # the tree itself would keep its own entry alive
    splits, places = tree.splits.copy(), schema.places_of(part)
    splits["feature"] = np.searchsorted(places, splits["feature"])
    return replace(tree, n_features=len(places), splits=splits), part


class TreeRegressor(SingleTree, ForestRegressor):
    """A decision tree for numbers, which searches every threshold of every row. `tablewood.rules` prints and draws it.

    The parameters up to `random_state` mean what they do in scikit-learn, and the rest are as in `ForestRegressor`.
    """

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        log_target: bool = False,
        kinds: dict[str, str] | None = None,
        date_order: DateOrder = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep_parameters(locals())


class TreeClassifier(SingleTree, ForestClassifier):
    """As `TreeRegressor`, for classes: splits lower the Gini impurity."""

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        kinds: dict[str, str] | None = None,
        date_order: DateOrder = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep_parameters(locals())


class OneRRegressor(SingleTree, ForestRegressor):
    """The one best split of the one best column: a baseline that any model should beat."""

    _fixed = _ONE_SPLIT

    def __init__(
        self,
        *,
        min_samples_leaf: float = 1,
        random_state: Any = 0,
        n_jobs: int | None = None,
        log_target: bool = False,
        kinds: dict[str, str] | None = None,
        date_order: DateOrder = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags


class OneRClassifier(SingleTree, ForestClassifier):
    """As `OneRRegressor`, for classes."""

    _fixed = _ONE_SPLIT

    def __init__(
        self,
        *,
        min_samples_leaf: float = 1,
        random_state: Any = 0,
        n_jobs: int | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        kinds: dict[str, str] | None = None,
        date_order: DateOrder = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
