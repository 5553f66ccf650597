"""Where the steps of a study work: the recipe so far, its trial, and the notes that they leave."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tablewood.diagnose.drift.result import Drift
from tablewood.diagnose.finding import Finding
from tablewood.table.column import Column
from tablewood.table.encoders.derived import formula_columns
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.improving.lab import Lab, Trial, open_lab
from tablewood.workflow.improving.ranking import Reliance, rank_columns
from tablewood.workflow.improving.recipe import Recipe
from tablewood.workflow.improving.rules import Rule
from tablewood.workflow.improving.twins import Pair
from tablewood.workflow.records import Decision, Skipped

_ROWS_A_LEVEL, _ROWS_OF_A_FLAG = 50, 300


class Bench:
    def __init__(self, problem: Problem, is_for_a_blend: bool = False) -> None:
        self.problem, self.recipe, self.is_for_a_blend = problem, Recipe(), is_for_a_blend
        self.lab: Lab | None = open_lab(problem)
        self.trial: Trial | None = None  # of `recipe`, once `begin` has run and if there is a lab
        self.findings: list[Finding] = []
        self.decisions: list[Decision] = []
        self.skipped: list[Skipped] = []
        self.placeholders: dict[str, tuple[Any, ...]] = {}  # all that were found, read as gaps or not
        self.drift: Drift | None = None
        self.pairs: list[Pair] | None = None  # of like columns, once they have been looked for
        self._ranked: tuple[Trial, dict[str, Reliance]] | None = None

    def begin(self, recipe: Recipe) -> None:
        """Start from `recipe`, untried."""
        self.recipe = recipe
        if self.lab is not None and self.lab.encoded.of(recipe).features:
            self.lab.look_ahead(recipe)
            self.trial = self.lab.run(recipe)

    def consider(
        self,
        step: str,
        action: str,
        columns: Sequence[str],
        recipe: Recipe,
        rule: Rule,
        undo: str,
        since: Trial | None = None,
    ) -> bool:
        """Try `recipe`, and adopt it if the change passes `rule`. Given `since`, the whole change from there must."""
        lab, last = self.at_hand
        if (trial := lab.run(recipe)) is None:
            return False
        taken = rule(lab.change(since or last, trial))
        self.decisions.append(
            Decision(step, action, tuple(columns), taken, last.score, trial.score, undo if taken else None)
        )
        if taken:
            self.recipe, self.trial = recipe, trial
        return taken

    def skip(self, step: str, reason: str) -> None:
        self.skipped.append(Skipped(step, reason))

    def close(self) -> None:
        """Let go of the matrices, and of the dropped columns."""
        self.problem = replace(self.problem, table=self.problem.table.drop(*self.recipe.dropped))
        self.lab = self.trial = self._ranked = None

    @property
    def at_hand(self) -> tuple[Lab, Trial]:
        """For the steps, which are taken only where there is a trial."""
        assert self.lab is not None
        assert self.trial is not None
        return self.lab, self.trial

    @property
    def ranking(self) -> dict[str, Reliance]:
        lab, trial = self.at_hand
        if self._ranked is None or self._ranked[0] is not trial:
            self._ranked = trial, rank_columns(lab, trial)
        return self._ranked[1]

    @property
    def columns(self) -> list[str]:
        return self.recipe.columns(self.problem.table)

    @property
    def droppable(self) -> list[str]:
        """Not what the user asked to keep, what a derived column reads, nor the time."""
        table = self.recipe.applied_to(self.problem.table)
        fixed = {*self.problem.keep, self.problem.time_name}
        for formula in table.preparation.derived.values():
            fixed.update(formula_columns(formula, table.source_columns))
        sample = self.at_hand[0].sample.table
        if 2 * len(sample) < len(table):  # what rare values have to teach shows only in the whole table
            fixed.update(name for name in table.columns if _has_rare_values(sample.typed[name], table.typed[name]))
        return [name for name in table.columns if name not in fixed]


def _has_rare_values(some: Column, whole: Column) -> bool:
    """Many levels; or one value in nearly every row of the sample, as in a flag that is seldom set."""
    counts = np.unique(some.values, return_counts=True)[1]
    if some.keys is not None and _ROWS_A_LEVEL * len(counts) > len(some):
        return True
    return len(some) - counts.max() < _ROWS_OF_A_FLAG and len(np.unique(whole.values)) > 1
