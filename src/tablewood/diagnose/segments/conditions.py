"""The readable conditions that a segment is made of."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tablewood.diagnose.fields import Field

_SHARES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)
_MOST_LEVELS = 16


class Condition(NamedTuple):
    column: str
    text: str
    rows: np.ndarray  # bool


def conditions_on(field: Field, fewest: int) -> Iterator[Condition]:
    """Those that hold in at least `fewest` rows, and fail in as many."""
    for text, rows in _all_conditions(field):
        if fewest <= np.count_nonzero(rows) <= len(rows) - fewest:
            yield Condition(field.name, f"{field.name} {text}", rows)


def _all_conditions(field: Field) -> Iterator[tuple[str, np.ndarray]]:
    values, distinct, counts = field.values, field.distinct, field.counts[:-1]
    if field.kind == "levels" or len(distinct) <= _MOST_LEVELS:
        for place in np.argsort(-counts, kind="stable")[:_MOST_LEVELS]:
            yield f"= {field.spell(distinct[place])}", values == distinct[place]
    if field.kind != "levels" and len(distinct) > 2:
        places = np.searchsorted(np.cumsum(counts), np.array(_SHARES) * counts.sum()).clip(max=len(distinct) - 2)
        slack = np.diff(np.quantile(values[field.known], [0.25, 0.75], method="lower"))[0] / 20
        for cut in sorted({_plain(distinct[place], slack, field) for place in places}):
            yield f"{'=' if cut == distinct[0] else '<='} {field.spell(cut)}", values <= cut
            yield f"> {field.spell(cut)}", values > cut
    if field.counts[-1]:
        yield f"is {field.gap}", ~field.known
        yield f"is {field.filled}", field.known


def _plain(value: float, slack: float, field: Field) -> float:
    """A number nearby with few digits, so that the condition is exactly what it says."""
    if field.kind == "date" or not np.isfinite(value):
        return value
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 7))
    return next((near for near in rounded if abs(near - value) <= slack), float(field.spell(value).replace(",", "")))
