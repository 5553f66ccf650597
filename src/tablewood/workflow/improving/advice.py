"""A study's steps, to be taken alone: tw.simplify, tw.derive and tw.adapt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.result import Result
from tablewood.explain.wording import direction
from tablewood.models.inputs import target_name
from tablewood.table.names import unique_names
from tablewood.table.preparation import Preparation
from tablewood.table.sources import as_columns
from tablewood.workflow.framing.frame import frame_split
from tablewood.workflow.framing.reading import Names, frame_problem, read_source
from tablewood.workflow.improving.bench import Bench
from tablewood.workflow.improving.recipe import Recipe
from tablewood.workflow.improving.steps import take_step
from tablewood.workflow.records import Decisions, Findings, Skipped


@dataclass(frozen=True, repr=False, eq=False)
class Advice(Result):
    """Fit to `X[advice.columns]`, with `preparation=advice.preparation` and `sample_weight=advice.weights`."""

    metric: str
    columns: list[str]  # to keep
    dropped: dict[str, str]  # column -> why
    preparation: Preparation  # with the derived columns
    weights: np.ndarray | None  # for each row of X; None where all count alike
    findings: Findings
    decisions: Decisions
    skipped: tuple[Skipped, ...]

    def title(self) -> str:
        return f"Changes tried, by {direction(self.metric)} on inner rows"

    def notes(self) -> list[str]:
        return [reason for _, reason in self.skipped]

    def to_frame(self) -> pl.DataFrame:
        return self.decisions.to_frame()

    def shown(self) -> pl.DataFrame:
        return self.to_frame().select("action", "taken", "before", "after")


def simplify(X: Any, y: Any, **options: Any) -> Advice:
    """Drop unimportant columns, then redundant ones, while a forest's score holds.

    Args:
        y: the target's values, or the name of its column in X.
        options: `time`, `group`, `weight`, `metric`, `task`, `keep`, `preparation`, `n_jobs` and `random_state`, as
            in `fit`. Leaks are not looked for.
    """
    return _advise(["simplify"], X, y, **options)


def derive(X: Any, y: Any, **options: Any) -> Advice:
    """Try ages, differences and ratios of columns, and keep those that help. The arguments are those of `simplify`."""
    return _advise(["placeholders", "derive"], X, y, **options)


def adapt(X: Any, y: Any, *, time: str, **options: Any) -> Advice:
    """Try a forest without each column that drifts, then with more weight on recent rows. See `simplify`."""
    return _advise(["drift", "recent"], X, y, time=time, **options)


def _advise(
    steps: Sequence[str],
    X: Any,
    y: Any,
    *,
    time: str | None = None,
    group: str | None = None,
    weight: str | None = None,
    metric: str | None = None,
    task: str | None = None,
    keep: Names = None,
    preparation: Preparation | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Advice:
    if not isinstance(y, str):
        X, y = _with_target(X, y)
    source = read_source(X, y, time=time, group=group, weight=weight, keep=keep, preparation=preparation)
    problem = frame_split(frame_problem(source, task, metric, n_jobs, random_state)[0], group, ["time"]).problem
    bench = Bench(problem)
    bench.begin(Recipe())
    for step in steps:
        take_step(bench, step)
    weights = None
    if (own := bench.recipe.weights(problem)) is not None:
        weights = np.zeros(len(source.typed))
        weights[problem.positions] = own
    return Advice(
        problem.metric.name,
        bench.columns,
        dict(bench.recipe.dropped),
        bench.recipe.applied_to(problem.table).preparation,
        weights,
        Findings(bench.findings),
        Decisions(bench.decisions),
        tuple(bench.skipped),
    )


def _with_target(X: Any, y: Any) -> tuple[dict[str, Any], str]:
    columns = dict(as_columns(X))
    name = unique_names([*columns, target_name(y, "This") or "y"])[-1]
    if np.shape(y)[:1] != (rows := len(next(iter(columns.values()), ())),):
        raise TablewoodError(f"X has {rows:,} rows, but y has the shape {np.shape(y)}. Give one value per row.")
    return {**columns, **as_columns({name: y})}, name
