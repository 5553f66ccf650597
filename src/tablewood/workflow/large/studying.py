"""From a table in parts to its study."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tablewood.models.large.entry import draw_sample
from tablewood.models.settings import thread_count
from tablewood.table.limits import MAX_CLASSES
from tablewood.table.parts.parts import Parts
from tablewood.table.parts.store import Store, read_store
from tablewood.workflow.conduct import Conduct
from tablewood.workflow.framing.codes import ARE_CODES, has_no_order
from tablewood.workflow.framing.reading import Source, frame_problem, preparation_for, read_seed, read_source
from tablewood.workflow.large.conduct import LargeConduct
from tablewood.workflow.large.sampling import MOST_ROWS, choose_labeller, in_the_table
from tablewood.workflow.records import Sampled, listed
from tablewood.workflow.study import Study


def study_parts(
    parts: Parts,
    reading: dict[str, Any],
    conduct: Callable[..., Study],
    task: str | None,
    metric: str | None,
    memory: Any,
    n_jobs: int | None,
    random_state: int | None,
) -> Study:
    """`reading` has the options of `read_source`. `conduct` takes a source, its problem, the reasons and a course."""
    seed = read_seed(random_state)
    with read_store(parts, preparation_for(**reading), thread_count(n_jobs), reading["target"]) as store:
        whole = read_source(store.values, **reading)
        labeller, chosen, task_reason = choose_labeller(store, whole, task, metric)
        drawn = draw_sample(store, labeller, seed, MOST_ROWS)
        if chosen == "regression" and not (task or metric) and _holds_codes(store, replace(whole, typed=drawn.table)):
            labeller, chosen, _ = choose_labeller(store, whole, "classification", None)
            drawn, task_reason = draw_sample(store, labeller, seed, MOST_ROWS), ARE_CODES
        typed = replace(drawn.table, preparation=whole.typed.preparation)  # which names the time's placeholders
        sample, rows = replace(whole, typed=typed), drawn.sampling.rows
        problem, _, metric_reason = frame_problem(sample, chosen, metric, n_jobs, seed)
        problem = in_the_table(problem, drawn, labeller)
        more = {"store": store, "labeller": labeller, "whole": whole, "sample": sample, "memory": memory}

        def course(*arguments: Any) -> Conduct:
            return Conduct(*arguments) if len(problem) == rows else LargeConduct(*arguments, **more)

        study = conduct(sample, problem, task_reason, metric_reason, course)
    study = replace(study, rows=rows, rows_without_target=drawn.unlabelled)
    return study if len(problem) == rows else _as_sampled(study, len(problem), parts)


def _holds_codes(store: Store, sample: Source) -> bool:
    target = str(sample.target)
    is_few = len(store.tallies[target].value_counts) <= MAX_CLASSES
    return is_few and has_no_order(sample.typed.column(target), sample.predictors)


def _as_sampled(study: Study, size: int, parts: Parts) -> Study:
    skipped, is_split = {one.step for one in study.skipped}, "valid" not in study.settings
    steps = ["duplicates", "leaks", "placeholders", "derive", "drift", "simplify", "recent"]
    steps = [step for step in steps + ["score", "segments"] * is_split if step not in skipped]
    where = "is on a cluster" if parts.client is not None else f"is past the memory budget of {parts.budget}"
    said = (
        f"The table {where}, so these steps ran on a sample of {size:,} of its rows: {listed(steps, len(steps))}. "
        f"The forest drew its samples from all {study.rows:,}."
    )
    return replace(
        study,
        sampled=(*(Sampled(step, size) for step in ["columns", *steps]), *study.sampled),
        verdict=(*study.verdict, said),
        training_rows=study.held_out.model.sampling_.rows,
        split=study.split + f", among a sample of {size:,}" * is_split,
    )
