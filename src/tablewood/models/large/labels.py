"""From a table's kept cells to its rows that have a target and some weight, and what they add up to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.models.classifier import Classifier
from tablewood.models.inputs import read_weights
from tablewood.models.large.sampling import Digest
from tablewood.models.regressor import Regressor
from tablewood.models.training import Target, require_values, require_variety
from tablewood.notices import notify, quietly
from tablewood.table.parts.block import Block
from tablewood.table.parts.chance import value_keys
from tablewood.table.parts.learning import Labelled
from tablewood.table.parts.store import Store, Typing
from tablewood.table.target import match_labels, read_numbers
from tablewood.table.typed import TypedTable

Rule = Callable[[TypedTable, np.ndarray], dict[str, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Roles:
    """Columns go by the table's own spelling."""

    target: str
    weight: str | None = None
    group: str | None = None
    name: str = "y"  # of the target, in messages
    rule: Rule | None = None  # marks for a block's rows, given their positions; a "weight" multiplies their own
    is_quiet: bool = False  # about rows without a target


class Totals(NamedTuple):
    """Arrays have a value for each class, or one for amounts."""

    rows: np.ndarray
    weights: np.ndarray
    total: float  # of the targets
    least: float
    greatest: float
    digest: Digest  # also of the rows without weight

    def join(self, other: "Totals") -> "Totals":
        sums = (self.rows + other.rows, self.weights + other.weights, self.total + other.total)
        ends = min(self.least, other.least), max(self.greatest, other.greatest)
        return Totals(*sums, *ends, self.digest.join(other.digest))


class _Amounts(Regressor):
    """Reads a target as a regressor does, and is far smaller to send than a fitted one."""

    def __init__(self, log_target: bool) -> None:
        self.log_target = log_target


@dataclass(frozen=True, eq=False)
class Labeller:
    """It travels with the tasks."""

    typing: Typing
    roles: Roles
    amounts: Any  # None for classes
    classes: Any

    @classmethod
    def of(cls, store: Store, roles: Roles, model: Any) -> "Labeller":
        """The classes are those of the whole table, each under its commonest spelling."""
        values = store.values.target(roles.target)
        if not isinstance(model, Classifier):
            model._read_target(values, roles.name)  # the least and the greatest are among them, and any word
            return cls(store.typing, roles, _Amounts(model.log_target), None)
        counts = store.tallies[roles.target].value_counts
        order = np.argsort(-counts, kind="stable")
        labels = values.gather(np.repeat(order, np.minimum(counts[order], 5)))  # enough to tell classes from amounts
        return cls(store.typing, roles, None, model._read_target(labels, roles.name).classes)

    @classmethod
    def as_fitted(cls, store: Store, roles: Roles, model: Any) -> "Labeller":
        if isinstance(model, Classifier):
            return cls(store.typing, roles, None, model.classes_)
        return cls(store.typing, roles, _Amounts(model.log_target_), None)

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def target(self) -> Target:
        return Target(self.roles.name, np.arange(self.n_classes, dtype=np.float64), self.classes)

    def values(self, table: TypedTable) -> np.ndarray:
        """As trees learn them."""
        if self.classes is None:
            return self.amounts._read_target(table.target(self.roles.target), self.roles.name).values
        codes = match_labels(table.target(self.roles.target), self.classes, self.roles.name)
        return np.where(codes < 0, np.nan, codes)

    def label(self, names: list[str], block: Block, start: int) -> tuple[Block, Totals]:
        roles = self.roles
        wanted = dict.fromkeys(filter(None, [*names, roles.target, roles.weight, roles.group]))
        table = self.typing.table(block, None if roles.rule else wanted)
        with quietly():
            marks = {"position": np.arange(start, start + len(table)), "target": (values := self.values(table))}
        usable = ~np.isnan(values)
        marks |= roles.rule(table, marks["position"]) if roles.rule else {}
        if roles.weight is not None:
            given = np.where(usable, read_numbers(table.target(roles.weight), roles.weight.strip("\0")), 0)
            given = read_weights(given, len(given), "The weight") if given.any() else given
            marks["weight"] = given * marks.get("weight", 1.0)
        if roles.group is not None:
            marks["group"] = value_keys(table.typed[roles.group])
        usable &= marks.get("weight", 1.0) > 0
        kept = Block.of_columns(len(table), map(table.typed.__getitem__, names), **marks)
        kept = kept if usable.all() else kept.take(np.flatnonzero(usable))
        return kept, self._totals(kept, Digest.of(values))

    def _totals(self, block: Block, digest: Digest) -> Totals:
        values, size = block.marks["target"], max(self.n_classes, 1)
        codes = classes_of(block, size)
        rows, weights = np.bincount(codes, None, size), np.bincount(codes, block.marks.get("weight"), size)
        return Totals(rows, weights, values.sum(), values.min(initial=np.inf), values.max(initial=-np.inf), digest)


def classes_of(labelled: Block, count: int) -> np.ndarray:
    """Each row's. Amounts count as one class."""
    return (labelled.marks["target"] * (count > 1)).astype(np.intp)


def label_rows(store: Store, labeller: Labeller, columns: TypedTable) -> tuple[Labelled, Totals]:
    """`columns` is `store.values` with just the columns to learn from."""
    runner, name = store.runner, labeller.roles.name
    blocks, found = runner.split(partial(labeller.label, columns.columns), 2, store.blocks, store.starts)
    totals: Totals = runner.fold(None, Totals.join, found)
    require_values(name, np.array(totals.digest.rows > 0))
    if (left_out := store.n_rows - totals.digest.rows) and not labeller.roles.is_quiet:
        notify(f"{left_out:,} of {store.n_rows:,} rows have no value of {name!r}, and are left out.")
    if not (n_rows := int(totals.rows.sum())):
        raise TablewoodError("The weight is zero for every row with a target. At least one weight must be above zero.")
    require_variety(name, np.array([totals.least, totals.greatest]), f"it is one value in {n_rows:,} rows")
    is_grouped = labeller.roles.group is not None
    return Labelled(blocks, columns, n_rows, totals.total / n_rows, labeller.n_classes, is_grouped), totals


def named(roles: Roles, store: Store) -> Roles:
    """Under the table's own spelling."""
    given = {"target": roles.target, "weight": roles.weight, "group": roles.group}
    found: Any = {role: store.values.column(name).name for role, name in given.items() if name is not None}
    return replace(roles, **found)
