"""The course of a study: choose on the training rows, score on the others, then fit on all."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tablewood.diagnose.finding import Finding
from tablewood.diagnose.segments.result import Segments
from tablewood.workflow.budget import Clock, Effort, choose_effort
from tablewood.workflow.finishing.estimating import has_signal
from tablewood.workflow.finishing.insights import compare_tables, find_overlaps, find_segments
from tablewood.workflow.finishing.reliance import pool_importance, shuffle_columns
from tablewood.workflow.finishing.training import fit_model, out_of_bag_score
from tablewood.workflow.finishing.validation import Validation, pool, score_fold, score_on_a_fifth
from tablewood.workflow.framing.frame import Frame, with_duplicates
from tablewood.workflow.framing.holdout import Design, hold_out
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.improving.bench import Bench
from tablewood.workflow.improving.recipe import Recipe
from tablewood.workflow.improving.screening import drop_leaks
from tablewood.workflow.improving.steps import STEPS, take_step
from tablewood.workflow.records import Skipped

_CHOSEN, _VALIDATED, _REFITTED = 0.3, 0.6, 0.95  # the share of the work that is done by then
_PER_TRIAL = 2.0  # a trial's whole time, over that of growing its trees


@dataclass(eq=False)
class Conduct:
    """Call `screen`, `improve`, `validate`, `refit` and `examine`, in that order."""

    frame: Frame
    design: Design | None  # None with a second table
    second: Problem | None
    clock: Clock
    skip: Collection[str]

    bench: Bench = field(init=False)  # whose choices the final model gets
    effort: Effort = field(init=False)
    validation: Validation = field(init=False)
    model: Any = field(init=False)
    screening: float = field(init=False)  # seconds; the other checks of the data take about as long
    steps: list[str] = field(default_factory=list)  # that were taken, and that each fold takes again
    findings: list[Finding] = field(default_factory=list)
    other_split: tuple[str, float] | None = None
    segments: Segments | None = None

    def screen(self) -> None:
        self.clock.announce("Looking for leaks", 0.05)
        self.bench = self._open_bench()
        start = self.clock.elapsed
        drop_leaks(self.bench)
        self.screening = self.clock.elapsed - start
        if self.bench.recipe.dropped and self.design and self.frame.problem.time is None:  # copies share their time
            self._split_again()

    def improve(self, is_quick: bool) -> None:
        bench, clock, rows = self.bench, self.clock, len(self.frame.problem)
        splits = self.design.splits if self.design else []
        fits = 1 + sum(len(split.train) for split in splits) / rows
        again = len(splits) if len(splits) > 1 else 0  # the folds that will take each step too
        start = clock.elapsed
        self.effort, left_out = choose_effort(bench, rows, fits, is_quick, clock)
        bench.is_for_a_blend = self.effort.blends
        for index, (name, step) in enumerate(STEPS.items()):
            cost = _PER_TRIAL * step.trials * (bench.trial.seconds if bench.trial else 0)
            spent = clock.elapsed - start + self.screening
            is_idle = name in ("drift", "recent") and bench.problem.time is None
            if name in self.skip:
                bench.skip(name, "It was named in skip.")
            elif not is_idle and (1 + again) * cost + again * spent + fits * self.effort.seconds > clock.left:
                bench.skipped.append(clock.cut(name))
            else:
                clock.announce(step.doing, _CHOSEN * (1 + index) / (1 + len(STEPS)))
                take_step(bench, name)
                self.steps.append(name)
        bench.skipped += left_out
        bench.close()

    def validate(self) -> None:
        problem, splits = self.frame.problem, self.design.splits if self.design else []
        folds, shuffled, n_folds, start = [], [], len(splits) or 1, self.clock.elapsed
        for index in range(n_folds):
            self.clock.announce("Fitting and scoring the model", _CHOSEN + (_VALIDATED - _CHOSEN) * index / n_folds)
            is_main = index == n_folds - 1 and (not splits or len(self.bench.problem) < len(problem))
            train = self.bench.problem if is_main else problem.take(splits[index].train)
            valid = self.second or problem.take(splits[index].valid)
            recipe = self.bench.recipe if is_main else self._choose_again(train)
            model = self._fit_for(valid, train, recipe)
            folds.append(score_fold(model, train, valid))
            shuffled.append(shuffle_columns(model, valid, n_folds))
        scored = valid if n_folds == 1 else problem.take(np.sort(np.concatenate([split.valid for split in splits])))
        importance = pool_importance(shuffled, self.bench.columns)
        self.validation = pool(train, scored, folds, model, out_of_bag_score(model, train, recipe), importance)
        self.bench.problem = self.bench.problem.without_columns()  # the refit needs the memory
        learned = sum(len(split.train) for split in splits) or len(problem)
        self.effort = self.effort._replace(seconds=(self.clock.elapsed - start) * len(problem) / learned)

    def refit(self) -> None:
        self.model = self.validation.held_out.model
        if self.design is None:
            return
        # A fold's model had choices of its own, and one that lacks the latest rows is of little use.
        can_stay = len(self.design.splits) == 1 and self.frame.problem.time is None
        has_classes = len(getattr(self.model, "classes_", ())) == self.frame.problem.n_classes
        if can_stay and has_classes and self.effort.seconds > self.clock.left:
            self.bench.skipped.append(self.clock.cut("refit"))
        else:
            self.clock.announce("Fitting on all rows", _VALIDATED)
            self.model = self._fit_all()

    def examine(self) -> None:
        self.clock.announce("Examining the model", _REFITTED)
        bench, found = self.bench, self.validation
        has_date = self.frame.date is not None and bench.recipe.dropped.get(self.frame.date.name) != "leak"
        if has_date and self._may("other split", self.effort.seconds):
            self._score_other_split()
        if self.second is not None and self._may("drift", self.screening):
            bench.drift = compare_tables(self.frame.problem, self.second, bench.recipe)
            self.findings += bench.drift.findings
            if self.frame.problem.time is None and "drift" not in self.skip:
                bench.skipped = [one for one in bench.skipped if one.step != "drift"]
        if self.second is not None:
            self.findings += find_overlaps(self.frame.problem, self.second)
        if self.clock.left < 0:
            reason = f"The study ran over the budget of {self.clock.budget:g} seconds."
            bench.skipped.append(Skipped("budget", reason))
        if not has_signal(found):
            bench.skipped.append(Skipped("segments", "The model is not clearly better than a constant."))
        elif self._may("segments", self.screening / 2):
            self.segments = find_segments(found, bench.recipe)
            self.findings += self.segments.findings

    def _fit_for(self, valid: Problem, train: Problem, recipe: Recipe) -> Any:
        """A model that has not seen `valid`."""
        return fit_model(train, recipe, self.effort)

    def _fit_all(self) -> Any:
        return fit_model(self.frame.final, self.bench.recipe, self.effort)

    def _open_bench(self) -> Bench:
        """Random folds leave no rows apart, so their final choices are made on all. No score rests on those."""
        problem, splits = self.frame.problem, self.design.splits if self.design else []
        is_folded = len(splits) > 1 and problem.time is None
        return Bench(problem if is_folded or not splits else problem.take(splits[-1].train))

    def _split_again(self) -> None:
        """Where rows that differed only in a leak are now copies."""
        first, screened = self.frame, self.bench
        self.frame = with_duplicates(first, self.skip, list(screened.recipe.dropped))
        if self.frame.problem is not first.problem:
            self.design = hold_out(self.frame.problem)
            self.bench = self._open_bench()
            self.bench.findings, self.bench.decisions = screened.findings, screened.decisions
            self.bench.begin(screened.recipe)

    def _choose_again(self, train: Problem) -> Recipe:
        """The leaks and the twins are those of the whole table: neither can flatter a fold's score."""
        bench = Bench(train, self.effort.blends)
        bench.pairs = self.bench.pairs
        leaks = [name for name, why in self.bench.recipe.dropped.items() if why == "leak"]
        bench.begin(Recipe().without(leaks, "leak"))
        for name in self.steps:
            take_step(bench, name)
        return bench.recipe

    def _score_other_split(self) -> None:
        problem = self.frame.problem
        name, time = ("time", self.frame.date) if problem.time is None else ("random", None)
        if (score := score_on_a_fifth(replace(problem, time=time), self.bench.recipe, self.effort)) is not None:
            self.other_split = name, score

    def _may(self, step: str, seconds: float) -> bool:
        if seconds > self.clock.left:
            self.bench.skipped.append(self.clock.cut(step))
        return seconds <= self.clock.left
