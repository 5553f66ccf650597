"""scikit-learn's trees, forests and gradient boosting."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tablewood.models.imported.columns import NumericColumns
from tablewood.models.imported.converted import Converted, classes_of
from tablewood.models.imported.nodes import Nodes, NotConvertible, averaged, summed
from tablewood.models.imported.sets import set_bits, with_sets
from tablewood.models.links import Scale

_LINKS: dict[str, Scale] = {"IdentityLink": "target", "LogLink": "log"}
_LINKS |= {"LogitLink": "log-odds", "HalfLogitLink": "log-odds", "MultinomialLogit": "log-odds"}


def from_scikit_learn(model: Any) -> Converted:
    kind = type(model).__name__.removesuffix("Regressor").removesuffix("Classifier")
    if kind in ("DecisionTree", "ExtraTree"):
        return _from_forest(model, [model])
    if kind in ("RandomForest", "ExtraTrees"):
        return _from_forest(model, model.estimators_)
    if kind == "GradientBoosting":
        return _from_boosting(model)
    if kind == "HistGradientBoosting":
        return _from_histogram_boosting(model)
    raise NotConvertible("it is not a model of trees that tablewood knows")


def _from_forest(model: Any, members: Sequence[Any]) -> Converted:
    classes = getattr(model, "classes_", None)
    if model.n_outputs_ > 1 or (classes is not None and len(classes) < 2):
        raise NotConvertible("it has several targets, or a single class")
    first_output = int(classes is not None and len(classes) == 2)
    leaves = (one.tree_.value.take(np.flatnonzero(one.tree_.children_left < 0), axis=0) for one in members)
    values = np.concatenate([own[:, 0, first_output:] for own in leaves])
    trees = averaged(_nodes(members), model.n_features_in_, values)
    return Converted(trees, _columns(model, dtype=np.float32), "target" if classes is None else "probability", classes)


def _from_boosting(model: Any) -> Converted:
    if model.init not in (None, "zero"):
        raise NotConvertible("it starts from another model's predictions (init=)")
    members, width = model.estimators_.ravel(), model.n_features_in_
    scale, classes = _link(model)
    stretch = 2 if type(model._loss.link).__name__ == "HalfLogitLink" else 1
    values = np.concatenate([member.tree_.value[:, 0, 0] for member in members]) * (model.learning_rate * stretch)
    base = model._raw_predict_init(np.zeros((1, width), np.float32))[0] * stretch
    trees = summed(_nodes(members), width, values, np.arange(len(members)) % len(base), base)
    return Converted(trees, _columns(model, dtype=np.float32, takes_gaps=False), scale, classes)


def _from_histogram_boosting(model: Any) -> Converted:
    members, width = [member for stage in model._predictors for member in stage], model.n_features_in_
    scale, classes = _link(model)
    table, sizes = np.concatenate([member.nodes for member in members]), [len(member.nodes) for member in members]
    is_category = np.zeros(width, np.bool_) if model.is_categorical_ is None else model.is_categorical_
    places = np.argsort(~is_category, kind="stable")  # it moves the columns of categories to the front
    nodes = Nodes(
        sizes=np.array(sizes),
        left=np.where(table["is_leaf"], -1, table["left"].astype(np.int64)),
        right=table["right"].astype(np.int64),
        feature=places[table["feature_idx"]],
        threshold=table["num_threshold"],
        gaps_right=table["missing_go_to_left"] == 0,
        weight=table["count"],
    )
    splits = np.flatnonzero((table["is_categorical"] != 0) & (nodes.left >= 0))
    bitsets = [member.raw_left_cat_bitsets for member in members]
    firsts = np.repeat(np.cumsum([0, *map(len, bitsets)])[:-1], sizes)
    words = np.concatenate(bitsets)[firsts[splits] + table["bitset_idx"][splits]]
    members_of = set_bits(words.ravel(), np.full(len(words), words.shape[1]))
    nodes, sets = with_sets(nodes, width, splits, *members_of, members_left=True)
    known = model._preprocessor.named_transformers_["encoder"].categories_ if is_category.any() else []
    levels = {int(at): [one for one in own.tolist() if one == one] for at, own in zip(places, known, strict=False)}
    columns = _columns(model, sets=sets, levels=levels, arrays_hold_codes=False)
    base = np.ravel(model._baseline_prediction)
    trees = summed(nodes, columns.n_features, table["value"], np.arange(len(members)) % len(base), base)
    return Converted(trees, columns, scale, classes)


def _link(model: Any) -> tuple[Scale, np.ndarray | None]:
    link = type(model._loss.link).__name__
    classes = classes_of(model, str(model.loss), _LINKS.get(link), model.n_trees_per_iteration_)
    return _LINKS[link], classes


def _columns(model: Any, **options: Any) -> NumericColumns:
    return NumericColumns.named(getattr(model, "feature_names_in_", None), model.n_features_in_, **options)


def _nodes(members: Sequence[Any]) -> Nodes:
    def gather(name: str) -> np.ndarray:
        return np.concatenate([getattr(member.tree_, name) for member in members])

    return Nodes(
        sizes=np.array([member.tree_.node_count for member in members]),
        left=gather("children_left"),
        right=gather("children_right"),
        feature=gather("feature"),
        threshold=gather("threshold"),
        gaps_right=gather("missing_go_to_left") == 0,
        weight=gather("weighted_n_node_samples"),
    )
