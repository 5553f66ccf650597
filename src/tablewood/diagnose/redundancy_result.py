"""What `redundancy` returns."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from tablewood.explain.changes.sampling import rows_used
from tablewood.explain.result import Result
from tablewood.explain.wording import count, direction, figure
from tablewood.table.parsing.words import show

_COLUMNS_DRAWN = 70


class Trials(NamedTuple):
    """Forests fitted without some columns, and scored out of bag."""

    metric: str
    score: float  # with every column
    frame: pl.DataFrame  # without each
    dropped: tuple[str, ...]  # the least missed of each group
    change: float  # without all of those
    error: float
    rows: int
    available: int


@dataclass(frozen=True, repr=False, eq=False)
class Redundancy(Result):
    rows_shown: ClassVar[int] = 40

    target: str
    columns: tuple[str, ...]
    correlations: np.ndarray  # between `columns`
    linkage: np.ndarray  # in SciPy's form, on one less the absolute correlation
    threshold: float
    groups: tuple[tuple[str, ...], ...]  # the tightest first
    trials: Trials
    not_compared: tuple[str, ...]
    left_out: tuple[str, ...]

    @property
    def score(self) -> float:
        """Out of bag, with every column."""
        return self.trials.score

    @property
    def dropped(self) -> tuple[str, ...]:
        """One column from each group: the one whose absence cost least."""
        return self.trials.dropped

    @property
    def score_without(self) -> float:
        """Out of bag, without all of `dropped` at once."""
        return self.score + self.trials.change

    def title(self) -> str:
        groups = f"{count(len(self.groups), 'group')} of columns with a rank correlation of {self.threshold:g} or more"
        return f"{self.target}: {groups}"

    def notes(self) -> list[str]:
        trials, rows = self.trials, rows_used(self.trials.rows, self.trials.available)
        notes = [f"With every column, out-of-bag {direction(trials.metric)} is {figure(self.score)}, on {rows}."]
        if self.dropped:
            change = f"a change of {trials.change:+.2g} with an error of {trials.error:.2g}"
            notes.append(f"Without one from each group it is {figure(self.score_without)}, {change}.")
            notes.append(f"Those are {show(self.dropped, 20)}.")
        if untried := sum(map(len, self.groups)) - len(trials.frame):
            notes.append(f"Not tried: {count(untried, 'similar column')}. Raise max_refits to try them.")
        if self.not_compared:
            notes.append(f"Not compared, being constant or free text: {show(self.not_compared)}.")
        return [*notes, *self.left_out]

    def to_frame(self) -> pl.DataFrame:
        """For each similar column: the score without it, the change, and the change's standard error."""
        return self.trials.frame

    def plot(self, ax: Any = None) -> Any:
        """The dendrogram. Of a wide table, it shows the columns that are most like another."""
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        from tablewood.plots.dendrogram import draw_dendrogram

        merges, names, title = self.linkage, self.columns, "Columns by rank correlation"
        if len(names) > _COLUMNS_DRAWN:
            distances = 1 - np.abs(self.correlations)
            kept = np.argsort(np.sort(distances, axis=1)[:, 1], kind="stable")[:_COLUMNS_DRAWN]
            merges = linkage(squareform(distances[np.ix_(kept, kept)], checks=False), "average")
            names, title = tuple(names[index] for index in kept), f"{title}: the closest {len(kept)} of {len(names):,}"
        return draw_dendrogram(ax, merges, names, self.threshold, title)
