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
    used_columns: frozenset[str]
    validation: Mapping[str, str]  # sentences, by what they are about
    scores: Table
    decisions: Table

    def is_unused(self, finding: Finding) -> bool:
        """Whether it is about columns that the model does without, and so can do no harm."""
        return bool(finding.columns) and self.used_columns.isdisjoint(finding.columns)

    @property
    def worries(self) -> list[Finding]:
        return [
            one
            for one in self.findings
            if one.severity == "high" or (one.severity == "medium" and not self.is_unused(one))
        ]


@dataclass(frozen=True)
class Explanations:
    main_columns: Sequence[str]
    drivers: Figure
    only_here: Sequence[str]  # columns of the explained model that the final one lacks
    only_final: Sequence[str]  # and the reverse
    effects: Sequence[Figure]
    interaction: Figure | None
    unquoted: Sequence[str]  # main columns that have no chart, since their values would name single rows
    examples: Sequence[Figure]
    table: str  # that the examples come from, in words
    scale: Scale  # on which the examples' steps were shared out
    approximation: str

    @property
    def are_amounts(self) -> bool:
        return self.scale not in ("probability", "log-odds")


@dataclass(frozen=True)
class Recipe:
    code: str
    command: str | None  # None where the command cannot say it all
    note: str


@dataclass(frozen=True)
class Contents:
    overview: Overview
    has_signal: bool
    headline: Figure
    checked: Sequence[str]  # how it was validated, in short
    models: Figure
    explanations: Explanations | None
    why_unexplained: str
    segments: Figure | None
    failures: Sequence[Figure]
    failure_note: str
    drift: Figure | None
    drift_note: str
    skipped: Table
    columns: Table
    roles: Mapping[str, Sequence[str]]  # the columns of each role
    recipe: Recipe
    seconds: float
