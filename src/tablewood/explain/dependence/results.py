"""What tw.dependence returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.changes.sampling import rows_used, whole_number
from tablewood.explain.dependence.grid import Grid
from tablewood.explain.result import Result
from tablewood.explain.wording import count
from tablewood.table.parsing.words import show

if TYPE_CHECKING:
    from tablewood.plots.ruler import Ruler
    from tablewood.plots.style import Axes

_CLUSTERED_LINES = 20_000  # the centres are found on this many, and every line then joins the nearest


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


@dataclass(frozen=True, repr=False, eq=False)
class Dependence(Result):
    """Partial dependence and ICE. With more than two classes, `average` and `lines` end in an axis of classes."""

    rows_shown = 50

    points: Points
    quantity: Quantity
    average: np.ndarray  # (points,)
    lines: np.ndarray  # (rows, points); once clustered, (clusters, points)
    line_rows: np.ndarray  # the positions in X of the rows that have a line
    rows: int  # that were averaged
    rows_given: int
    origin: int | None = None  # once centred, the point at which every line is zero
    clusters: np.ndarray | None = None  # once clustered, the line that stands for each of `line_rows`

    @classmethod
    def of(
        cls, grid: Grid, quantity: Quantity, average: np.ndarray, lines: np.ndarray, line_rows: np.ndarray, rows: int
    ) -> Self:
        return cls(Points.of(grid), quantity, average, lines, line_rows, rows, len(grid.places))

    @property
    def column(self) -> str:
        return self.points.values.name

    @property
    def grid(self) -> np.ndarray:
        """Numbers, dates or labels. Where the column has gaps, the last is NaN, NaT or None."""
        return self.points.values.to_numpy()

    @property
    def counts(self) -> np.ndarray:
        """The rows of X at, or nearest to, each point."""
        return self.points.counts

    @property
    def classes(self) -> tuple[Any, ...] | None:
        return self.quantity.classes

    def centred(self, at: Any = None) -> Self:
        """Each line less its value at one point of the grid; by default the first that is not a placeholder."""
        values = self.points.values.to_list()
        if at is not None and at not in values:
            raise TablewoodError(f"at={at!r} is not a point of the grid, which has {show(values, 10)}.")
        origin = int(self.points.apart.argmin()) if at is None else values.index(at)
        lines = self.lines - self.lines[:, origin : origin + 1]
        return replace(self, average=self.average - self.average[origin], lines=lines, origin=origin)

    def clustered(self, clusters: int = 5) -> Self:
        """The centred lines, gathered by k-means into at most this many typical ones, the commonest first."""
        from sklearn.cluster import KMeans

        if self.clusters is not None:
            raise TablewoodError("These lines are clustered already. Call clustered() on the first result.")
        centred = self.centred() if self.origin is None else self
        flat = centred.lines.reshape(len(self.lines), -1)
        flat = (flat / (max(np.abs(self.lines).max(), 1e-300))).round(9)  # rounding errors must not tell lines apart
        some = flat[:: len(flat) // _CLUSTERED_LINES + 1]
        size = min(whole_number("clusters", clusters, 1), len(np.unique(some, axis=0)))
        found = KMeans(size, n_init=3, random_state=0).fit(some).predict(flat)
        found = np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found]
        lines = np.array([centred.lines[found == cluster].mean(axis=0) for cluster in range(found.max() + 1)])
        return replace(centred, lines=lines, clusters=found)

    def title(self) -> str:
        return f"Average {self.quantity} by {self.column}"

    def notes(self) -> list[str]:
        notes = [f"Averaged over {rows_used(self.rows, self.rows_given)}.", *self.points.notes()]
        if len(self.line_rows) < self.rows:
            notes.append(f"Lines are kept for {rows_used(len(self.line_rows), self.rows)}.")
        if self.origin is not None:
            notes.append(f"Shown as the change from {self.column} = {self.points.values[self.origin]}.")
        if self.clusters is not None:
            notes.append(f"The clusters hold {', '.join(f'{size:,}' for size in np.bincount(self.clusters))} rows.")
        return notes

    def to_frame(self) -> pl.DataFrame:
        more = {} if self.clusters is None or self.average.ndim > 1 else dict(enumerate(self.lines, 1))
        clusters = {f"cluster {number}": line for number, line in more.items()}
        return _frame([self.points.values], self.average, self.counts, self.quantity, clusters)

    def plot(self, ax: Any = None, *, lines: int = 100, shift: bool = True) -> "Axes":
        """The average, over at most `lines` of the rows' own lines and the count of rows at each point.

        Rows differ far more than one column moves them, so `shift` brings each line to the level of the average.
        """
        from tablewood.plots.dependence import Curves, draw_dependence

        most = whole_number("lines", lines, 0)
        drawn = self.lines[np.sort(np.random.default_rng(0).permutation(len(self.lines))[:most])]
        curves = Curves(["average", "single rows"], self.average[None], drawn)
        if self.average.ndim > 1:
            curves = Curves(list(self.classes or ()), self.average.T, drawn[:0, :, 0])
        elif self.clusters is not None:
            names = ["average", *(count(size, "row") for size in np.bincount(self.clusters).tolist())]
            curves = Curves(names, np.vstack([self.average, self.lines]), drawn[:0])
        elif shift and self.origin is None:
            drawn = drawn - drawn.mean(axis=1, keepdims=True) + self.average.mean()
            curves = Curves(["average", "single rows, shifted to its level"], curves.bold, drawn)
        quantity = str(self.quantity) if self.origin is None else f"change in {self.quantity}"
        shown, left_out = len(self.counts), self.points.left_out
        title = self.title() + (f": {shown} of {shown + left_out:,} levels" if left_out else "")
        return draw_dependence(ax, self.points.ruler(), curves, self.counts, title, quantity)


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
        return _frame(pairs, average, self.counts.ravel(), self.quantity, {})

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


def _frame(
    points: list[pl.Series], average: np.ndarray, counts: np.ndarray, quantity: Quantity, more: dict[str, np.ndarray]
) -> pl.DataFrame:
    labels = [f"average {label}" for label in quantity.classes or ()]
    values = ({"average": average} if average.ndim == 1 else dict(zip(labels, average.T, strict=True))) | more
    values["count"] = counts
    named = [series.rename(f"{series.name} (value)") if series.name in values else series for series in points]
    return pl.DataFrame([*named, *(pl.Series(name, column) for name, column in values.items())])
