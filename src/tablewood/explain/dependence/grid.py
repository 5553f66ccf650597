"""The values at which a column is tried. Unless the user gives them, they all occur in the table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.parsing.words import natural_order, show

_FAR = 2.0  # an end lies apart where its distance from the next point is this many times the span of the rest


@dataclass(frozen=True, eq=False)
class Grid:
    column: str
    points: pl.Series  # a null stands for a gap; it comes last
    places: np.ndarray  # each row's nearest point; -1 where its level is not among them
    examples: np.ndarray  # for each point, a row that holds it; -1 where none does
    left_out: int  # levels of the table

    @property
    def is_scale(self) -> bool:
        """Whether the points are numbers or dates."""
        return _is_scale(self.points)

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.places + 1, minlength=len(self.points) + 1)[1:]

    @property
    def apart(self) -> np.ndarray:
        """The points that no line should join to the others: the gap, and a placeholder such as the year 1000."""
        apart = self.points.alias("").is_null().to_numpy().copy()
        known = np.flatnonzero(~apart)
        if self.is_scale and len(known) > 4:
            values = _numbers(self.points)[known] / 4  # so that no distance overflows
            inner = _FAR * (values[-2] - values[1])
            apart[known[[0, -1]]] = values[1] - values[0] > inner, values[-1] - values[-2] > inner
        return apart


def make_grid(values: pl.Series, size: int, given: Any = None, order: Sequence[str] = ()) -> Grid:
    """At most `size` points, or the given ones. `order` lists levels in the model's own order."""
    if values.name.startswith("^"):  # Polars would take the name for a pattern
        grid = make_grid(values.alias(f" {values.name}"), size, given, order)
        return replace(grid, column=values.name, points=grid.points.alias(values.name))
    values = values.cast(pl.Float64) if values.dtype.is_decimal() else values
    values = values.fill_nan(None) if values.dtype.is_float() else values
    if given is None and values.null_count() == len(values):
        values = values.cast(pl.String)  # the gap is then the one level
    chosen = None if given is None else _read_points(given, values)
    return _along_scale(values, size, chosen) if _is_scale(values) else _among_levels(values, size, chosen, order)


def _is_scale(values: pl.Series) -> bool:
    return values.dtype.is_numeric() or values.dtype.is_temporal()


def _numbers(values: pl.Series) -> np.ndarray:
    return values.alias("").to_physical().cast(pl.Float64).to_numpy()


def _along_scale(values: pl.Series, size: int, points: pl.Series | None) -> Grid:
    numbers = _numbers(values)
    gaps = np.isnan(numbers)
    if points is None:
        finite = np.isfinite(numbers)
        known = _quantiles(
            *np.unique(numbers[finite if finite.any() else ~gaps], return_counts=True), size - gaps.any()
        )
    else:
        known = _numbers(points.drop_nulls())
    has_gap = bool(gaps.any() if points is None else points.has_nulls())
    places = np.searchsorted(known[:-1] / 2 + known[1:] / 2, numbers)
    examples = np.full(len(known) + has_gap, -1)
    exact = np.flatnonzero(numbers == np.append(known, np.nan)[places])
    examples[places[exact]] = exact
    places[gaps] = len(known) if has_gap else -1
    if has_gap and gaps.any():
        examples[-1] = gaps.argmax()
    return Grid(values.name, values.gather(examples) if points is None else points, places, examples, 0)


def _quantiles(distinct: np.ndarray, counts: np.ndarray, size: int) -> np.ndarray:
    """Evenly spaced quantiles. A value that many rows share takes one point, and leaves the rest to the others."""
    if len(distinct) <= size:
        return distinct
    largest = np.sort(counts)[::-1][:size]
    shares = (counts.sum() - np.cumsum(largest) + largest) / np.arange(size, 0, -1)
    share = shares[np.argmax(largest <= shares)]
    marks = (np.arange(size) + 0.5) * share
    return distinct[np.unique(np.searchsorted(np.cumsum(np.minimum(counts, share)), marks))]


def _among_levels(values: pl.Series, size: int, points: pl.Series | None, order: Sequence[str]) -> Grid:
    values = values if values.dtype == pl.Boolean else values.cast(pl.String)
    levels = pl.DataFrame({"level": values}).with_row_index().group_by("level").agg(pl.len(), pl.first("index"))
    if points is None:
        ranks = {label: rank for rank, label in enumerate(order)}
        commonest = levels.sort([pl.col("level").is_null(), "len", "level"], descending=[True, True, False])
        labels = commonest["level"].head(size).to_list()
        labels.sort(key=lambda label: (label is None, ranks.get(label, len(ranks)), natural_order(str(label))))
        points = pl.Series(values.name, labels, values.dtype)
    elif unknown := [label for label in points.drop_nulls() if label not in {*levels["level"], *order}]:
        raise TablewoodError(
            f"grid= has {show(unknown)}, which column {values.name!r} never holds. "
            f"Its levels are {show(levels['level'].drop_nulls().sort().to_list(), 10)}."
        )
    places = values.replace_strict(points, range(len(points)), default=-1, return_dtype=pl.Int64).to_numpy()
    examples = points.replace_strict(levels["level"], levels["index"], default=-1, return_dtype=pl.Int64).to_numpy()
    return Grid(values.name, points, places, examples, len(levels) - int((examples >= 0).sum()))


def _read_points(given: Any, values: pl.Series) -> pl.Series:
    """The user's points, once each: numbers and dates in order, levels as they came."""
    dtype: Any = pl.Float64 if values.dtype.is_numeric() else values.dtype
    dtype = dtype if _is_scale(values) or dtype == pl.Boolean else pl.String
    try:
        if isinstance(given, str) or not len(given):
            raise TypeError
        is_plain = isinstance(given, np.ndarray) and given.dtype != object
        points = pl.Series(values.name, given if is_plain else list(given), strict=False)
        points = points.str.to_datetime() if points.dtype == pl.String and dtype.is_temporal() else points
        if points.dtype.is_temporal() != dtype.is_temporal() and points.dtype != pl.Null:
            raise TypeError
        points = points.cast(dtype)
    except (TypeError, ValueError, pl.exceptions.PolarsError):
        raise TablewoodError(
            f"grid={given!r:.60} is not a list of values of column {values.name!r}, such as "
            f"{show(values.drop_nulls().head(3).to_list())}. For a number of points, use points=."
        ) from None
    points = (points.fill_nan(None) if dtype.is_float() else points).unique(maintain_order=True)
    if _is_scale(values):
        return points.sort(nulls_last=True)
    return points.drop_nulls().extend_constant(None, points.null_count())
