"""What a report holds. All text is plain: the templates escape it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tablewood.diagnose.finding import Finding
from tablewood.models.links import Scale
from tablewood.report.charts.kinds import Figure
from tablewood.report.tables import Table


@dataclass(frozen=True)
class Overview:
    """What a study knows without asking its model anything more. A notebook shows just this."""

    target: str
    facts: Sequence[str]  # about the table, in a few words each
    verdict: Sequence[str]
    findings: Sequence[Finding]  # the worst first
    validation: Mapping[str, str]  # sentences, by what they are about
    scores: Table
    decisions: Table


@dataclass(frozen=True)
class Explanations:
    main_columns: Sequence[str]
    drivers: Figure
    effects: Sequence[Figure]
    interaction: Figure | None
    examples: Sequence[Figure]
    scale: Scale  # on which the examples' steps were shared out
    approximation: str


@dataclass(frozen=True)
class Recipe:
    code: str
    command: str | None  # None where the command cannot say it all
    notes: Sequence[str]


@dataclass(frozen=True)
class Contents:
    overview: Overview
    headline: Figure
    checked: str  # how it was validated, in a sentence
    models: Figure
    explanations: Explanations | None
    why_unexplained: str
    failures: Sequence[Figure]
    failure_notes: Sequence[str]
    drift: Sequence[Figure]
    drift_notes: Sequence[str]
    skipped: Table
    columns: Table
    roles: Mapping[str, Sequence[str]]  # the columns of each role
    recipe: Recipe
    seconds: float
