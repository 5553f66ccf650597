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
from tablewood.workflow.framing.duplicates import fingerprints, shared_rows
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.improving.recipe import Recipe


def find_segments(found: Validation, recipe: Recipe) -> Segments:
    scored = found.scored
    return segments_of(recipe.applied_to(scored.table), scored.truth, found.predictions, scored.metric, scored.weights)


def compare_tables(train: Problem, second: Problem, recipe: Recipe) -> Drift:
    """How a validation table differs from the training rows. No choice rests on this."""
    old, new = recipe.applied_to(train.table), recipe.applied_to(second.table)
    old = replace(old, typed={name: old.typed[name] for name in new.columns})
    return drift(old, new, n_jobs=train.n_jobs, random_state=train.seed)


def find_overlaps(train: Problem, second: Problem) -> list[Finding]:
    """The rows, groups and times that a validation table shares with the training rows. Each flatters the score."""
    findings = []

    def note(kind: str, columns: tuple[str, ...], label: str, rows: int, what: str) -> None:
        if share := rows / len(second):
            message = f"In {count(rows, 'row')} ({share:.1%}), the validation table {what}, the score is too good."
            severity: Any = ("low", "medium", "high")[np.digitize(share, [0.01, 0.5])]
            findings.append(Finding(kind, columns, message, severity, {label: rows}))

    what = "repeats a training row. Unless new rows will do so as often"
    note("duplicates", (), "rows in both tables", shared_rows(train.table, second.table), what)
    if train.group is not None and second.group is not None:
        name, known = train.group.name, np.isin(fingerprints([second.group]), fingerprints([train.group]))
        what = f"shares its {name} with a training row. For a new {name}"
        note("duplicates", (name,), "rows of known groups", int(known.sum()), what)
    if train.times is not None and second.times is not None:
        name, earlier = str(train.time_name), second.times < np.nanmax(train.times)
        what = f"is earlier by {name} than the last training row. For later rows"
        note("drift", (name,), "rows before the last training row", int(earlier.sum()), what)
    return findings
