"""`tw.leaks`: raise clues until none is left, judge them, and put the verdicts into words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tablewood.diagnose.fields import Field, field_of, listed, named_columns, time_column
from tablewood.diagnose.finding import Finding, Severity
from tablewood.diagnose.leaks.clue import Clue, Grade, involved
from tablewood.diagnose.leaks.formulas import formula_clue, passing_mark_clue
from tablewood.diagnose.leaks.judge import Judge
from tablewood.diagnose.leaks.pairs import comparison_clues, date_clues
from tablewood.diagnose.leaks.result import Leaks
from tablewood.diagnose.leaks.sample import MOST_CLASSES, Sample, draw_sample
from tablewood.diagnose.leaks.single import single_clues
from tablewood.diagnose.outcome import read_outcome
from tablewood.diagnose.source import open_source
from tablewood.explain.changes.sampling import generator, rows_used
from tablewood.explain.wording import figure
from tablewood.models.blas import one_blas_thread
from tablewood.models.extrapolation.proxies import directions
from tablewood.models.inputs import read_groups
from tablewood.models.settings import thread_count
from tablewood.table.parsing.words import show

_SCORED_IN_TURN = 4  # further leaks are scored together
_MOST_SUSPECTS = 5
_ENOUGH_ROWS = 30


@one_blas_thread()
def leaks(
    X: Any,
    y: Any,
    *,
    task: str | None = None,
    metric: str | None = None,
    time: str | None = None,
    keep: str | Sequence[str] = (),
    groups: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Leaks:
    """Find the columns that give the target away, and name how they do it.

    Args:
        y: the target's values, or the name of its column in X.
        task, metric: as in `fit`. The metric is that of the scores with and without each leak.
        time: the column that says when each row happened. It is never a leak, nor is a column that only tracks it.
        keep: columns that are known when predicting. They are at most suspects.
        groups: a value for each row, or a column's name. The rows of a group count as one piece of evidence.
    """
    table, outcome = read_outcome(open_source(X), y, task, metric)
    kept = set(named_columns(keep, table.source_columns, "keep"))
    threads, random = thread_count(n_jobs), generator(random_state)
    time = None if time is None else time_column(table, time).name
    if isinstance(groups, str):
        groups = field_of([table.column(groups)], table.preparation).codes
    codes = None if groups is None else read_groups(groups, len(table))[outcome.rows]
    sample = draw_sample(table, outcome, codes, random)
    judge = Judge(sample, outcome.metric, int(random.integers(2**32)), threads)

    clocks = _clocks(sample, time)
    strong, weak = _raise_clues(sample, time, kept, clocks if time else {})
    found, doubtful = judge.leaks_among(strong, kept & involved(clue for clue in weak if clue.grade > Grade.WEAK))
    dropped = [name for clue in found for name in clue.columns]
    findings = _leak_findings(found, judge) + _other_findings(doubtful, weak, set(dropped), kept, clocks, judge)
    remarks = [*_remarks(sample, len(outcome.rows)), *outcome.notes]
    nothing = bool(found) and judge.learns_nothing(involved(found))
    return Leaks(outcome.target.name, outcome.metric.name, tuple(findings), nothing, tuple(remarks))


def _clocks(sample: Sample, time: str | None) -> dict[str, str]:
    """The ids that rise or fall with the time, or without one with some date; and that column's name."""
    dates = [one for one in sample.fields if one.name == time or (time is None and one.kind == "date")]
    others = [one for one in sample.fields if one.is_id]
    clocks = {time: time} if time else {}
    for date in dates[:8] if others else ():
        signs = directions(np.array([one.values for one in others]).T, date.values)
        clocks = {one.name: date.name for one, sign in zip(others, signs, strict=True) if sign} | clocks
    return clocks


def _raise_clues(
    sample: Sample, time: str | None, kept: set[str], clocks: dict[str, str]
) -> tuple[list[Clue], list[Clue]]:
    """The clues that may be leaks, which share no column, and the others."""
    strong: list[Clue] = []
    weak: list[Clue] = []
    gone: set[str] = set()

    def enter(clues: Sequence[Clue]) -> None:
        for clue in sorted(clues, key=lambda clue: (-clue.grade, clue.unexplained)):
            is_clock = clue.columns[0] in clocks and clue.mechanism == "order"
            if not gone.isdisjoint(clue.columns + clue.partners):
                continue
            if clue.grade == Grade.WEAK or kept.intersection(clue.columns) or is_clock or time in clue.columns:
                weak.append(clue)
            else:
                strong.append(clue)
                gone.update(clue.columns)

    def left() -> list[Field]:
        return [field for field in sample.fields if field.name not in gone]

    if not sample.target.varies:
        return strong, weak
    singles = list(single_clues(sample))
    enter([clue for clue in singles if clue.grade == Grade.CERTAIN])
    # A formula comes before a column that is merely the largest part of it.
    excused: set[str] = set()
    while True:
        fields = [field for field in left() if field.name not in excused]
        clue = passing_mark_clue(fields, sample, singles) if sample.n_classes else formula_clue(fields, sample)
        if clue is None:
            break
        enter([_sparing(clue, kept | {time or ""})])
        excused.update(() if gone.intersection(clue.columns) else clue.columns)
    enter([clue for clue in singles if clue.grade < Grade.CERTAIN])
    enter(list(date_clues(left(), sample, time)))
    enter(list(comparison_clues(left(), sample)))
    return strong, weak


