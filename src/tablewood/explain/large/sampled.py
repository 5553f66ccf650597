"""Asking a question of an even sample of the table, where the table is: its rows are never brought here."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from tablewood.explain.importance.result import Importance
from tablewood.explain.large.tables import was_fitted_on
from tablewood.models.large.entry import sample_size
from tablewood.models.large.labels import Labeller, Roles, named
from tablewood.models.large.predicting import with_threads
from tablewood.models.large.sampling import Digest
from tablewood.models.settings import thread_count
from tablewood.notices import notify, quietly
from tablewood.table.parts.block import Block
from tablewood.table.parts.parts import Parts
from tablewood.table.parts.store import Typing, read_store
from tablewood.table.preparation import Preparation
from tablewood.table.target import read_numbers

USUAL_ROWS = 100_000

Ask = Callable[..., Importance]  # takes the model, X and y, and perhaps sample_weight=


def importance_of_sample(
    ask: Ask, model: Any, parts: Parts, names: dict[str, str], size: int | None, seed: int
) -> Importance:
    """`names` has "y" only for a method that needs labels."""
    with read_store(parts, _as_fitted(model), thread_count(model.n_jobs), names.get("y")) as store:
        runner, is_own = store.runner, False
        if "y" in names:
            roles = named(Roles(names["y"], names.get("sample_weight"), name=model.target_name_ or "y"), store)
            labeller = Labeller.as_fitted(store, roles, model)
            is_own = was_fitted_on(model, runner.fold(partial(_targets, labeller), Digest.join, store.blocks))
        sample = store.even_sample(size := min(size or USUAL_ROWS, sample_size(store)), seed)
        found, notices = next(runner.fetch(runner.gather(partial(_ask, ask, model, store.typing, names), [sample])))
    for notice in notices:
        notify(notice)
    if size < store.n_rows:
        found = replace(found, basis=f"From an even sample of the table's {store.n_rows:,} rows. {found.basis}")
    is_memorised = is_own and found.method == "permutation" and not found.out_of_bag
    return replace(found, noise_floor=None, on_training_rows=True) if is_memorised else found


def _as_fitted(model: Any) -> Preparation:
    """What the model knows of the columns that a table alone may leave in doubt."""
    readings = {} if model.schema_ is None else model.schema_.readings
    orders = {name: one.date_order for name, one in readings.items() if one.date_order}
    kinds = {name: "text" for name, one in readings.items() if one.kind == "text"}
    return Preparation(kinds=kinds, date_order=model.date_order or orders)


def _targets(labeller: Labeller, block: Block) -> Digest:
    with quietly():
        return Digest.of(labeller.values(labeller.typing.table(block, [labeller.roles.target])))


def _ask(
    ask: Ask, model: Any, typing: Typing, names: dict[str, str], sample: Block, threads: int
) -> tuple[Importance, list[str]]:
    table = typing.table(sample)
    y, weights = (table.target(names[role]) if role in names else None for role in ("y", "sample_weight"))
    weights = None if weights is None else read_numbers(weights, "sample_weight")  # type: ignore[assignment]
    with quietly() as notices:  # which a worker would keep to itself
        return ask(with_threads(model, threads), table.drop(*names.values()), y, sample_weight=weights), notices
