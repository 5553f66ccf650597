"""XGBoost's models, read from their binary form."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from tablewood.engine.predict import mean_of_leaves
from tablewood.models.imported import ubjson
from tablewood.models.imported.columns import NumericColumns
from tablewood.models.imported.converted import Converted, classes_of
from tablewood.models.imported.nodes import Nodes, NotConvertible, summed
from tablewood.models.imported.sets import with_sets
from tablewood.models.links import Scale
from tablewood.table.sources import has_no_names

_SCALES: dict[str, Scale] = {
    **dict.fromkeys(("reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror"), "target"),
    **dict.fromkeys(("reg:absoluteerror", "reg:quantileerror", "binary:logitraw"), "target"),
    **dict.fromkeys(("rank:ndcg", "rank:map", "rank:pairwise"), "target"),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"), "log"),
    **dict.fromkeys(("binary:logistic", "reg:logistic", "multi:softprob", "multi:softmax"), "log-odds"),
}


def from_xgboost(model: Any, X: Any) -> Converted:
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    try:
        saved = booster.save_raw("ubj")
    except ValueError:
        raise NotConvertible("it is not fitted yet") from None
    learner = ubjson.parse(bytes(saved))["learner"]
    shape, kind, objective = learner["learner_model_param"], learner["gradient_booster"], learner["objective"]["name"]
    if kind["name"] not in ("gbtree", "dart"):
        raise NotConvertible(f"its booster is {kind['name']}")
    forest, width = kind.get("gbtree", kind)["model"], int(shape["num_feature"])
    if int(shape["num_target"]) > 1 or any(int(one["tree_param"]["size_leaf_vector"]) > 1 for one in forest["trees"]):
        raise NotConvertible("it has several targets, or leaves that hold vectors")
    n_outputs = max(1, int(shape["num_class"]))
    classes = classes_of(model, objective, _SCALES.get(objective), n_outputs)
    # The estimators stop at the best iteration, and a bare booster does not.
    best = learner["attributes"].get("best_iteration") if booster is not model else None
    rounds = booster.num_boosted_rounds() if best is None else int(best) + 1
    if not (members := forest["trees"][: forest["iteration_indptr"][rounds]]):
        raise NotConvertible("it has no trees")

    nodes, values = _nodes(members), _gather(members, "split_conditions").astype(np.float64)
    values *= np.repeat(kind["weight_drop"][: len(members)], nodes.sizes) if kind["name"] == "dart" else 1
    nodes, sets = with_sets(nodes, width, *_members(members, nodes), members_left=False)
    nodes, kept = _without_pruned(nodes)
    missing = getattr(model, "missing", None)
    columns = NumericColumns.named(
        learner["feature_names"] or None,
        width,
        dtype=np.float32,
        sets=sets,
        missing=np.nan if missing is None else missing,
    )
    if X is None or not has_no_names(X):
        columns = replace(columns, levels=_levels(forest.get("cats", {}).get("enc", []), columns.categories_in(X)))

    # What base_score means has changed between versions and differs by objective, so the library is asked.
    parts = nodes, columns.n_features, values[kept], np.array(forest["tree_info"][: len(members)])
    gaps = np.full((1, columns.n_features), np.nan, np.float32)
    theirs = booster.inplace_predict(
        gaps[:, :width], iteration_range=(0, rounds), predict_type="margin", validate_features=False
    )
    base = np.ravel(theirs) - mean_of_leaves(summed(*parts, np.zeros(n_outputs)), gaps, 1)[0]
    return Converted(summed(*parts, base), columns, _SCALES[objective], classes)


def _gather(members: list[dict[str, Any]], name: str) -> np.ndarray:
    return np.concatenate([member[name] for member in members])


def _nodes(members: list[dict[str, Any]]) -> Nodes:
    below = np.nextafter(_gather(members, "split_conditions"), np.float32(-np.inf))  # it sends `<` to the left
    return Nodes(
        sizes=np.array([len(member["left_children"]) for member in members]),
        left=_gather(members, "left_children"),
        right=_gather(members, "right_children"),
        feature=_gather(members, "split_indices"),
        threshold=below.astype(np.float64),
        gaps_right=_gather(members, "default_left") == 0,
        weight=_gather(members, "sum_hessian"),
    )


def _members(members: list[dict[str, Any]], nodes: Nodes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nodes that test a set, and the sets' members as `with_sets` takes them."""
    roots = np.repeat(np.cumsum(nodes.sizes) - nodes.sizes, [len(member["categories_nodes"]) for member in members])
    splits = roots + _gather(members, "categories_nodes")
    return splits, _gather(members, "categories_sizes"), _gather(members, "categories")


def _without_pruned(nodes: Nodes) -> tuple[Nodes, np.ndarray]:
    """Pruning leaves nodes that nothing reaches. Returns the others, level by level in each tree, and their indices."""
    roots = np.cumsum(nodes.sizes) - nodes.sizes
    own_root, levels = np.repeat(roots, nodes.sizes), [roots]
    while len(splits := levels[-1][nodes.left[levels[-1]] >= 0]):
        levels.append(np.concatenate([own_root[splits] + side[splits] for side in (nodes.left, nodes.right)]))
    kept = np.concatenate(levels)
    kept = kept[np.argsort(own_root[kept], kind="stable")]
    places = np.zeros(len(own_root), np.int64)
    places[kept] = np.arange(len(kept))
    firsts = own_root[kept]
    left, right = (
        np.where(nodes.left[kept] < 0, -1, places[firsts + side[kept]] - places[firsts])
        for side in (nodes.left, nodes.right)
    )
    rest = (array[kept] for array in (nodes.feature, nodes.threshold, nodes.gaps_right, nodes.weight))
    return Nodes(np.diff(places[roots], append=len(kept)), left, right, *rest), kept


def _levels(stored: list[dict[str, Any]], given: dict[int, list[Any]]) -> dict[int, list[Any]]:
    """The stored levels; a column without any is read by the table's own codes, as XGBoost reads it."""
    levels = dict(given)
    for column, entry in enumerate(stored):
        values = np.asarray(entry["values"])
        if len(values) and "offsets" not in entry:
            levels[column] = values.tolist()
        elif len(values):
            levels[column] = _labels(values.astype(np.uint8).tobytes(), list(entry["offsets"]), given.get(column, []))
    return levels


def _labels(text: bytes, offsets: list[int], given: list[Any]) -> list[str]:
    pieces = [text[start:end] for start, end in pairwise(offsets)]
    if text.isascii():
        return [piece.decode() for piece in pieces]
    # XGBoost measures labels in characters but stores bytes. It mixes up the levels whose pieces come out alike.
    labels = list(map(str, given))
    are_fitted = list(map(len, labels)) == list(map(len, pieces)) and "".join(labels).encode().startswith(text)
    if are_fitted and len(set(pieces)) == len(pieces):
        return labels
    raise NotConvertible("XGBoost has garbled its category labels beyond ASCII: fit it on ASCII labels or on codes")