def _sparing(clue: Clue, kept: set[str]) -> Clue:
    """Where the user vouches for some parts of a sum, the others are the leak."""
    rest = tuple(name for name in clue.columns if name not in kept)
    spared = tuple(name for name in clue.columns if name in kept)
    return replace(clue, columns=rest, partners=clue.partners + spared) if rest else clue


def _evidence(clue: Clue, sample: Sample) -> dict[str, Any]:
    evidence: dict[str, Any] = {
        "mechanism": clue.mechanism,
        "explained": round(1 - float(clue.unexplained), 6),
        "formula": clue.formula,
    }
    evidence |= {"together with": list(clue.partners), "classes": [sample.target.labels[at] for at in clue.classes]}
    return {name: value for name, value in evidence.items() if value not in ("", [])}


def _leak_findings(found: list[Clue], judge: Judge) -> list[Finding]:
    """A leak that another one hides would seem harmless, so each is scored as the only one."""
    findings, dropped = [], {name for clue in found for name in clue.columns}
    for place, clue in enumerate(found):
        others = dropped - set(clue.columns) if place < _SCORED_IN_TURN else set()
        before, after = judge.score(others), judge.score(dropped)
        evidence = _evidence(clue, judge.sample) | {"metric": judge.metric.name}
        evidence |= {"score with": before, "score without": after}
        scores = f"With {listed(clue.columns)}, {judge.metric.name} is {figure(before)}; without, {figure(after)}."
        findings.append(Finding("leak", clue.columns, f"{clue.message} {scores}", "high", evidence))
    return findings


def _other_findings(
    doubtful: list[Clue], weak: list[Clue], dropped: set[str], kept: set[str], clocks: dict[str, str], judge: Judge
) -> list[Finding]:
    findings, seen = [], set(dropped)
    clues = doubtful + sorted(weak, key=lambda clue: (-clue.grade, clue.unexplained))
    rivals = dropped | {name for clue in clues if clue.mechanism != "order" for name in clue.columns}
    for clue in clues:
        name, evidence = clue.columns[0], _evidence(clue, judge.sample)
        if not seen.isdisjoint(clue.columns) or not dropped.isdisjoint(clue.partners):
            continue
        seen.update(clue.columns)
        if name in clocks and not clue.partners and (clue.mechanism == "order" or clocks[name] == name):
            tracks = "" if clocks[name] == name else f" It tracks {show([clocks[name]])}."
            message = f"{clue.message}{tracks} The target changes over time, so only later rows give an honest score."
            findings.append(Finding("drift", clue.columns, message, "medium", evidence))
        elif kept.intersection(clue.columns) and clue.grade > Grade.WEAK:
            findings.append(
                Finding("suspect", clue.columns, f"{clue.message} It was named in keep=.", "medium", evidence)
            )
        elif clue.grade > Grade.WEAK or clue.mechanism == "order" or not judge.is_matched(clue, rivals, 1.5):
            severity: Severity = "medium" if clue.unexplained < 0.1 or clue.mechanism == "missingness" else "low"
            message = f"{clue.message} Check that it is known at the time of predicting."
            findings.append(Finding("suspect", clue.columns, message, severity, evidence))
    return findings[: _MOST_SUSPECTS + len(kept)]


def _remarks(sample: Sample, rows: int) -> list[str]:
    remarks = [f"Searched: {rows_used(len(sample), rows)}."]
    if sample.n_classes == MOST_CLASSES:
        remarks.append(f"Those are rows of the {MOST_CLASSES} commonest classes.")
    if len(sample) < _ENOUGH_ROWS:
        remarks.append("With so few rows, only the plainest leaks can be told from chance.")
    elif (steps := np.diff(sample.target.values)).min() >= 0 or steps.max() <= 0:
        remarks.append("The rows are sorted by the target. That does no harm, unless the last ones are held out.")
    return remarks
