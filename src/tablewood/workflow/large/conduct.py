"""The course of a study whose choices are made on a sample, while its forests learn from the whole table."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from tablewood.diagnose.finding import Finding
from tablewood.explain.wording import count
from tablewood.models.blend.estimators import BlendRegressor
from tablewood.models.blend.mixing import Mixer
from tablewood.models.extrapolation.outlook import Outlook, choose_outlook
from tablewood.models.extrapolation.times import strays_as_gaps
from tablewood.models.extrapolation.trend import Trend
from tablewood.models.forests import ForestClassifier, ForestRegressor
from tablewood.models.job import make_job
from tablewood.models.large.fitting import fit_forest
from tablewood.models.large.labels import Labeller
from tablewood.models.training import Target
from tablewood.notices import quietly
from tablewood.table.parts.store import Store
from tablewood.table.schema import Schema
from tablewood.workflow.conduct import Conduct
from tablewood.workflow.finishing.training import binding_groups, can_look_ahead
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.framing.reading import Source
from tablewood.workflow.improving.recipe import Recipe
from tablewood.workflow.large.sides import Side
from tablewood.workflow.records import Skipped

_NOTABLE_COPIES = 0.01  # for each held-out row


@dataclass(eq=False, kw_only=True)
class LargeConduct(Conduct):
    store: Store
    labeller: Labeller
    whole: Source  # of `store.values`
    sample: Source  # whose rows are those of the frame's problem
    memory: Any  # as the user gave it

    trees: int | str = field(init=False)

    def improve(self, is_quick: bool) -> None:
        super().improve(is_quick=True)
        self.trees = (self.effort.trees if is_quick or np.isfinite(self.clock.budget) else None) or "auto"
        reason = "A blend needs its rows in memory; a forest can learn from them all."
        self.bench.skipped = [Skipped("blend", reason) if one.step == "blend" else one for one in self.bench.skipped]

    def _fit_for(self, valid: Problem, train: Problem, recipe: Recipe) -> Any:
        side = self._side(train, recipe)
        if self.design is not None:
            rows = self.sample.typed.take(np.searchsorted(self.frame.problem.positions, valid.positions))
            side = side.without(valid, rows, self.whole.group)
            if valid.time is None and "duplicates" not in self.skip:  # a copy has the same time, so the same side
                side, copies = side.without_copies(self.store, self.frame.problem, rows)
                self._note_copies(copies, len(valid))
        return self._fit_side(train, side)

    def _fit_all(self) -> Any:
        return self._fit_side(self.frame.final, self._side(self.frame.final, self.bench.recipe))

    def _side(self, train: Problem, recipe: Recipe) -> Side:
        """The whole table may have a stray time that the sample lacks."""
        side = Side.of(train, recipe)
        if side.time is None:
            return side
        with quietly():
            values = strays_as_gaps(replace(self.store.values, preparation=side.preparation), side.time)
        return replace(side, preparation=values.preparation)

    def _score_other_split(self) -> None:
        self.bench.skipped.append(Skipped("other split", "It would take one more forest of the whole table."))

    def _fit_side(self, sample: Problem, side: Side) -> Any:
        """`sample` holds those of the sample's rows that are on this side."""
        columns = side.recipe.applied_to(replace(self.whole.predictors, preparation=side.preparation))
        options: dict[str, Any] = {"n_jobs": sample.n_jobs, "random_state": sample.seed}
        options |= {"preparation": columns.preparation} | ({"log_target": True} if sample.takes_logs else {})
        forest = (ForestClassifier if sample.n_classes else ForestRegressor)(self.trees, memory=self.memory, **options)
        outlook = _outlook(forest, sample, side.recipe)
        group = self.whole.group if outlook is None and binding_groups(sample) is not None else None
        labeller = replace(self.labeller, roles=replace(self.labeller.roles, group=group, rule=side))
        fit_forest(forest, self.store, labeller, columns, outlook)
        trend = outlook and outlook(forest.schema_).trend
        model = _with_trend(forest, trend, BlendRegressor(time=sample.time_name, **options)) if trend else forest
        model.metric_ = forest.metric_ = sample.metric.name
        return model

    def _note_copies(self, copies: int, held: int) -> None:
        if copies >= _NOTABLE_COPIES * held and not any(one.kind == "duplicates" for one in self.findings):
            message = f"The {count(held, 'held-out row')} have {copies:,} copies elsewhere in the table."
            action = "The validated forest did not learn from those."
            self.findings.append(Finding("duplicates", (), message, "medium", {"copies": copies}, action))


def _outlook(forest: Any, sample: Problem, recipe: Recipe) -> Any:
    """How to predict later rows, chosen on the sample as a blend would choose it."""
    if sample.times is None or not can_look_ahead(sample, weights := recipe.weights(sample)):
        return None
    table, name = recipe.applied_to(sample.table), str(sample.time_name)
    with quietly():
        target, training = forest._choose_training(table, sample.labels, weights, None, sample.target)
        job = make_job(target, training, sample.seed, sample.times[training.used], name)
        found = choose_outlook(job, name if name in table.typed else None, sample.seed, sample.threads)
    return partial(_for_schema, found, job.schema)


def _for_schema(outlook: Outlook, own: Any, schema: Schema) -> Outlook:
    if (trend := outlook.trend) is None:
        return outlook
    return outlook._replace(trend=replace(trend, feature=schema.features.index(own.features[trend.feature])))


def _with_trend(forest: Any, trend: Trend, blend: Any) -> Any:
    """The forest has learned what the trend leaves, and a blend of that one member puts the trend back."""
    blend.members = [ForestRegressor(forest.n_estimators)]
    blend._start_afresh(Target("", np.zeros(0), None), forest.target_name_, forest.schema_, forest._width, named=True)
    blend.members_, blend.shares_matrix_, blend.mixer_, blend.trend_ = [forest], (True,), Mixer((1.0,)), trend
    for name in ("is_member_", "ranges_", "band_", "fingerprint_", "sampling_"):
        setattr(blend, name, getattr(forest, name))
    forest.is_member_, forest.ranges_, forest.band_ = True, None, None
    return blend
