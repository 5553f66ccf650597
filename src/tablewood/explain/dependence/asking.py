"""tw.dependence."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.explain.changes.sampling import generator, sample_rows, whole_number
from tablewood.explain.changes.tables import is_list, name_column, opened
from tablewood.explain.dependence.curve import Dependence
from tablewood.explain.dependence.labels import Quantity
from tablewood.explain.dependence.surface import Surface
from tablewood.explain.dependence.sweeps import Sweeps
from tablewood.explain.subject import Subject, as_subject, find_class

POINTS = {1: 50, 2: 20}  # along each axis, by the number of columns
PLAIN_ROWS = {1: 2_000, 2: 500}  # for a model that is not all trees
MOST_LINE_CELLS = 1 << 24  # 128 MB


def dependence(
    model: Any,
    X: Any,
    column: Any,
    *,
    points: int | None = None,
    grid: Any = None,
    label: Any = None,
    sample: int | None = None,
    random_state: Any = 0,
) -> Dependence | Surface:
    """What the model predicts when `column` is set to each of a range of values, in every row of X.

    One name gives a `Dependence`, with the average and each row's line. A pair of names gives a `Surface`.

    Args:
        points: the size of the grid; by default 50, or 20 along each axis of a pair.
        grid: the values to try, in place of the data's quantiles; for a pair, a pair of lists.
        label: the class whose probability is wanted; by default the second of two, or all of more.
        sample: the most rows to use. Tree models use them all by default; others use 2,000, or 500 for a pair.
    """
    X = opened(model, X)
    subject, random = as_subject(model, X), generator(random_state)
    sweeps = Sweeps(subject, X)
    names = _find_columns(column, sweeps.columns)
    size = POINTS[len(names)] if points is None else whole_number("points", points, 2)
    if len(names) == 2 and grid is not None and not (isinstance(grid, Sequence) and len(grid) == 2):
        raise TablewoodError("For a pair of columns, grid= takes a pair of lists. Either may be None.")
    is_binary = subject.classes is not None and len(subject.classes) == 2
    output = find_class(label, subject.classes) if label is not None else 1 if is_binary else None
    sample = PLAIN_ROWS[len(names)] if sample is None and not subject.has_only_trees else sample
    rows = sample_rows(sweeps.n_rows, sample, random)
    grids = sweeps.grids(names, size, [grid] if len(names) == 1 else grid or ())

    classes = None if subject.classes is None else tuple(np.asarray(subject.classes).tolist())
    shown = None if classes is None else classes if output is None else (classes[output],)
    quantity = Quantity(subject.target_name, shown)
    if len(grids) == 2:
        average = _for_class(sweeps.average(grids, rows), subject, output)
        return Surface.of(grids, quantity, average, len(rows))
    kept = sample_rows(len(rows), max(1, MOST_LINE_CELLS // (len(grids[0].points) * sweeps.n_outputs)), random)
    lines = sweeps.lines(grids[0], rows[kept])
    average = lines.mean(axis=-1)
    if len(others := np.delete(rows, kept)):  # trees give a sum far faster than they give the lines
        average += (sweeps.average(grids, others) - average) * (len(others) / len(rows))
    average, lines = _for_class(average, subject, output), _for_class(lines.swapaxes(1, 2), subject, output)
    return Dependence.of(grids[0], quantity, average, lines, rows[kept], len(rows))


def _find_columns(column: Any, columns: list[str]) -> list[str]:
    names = [name_column(name, columns) for name in (column if is_list(column) else [column])]
    if len(names) not in POINTS or len(set(names)) < len(names):
        raise TablewoodError(f"Dependence takes the name of one column, or a pair of different names; got {column!r}.")
    return names


def _for_class(values: np.ndarray, subject: Subject, output: int | None) -> np.ndarray:
    """Outputs come first in `values`. In the result they come last, if there are several."""
    if len(values) > 1:
        return np.moveaxis(values, 0, -1) if output is None else values[output]
    return 1 - values[0] if output == 0 and subject.classes is not None else values[0]
