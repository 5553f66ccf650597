"""LightGBM's models, read from their saved text, which is many times quicker to get than their JSON."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.models.imported.columns import NumericColumns
from tablewood.models.imported.converted import Converted, classes_of
from tablewood.models.imported.nodes import Nodes, NotConvertible, summed
from tablewood.models.imported.sets import Sets, set_bits, with_sets
from tablewood.models.links import Scale
from tablewood.table.sources import has_no_names

_SCALES: dict[str, Scale] = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile", "mape", "custom"), "target"),
    **dict.fromkeys(("lambdarank", "rank_xendcg"), "target"),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "log"),
    **dict.fromkeys(("binary", "cross_entropy", "multiclass"), "log-odds"),
}
_ZERO = float(np.float32(1e-35))
_IS_SET, _GAPS_LEFT = 1, 2  # the low bits of a split's decision_type
_NO_GAPS, _ZERO_IS_GAP = 0, 1  # the two bits above them


class _Fields:
    """The `name=values` lines of all the trees, gathered by name."""

    def __init__(self, text: str) -> None:
        self.lines: dict[str, list[str]] = defaultdict(list)
        for line in text.split("\n"):
            name, _, values = line.partition("=")
            self.lines[name].append(values)

    def read(self, name: str, dtype: type = np.int64) -> np.ndarray:
        text = " ".join(self.lines[name]).strip()
        return np.fromstring(text, dtype, sep=" ") if text else np.empty(0, dtype)


def from_lightgbm(model: Any, X: Any) -> Converted:
    booster = getattr(model, "booster_", model)
    text = booster.model_to_string()  # up to the best iteration, as in predict
    first, end = text.find("\nTree="), text.find("\nend of trees")
    if first < 0:
        raise NotConvertible("it has no trees")
    header, fields = _Fields(text[:first]).lines, _Fields(text[first:end])
    if "1" in fields.lines["is_linear"]:
        raise NotConvertible("its leaves are linear models (linear_tree=True)")
    objective, *options = (header["objective"] or ["custom"])[0].split()
    scale, n_outputs = None if "sqrt" in options else _SCALES.get(objective), int(header["num_tree_per_iteration"][0])
    classes = classes_of(model, " ".join([objective, *options]), scale, n_outputs)
    assert scale is not None

    names = header["feature_names"][0].split(" ")
    nodes, values, kinds = _nodes(fields)
    nodes, sets = _with_sets(nodes, len(names), kinds, fields)
    given = None if names == [f"Column_{index}" for index in range(len(names))] else names
    columns = NumericColumns.named(given, len(names), sets=sets, zero=_ZERO, integer_arrays=np.float32)
    nodes, zero_gaps = _with_zero_gaps(nodes, columns.n_features, kinds)
    columns = replace(columns, zero_gaps=zero_gaps, levels=_levels(booster.pandas_categorical, text[end:], columns, X))

    values *= float(dict(option.partition(":")[::2] for option in options).get("sigmoid", 1))
    if "average_output" in header:
        values /= len(nodes.sizes) // n_outputs
    trees = summed(nodes, columns.n_features, values, np.arange(len(nodes.sizes)) % n_outputs, np.zeros(n_outputs))
    return Converted(trees, columns, scale, classes)


def plain_trees(text: str, width: int) -> Ensemble:
    """The trees of a booster of our own, which has no categories.

    Where training saw no gap, one joins the larger side, as in our forests; LightGBM would read it as zero.
    """
    first = text.find("\nTree=")
    header, fields = _Fields(text[:first]).lines, _Fields(text[first : text.find("\nend of trees")])
    (nodes, values, kinds), n_outputs = _nodes(fields), int(header["num_tree_per_iteration"][0])
    inner, rows = np.flatnonzero(nodes.left >= 0), nodes.weight.copy()
    rows[inner], roots = (
        fields.read("internal_count"),
        np.repeat(np.cumsum(nodes.sizes) - nodes.sizes, nodes.sizes // 2),
    )
    larger = rows[roots + nodes.right[inner]] > rows[roots + nodes.left[inner]]
    nodes.gaps_right[inner] = np.where(kinds[inner] >> 2 == _NO_GAPS, larger, nodes.gaps_right[inner])
    return summed(nodes, width, values, np.arange(len(nodes.sizes)) % n_outputs, np.zeros(n_outputs))


def _nodes(fields: _Fields) -> tuple[Nodes, np.ndarray, np.ndarray]:
    """Each tree's splits and then its leaves, with every node's value and decision_type."""
    leaves = fields.read("num_leaves")
    is_split = np.repeat(np.tile([True, False], len(leaves)), np.column_stack((leaves - 1, leaves)).ravel())
    first_leaves = np.repeat(leaves - 1, leaves - 1)

    def placed(values: np.ndarray, where: np.ndarray = is_split, others: int = 0) -> np.ndarray:
        everywhere = np.full(len(where), others, values.dtype)
        everywhere[where] = values
        return everywhere

    def children(name: str) -> np.ndarray:
        links = fields.read(name)
        return placed(np.where(links < 0, first_leaves + ~links, links), others=-1)

    kinds, threshold = placed(fields.read("decision_type")), placed(fields.read("threshold", np.float64))
    # Where training saw no gaps, one is read as zero. At a set, a gap goes right.
    gaps_right = np.where(kinds >> 2 == _NO_GAPS, threshold < 0, kinds & _GAPS_LEFT == 0) | (kinds & _IS_SET != 0)
    fields.lines["leaf_count"] = [counts or "1" for counts in fields.lines["leaf_count"]]  # a lone leaf may have none
    nodes = Nodes(
        sizes=2 * leaves - 1,
        left=children("left_child"),
        right=children("right_child"),
        feature=placed(fields.read("split_feature")),
        threshold=threshold,
        gaps_right=gaps_right,
        weight=placed(fields.read("leaf_count"), ~is_split),
    )
    return nodes, placed(fields.read("leaf_value", np.float64), ~is_split), kinds


def _with_sets(nodes: Nodes, width: int, kinds: np.ndarray, fields: _Fields) -> tuple[Nodes, dict[int, Sets]]:
    """A tree's bitsets are in the order of its splits, and its list of their bounds starts again from 0."""
    lengths = np.diff(fields.read("cat_boundaries"))
    members = set_bits(fields.read("cat_threshold"), lengths[lengths > 0])
    return with_sets(nodes, width, np.flatnonzero(kinds & _IS_SET), *members, members_left=True)


def _with_zero_gaps(nodes: Nodes, width: int, kinds: np.ndarray) -> tuple[Nodes, list[int]]:
    """Splits that take zero for a gap read a copy of their column, in which it is one."""
    splits = (kinds >> 2 == _ZERO_IS_GAP) & (kinds & _IS_SET == 0)
    columns, places = np.unique(nodes.feature[splits], return_inverse=True)
    feature = nodes.feature.copy()
    feature[splits] = width + places
    return replace(nodes, feature=feature), columns.tolist()


def _levels(stored: list[list[Any]] | None, parameters: str, columns: NumericColumns, X: Any) -> dict[int, list[Any]]:
    """LightGBM keeps the levels of each pandas categorical, in order, but not which columns those were."""
    given = columns.categories_in(X)
    if stored is None:
        return given
    if X is not None and has_no_names(X):
        return {}
    listed = re.search(r"\[categorical_feature: ([\d,]+)\]", parameters)
    for places in (list(given), sorted(map(int, listed[1].split(","))) if listed else []):
        if len(places) == len(stored) and set(given) <= set(places):
            return dict(zip(places, stored, strict=True))
    if not stored:
        return {}
    raise NotConvertible(f"it was fitted with {len(stored)} pandas categoricals, and X does not have the same ones")
