"""What a curve and a surface share: the points of a grid, and the name of what is predicted."""

from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import polars as pl

from tablewood.explain.dependence.grid import Grid
from tablewood.explain.wording import count
from tablewood.table.frames import frame_of

if TYPE_CHECKING:
    from tablewood.plots.ruler import Ruler


class Quantity(NamedTuple):
    """What is predicted."""

    target: str | None
    classes: tuple[Any, ...] | None  # those whose probabilities are held

    def __str__(self) -> str:
        if self.classes is None:
            return f"predicted {self.target}" if self.target else "prediction"
        if len(self.classes) > 1:
            return "probability of each class"
        return f"probability of {self.target + ' = ' if self.target else ''}{self.classes[0]}"


class Points(NamedTuple):
    """A grid without its table."""

    values: pl.Series
    counts: np.ndarray
    apart: np.ndarray
    left_out: int

    @classmethod
    def of(cls, grid: Grid) -> Self:
        return cls(grid.points, grid.counts, grid.apart, grid.left_out)

    def notes(self) -> list[str]:
        return [f"Left out: {count(self.left_out, 'other level')} of {self.values.name}."] if self.left_out else []

    def ruler(self) -> "Ruler":
        from tablewood.plots.ruler import Ruler

        return Ruler(self.values.name, self.values.to_list(), self.apart)


def points_frame(
    points: list[pl.Series], average: np.ndarray, counts: np.ndarray, quantity: Quantity, more: dict[str, np.ndarray]
) -> pl.DataFrame:
    labels = [f"average {label}" for label in quantity.classes or ()]
    values = ({"average": average} if average.ndim == 1 else dict(zip(labels, average.T, strict=True))) | more
    values["count"] = counts
    named = [series.rename(f"{series.name} (value)") if series.name in values else series for series in points]
    return frame_of([*named, *(pl.Series(name, column) for name, column in values.items())])
