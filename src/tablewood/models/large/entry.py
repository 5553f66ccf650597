"""What an estimator's `fit` does with a table that is past the memory budget, or on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tablewood.models.fingerprint import Fingerprint
from tablewood.models.inputs import target_name
from tablewood.models.large.fitting import check_settings, fit_forest
from tablewood.models.large.labels import Labeller, Roles, classes_of, label_rows, named
from tablewood.models.large.rare import boosts_for
from tablewood.models.large.sampling import Sampling
from tablewood.models.settings import settle, thread_count, tree_seeds
from tablewood.notices import notify
from tablewood.table.parts.block import Block
from tablewood.table.parts.chance import uniform
from tablewood.table.parts.memory import Budget
from tablewood.table.parts.opening import on_a_worker
from tablewood.table.parts.parts import Parts
from tablewood.table.parts.store import Store, read_store
from tablewood.table.preparation import as_preparation
from tablewood.table.typed import TypedTable

_RARE_ROWS = 500  # of a class, in a sample that stands for the table
_CELL_BYTES, _ROW_BYTES = 100, 1_500  # that the fit of any estimator, or a study, takes in memory


class Sample(NamedTuple):
    table: TypedTable  # every column, the target too
    positions: np.ndarray
    weights: np.ndarray | None  # that make up for drawing rare classes more often; not the table's own
    sampling: Sampling
    fingerprint: Fingerprint  # of the whole table
    unlabelled: int  # its rows without a target


def fit_on_samples(forest: Any, parts: Parts, names: dict[str, str], y: Any) -> None:
    """`names` gives the columns of "y", and of any "sample_weight" and "groups"."""
    check_settings(forest)
    settle(forest._settings(), 10**9, 1, 0)  # refuses a bad parameter before the table is read
    with _opened(forest, parts, names, y) as (store, labeller, columns):
        fit_forest(forest, store, labeller, columns)
    forest.target_name_ = y if isinstance(y, str) else target_name(y, "This")


def fit_on_a_sample(model: Any, parts: Parts, names: dict[str, str], y: Any) -> None:
    """For an estimator that needs its rows in memory: on a cluster, in that of a worker."""
    if parts.is_far:
        fitted = on_a_worker(partial(_fitted_attributes, model, names, y), parts)
        model.__dict__ = {name: value for name, value in vars(model).items() if not name.endswith("_")} | fitted
        return
    with _opened(model, parts, names, y) as (store, labeller, columns):
        drawn = draw_sample(store, labeller, int(tree_seeds(model.random_state, 1)[0]))
    roles, table = labeller.roles, drawn.table
    name = y if isinstance(y, str) else target_name(y, "This")
    weights: Any = None if roles.weight is None else table.column(roles.weight).values
    weights = weights if drawn.weights is None else drawn.weights * (1 if weights is None else weights)
    groups = None if roles.group is None else table.column(roles.group).values
    rows = replace(table, typed={name: table.typed[name] for name in columns.columns})
    model.fit(rows, table.target(roles.target).alias(name or ""), weights, groups)
    model.sampling_, model.fingerprint_ = drawn.sampling, drawn.fingerprint
    if len(table) < drawn.sampling.rows:
        notify(
            f"{type(model).__name__} needs its rows in memory, so it was fitted on a sample of {len(table):,} of the "
            f"{drawn.sampling.rows:,}. A forest learns from them all."
        )


def _fitted_attributes(model: Any, names: dict[str, str], y: Any, parts: Parts) -> dict[str, Any]:
    fit_on_a_sample(model, parts, names, y)
    return {name: value for name, value in vars(model).items() if name.endswith("_")}


def draw_sample(store: Store, labeller: Labeller, seed: int, most: float = np.inf) -> Sample:
    """Bring into this process as many rows with a target and some weight as the budget allows, and at most `most`."""
    rows, totals = label_rows(store, labeller, replace(store.values, typed={}))
    size = int(min(sample_size(store), most, rows.n_rows))
    boosts = boosts_for(totals.rows, totals.rows, size, _RARE_ROWS)
    shares = np.minimum(boosts * size / rows.n_rows, 1)
    (block,) = store.runner.fetch([store.sample(partial(_choose, shares, seed), rows.blocks)])
    weights = 1 / shares[classes_of(block, len(shares))]
    sampling = Sampling(store.budget.total, rows.n_rows, 1, block.n_rows)
    table = replace(store.typing.table(block), notices=store.values.notices)
    weights = weights / weights.max() if np.ptp(weights) else None
    fingerprint, unlabelled = Fingerprint(totals.digest.value, None), store.n_rows - totals.digest.rows
    return Sample(table, block.marks["position"], weights, sampling, fingerprint, unlabelled)


def sample_size(store: Store) -> int:
    return rows_that_fit(store.budget, len(store.values.typed), store.row_bytes)


def rows_that_fit(budget: Budget, width: int, cell_bytes: float = 0) -> int:
    """`cell_bytes` is what a row's own cells take, where that is known."""
    return int(budget.room / (_CELL_BYTES * width + _ROW_BYTES + 3 * cell_bytes)) + 1


def _choose(shares: np.ndarray, seed: int, positions: np.ndarray, labelled: Block) -> dict[str, np.ndarray]:
    is_chosen = uniform(labelled.marks["position"], seed) < shares[classes_of(labelled, len(shares))]
    return {name: labelled.marks[name][is_chosen] for name in ("position", "target")}


@contextmanager
def _opened(model: Any, parts: Parts, names: dict[str, str], y: Any) -> Iterator[tuple[Store, Labeller, TypedTable]]:
    preparation = as_preparation(model.preparation, model.kinds, model.date_order)
    name = y if isinstance(y, str) else target_name(y, type(model).__name__) or "y"
    if str(getattr(y, "dtype", "")).lower().startswith(("<u", "str")):  # labels such as "1" stay as they were given
        preparation = preparation.with_options({names["y"]: "text"})
    with read_store(parts, preparation, thread_count(model.n_jobs), names["y"]) as store:
        if store.values.notices:
            notify(" ".join(store.values.notices))
        roles = named(Roles(names["y"], names.get("sample_weight"), names.get("groups"), name), store)
        yield store, Labeller.of(store, roles, model), store.values.drop(*names.values())
