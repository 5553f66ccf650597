"""The rows that a study or a check holds in memory, and what it says of them."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tablewood.explain.task import choose_task
from tablewood.models.forests import ForestClassifier, ForestRegressor
from tablewood.models.large.entry import Sample, sample_size
from tablewood.models.large.labels import Labeller, Roles
from tablewood.models.metrics import Task, find_metric
from tablewood.table.limits import MAX_CLASSES
from tablewood.table.parts.folders import stack
from tablewood.table.parts.parts import Parts
from tablewood.table.parts.runners import running
from tablewood.table.parts.store import Store, read_store
from tablewood.table.preparation import Preparation
from tablewood.table.target import match_labels
from tablewood.table.typed import TypedTable
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.framing.reading import Source

MOST_ROWS = 200_000
STUDY_COPIES = 2.0  # a study's memory, in what `sizes` allows a forest. Demo rows take 0.9; other shapes may take more.
_ROWS_A_VALUE = 100  # enough to tell a common code from a stray one


def choose_labeller(store: Store, whole: Source, task: str | None, metric: str | None) -> tuple[Labeller, Task, str]:
    """The task follows from all of the target's values. Also why."""
    tally = store.tallies[target := str(whole.target)]
    rows = np.repeat(np.arange(len(counts := tally.value_counts)), np.minimum(counts, _ROWS_A_VALUE))
    chosen, reason = choose_task(store.values.column(target).to_series().gather(rows), task, metric)
    if chosen == "regression" and not (task or metric or tally.is_complete):
        reason = f"The target has more than {MAX_CLASSES:,} different numbers."
    is_logged = find_metric(metric, chosen).name == "rmsle"
    model = ForestRegressor(log_target=is_logged) if chosen == "regression" else ForestClassifier()
    return Labeller.of(store, Roles(target, whole.weight, name=target, is_quiet=True), model), chosen, reason


def in_the_table(problem: Problem, drawn: Sample, labeller: Labeller) -> Problem:
    """The sample's problem, with the positions and the classes of the whole table, for which its weights stand."""
    if len(problem) == drawn.sampling.rows:
        return replace(problem, positions=drawn.positions)
    weights, classes = problem.weights, labeller.classes
    if drawn.weights is not None:
        weights = drawn.weights * (1 if weights is None else weights)
    truth = problem.truth if classes is None else match_labels(problem.labels, classes, problem.target)
    return replace(problem, positions=drawn.positions, truth=truth, classes=classes, weights=weights)


def typed_sample(
    parts: Parts, preparation: Preparation, target: str | None, seed: int, threads: int
) -> tuple[TypedTable, int]:
    """Rows drawn evenly and typed as the whole table is, and its number of rows."""
    with read_store(parts, preparation, threads, target) as store:
        (block,) = store.runner.fetch([store.even_sample(min(MOST_ROWS, sample_size(store)), seed)])
    return replace(store.typing.table(block), notices=store.values.notices), store.n_rows


class RawSample(NamedTuple):
    rows: pl.DataFrame  # as they were saved
    positions: np.ndarray
    keys: np.ndarray  # the sample is the rows with the lowest
    n_rows: int  # of the table


def raw_sample(parts: Parts, size: int) -> RawSample:
    with running(parts, 1) as runner:
        return runner.fold(None, partial(_join, size), runner.scan(partial(_of_run, size)))


def _of_run(size: int, blocks: Iterable[pl.DataFrame], number: int) -> RawSample:
    random = np.random.default_rng(number)
    each = (RawSample(block, np.arange(len(block)), random.random(len(block)), len(block)) for block in blocks)
    return _lowest(size, reduce(partial(_join, size), each))


def _join(size: int, first: RawSample, second: RawSample) -> RawSample:
    rows: Any = stack([first.rows, second.rows])
    positions = np.append(first.positions, first.n_rows + second.positions)
    return _lowest(size, RawSample(rows, positions, np.append(first.keys, second.keys), first.n_rows + second.n_rows))


def _lowest(size: int, sample: RawSample) -> RawSample:
    if len(sample.keys) <= size:
        return sample
    kept = sample.keys < np.partition(sample.keys, size)[size]
    rows = pl.DataFrame({one.name: one.filter(kept) for one in sample.rows})
    return RawSample(rows, sample.positions[kept], sample.keys[kept], sample.n_rows)
