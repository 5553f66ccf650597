"""Parameters, checked and turned into numbers for one table."""

import math
from functools import cache
from numbers import Integral, Real
from typing import Any, NamedTuple, NoReturn

import joblib
import numpy as np

from tablewood.engine.grow.node import Rules
from tablewood.errors import TablewoodError
from tablewood.models.defaults import choose_defaults

MAX_TREES = 100_000
_UNLIMITED = 2**31 - 1


class Settings(NamedTuple):
    trees: int
    draws: int  # rows drawn for each tree; 0 without a bootstrap
    rules: Rules


def settle(parameters: dict[str, Any], n_rows: int, n_features: int, n_classes: int) -> Settings:
    """`n_classes` is 0 for a regression."""
    given = dict(parameters)
    for name in ("bootstrap", "warm_start", "exact"):
        if not isinstance(given[name], (bool, np.bool_)):
            refuse(name, given[name], "True or False")
    if not (isinstance(given["oob_score"], (bool, np.bool_)) or callable(given["oob_score"])):
        refuse("oob_score", given["oob_score"], "True, False, or a function of the truth and the predictions")
    if not given["bootstrap"] and (given["oob_score"] or given["max_samples"] not in (None, "auto")):
        name = "oob_score" if given["oob_score"] else "max_samples"
        raise TablewoodError(f"{name} needs bootstrap=True: without it every tree learns from every row.")
    for name, value in choose_defaults(n_rows, n_features, n_classes).items():
        if is_auto(given[name]):
            given[name] = value

    rules = Rules(
        n_outputs=n_classes if n_classes > 2 else 1,
        features_per_split=features_per_split(given["max_features"], n_features),
        min_leaf=min_leaf(given["min_samples_leaf"], n_rows),
        max_depth=limit("max_depth", given["max_depth"], 1) or _UNLIMITED,
        max_leaves=limit("max_leaf_nodes", given["max_leaf_nodes"], 2),
        exact=bool(given["exact"]),
        balance_classes=bool(given["bootstrap"]) and given.get("class_weight") == "balanced_subsample",
    )
    if not is_whole(given["n_estimators"], 1, MAX_TREES):
        refuse("n_estimators", given["n_estimators"], f'"auto", or a whole number from 1 to {MAX_TREES:,}')
    return Settings(
        int(given["n_estimators"]), _draws(given["max_samples"], n_rows) if given["bootstrap"] else 0, rules
    )


def thread_count(n_jobs: Any) -> int:
    """None and -1 mean every core, -2 all but one, and so on."""
    if n_jobs is None:
        return _cores()
    if (type(n_jobs) is not int and not isinstance(n_jobs, np.integer)) or n_jobs == 0:
        refuse("n_jobs", n_jobs, "a number of threads, or None or -1 for all cores")
    return int(n_jobs) if n_jobs > 0 else max(1, _cores() + 1 + int(n_jobs))


def tree_seeds(random_state: Any, count: int) -> np.ndarray:
    """One uint64 per tree. A longer list from the same number begins with the shorter one."""
    if isinstance(random_state, np.random.Generator):
        random_state = random_state.integers(2**32)
    elif random_state is None or isinstance(random_state, np.random.RandomState):
        # As in scikit-learn, None follows numpy.random.seed.
        random_state = (random_state or np.random).randint(2**32, dtype=np.int64)
    elif not is_whole(random_state, 0, math.inf):
        refuse("random_state", random_state, "None, a whole number from 0, or a NumPy generator")
    return np.random.SeedSequence(int(random_state)).generate_state(count, np.uint64)


@cache
def _cores() -> int:
    return joblib.cpu_count()  # respects a container's quota


def features_per_split(value: Any, n_features: int) -> int:
    if value is None:
        return n_features
    if isinstance(value, str) and value in ("sqrt", "log2"):
        return max(1, int(getattr(math, value)(n_features)))
    if is_whole(value, 1, math.inf):
        return min(int(value), n_features)
    if not _is_share(value, 1):
        refuse("max_features", value, '"auto", "sqrt", "log2", None, a number of features, or a share up to 1.0')
    return max(1, int(value * n_features))


def min_leaf(value: Any, n_rows: int) -> int:
    if is_whole(value, 1, math.inf):
        return min(int(value), n_rows)
    if not _is_share(value, 1) or value == 1:
        refuse("min_samples_leaf", value, '"auto", a number of rows from 1, or a share below 1.0')
    return math.ceil(value * n_rows)


def _draws(value: Any, n_rows: int) -> int:
    if value is None:
        return n_rows
    if is_whole(value, 1, max(10 * n_rows, 10**7)):
        return int(value)
    if not _is_share(value, 10):
        refuse("max_samples", value, '"auto", None, a number of rows, or a share, up to ten times the rows')
    return max(1, int(value * n_rows))


def limit(name: str, value: Any, least: int) -> int:
    if value is not None and not is_whole(value, least, math.inf):
        refuse(name, value, f"None, or a whole number from {least}")
    return min(int(value or 0), _UNLIMITED)


def is_whole(value: Any, least: int, most: float) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most


def is_number(value: Any, least: float, most: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and least <= value <= most  # type: ignore[operator]


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _is_share(value: Any, most: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, Integral) and 0 < float(value) <= most


def refuse(name: str, value: Any, accepted: str) -> NoReturn:
    raise TablewoodError(f"{name}={value!r:.60} is not allowed. It takes {accepted}.")
