"""tw.check: a table's profile and findings, with no model kept."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tablewood.diagnose.finding import Finding
from tablewood.diagnose.placeholders import placeholders
from tablewood.diagnose.profile import Profile, profile
from tablewood.explain.wording import count
from tablewood.models.settings import thread_count
from tablewood.table.parts.memory import Memory
from tablewood.table.parts.opening import on_a_worker, open_large
from tablewood.table.preparation import DateOrder, Preparation
from tablewood.workflow.framing.dates import find_date
from tablewood.workflow.framing.duplicates import find_duplicates
from tablewood.workflow.framing.frame import frame_split, with_duplicates
from tablewood.workflow.framing.reading import (
    Names,
    frame_problem,
    preparation_for,
    read_seed,
    read_source,
    time_column,
)
from tablewood.workflow.improving.drifting import find_drift
from tablewood.workflow.improving.lab import FEWEST_ROWS
from tablewood.workflow.improving.recipe import Recipe
from tablewood.workflow.improving.screening import find_leaks, named_target
from tablewood.workflow.improving.twins import similar_pairs, twin_findings
from tablewood.workflow.large.sampling import STUDY_COPIES, typed_sample
from tablewood.workflow.plain import as_plain
from tablewood.workflow.records import Findings, listed


@dataclass(frozen=True, repr=False, eq=False)
class Check:
    profile: Profile
    findings: Findings
    target: str | None
    time: str | None  # along which drift was looked for

    def summary(self) -> dict[str, Any]:
        """As plain JSON values."""
        table = {"rows": self.profile.n_rows, "profile": self.profile.columns, "notices": self.profile.notices}
        return as_plain({"target": self.target, "time": self.time, **table, "findings": self.findings})

    def __repr__(self) -> str:
        heading = [count(len(self.findings), "finding")] if self.findings else []
        note = ["Name a target to look for leaks."] if self.target is None else []
        return "\n".join([repr(self.profile), "", *heading, repr(self.findings), *note])

    def _repr_html_(self) -> str:
        return self.profile._repr_html_() + self.findings._repr_html_()


def check(
    table: Any,
    target: str | None = None,
    *,
    time: str | None = None,
    group: str | None = None,
    weight: str | None = None,
    metric: str | None = None,
    task: str | None = None,
    ignore: Names = None,
    keep: Names = None,
    kinds: Mapping[str, str] | None = None,
    date_order: DateOrder = None,
    preparation: Preparation | None = None,
    sheet: str | int | None = None,
    memory: Memory = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Check:
    """Look for leaks, duplicates, placeholders, drift, and constant or redundant columns. The options are `fit`'s."""
    options = {name: value for name, value in locals().items() if name != "table"}
    roles: dict[str, Any] = {"time": time, "group": group, "weight": weight, "ignore": ignore, "keep": keep}
    reading: Any = roles | {"target": target, "kinds": kinds, "date_order": date_order, "preparation": preparation}
    findings: list[Finding] = []
    if (parts := open_large(table, memory, sheet, STUDY_COPIES)) is not None:
        if parts.is_far:
            return on_a_worker(partial(check, **options), parts)
        table, rows = typed_sample(
            parts, preparation_for(**reading), target, read_seed(random_state), thread_count(n_jobs)
        )
        said = f"The check saw a sample of {len(table):,} of the {rows:,} rows, and its counts are of those."
        findings += [Finding("sample", (), f"{said} It misses most duplicates.", "medium")] * (len(table) < rows)
    source = read_source(table, **reading, sheet=sheet)
    problem = None if target is None else frame_problem(source, task, metric, n_jobs, random_state)[0]
    columns, seed = source.predictors if problem is None else problem.table, read_seed(random_state)
    when = problem.time if problem else time_column(source.typed, source.time) if source.time else None
    if when is None and (dated := find_date(columns)) and dated.is_event:
        when = dated.column
    if problem is None:
        findings += [duplicates.finding()] if (duplicates := find_duplicates(columns, when)) else []
    else:
        frame = frame_split(replace(problem, time=when), source.group, ["time"])
        leaks = find_leaks(frame.problem)
        frame = with_duplicates(frame, (), leaks.columns) if leaks.columns else frame
        findings += [*(replace(one, action="") for one in frame.findings), *leaks.findings]
        columns = Recipe().without(leaks.columns, "leak").applied_to(columns)
    if columns.columns:
        findings += placeholders(columns, None if problem is None else named_target(problem)).findings
        findings += twin_findings(similar_pairs(columns, columns.columns, thread_count(n_jobs)))
    if when is not None and len(columns) >= FEWEST_ROWS and set(columns.columns) - {when.name}:
        findings += find_drift(columns, when, n_jobs, seed).findings
    found = profile(source.typed)
    if blank := [
        one.column for one in found.columns if one.distinct + (one.gaps > 0) <= 1 and one.column in columns.typed
    ]:
        findings.append(Finding("constant", tuple(blank), f"Every row is the same in {listed(blank, 8)}."))
    return Check(found, Findings(findings), source.target, None if when is None else when.name)
