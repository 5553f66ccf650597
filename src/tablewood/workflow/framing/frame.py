"""Settling how rows are split: by which time, if any, and which rows stay together."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from tablewood.diagnose.finding import Finding
from tablewood.models.extrapolation.times import strays_as_gaps
from tablewood.table.column import Column
from tablewood.workflow.framing.dates import find_date
from tablewood.workflow.framing.duplicates import find_duplicates, joined_groups
from tablewood.workflow.framing.holdout import single_split
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.records import Decision

_TOGETHER = Decision("split", "Keep duplicate rows together", (), True, undo='skip=["duplicates"]')


@dataclass(frozen=True, eq=False)
class Frame:
    problem: Problem  # as it is validated
    final: Problem  # as the final model learns it
    date: Column | None  # found where no time was given; it is then scored both by that date and at random
    reason: str
    findings: tuple[Finding, ...]
    decisions: tuple[Decision, ...]


def frame_split(problem: Problem, group: str | None, skip: Collection[str], has_second: bool = False) -> Frame:
    date, decisions = None, []
    reason = "Rows are held out at random, since no column says when they happened."
    if has_second:
        reason = "A validation table was given."
    elif problem.time is not None:
        reason = f"The time column {problem.time.name} was given, so the model is scored on rows later than it learned."
    elif dated := find_date(problem.table):
        date, name = dated.column, dated.column.name
        if dated.is_event and "time" not in skip and single_split(timed := replace(problem, time=date)):
            problem = replace(timed, table=strays_as_gaps(problem.table, name))
            reason = f"The split follows {name}: {dated.reason}, and new rows will be later ones."
            decisions.append(Decision("split", f"Split by {name}", (name,), True, undo='skip=["time"]'))
        elif dated.is_event:
            reason = "Rows are held out at random."
        else:
            reason = f"Rows are held out at random, and not by {name}: {dated.reason}."
    if group is not None and not has_second:
        reason += f" The rows of one {group} stay together."
    return with_duplicates(Frame(problem, problem, date, reason, (), tuple(decisions)), skip, has_second=has_second)


def with_duplicates(frame: Frame, skip: Collection[str], leaks: Sequence[str] = (), has_second: bool = False) -> Frame:
    """Copies of a row become a group. Called again with the `leaks`, it adds rows that only those told apart."""
    problem = frame.problem
    found = find_duplicates(problem.table.drop(*leaks), problem.time, problem.truth)
    if found is None or ((leaks or not found.are_copies) and found.lie_within(problem.groups)):
        return frame
    if not found.are_copies:
        is_news = not (has_second or frame.findings or "duplicates" in skip)
        return replace(frame, findings=(found.finding(),)) if is_news else frame
    if "duplicates" in skip:
        return replace(frame, findings=(found.finding("They were split like any other rows, as asked."),))
    if _TOGETHER not in frame.decisions:
        reason = f"{frame.reason} Duplicate rows stay together."
        frame = replace(frame, reason=reason, decisions=(*frame.decisions, _TOGETHER))
    problem = replace(problem, groups=joined_groups(problem.groups, found.codes))
    # Where new rows will repeat old ones as well, the final model is tuned for that.
    final = frame.final if found.are_natural(problem.truth if problem.n_classes else None) else problem
    finding = found.finding("Copies of a row were kept on one side of every split.")
    return replace(frame, problem=problem, final=final, findings=(finding,))
