"""What the validated model shows: where it does worst, and how a second table differs."""

from dataclasses import replace
from typing import Any

import numpy as np

from tablewood.diagnose.drift.result import Drift
from tablewood.diagnose.drift.search import drift
from tablewood.diagnose.finding import Finding
from tablewood.diagnose.segments.result import Segments
from tablewood.diagnose.segments.search import segments_of
from tablewood.explain.wording import count
from tablewood.workflow.finishing.validation import Validation
from tablewood.workflow.framing.duplicates import shared_rows
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.improving.recipe import Recipe


def find_segments(found: Validation, recipe: Recipe) -> Segments:
    scored = found.scored
    return segments_of(recipe.applied_to(scored.table), scored.truth, found.predictions, scored.metric, scored.weights)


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
