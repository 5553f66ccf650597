"""A validation table that may itself be past the memory budget."""

from dataclasses import replace
from typing import Any

from tablewood.models.large.entry import rows_that_fit
from tablewood.table.parts.memory import Memory
from tablewood.table.parts.opening import is_unread, open_large
from tablewood.table.sources import as_frame, is_dask
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.framing.reading import Source, read_second_table
from tablewood.workflow.large.sampling import MOST_ROWS, STUDY_COPIES, raw_sample
from tablewood.workflow.records import Sampled
from tablewood.workflow.study import Study


def read_second(valid: Any, source: Source, problem: Problem, memory: Memory) -> tuple[Problem, int | None]:
    """Also the table's number of rows, where only a sample of them was read."""
    if (parts := open_large(valid, memory, copies=STUDY_COPIES)) is None:
        return read_second_table(valid, source, problem), None
    drawn = raw_sample(parts, min(MOST_ROWS, rows_that_fit(parts.budget, len(source.typed.source_columns))))
    second = read_second_table(drawn.rows, source, problem)
    second = replace(second, positions=drawn.positions[second.positions])
    return second, drawn.n_rows if len(drawn.rows) < drawn.n_rows else None


def for_a_worker(valid: Any, memory: Memory) -> Any:
    """A worker may not see this machine's files, so one that fits is read here."""
    if not is_unread(valid) or is_dask(valid):
        return valid
    return open_large(valid, memory, copies=STUDY_COPIES) or as_frame(valid)


def with_second(study: Study, of_rows: int | None) -> Study:
    if of_rows is None:
        return study
    sampled = tuple(Sampled(step, study.validation_rows) for step in ("score", "segments"))
    split = f"a sample of {study.validation_rows:,} of the {of_rows:,} rows of a second table"
    return replace(study, sampled=sampled, split=split)
