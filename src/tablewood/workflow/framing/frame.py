"""Settling how rows are split: by which time, if any, and which rows stay together."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from tablewood.diagnose.finding import Finding
from tablewood.table.column import Column
from tablewood.workflow.framing.dates import find_date
from tablewood.workflow.framing.duplicates import find_duplicates, joined_groups
from tablewood.workflow.framing.holdout import SMALL, single_split
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.records import Decision


@dataclass(frozen=True, eq=False)
class Frame:
    problem: Problem  # as it is validated
    final: Problem  # as the final model learns it
    date: Column | None  # found where no time was given; it is then scored both by that date and at random
    reason: str
    findings: tuple[Finding, ...]
    decisions: tuple[Decision, ...]


def frame_split(problem: Problem, group: str | None, skip: Collection[str], has_second: bool = False) -> Frame:
    date, findings, decisions = None, [], []
    reason = "Rows are held out at random, since no column says when they happened."
    if has_second:
        reason = "A validation table was given."
    elif problem.time is not None:
        reason = f"The time column {problem.time.name} was given, so the model is scored on rows later than it learned."
    elif dated := find_date(problem.table):
        date, name = dated.column, dated.column.name
        if dated.is_event and "time" not in skip and single_split(timed := replace(problem, time=date)):
            problem, reason = timed, f"The split follows {name}: {dated.reason}, and new rows will be later ones."
            decisions.append(Decision("split", f"Split by {name}", (name,), True, undo='skip=["time"]'))
        elif dated.is_event:
            reason = "Rows are held out at random."
        else:
            reason = f"Rows are held out at random, and not by {name}: {dated.reason}."
    if len(problem) <= SMALL and not has_second:
        reason += " The table is small, so it is cross-validated."
    if group is not None:
        reason += f" The rows of one {group} stay together."

    final = problem
    if duplicates := find_duplicates(problem.table, problem.time, problem.truth):
        if "duplicates" in skip:
            findings.append(duplicates.finding("They were split like any other rows, as asked."))
        else:
            problem = replace(problem, groups=joined_groups(problem.groups, duplicates.codes))
            # Where new rows will repeat old ones as well, the final model is tuned for that.
            final = final if duplicates.are_natural(problem.truth if problem.n_classes else None) else problem
            reason += " Duplicate rows stay together."
            findings.append(duplicates.finding("Copies of a row were kept on one side of every split."))
            decisions.append(Decision("split", "Keep duplicate rows together", (), True, undo='skip=["duplicates"]'))
    return Frame(problem, final, date, reason, tuple(findings), tuple(decisions))
