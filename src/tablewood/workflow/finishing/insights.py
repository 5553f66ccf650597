"""What the validated model shows: where it does worst, which columns act together, and how new rows differ."""

from dataclasses import replace
from typing import Any

import numpy as np

from tablewood.diagnose.drift.result import Drift
from tablewood.diagnose.drift.search import drift
from tablewood.diagnose.finding import Finding
from tablewood.diagnose.segments.result import Segments
from tablewood.diagnose.segments.search import segments_of
from tablewood.explain.dependence.interactions import interactions
from tablewood.explain.wording import count
from tablewood.notices import quietly
from tablewood.workflow.finishing.training import forest_of
from tablewood.workflow.finishing.validation import Validation
from tablewood.workflow.framing.duplicates import shared_rows
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.improving.recipe import Recipe

_PAIRED_COLUMNS, _PAIRS, _ROWS = 8, 4, 200
_LEAST_SHARE, _LEAST_STRENGTH = 0.12, 0.04  # of the pair's whole effect, and of the target's standard deviation


def find_segments(found: Validation, recipe: Recipe) -> Segments:
    scored = found.scored
    return segments_of(recipe.applied_to(scored.table), scored.truth, found.predictions, scored.metric, scored.weights)


def interaction_findings(found: Validation) -> list[Finding]:
    forest, table = forest_of(found.held_out.model), found.held_out.table
    if forest.n_features_in_ < 2 or found.scored.n_classes > 2:
        return []
    with quietly():
        pairs = interactions(forest, table, _PAIRED_COLUMNS, pairs=_PAIRS, points=8, sample=_ROWS)
    least = _LEAST_STRENGTH * found.train.values.std()
    return [
        Finding(
            "interaction",
            pair,
            f"{pair[0]} and {pair[1]} act together: the effect of one depends on the other.",
            evidence={"share of their effect that is joint": float(share)},
        )
        for pair, strength, share in zip(pairs.pairs, pairs.strength, pairs.share, strict=True)
        if share >= _LEAST_SHARE and strength >= least
    ]


def compare_tables(train: Problem, second: Problem, recipe: Recipe) -> tuple[Drift, list[Finding]]:
    """How a validation table differs from the training rows, and whether it repeats them. No choice rests on this."""
    old, new = recipe.applied_to(train.table), recipe.applied_to(second.table)
    old = replace(old, typed={name: old.typed[name] for name in new.columns})
    found = drift(old, new, n_jobs=train.n_jobs, random_state=train.seed)
    findings = list(found.findings)
    if shared := shared_rows(train.table, second.table):
        share = shared / len(second)
        message = (
            f"{count(shared, 'row')} of the validation table ({share:.1%}) are also training rows. Unless new rows "
            "will repeat old ones as often, the score is too good."
        )
        severity: Any = ("low", "medium", "high")[np.digitize(share, [0.01, 0.5])]
        findings.append(Finding("duplicates", (), message, severity, {"rows in both tables": shared}))
    return found, findings
