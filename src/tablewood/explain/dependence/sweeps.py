"""The model's outputs for some rows at every point of one grid, or of two."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any

import numpy as np
import polars as pl

from tablewood.engine.detour.lists import even_blocks
from tablewood.engine.detour.sweep import Axis
from tablewood.errors import TablewoodError
from tablewood.explain.changes.detours import swept
from tablewood.explain.changes.features import read_features
from tablewood.explain.changes.formulas import Formulas, derived_columns
from tablewood.explain.changes.sampling import CELLS, total_over
from tablewood.explain.changes.tables import (
    as_outputs,
    changeable,
    column_at,
    count_outputs,
    declared_levels,
    plain_outputs,
    replace_column,
    take_rows,
)
from tablewood.explain.dependence.grid import Grid, make_grid
from tablewood.explain.schema_columns import SchemaColumns
from tablewood.explain.subject import Subject
from tablewood.table.column import Column
from tablewood.table.parsing.words import show
from tablewood.threads import blocks, run_all

_MOST_ROWS = 1 << 15  # long lists of rows are fast, but a task must stay short


@dataclass(frozen=True, eq=False)
class _Swept:
    """A grid as the matrix takes it."""

    column: str
    axis: Axis
    points: Column | None  # where a derived feature reads the column


class Sweeps:
    """One model and one table, read once for any number of grids."""

    def __init__(self, subject: Subject, X: Any) -> None:
        self.subject, self.derived = subject, derived_columns(subject)
        self.X = subject.own_columns(changeable(X)) if subject.is_plain else X
        self.matrix = read_features(subject, X)
        self.n_rows = len(self.X if self.matrix is None else self.matrix)
        self.columns = [*subject.columns(self.X), *self.derived]
        self.n_outputs = count_outputs(subject)
        self._formulas = Formulas(subject, X)
        self._encoded: dict[Grid, _Swept] = {}

    def grids(self, columns: Sequence[str], size: int, given: Sequence[Any] = ()) -> list[Grid]:
        read = [name for name in columns if name not in self.derived]
        values = dict(zip(read, self.subject.values_of(self.X, read), strict=True)) if read else {}
        if self.matrix is not None:
            values |= {
                name: pl.Series(name, self.matrix.stored[:, self.derived[name]]) for name in {*columns} - {*read}
            }
        encoders = self.subject.reader.schema.encoders if isinstance(self.subject.reader, SchemaColumns) else ()
        orders = {encoder.name: getattr(encoder, "labels", ()) for encoder in encoders}
        pairs = zip(columns, given or [None] * len(columns), strict=True)
        orders |= {name: levels for name in read if (levels := declared_levels(self.X, name))}
        return [make_grid(values[name], size, points, orders.get(name, ())) for name, points in pairs]

    @property
    def threads(self) -> int:
        return 1 if self.matrix is None else self.subject.threads  # a plain model may not be safe to share

    def average(self, grids: Sequence[Grid], rows: np.ndarray, raw: bool = False, alone: bool = False) -> np.ndarray:
        """The mean over the rows, of shape (outputs, *points).

        `raw` stays on the model's scale. `alone` is for a caller that runs threads of its own.
        """
        summed = raw or self.subject.is_linear
        ask, parts = self._plan(grids, len(rows), summed, blocks if alone else even_blocks)

        def total(part: slice) -> np.ndarray:
            values = ask(rows[part])
            return (values if summed else self._finished(values)).sum(axis=-1)

        average = total_over(total, parts, 1 if alone else self.threads) / len(rows)
        return average if raw else average.clip(*self._bounds)

    def lines(self, grid: Grid, rows: np.ndarray) -> np.ndarray:
        """Each row's predictions, of shape (outputs, points, rows)."""
        lines = np.empty((self.n_outputs, len(grid.points), len(rows)))
        ask, parts = self._plan([grid], len(rows), False, even_blocks)
        run_all(lambda at: self._finished(ask(rows[at])).clip(*self._bounds, out=lines[..., at]), parts, self.threads)
        return lines

    @property
    def _bounds(self) -> tuple[float, float]:
        """Running sums may leave a probability a rounding error out of its range."""
        return (-np.inf, np.inf) if self.subject.classes is None else (0, 1)

    def _finished(self, raw: np.ndarray) -> np.ndarray:
        if self.subject.is_linear:
            return raw
        return as_outputs(self.subject.finish(raw.reshape(len(raw), -1).T)).T.reshape(raw.shape)

    def _plan(
        self, grids: Sequence[Grid], n_rows: int, summed: bool, divide: Callable[[int, int], list[slice]]
    ) -> tuple[Callable[[np.ndarray], np.ndarray], list[slice]]:
        """What gives the raw outputs of some rows, and blocks of as many as it can take."""
        cells = self.n_outputs * prod(len(grid.points) for grid in grids)
        if self.matrix is None:
            return partial(self._predict, grids), blocks(n_rows, max(1, CELLS // max(cells, self.X.shape[1])))
        per_row = max(self.matrix.width, 1 if summed and self.subject.trees else 2 * cells)
        parts = divide(n_rows, max(1, min(_MOST_ROWS, CELLS // per_row)))
        self._encoded |= {grid: self._swept(grid) for grid in grids if grid not in self._encoded}
        return partial(self._walk, [self._encoded[grid] for grid in grids], summed), parts

    def _swept(self, grid: Grid) -> _Swept:
        name = grid.column
        if name in self.derived:
            return _Swept(name, Axis(np.array([self.derived[name]]), grid.points.to_numpy()[:, None]), None)
        values = self.subject.encode_column(name, grid.points)
        axis = Axis(np.array(self.subject.column_features[name][: values.shape[1]], np.intp), values)
        is_input = name in self._formulas.columns
        return _Swept(name, axis, self._formulas.read(grid.points.to_frame(), [name])[name] if is_input else None)

    def _walk(self, grids: list[_Swept], summed: bool, rows: np.ndarray) -> np.ndarray:
        """A derived feature differs from row to row at one point, so its inputs are set a point at a time."""
        assert self.matrix is not None
        block = self.matrix.take(rows)
        pinned = {place: one for place, one in enumerate(grids) if one.points is not None}
        free = [one.axis for one in grids if one.points is None]
        if not pinned:
            return swept(self.subject.parts, block, free, summed)
        block = block if free else np.ascontiguousarray(block)
        values = np.empty((self.n_outputs, *(len(one.axis.values) for one in grids), 1 if summed else len(rows)))
        inputs = {name: column.take(rows) for name, column in self._formulas.columns.items()}
        for points in np.ndindex(*(len(one.axis.values) for one in pinned.values())):
            cell: list[Any] = [slice(None)] * len(grids)
            for (place, one), point in zip(pinned.items(), points, strict=True):
                assert one.points is not None
                block[:, one.axis.features], cell[place] = one.axis.values[point], point
                inputs[one.column] = one.points.take(np.full(len(rows), point))
            self._formulas.recompute(block, [one.column for one in pinned.values()], inputs.__getitem__)
            values[:, *cell] = swept(self.subject.parts, block, free, summed)
        return values

    def _predict(self, grids: Sequence[Grid], rows: np.ndarray) -> np.ndarray:
        """A plain model is given the rows once for each point, as many points to a call as memory allows."""
        shape = [len(grid.points) for grid in grids]
        cells, values = np.indices(shape).reshape(len(grids), -1), []
        points = {self.columns.index(grid.column): self._as_given(grid) for grid in grids}
        for part in blocks(prod(shape), max(1, CELLS // (len(rows) * self.X.shape[1]))):
            table = take_rows(self.X, np.tile(rows, part.stop - part.start))
            for (position, column), chosen in zip(points.items(), cells[:, part], strict=True):
                table = replace_column(table, position, take_rows(column, np.repeat(chosen, len(rows))))
            values.append(plain_outputs(self.subject, table))
        return np.concatenate(values).T.reshape(-1, *shape, len(rows))

    def _as_given(self, grid: Grid) -> Any:
        """The points in the table's own type."""
        if (grid.examples >= 0).all():
            return take_rows(column_at(self.X, self.columns.index(grid.column)), grid.examples)
        if grid.points.dtype.is_numeric():
            return grid.points.to_numpy()
        raise TablewoodError(
            f"Column {grid.column!r} never holds {show(grid.points.filter(grid.examples < 0).to_list())}. For a model "
            "known only by predict(), choose dates and levels that occur in X."
        )
