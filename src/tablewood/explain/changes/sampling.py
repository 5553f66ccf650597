"""Which rows are asked about, and how the answers are added up."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.explain.wording import count
from tablewood.models.links import Scale
from tablewood.threads import blocks, run_all

CELLS = 1 << 22  # the most numbers in any one array of a task
_TASKS_AT_ONCE = 64


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise TablewoodError(f"{name}={value!r:.40} is not allowed. It takes a whole number, {least} or more.")
    return int(value)


def generator(random_state: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise TablewoodError(
            f"random_state={random_state!r:.40} is not allowed. It takes None, a whole number or a NumPy generator."
        ) from None


def sample_rows(n_rows: int, sample: int | None, random: np.random.Generator) -> np.ndarray:
    """The positions, in order, of at most `sample` rows."""
    if not n_rows:
        raise TablewoodError("The table has no rows. Give the rows on which to explain the model.")
    if sample is None or whole_number("sample", sample, 1) >= n_rows:
        return np.arange(n_rows)
    return np.sort(random.choice(n_rows, sample, replace=False))


def rows_used(used: int, given: int, noun: str = "row") -> str:
    return count(used, noun) if used == given else f"a sample of {used:,} of the {count(given, noun)}"


def scale_in_words(scale: Scale) -> str:
    return {"target": "the target's units", "log1p": "log units", "log": "log units"}.get(scale, scale)


def total_over(task: Callable[[slice], np.ndarray], parts: Sequence[slice], threads: int) -> np.ndarray:
    """The sum of the tasks' results, added in their order, and with few of them held at a time."""
    total: Any = 0.0
    for wave in blocks(len(parts), _TASKS_AT_ONCE):
        total = sum(run_all(task, parts[wave], threads), total)
    return total
