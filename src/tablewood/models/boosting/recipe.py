"""Boosting's parameters, checked and turned into LightGBM's. The numbers were chosen on validation rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from tablewood.models.settings import (
    MAX_TREES,
    features_per_split,
    is_auto,
    is_number,
    is_whole,
    limit,
    min_leaf,
    refuse,
)

_SMALL = 5_000  # rows
_MOST_LEAVES = 255
_DEPTH = 12  # on sparse columns a tree would be one long chain, which is slow to grow and to walk
_LIGHTGBM_LEAVES = 131_072
_MOST_PROGRESS = 100.0  # progress is rounds x learning rate
_GROWTH_AT = (20.0, 30.0, 40.0, 50.0)  # a model that still improves at each has trees too small, so they double
_PATIENCE = 2.5
_SHARES, _WIDE, _FEWEST_FEATURES = (0.3, 0.6), 80, 4
_VERY_WIDE = 1_000  # features
_MOST_FOR_TWO = 50_000  # rows x trees per round; past it, two recipes are seldom worth their time
_LONG = 1_000_000  # rows; with so many, the best thresholds find interactions too
_BINS, _FINE_BINS, _FINE_ROWS = 255, 1023, 20_000
_SAMPLE_ROWS = 500


class Recipe(NamedTuple):
    parameters: dict[str, Any]
    rounds: int  # the most
    stops_early: bool
    grows: bool
    shares: tuple[float, ...]  # of the features for each tree. Boosters take them in turn, and so differ.
    screened: int = 0  # if not 0, each booster gets only this many features, which a forest of its rows picks
    must_lead: bool = False  # it is tried only where the others run long, and goes on only while it beats them

    @property
    def rate(self) -> float:
        return self.parameters["learning_rate"]

    @property
    def patience(self) -> int:
        return math.ceil(_PATIENCE / self.rate)

    def leaves_at(self, done: int) -> int:
        doublings = sum(done * self.rate >= progress for progress in _GROWTH_AT)
        first = self.parameters["num_leaves"]
        return min(first << doublings, _MOST_LEAVES) if self.grows else first

    def bins_of(self, matrix: np.ndarray) -> dict[str, Any]:
        """As LightGBM's parameters. A feature that is mostly gaps has too few values for fine bins."""
        if self.parameters["max_bin"] != _FINE_BINS:
            return {}
        values = (~np.isnan(_sample(matrix))).mean(axis=0) * len(matrix)
        return {"max_bin_by_feature": np.where(values > _FINE_ROWS / 2, _FINE_BINS, _BINS).tolist()}


def write_recipes(given: dict[str, Any], matrix: np.ndarray, n_classes: int, over_time: bool) -> list[Recipe]:
    """The recipes to try, in order. `n_classes` is 0 for numbers."""
    n_rows, n_features = matrix.shape
    recipes = _for_shape(given, n_rows, n_features, _breadth(matrix), n_classes, over_time)
    if n_features > _VERY_WIDE and recipes[0].stops_early and is_auto(given["max_features"]):
        narrow = _for_shape(given, n_rows, _WIDE, _WIDE, n_classes, over_time)
        return [[one for one in narrow if not one.must_lead][-1]._replace(screened=_WIDE), *recipes]
    return recipes


