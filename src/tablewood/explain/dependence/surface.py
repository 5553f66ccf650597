"""The dependence on a pair of columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from tablewood.explain.changes.sampling import rows_used
from tablewood.explain.dependence.grid import Grid
from tablewood.explain.dependence.labels import Points, Quantity, points_frame
from tablewood.explain.result import Result

if TYPE_CHECKING:
    from tablewood.plots.style import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Surface(Result):
    """Two-way partial dependence. With more than two classes, `average` ends in an axis of classes."""

    points: tuple[Points, Points]
    quantity: Quantity
    average: np.ndarray  # (points of the first column, points of the second)
    counts: np.ndarray  # the rows of X nearest to each pair of points
    rows: int  # that were averaged
    rows_given: int

    @classmethod
    def of(cls, grids: Sequence[Grid], quantity: Quantity, average: np.ndarray, rows: int) -> Self:
        first, second = grids
        points = Points.of(first), Points.of(second)
        return cls(points, quantity, average, joint_counts(first, second), rows, len(first.places))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(points.values.name for points in self.points)

    @property
    def grid(self) -> tuple[np.ndarray, ...]:
        return tuple(points.values.to_numpy() for points in self.points)

    @property
    def classes(self) -> tuple[Any, ...] | None:
        return self.quantity.classes

    def title(self) -> str:
        return f"Average {self.quantity} by {' and '.join(self.columns)}"

    def notes(self) -> list[str]:
        left_out = [note for points in self.points for note in points.notes()]
        return [f"Averaged over {rows_used(self.rows, self.rows_given)}.", *left_out]

    def to_frame(self) -> pl.DataFrame:
        places = np.indices(self.counts.shape).reshape(2, -1)
        pairs = [points.values.gather(chosen) for points, chosen in zip(self.points, places, strict=True)]
        average = self.average.reshape(self.counts.size, *self.average.shape[2:])
        return points_frame(pairs, average, self.counts.ravel(), self.quantity, {})

    def plot(self, ax: Any = None) -> "Axes":
        """A heat map. Of many classes, the one whose probability varies most; `label=` chooses another."""
        from tablewood.plots.dependence import draw_surface

        shown = self
        if self.average.ndim > 2 and self.classes:
            output = self.average.std(axis=(0, 1)).argmax()
            quantity = self.quantity._replace(classes=(self.classes[output],))
            shown = replace(self, average=self.average[..., output], quantity=quantity)
        rulers = [points.ruler() for points in self.points]
        return draw_surface(ax, rulers, shown.average, self.counts, shown.title(), str(shown.quantity))


def joint_counts(first: Grid, second: Grid) -> np.ndarray:
    shape = len(first.points) + 1, len(second.points) + 1
    cells = np.ravel_multi_index((first.places + 1, second.places + 1), shape)
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)[1:, 1:]
