"""Which pairs of columns act together: those whose two-way dependence is not the sum of two curves."""

from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.changes.sampling import (
    generator,
    rows_used,
    sample_rows,
    scale_in_words,
    total_over,
    whole_number,
)
from tablewood.explain.changes.shuffles import Shuffles, column_units
from tablewood.explain.changes.tables import is_list, name_column, opened, pickable, take_rows
from tablewood.explain.dependence.grid import Grid
from tablewood.explain.dependence.surface import joint_counts
from tablewood.explain.dependence.sweeps import Sweeps
from tablewood.explain.result import Result
from tablewood.explain.subject import as_subject
from tablewood.explain.wording import count
from tablewood.models.links import Scale
from tablewood.threads import run_all

if TYPE_CHECKING:
    from tablewood.plots.style import Axes

USUAL_ROWS, PLAIN_ROWS = 10_000, 100  # the second, for a model that is not all trees
_CHOOSING_ROWS = 300

Pair = tuple[Grid, Grid]


@dataclass(frozen=True, repr=False, eq=False)
class Interactions(Result):
    pairs: tuple[tuple[str, str], ...]  # the strongest first
    strength: np.ndarray  # the typical size of what two curves leave unexplained, on `scale`
    share: np.ndarray  # its square, over the variance of the pair's whole dependence
    scale: Scale  # on which the model adds up
    columns: tuple[str, ...]  # that were paired
    rows: int
    rows_given: int
    rows_choosing: int  # on which every pair was tried

    def title(self) -> str:
        return f"Strongest interactions, in {scale_in_words(self.scale)}"

    def notes(self) -> list[str]:
        chosen = f", chosen on {count(self.rows_choosing, 'row')} and" if self.rows_choosing < self.rows else ","
        return [
            f"The strongest pairs of {count(len(self.columns), 'column')}{chosen} measured on "
            f"{rows_used(self.rows, self.rows_given)}.",
            "A high share marks two columns that matter mainly together.",
        ]

    def to_frame(self) -> pl.DataFrame:
        first, second = ([pair[side] for pair in self.pairs] for side in range(2))
        columns = {"first": first, "second": second, "strength": self.strength, "share": self.share}
        return pl.DataFrame(columns, schema_overrides={"first": pl.String, "second": pl.String})

    def plot(self, ax: Any = None, *, top: int = 12) -> "Axes":
        from tablewood.plots.ranking import draw_ranking

        shown = slice(whole_number("top", top, 1))
        labels = [" and ".join(pair) for pair in self.pairs[shown]]
        return draw_ranking(ax, labels, self.strength[shown], self.title(), "size of the joint effect", width=56)


def interactions(
    model: Any,
    X: Any,
    columns: Any = 20,
    *,
    pairs: int = 12,
    points: int = 12,
    sample: int | None = None,
    random_state: Any = 0,
) -> Interactions:
    """Rank the pairs of columns by how much the effect of one depends on the other.

    Args:
        columns: the names to pair, or how many to take of those that move the prediction most.
        pairs: how many to report. A few hundred rows choose them, and the whole sample measures them.
        points: the size of each column's grid.
        sample: the most rows to use. Tree models use 10,000 by default, and others 100.
    """
    X = opened(model, X)
    subject, random, size = as_subject(model, X), generator(random_state), whole_number("points", points, 2)
    X, most = pickable(X), whole_number("pairs", pairs, 1)
    sample = (USUAL_ROWS if subject.has_only_trees else PLAIN_ROWS) if sample is None else sample
    # However few rows are asked about, the grids and their counts rest on the usual number.
    read = sample_rows(len(X), max(whole_number("sample", sample, 1), USUAL_ROWS), random)
    sweeps = Sweeps(subject, X if len(read) == len(X) else take_rows(X, read))
    rows = sample_rows(len(read), sample, random)
    if is_list(columns):
        names = list(dict.fromkeys(name_column(name, sweeps.columns) for name in columns))
        if len(names) < 2:
            raise TablewoodError(f"columns={columns!r} makes no pair. Name two columns or more, or give a number.")
    else:
        names = _most_moving(sweeps, rows, whole_number("columns", columns, 2), random)
    candidates, tried_on = list(combinations(sweeps.grids(names, size), 2)), len(rows)
    if len(candidates) > most and len(rows) > _CHOOSING_ROWS:
        few, tried_on = rows[sample_rows(len(rows), _CHOOSING_ROWS, random)], _CHOOSING_ROWS
        candidates = [pair for _, _, pair in _ranked(sweeps, candidates, few)[:most]]
    found = _ranked(sweeps, candidates, rows)[:most]
    strength, share = np.array([measures[:2] for measures in found]).reshape(-1, 2).T
    named = tuple((first.column, second.column) for _, _, (first, second) in found)
    return Interactions(named, strength, share, subject.asked_scale, tuple(names), len(rows), len(X), tried_on)


def _ranked(sweeps: Sweeps, pairs: list[Pair], rows: np.ndarray) -> list[tuple[float, float, Pair]]:
    """Each pair with its strength and share, the strongest first."""

    def measure(pair: Pair) -> tuple[float, float, Pair]:
        return *_beyond_sum(sweeps.average(pair, rows, raw=True, alone=True), joint_counts(*pair)), pair

    return sorted(run_all(measure, pairs, sweeps.threads), key=lambda measures: -measures[0])


def _most_moving(sweeps: Sweeps, rows: np.ndarray, most: int, random: np.random.Generator) -> list[str]:
    """Shuffling finds a column that acts only together with another, whose own curve is flat."""
    units = column_units(sweeps.subject, sweeps.X)
    repeats = 1 if len(rows) > 1_000 else 5
    shuffles = Shuffles(sweeps.subject, sweeps.X, sweeps.matrix, random.permutation(rows), repeats)

    def squares(part: slice) -> np.ndarray:
        own, changed = shuffles.outputs(units, part)
        return np.square(changed - own[:, None]).sum(axis=(1, 2, 3))

    moved = total_over(squares, shuffles.parts(len(units)), shuffles.threads)
    return [units[index].name for index in np.argsort(-moved, kind="stable")[:most] if moved[index] > 0]


def _beyond_sum(surface: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """What the best sum of two curves leaves of a surface (outputs, points, points): its size, and its share.

    Cells weigh as their rows do. Otherwise two columns that say the same would seem to interact, through the
    combinations that never occur.
    """
    weights = counts / max(counts.sum(), 1)
    values = surface - np.einsum("oab,ab->o", surface, weights)[:, None, None]
    # The normal equations are small enough that no BLAS starts threads for them; scaled, they are well conditioned.
    across, down = weights.sum(axis=1), weights.sum(axis=0)
    scale = np.sqrt(np.append(across, down)).clip(1e-100)
    system = np.block([[np.diag(across), weights], [weights.T, np.diag(down)]]) / scale / scale[:, None]
    inverse = np.linalg.pinv(system, 1e-12, hermitian=True)
    sums = np.hstack([np.einsum("oab,ab->oa", values, weights), np.einsum("oab,ab->ob", values, weights)])
    curves = np.einsum("oi,ij->oj", sums / scale, inverse) / scale * (scale > 1e-100)
    rest = values - curves[:, : len(across), None] - curves[:, None, len(across) :]
    left, whole = (np.einsum("oab,oab,ab", one, one, weights) for one in (rest, values))
    is_rounding = left <= (1e-12 * np.abs(surface).max()) ** 2
    return (0.0, 0.0) if is_rounding else (float(np.sqrt(left)), float(left / whole))
