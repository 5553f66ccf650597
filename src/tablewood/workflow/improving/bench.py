"""Where the steps of a study work: the recipe so far, its trial, and the notes that they leave."""

from collections.abc import Callable, Sequence
from typing import Any

from tablewood.diagnose.finding import Finding
from tablewood.table.encoders.derived import formula_columns
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.improving.lab import Change, Lab, Trial, open_lab
from tablewood.workflow.improving.ranking import Reliance, rank_columns
from tablewood.workflow.improving.recipe import Recipe
from tablewood.workflow.records import Decision, Skipped

Rule = Callable[[Change], bool]

_LEAST_GAIN = 0.004  # these two are shares of the loss
_MOST_HARM = 0.004


def helps(change: Change) -> bool:
    return change.gain > max(2 * change.noise, _LEAST_GAIN)


def likely_helps(change: Change) -> bool:
    """For a change that there is other reason to make."""
    return change.gain > max(change.noise, _LEAST_GAIN / 2)


def holds(change: Change) -> bool:
    """However large the noise, it does not excuse much of a loss."""
    return change.gain >= -min(change.noise, _MOST_HARM)


def does_no_harm(change: Change) -> bool:
    """For a change that is right unless the rows show otherwise."""
    return change.gain >= -max(2 * change.noise, _MOST_HARM)


class Bench:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.recipe = problem, Recipe()
        self.lab: Lab | None = open_lab(problem)
        self.trial: Trial | None = None  # of `recipe`, once `begin` has run and if there is a lab
        self.findings: list[Finding] = []
        self.decisions: list[Decision] = []
        self.skipped: list[Skipped] = []
        self.drift: Any = None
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
        assert self.lab is not None and self.trial is not None
        if (trial := self.lab.run(recipe)) is None:
            return False
        taken = rule(self.lab.change(since or self.trial, trial))
        decision = Decision(step, action, tuple(columns), taken, self.trial.score, trial.score, undo if taken else None)
        self.decisions.append(decision)
        if taken:
            self.recipe, self.trial = recipe, trial
        return taken

    def skip(self, step: str, reason: str) -> None:
        self.skipped.append(Skipped(step, reason))

    @property
    def ranking(self) -> dict[str, Reliance]:
        assert self.lab is not None and self.trial is not None
        if self._ranked is None or self._ranked[0] is not self.trial:
            self._ranked = self.trial, rank_columns(self.lab, self.trial)
        return self._ranked[1]

    @property
    def columns(self) -> list[str]:
        return self.recipe.columns(self.problem.table)

    @property
    def droppable(self) -> list[str]:
        """Not what the user asked to keep, what a derived column reads, nor a time that carries a trend."""
        table = self.recipe.applied_to(self.problem.table)
        fixed = {*self.problem.keep, self.problem.time_name if self.lab and self.lab.trend else None}
        for formula in table.preparation.derived.values():
            fixed.update(formula_columns(formula, table.source_columns))
        return [name for name in table.columns if name not in fixed]