def _for_shape(
    given: dict[str, Any], n_rows: int, n_features: int, breadth: float, n_classes: int, over_time: bool
) -> list[Recipe]:
    """One recipe, and mostly a second whose thresholds are drawn at random."""
    auto = {name: is_auto(value) for name, value in given.items()}
    small, many = n_rows < _SMALL, n_classes > 2
    defaults = {
        "learning_rate": 0.15 if many else 0.04 if small else 0.06,
        "max_leaf_nodes": 12 if small else 31,
        "max_depth": _DEPTH if auto["max_leaf_nodes"] else None,
        "min_samples_leaf": min(5 if small else 10, 1 + n_rows // 20),
        "l2_regularization": 0.01 if many else 1.0,
    }
    given = given | {name: value for name, value in defaults.items() if auto[name]}
    rate, penalty = given["learning_rate"], given["l2_regularization"]
    if not is_number(rate, 1e-4, 1):
        refuse("learning_rate", rate, '"auto", or a number from 0.0001 to 1')
    if not is_number(penalty, 0, 1e100):
        refuse("l2_regularization", penalty, '"auto", or a number from 0')
    if not is_whole(given["max_leaf_nodes"], 2, _LIGHTGBM_LEAVES):
        refuse("max_leaf_nodes", given["max_leaf_nodes"], f'"auto", or a whole number from 2 to {_LIGHTGBM_LEAVES:,}')
    if not (auto["n_estimators"] or is_whole(given["n_estimators"], 1, MAX_TREES)):
        refuse("n_estimators", given["n_estimators"], f'"auto", or a whole number from 1 to {MAX_TREES:,}')

    parameters: dict[str, Any] = {
        "objective": "multiclass" if many else "binary" if n_classes else "l2",
        "num_class": n_classes if many else 1,
        "learning_rate": float(rate),
        "num_leaves": int(given["max_leaf_nodes"]),
        "max_depth": limit("max_depth", given["max_depth"], 1),
        "min_data_in_leaf": min_leaf(given["min_samples_leaf"], n_rows),
        "lambda_l2": float(penalty),
        "max_delta_step": 2.0 if many else 0.0,  # a rare class has tiny curvature, and so huge steps
        "max_bin": _bins(n_rows, n_features, n_classes),
        "min_data_in_bin": 1,
    }
    shares: tuple[float, ...]
    if not auto["max_features"]:
        shares = (features_per_split(given["max_features"], n_features) / n_features,)
    elif over_time:  # a tree that lacks the real cause leans on the date, so draw features for each split
        shares = (min(1.0, (_WIDE / 2 / n_features) ** 0.5),)
        parameters["feature_fraction_bynode"] = _share(0.5, min(n_features, _WIDE))
    else:
        shares = tuple(_share(share, n_features) for share in _SHARES)
    stops_early = auto["n_estimators"]
    rounds = min(math.ceil(_MOST_PROGRESS / float(rate)), MAX_TREES) if stops_early else int(given["n_estimators"])
    first = Recipe(parameters, rounds, stops_early, auto["max_leaf_nodes"], shares)
    is_large = n_rows * parameters["num_class"] > _MOST_FOR_TWO
    if not (stops_early and auto["learning_rate"]) or (is_large and over_time) or n_rows > _LONG:
        return [first]
    second = first._replace(parameters=parameters | {"extra_trees": True}, must_lead=is_large)
    if is_large and many:  # longer steps would overshoot, where each class is rare
        return [first, second]
    second.parameters["learning_rate"] *= 1.8  # random thresholds give smoother curves, and need longer steps
    if auto["max_features"] and not over_time and breadth <= _WIDE:
        second = second._replace(shares=(1.0,))  # few of the first one's trees see both columns of an interaction
    return [first, second]


def _sample(matrix: np.ndarray) -> np.ndarray:
    return matrix[:: len(matrix) // _SAMPLE_ROWS + 1]


def _breadth(matrix: np.ndarray) -> float:
    """The features that a row costs. LightGBM bundles indicators, so only their ones count."""
    sample = _sample(matrix)
    is_indicator = ((sample == 0) | (sample == 1)).all(axis=0)
    return float((~is_indicator).sum() + sample[:, is_indicator].sum() / len(sample))


def _bins(n_rows: int, n_features: int, n_classes: int) -> int:
    """Squared errors come from the tails, which coarse bins merge. On a wide table, fine ones take the time."""
    if n_features > _WIDE:
        return 63 if n_classes > 2 or n_features > _VERY_WIDE else _BINS
    return _FINE_BINS if not n_classes and n_rows > _FINE_ROWS else _BINS


def _share(share: float, n_features: int) -> float:
    """Less of a wide table, and at least a few features of a narrow one."""
    return min(1.0, max(share * min(1.0, (_WIDE / n_features) ** 0.5), _FEWEST_FEATURES / n_features))
