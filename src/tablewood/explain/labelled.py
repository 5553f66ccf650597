"""A table and its target, read and encoded as a forest would, for questions that need no fitted model."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.task import choose_task
from tablewood.explain.wording import left_out
from tablewood.models.forests import ForestClassifier, ForestRegressor
from tablewood.models.imported.columns import numbered_columns
from tablewood.models.inputs import target_name, training_rows
from tablewood.models.metrics import Task
from tablewood.models.training import Target, Training
from tablewood.table.preparation import Preparation, as_preparation
from tablewood.table.schema import Feature, Schema
from tablewood.table.target import read_labels, read_numbers
from tablewood.table.typed import TypedTable, type_table


@dataclass(frozen=True, eq=False)
class Labelled:
    forest: ForestRegressor | ForestClassifier  # unfitted; it holds the settings
    target: Target
    training: Training

    @cached_property
    def columns(self) -> tuple[str, ...]:
        rows = self.training.rows
        return tuple(rows.columns) if isinstance(rows, TypedTable) else numbered_columns(rows.shape[1]).names

    def notes(self) -> list[str]:
        return left_out(len(self.target.values) - len(self.training.values), self.target.name)


def features_of(schema: Schema | None, width: int) -> tuple[Feature, ...]:
    """An array of numbers has no schema: each of its columns is one feature."""
    return _numbered_features(width) if schema is None else schema.features


@lru_cache(4)
def _numbered_features(width: int) -> tuple[Feature, ...]:
    return tuple(Feature(name, name, "value") for name in numbered_columns(width).names)


def separate_target(X: Any, y: Any, preparation: Preparation | None) -> tuple[Any, Any]:
    """Where y names a column of X, take it out."""
    if not isinstance(y, str):
        return X, y
    table = training_rows(X, as_preparation(preparation))
    table = table if isinstance(table, TypedTable) else type_table(table)
    return table.drop(y), table.target(y)


def read_labelled(X: Any, y: Any, task: Task, preparation: Preparation | None, **settings: Any) -> Labelled:
    """`settings` are the parameters of the forest."""
    forest = (ForestRegressor if task == "regression" else ForestClassifier)(preparation=preparation, **settings)
    return Labelled(
        forest, *forest._choose_training(forest._read_rows(X), y, None, None, target_name(y, "This") or "y")
    )


def infer_task(y: Any, task: str | None = None, metric: str | None = None) -> Task:
    """The task that `tablewood.fit` would choose for these values."""
    name = target_name(y, "This") or "y"
    return choose_task(_as_series(y, name), task, metric)[0]


def holds_numbers(y: Any) -> bool:
    name = target_name(y, "This") or "y"
    try:
        read_numbers(y, name)
    except TablewoodError:
        return False
    return True


def _as_series(y: Any, name: str) -> pl.Series:
    try:
        return pl.Series(name, read_numbers(y, name), nan_to_null=True)
    except TablewoodError:
        return pl.Series(name, np.asarray(read_labels(y, name)[0], str))
