"""The training rows, encoded once, with the folds that every model of one fit shares."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tablewood.models.folds import random_folds, time_fold
from tablewood.models.training import Target, Training
from tablewood.notices import quietly
from tablewood.table.schema import Schema
from tablewood.table.splits import Split


class Rows(NamedTuple):
    matrix: np.ndarray
    values: np.ndarray  # numbers on the scale that is learned, or positions among the classes
    weights: np.ndarray | None

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.matrix[rows], self.values[rows], None if self.weights is None else self.weights[rows])


class Fold(NamedTuple):
    train: Rows
    valid: Rows
    schema: Schema | None  # of both matrices


class Learned(NamedTuple):
    attributes: dict[str, Any]  # to set on the estimator
    held_out: np.ndarray  # raw outputs for `Job.held`, from models that did not learn those rows


@dataclass(frozen=True, eq=False)
class Job:
    target: Target
    training: Training
    schema: Schema | None
    rows: Rows
    splits: list[Split]  # of `rows`; no row is held out twice
    times: np.ndarray | None = None  # of `rows`, where the one split follows time
    # That split, with a schema of its own: the means of text levels must not come from later rows.
    past: Fold | None = None
    is_rough: bool = False  # held-out outputs only size the intervals, so a smaller model may give them

    @property
    def n_classes(self) -> int:
        """0 for numbers."""
        return self.training.n_classes

    @cached_property
    def held(self) -> np.ndarray:
        """The positions of the held-out rows, split after split."""
        return np.concatenate([split.valid for split in self.splits])

    @cached_property
    def held_rows(self) -> Rows:
        """Their truth, with the features that the finished model reads."""
        return self.rows.take(self.held)

    @property
    def checked_rows(self) -> Rows:
        """The same rows as the models of the folds meet them."""
        return self.held_rows if self.past is None else self.past.valid

    def fold(self, index: int) -> Fold:
        train, valid = self.splits[index]
        return self.past or Fold(self.rows.take(train), self.rows.take(valid), self.schema)


def make_job(target: Target, training: Training, seed: int, times: np.ndarray | None, time_name: str) -> Job:
    schema, matrix = training.encode()
    rows = Rows(matrix, training.values, training.weights)
    split = None if times is None else time_fold(training, times, time_name)
    if split is None:
        return Job(target, training, schema, rows, random_folds(training, seed))
    if schema is None:  # time proxies are cut off in place, and this is the user's array
        rows = rows._replace(matrix=matrix.copy(order="K"))
    earlier, later = training.take(split.train), training.take(split.valid)
    with quietly():
        old_schema, old = earlier.encode()
        new = matrix[split.valid] if old_schema is None else old_schema.encode(later.rows)
    past = Fold(Rows(old, earlier.values, earlier.weights), Rows(new, later.values, later.weights), old_schema)
    return Job(target, training, schema, rows, [split], times, past)
