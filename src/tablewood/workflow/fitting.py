"""tw.fit: the whole loop, from a raw table to a study."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from tablewood.errors import TablewoodError
from tablewood.models.settings import refuse
from tablewood.table.parts.memory import Memory
from tablewood.table.parts.opening import on_a_worker, open_large
from tablewood.table.preparation import DateOrder, Preparation
from tablewood.workflow.budget import Clock, Progress
from tablewood.workflow.conduct import Conduct
from tablewood.workflow.framing.frame import frame_split
from tablewood.workflow.framing.holdout import hold_out
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.framing.reading import Names, Source, as_names, frame_problem, read_source
from tablewood.workflow.improving.steps import STEPS
from tablewood.workflow.large.sampling import STUDY_COPIES
from tablewood.workflow.large.second import for_a_worker, read_second, with_second
from tablewood.workflow.large.studying import study_parts
from tablewood.workflow.plain import as_plain
from tablewood.workflow.study import Study
from tablewood.workflow.write_up import write_up

SKIPPABLE = ("time", "duplicates", *STEPS)


def fit(
    table: Any,
    target: str,
    *,
    time: str | None = None,
    group: str | None = None,
    weight: str | None = None,
    metric: str | None = None,
    task: str | None = None,
    valid: Any = None,
    ignore: Names = None,
    keep: Names = None,
    skip: Names = None,
    effort: Literal["standard", "quick"] = "standard",
    budget: float | None = None,
    memory: Memory = None,
    progress: Progress | None = None,
    kinds: Mapping[str, str] | None = None,
    date_order: DateOrder = None,
    preparation: Preparation | None = None,
    sheet: str | int | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Study:
    """Find what is wrong with a table, try what might help, fit a model, and score it on rows that no choice has seen.

    Args:
        table: a file's path; a pandas, Polars or Arrow table; a dict or a list of dicts; a folder, a glob, a
            LazyFrame or a Dask DataFrame.
        target: the column to predict. Rows where it is empty are left out and counted.
        time: a column of dates or numbers. The latest rows are held out, in place of random ones.
        group: a column whose rows stay on one side of every split, such as a patient's.
        weight: a column that says how much each row counts, in the fit and in the scores.
        metric: rmse, rmsle, mae or r2; for classes, log_loss, auc or accuracy. With rmsle, log(1 + target) is fitted.
        task: "regression" or "classification", where the one inferred is not the one meant.
        valid: a second table to validate on, in place of held-out rows. It is never fitted on.
        ignore: columns that the model must not use.
        keep: columns that the study must leave as they are, even if they look like leaks.
        skip: steps to leave out: time, duplicates, placeholders, derive, drift, simplify, recent.
        effort: "quick" fits a forest alone, in place of a blend.
        budget: seconds. Steps that would overrun it are left out, and named in `skipped`.
        memory: such as "4GB"; by default, half of the total. Past it, choices are made on a sample; see `sampled`.
        progress: called with the step at hand and the share of the work that is done.
        kinds, date_order, preparation, sheet: how to read `table`; see `read_table` and `Preparation`.
        n_jobs: the number of threads; all cores unless given.
        random_state: seeds the splits and the models.
    """
    options = {name: value for name, value in locals().items() if name not in ("table", "progress")}
    settings = _settings(options)
    clock, skipped = Clock(budget, progress), as_names("skip", skip)
    if effort not in ("standard", "quick"):
        refuse("effort", effort, '"standard" or "quick"')
    if not set(skipped) <= set(SKIPPABLE):
        refuse("skip", skip, f"any of {', '.join(SKIPPABLE)}; to use a leak, name its column in keep")
    if target is None:
        raise TablewoodError("target is the name of a column. To look at a table without one, use tablewood.check.")
    clock.announce("Reading the table", 0.0)
    roles: dict[str, Any] = {"time": time, "group": group, "weight": weight, "ignore": ignore, "keep": keep}
    reading: Any = roles | {"target": target, "kinds": kinds, "date_order": date_order, "preparation": preparation}

    def conduct(source: Source, problem: Problem, task_reason: str, metric_reason: str, kind: Any = Conduct) -> Study:
        second, of_rows = (None, None) if valid is None else read_second(valid, source, problem, memory)
        frame = frame_split(problem, source.group, skipped, has_second=second is not None)
        course = kind(frame, hold_out(frame.problem) if second is None else None, second, clock, skipped)
        course.screen()
        course.improve(effort == "quick")
        course.validate()
        course.refit()
        course.examine()
        reasons = {"task_reason": task_reason, "metric_reason": metric_reason}
        return with_second(write_up(course, source, settings=settings, source=_name(table), **reasons), of_rows)

    if (parts := open_large(table, memory, sheet, STUDY_COPIES)) is not None and parts.is_far:
        there = partial(fit, **options | {"valid": for_a_worker(valid, memory)})
        study = replace(on_a_worker(there, parts, clock.announce), settings=settings)
    elif parts is not None:
        study = study_parts(parts, reading, conduct, task, metric, memory, n_jobs, random_state)
    else:
        source = read_source(table, **reading, sheet=sheet)
        study = conduct(source, *frame_problem(source, task, metric, n_jobs, random_state))
    clock.announce("Done", 1.0)
    return study


def _settings(given: dict[str, Any]) -> dict[str, Any]:
    """The options that differ from their defaults, as JSON values."""
    defaults = {name: value for name, value in (fit.__kwdefaults__ or {}).items() if name != "progress"}
    changed = {
        name: given[name]
        for name, usual in defaults.items()
        if not (given[name] is usual or (isinstance(given[name], str | int) and given[name] == usual))
    }
    changed |= {name: as_names(name, changed[name]) for name in changed.keys() & {"ignore", "keep", "skip"}}
    if "valid" in changed:
        changed["valid"] = _name(changed["valid"]) or "a table"
    if isinstance(changed.get("preparation"), Preparation):
        changed["preparation"] = {
            name: value
            for name, value in changed["preparation"].to_dict().items()
            if value or (name == "fill" and value is not None)
        }
    return as_plain(changed)


def _name(table: Any) -> str | None:
    return Path(table).name if isinstance(table, str | os.PathLike) else None
