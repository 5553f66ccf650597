"""A study's scores, and the rows behind them."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from tablewood.explain.importance.result import Importance
from tablewood.explain.result import html_table
from tablewood.explain.wording import aligned, direction, figure


@dataclass(frozen=True)
class Score:
    """One model's score on three sets of rows. NaN where the metric is undefined or does not apply."""

    model: str
    training: float
    out_of_bag: float
    validation: float


@dataclass(frozen=True, repr=False)
class Scores:
    """Every model tried, the baseline first: `scores["forest"].validation`."""

    metric: str
    models: tuple[Score, ...]

    def __getitem__(self, model: str) -> Score:
        return {score.model: score for score in self.models}[model]

    def __iter__(self) -> Iterator[Score]:
        return iter(self.models)

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame([asdict(score) for score in self.models]).fill_nan(None)

    def __repr__(self) -> str:
        heading = [direction(self.metric), "training", "out-of-bag", "validation"]
        rows = [[f"  {s.model}", *map(figure, (s.training, s.out_of_bag, s.validation))] for s in self.models]
        return aligned([heading, *rows])

    def _repr_html_(self) -> str:
        return html_table(direction(self.metric), self.to_frame())


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """The reported score, from rows that no choice has seen. The ends are NaN where the metric has no interval."""

    model: str
    value: float
    low: float
    high: float
    level: float = 0.9
    baseline: float
    rows: int

    def __str__(self) -> str:
        ends = f" ({self.level:.0%} interval {figure(self.low)} to {figure(self.high)})" * (self.low == self.low)
        return f"{figure(self.value)}{ends}, against a baseline of {figure(self.baseline)}"


@dataclass(frozen=True, repr=False, eq=False)
class HeldOut:
    """Every scored row, in the order of the table; with `valid=`, of that table."""

    truth: np.ndarray  # numbers, or positions in the final model's `classes_`
    predictions: np.ndarray  # numbers, or probabilities
    positions: np.ndarray
    times: pl.Series | None
    model: Any  # a validated model that saw none of the rows of `table`
    table: Any  # some of the scored rows, with all the predictor columns
    table_rows: np.ndarray  # their places in `truth` and `predictions`
    weights: np.ndarray | None = None
    importance: Importance | None = None  # of the kept columns, by shuffling them among the scored rows

    def __repr__(self) -> str:
        return f"HeldOut({len(self.truth):,} rows)"
