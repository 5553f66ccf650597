"""The dependence on one column."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.changes.sampling import rows_used, whole_number
from tablewood.explain.dependence.grid import Grid
from tablewood.explain.dependence.labels import Points, Quantity, points_frame
from tablewood.explain.result import Result
from tablewood.explain.wording import count
from tablewood.table.parsing.words import show

if TYPE_CHECKING:
    from tablewood.plots.style import Axes

_CLUSTERED_LINES = 20_000  # the centres are found on this many, and every line then joins the nearest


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
        return points_frame([self.points.values], self.average, self.counts, self.quantity, clusters)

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
