"""Scores that add up over blocks of rows, beside an even sample of the rows for whatever does not."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.intervals import score
from tablewood.explain.scored import Scored, read_truth
from tablewood.explain.subject import as_subject
from tablewood.models.inputs import read_weights
from tablewood.models.large.predicting import rows_for, with_threads
from tablewood.models.large.sampling import Digest
from tablewood.models.metrics import METRICS, Metric
from tablewood.models.settings import thread_count
from tablewood.table.names import find_column
from tablewood.table.notices import Unseen, counting_unseen
from tablewood.table.parts.parts import Parts
from tablewood.table.parts.runners import in_turn, running
from tablewood.table.reading import Reading
from tablewood.table.target import read_numbers

_MOST_ROWS, _MOST_VALUES = 500_000, 4_000_000  # of the sample
_POWERS = {"rmse": 2, "rmsle": 2, "mae": 1, "log_loss": 1, "accuracy": 1}  # of each metric, that is a mean over rows


@dataclass(frozen=True, eq=False)
class Scoring:
    given: int  # rows
    rows: int  # with a label and some weight
    weight: float
    sums: dict[str, float]
    mean: float  # of the truth
    squares: float  # about that mean
    confusion: Any
    targets: Digest
    unseen: Unseen
    sample: Scored
    keys: np.ndarray  # the sample is the rows with the lowest, in the order of the table

    def join(self, other: "Scoring") -> "Scoring":
        weight, step = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight if weight else 0.0
        pairs = zip(self.sample, other.sample, strict=True)
        sample = Scored(*(None if one is None else np.concatenate([one, more]) for one, more in pairs))  # type: ignore[arg-type]
        return Scoring(
            self.given + other.given,
            self.rows + other.rows,
            weight,
            {name: total + other.sums[name] for name, total in self.sums.items()},
            self.mean + step * share,
            self.squares + other.squares + step**2 * self.weight * share,
            self.confusion + other.confusion,
            self.targets.join(other.targets),
            self.unseen + other.unseen,
            *_lowest(sample, np.concatenate([self.keys, other.keys])),
        )

    def whole(self, metric: str) -> float | None:
        """The score on all the rows; None for a metric that does not add up."""
        if metric == "r2":
            return 1 - self.sums["rmse"] / self.squares if self.squares else np.nan
        return (self.sums[metric] / self.weight) ** (1 / _POWERS[metric]) if metric in self.sums else None


def score_parts(model: Any, parts: Parts, names: dict[str, str], chosen: Metric) -> Scoring:
    model = model if parts.client is None else with_threads(model, 1)
    with running(parts, 1) as runner:
        found = runner.scan(partial(_score_run, model, names, chosen.name))
        return runner.fold(None, Scoring.join, found)


def _score_run(model: Any, names: dict[str, str], chosen: str, blocks: Iterable[pl.DataFrame], number: int) -> Scoring:
    subject, first = as_subject(model), next(iter(blocks))
    try:
        names = {role: find_column(name, first.columns) for role, name in names.items()}
    except TablewoodError as error:
        raise TablewoodError(f"The table to be scored must hold the true values of the target. {error}") from None
    amounts = [name for role, name in names.items() if role != "y" or subject.classes is None]
    del first

    def score_block(numbered: tuple[int, tuple[pl.DataFrame, Any]]) -> Scoring:
        index, (block, rows) = numbered
        typed = getattr(rows, "typed", {})
        given = {role: typed[name].values if name in typed else block[name] for role, name in names.items()}
        with counting_unseen(unseen := Unseen()):
            predicted = model._predict(rows if typed else block.drop(names.values()))
        truth, usable = read_truth(subject, given["y"])
        with np.errstate(all="ignore"):
            values = np.where(usable, np.log1p(truth) if model._scale == "log1p" else truth, np.nan)
        if (weights := given.get("sample_weight")) is not None:
            weights = np.where(usable, read_numbers(weights, "sample_weight"), 0)
            usable = (read_weights(weights, len(block)) if weights.any() else weights) > 0
        scored = Scored(truth, predicted, weights).take(usable)
        keys = np.random.default_rng([number, index]).random(len(scored.truth))
        return _of_block(scored, keys, chosen, len(block), Digest.of(values), unseen)

    fed = enumerate(rows_for(model, blocks, dict.fromkeys(amounts, Reading("number"))))
    return reduce(Scoring.join, in_turn(score_block, fed, min(thread_count(model.n_jobs), 2)))


def _of_block(rows: Scored, keys: np.ndarray, chosen: str, given: int, targets: Digest, unseen: Unseen) -> Scoring:
    weights = np.ones(len(keys)) if rows.weights is None else rows.weights
    weight, task = float(weights.sum()), METRICS[chosen].task
    sums = {name: np.nan if weight else 0.0 for name in _POWERS if METRICS[name].task == task}
    for name in sums if weight else ():
        with suppress(TablewoodError if name != chosen else ()):  # type: ignore[arg-type]  # rmsle of a negative value
            sums[name] = score(METRICS[name], rows) ** _POWERS[name] * weight
    mean, confusion = float((weights * rows.truth).sum() / (weight or 1)), 0
    if task == "classification":
        size = rows.predicted.shape[1]
        confusion = np.bincount(rows.truth * size + rows.labels, minlength=size * size).reshape(size, size)  # type: ignore[assignment]
    squares = float((weights * (rows.truth - mean) ** 2).sum())
    return Scoring(given, len(keys), weight, sums, mean, squares, confusion, targets, unseen, *_lowest(rows, keys))


def _lowest(rows: Scored, keys: np.ndarray) -> tuple[Scored, np.ndarray]:
    most = min(_MOST_ROWS, _MOST_VALUES // int(np.prod(rows.predicted.shape[1:])))
    if len(keys) <= most:
        return rows, keys
    kept = keys < np.partition(keys, most)[most]
    return rows.take(kept), keys[kept]
