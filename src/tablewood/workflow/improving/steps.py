"""The steps that follow the search for leaks, in their order."""

from collections.abc import Callable
from typing import NamedTuple

from tablewood.models.blas import one_blas_thread
from tablewood.workflow.improving.bench import Bench
from tablewood.workflow.improving.deriving import derive_columns
from tablewood.workflow.improving.drifting import drop_drifting, favour_recent
from tablewood.workflow.improving.screening import clear_placeholders
from tablewood.workflow.improving.simplifying import drop_needless


class Step(NamedTuple):
    run: Callable[[Bench], None]
    doing: str  # for a display of progress
    trials: int  # what it usually costs, in trial forests


# Columns are derived before any is dropped, since one that matters little alone may be half of an age.
STEPS = {
    "placeholders": Step(clear_placeholders, "Looking for placeholders", 2),
    "derive": Step(derive_columns, "Trying derived columns", 6),
    "drift": Step(drop_drifting, "Looking for drift", 12),
    "simplify": Step(drop_needless, "Dropping needless columns", 7),
    "recent": Step(favour_recent, "Trying recent rows", 2),
}


def take_step(bench: Bench, name: str) -> None:
    if bench.trial is None and name != "placeholders":
        return bench.skip(name, "There are too few rows, times or groups to tell a change from noise.")
    with one_blas_thread():
        STEPS[name].run(bench)
