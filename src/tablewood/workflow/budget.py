"""The time that a study has, and the models that fit into it."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

from tablewood.models.defaults import choose_defaults
from tablewood.models.settings import refuse
from tablewood.workflow.improving.bench import Bench
from tablewood.workflow.improving.lab import FEWEST_ROWS
from tablewood.workflow.records import Skipped

Progress = Callable[[str, float], object]

_FOR_MODELS = 0.8  # of the time that is left
_FEWEST_TREES = 12
_QUICK_DRAWS, _FEWEST_QUICK_TREES = 8_000_000, 32  # on a large table, further trees add little
_FORESTS_IN_A_BLEND, _BLEND_OVERHEAD = 22.0, 0.4  # on the high side; the second is in seconds
_AROUND_THE_TREES = 2.0  # encoding and predicting take about as long as growing


class Clock:
    def __init__(self, budget: float | None, progress: Progress | None) -> None:
        if budget is not None and (isinstance(budget, bool) or not isinstance(budget, Real) or not float(budget) > 0):
            refuse("budget", budget, "None, or a number of seconds above 0")
        if progress is not None and not callable(progress):
            refuse("progress", progress, "None, or a function of the step's name and the share that is done")
        self.budget = math.inf if budget is None else float(budget)
        self._progress, self._start, self._done = progress, time.perf_counter(), 0.0

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    @property
    def left(self) -> float:
        return self.budget - self.elapsed

    def announce(self, step: str, done: float) -> None:
        self._done = max(self._done, done)
        if self._progress is not None:
            self._progress(step, self._done)

    def cut(self, step: str) -> Skipped:
        return Skipped(step, f"It did not fit into the budget of {self.budget:g} seconds.")


class Effort(NamedTuple):
    blends: bool
    trees: int | None  # of a lone forest, where they are fewer than usual
    seconds: float  # expected of one fit to all the rows


def quick_trees(usual: dict[str, Any]) -> int:
    """Of a lone forest, given a forest's defaults."""
    return min(usual["n_estimators"], max(_QUICK_DRAWS // usual["max_samples"], _FEWEST_QUICK_TREES))


def choose_effort(bench: Bench, n_rows: int, fits: float, is_quick: bool, clock: Clock) -> tuple[Effort, list[Skipped]]:
    """The best model of which `fits` fits take no more than most of the time left, going by the trial forest's pace."""
    if not is_quick and n_rows < FEWEST_ROWS:
        return Effort(False, None, 0.0), [Skipped("blend", "There are too few rows to weigh two models.")]
    left_out = [Skipped("blend", "A quick study uses the forest alone.")] if is_quick else []
    if bench.trial is None:  # the times or the groups allow no trial, but its pace can be had without them
        recipe, bench = bench.recipe, Bench(replace(bench.problem, time=None, groups=None))
        bench.begin(recipe)
    if bench.trial is None:
        blends = not is_quick and clock.budget == math.inf
        return Effort(blends, None, 0.0), left_out or [clock.cut("blend")] * (not blends)
    problem, (lab, trial), room = bench.problem, bench.at_hand, _FOR_MODELS * clock.left / fits
    usual = choose_defaults(n_rows, trial.matrices.train.shape[1], problem.n_classes)
    per_tree = trial.seconds * usual["max_samples"] / (len(lab.seeds) * len(lab.train))
    trees = usual["n_estimators"]
    blend = (
        _FORESTS_IN_A_BLEND * per_tree * trees * max(1, problem.n_classes / 10) + _BLEND_OVERHEAD + lab.seconds_ahead
    )
    if not is_quick and blend <= room:
        return Effort(True, None, blend), []
    left_out = left_out or [clock.cut("blend")]
    per_tree *= _AROUND_THE_TREES * (1 if problem.time is None else 2)
    trees = quick_trees(usual)
    if per_tree * trees + lab.seconds_ahead > room and trees > _FEWEST_TREES:
        wanted, trees = trees, max(int((room - lab.seconds_ahead) / per_tree), _FEWEST_TREES)
        left_out.append(Skipped("trees", f"The budget of {clock.budget:g} seconds allowed {trees} of {wanted} trees."))
    return Effort(
        False, None if trees == usual["n_estimators"] else trees, per_tree * trees + lab.seconds_ahead
    ), left_out
