"""From the course of a study to its result."""

from typing import Any

from tablewood.explain.wording import count
from tablewood.notices import notify
from tablewood.workflow.conduct import Conduct
from tablewood.workflow.finishing.estimating import estimate_score, has_signal
from tablewood.workflow.finishing.reliance import shares_of
from tablewood.workflow.finishing.roles import column_roles
from tablewood.workflow.finishing.verdict import write_verdict
from tablewood.workflow.framing.reading import Source
from tablewood.workflow.records import Decisions, Findings, listed
from tablewood.workflow.study import Study


def write_up(course: Conduct, read: Source, **fields: Any) -> Study:
    """`fields` are those that the call itself settles."""
    frame, bench, found, model = course.frame, course.bench, course.validation, course.model
    problem, signal = frame.problem, has_signal(found)
    seen = [one for one in bench.findings if signal or one.kind != "interaction"]
    findings = Findings([*seen, *frame.findings, *course.findings])
    computed = bench.recipe.applied_to(problem.table).preparation.derived
    if lost := [name for name in read.typed.preparation.derived if name not in computed]:
        notify(f"Not derived: {listed(lost)}. A formula cannot read a leak, nor any other column that is no predictor.")
    kept = bench.recipe.columns(problem.table)
    importances = shares_of(found.held_out.importance, kept)
    # Rows of no weight are left out too, but they have a target.
    unlabelled = read.typed.target(problem.target).null_count() if read.weight else len(read.typed) - len(problem)
    if course.design is None:
        trained, words = len(problem), f"the {count(len(found.scored), 'labelled row')} of a second table"
    else:
        trained, words = len(course.design.splits[-1].train), course.design.words
    return Study(
        **fields,
        model=model,
        target=problem.target,
        task=problem.metric.task,
        rows=len(problem),
        rows_without_target=unlabelled,
        columns=len(problem.table.columns),
        time=problem.time_name,
        split=words,
        split_reason=f"{frame.reason} {course.design.why}".rstrip() if course.design else frame.reason,
        training_rows=trained,
        validation_rows=len(found.scored),
        score=estimate_score(found, is_refitted=model is not found.held_out.model),
        scores=found.scores,
        other_split=course.other_split,
        has_signal=signal,
        verdict=write_verdict(found, signal, bench.recipe, findings, importances),
        kept_columns=tuple(kept),
        column_roles=column_roles(read, bench.recipe),
        importances=importances,
        findings=findings,
        decisions=Decisions([*frame.decisions, *bench.decisions]),
        skipped=tuple(bench.skipped),
        drift=bench.drift,
        segments=course.segments,
        held_out=found.held_out,
        seconds=course.clock.elapsed,
    )
