"""scikit-learn's trees, forests and gradient boosting."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tablewood.models.imported.columns import NumericColumns
from tablewood.models.imported.converted import Converted, Nodes, NotConvertible, averaged

# By exact class: a subclass may predict in its own way.
_TREES = {f"{kind}Tree{task}" for kind in ("Decision", "Extra") for task in ("Regressor", "Classifier")}
_FORESTS = {f"{kind}{task}" for kind in ("RandomForest", "ExtraTrees") for task in ("Regressor", "Classifier")}


def from_scikit_learn(model: Any) -> Converted:
    name = type(model).__name__
    if name not in _TREES | _FORESTS:
        raise NotConvertible("it is not a model of trees that tablewood knows")
    trees = [member.tree_ for member in (model.estimators_ if name in _FORESTS else [model])]
    classes = getattr(model, "classes_", None)
    if model.n_outputs_ > 1 or (classes is not None and len(classes) < 2):
        raise NotConvertible("it has several targets, or a single class")
    first_output = int(classes is not None and len(classes) == 2)
    values = np.concatenate([tree.value[:, 0, first_output:] for tree in trees])
    columns = _columns(model, np.float32)
    ensemble = averaged(_nodes(trees), columns.n_features, values)
    return Converted(ensemble, columns, "target" if classes is None else "probability", classes)


def _columns(model: Any, dtype: type, **options: Any) -> NumericColumns:
    return NumericColumns.named(getattr(model, "feature_names_in_", None), model.n_features_in_, dtype=dtype, **options)


def _nodes(trees: Sequence[Any]) -> Nodes:
    def gather(name: str) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees])

    return Nodes(
        sizes=np.array([tree.node_count for tree in trees]),
        left=gather("children_left"),
        right=gather("children_right"),
        feature=gather("feature"),
        threshold=gather("threshold"),
        gaps_right=gather("missing_go_to_left") == 0,
        weight=gather("weighted_n_node_samples"),
    )
