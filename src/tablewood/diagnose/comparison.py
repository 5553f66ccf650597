"""A look at one column of a table, or at one against another."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.groups import (
    MOST_GROUPS,
    commonest,
    far_ends,
    group_rows,
    is_scale,
    rarer_note,
    rarer_words,
)
from tablewood.explain.result import Result
from tablewood.explain.wording import count, left_out
from tablewood.table.names import find_column
from tablewood.table.parsing.words import spell
from tablewood.table.preparation import DateOrder, Preparation
from tablewood.table.typed import type_table

_MOST_CLASSES = 8
_QUANTILES = {"5%": 0.05, "25%": 0.25, "median": 0.5, "75%": 0.75, "95%": 0.95}


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    rows_shown: ClassVar[int] = MOST_GROUPS

    values: pl.Series
    outcome: pl.Series | None  # amounts, or an Enum of classes; no gaps
    rows_without_outcome: int

    def title(self) -> str:
        name = self.values.name if self.outcome is None else f"{self.outcome.name} by {self.values.name}"
        return f"{name}, in {count(len(self.values), 'row')}"

    def notes(self) -> list[str]:
        return rarer_note(self._frame) + left_out(self.rows_without_outcome, getattr(self.outcome, "name", ""))

    def to_frame(self) -> pl.DataFrame:
        """A row for each level or range, with null for the gaps: its rows, and the other column's rates or spread."""
        return self._frame

    def shown(self) -> pl.DataFrame:
        return commonest(self._frame)

    def plot(self, ax: Any = None) -> Any:
        from tablewood.plots import columns as plots
        from tablewood.plots.ranking import draw_ranking

        if is_scale(self.values):
            return self._plot_along_scale(ax)
        shown, outcome = self.shown(), self.outcome
        title = self.title() + rarer_words(self._frame)
        if outcome is None:
            return draw_ranking(ax, shown["group"].to_list(), shown["rows"].to_numpy(), title, "rows", width=56)
        labels = plots.counted(shown["group"], shown["rows"])
        if isinstance(outcome.dtype, pl.Enum):
            return plots.draw_shares(ax, labels, {name: shown[name].to_numpy() for name in shown.columns[2:]}, title)
        quantiles = np.array([shown[name].to_numpy() for name in _QUANTILES])
        return plots.draw_spans(ax, labels, quantiles, shown["mean"].to_numpy(), title, outcome.name)

    def _plot_along_scale(self, ax: Any) -> Any:
        from tablewood.plots import columns as plots

        drawn, name = pl.Series(_is_finite(self.values)), self.values.name
        hidden = [f"{(~drawn).sum():,} missing"] * (not drawn.all())
        for value in far_ends(self.values.filter(drawn)):
            hidden.append(f"{(self.values == value).sum():,} at {spell(value)}")
            drawn &= self.values.ne_missing(value)
        x = _as_array(self.values.filter(drawn))
        title = self.title() + f"; not shown: {', '.join(hidden)}" * bool(hidden)
        if self.outcome is None:
            return plots.draw_histogram(ax, x, title, name)
        outcome = self.outcome.filter(drawn)
        if not isinstance(outcome.dtype, pl.Enum):
            return plots.draw_scatter(ax, x, _as_array(outcome), title, name, outcome.name)
        masks = {rate: (outcome == label).to_numpy() for rate, label in self._rates.items()}
        return plots.draw_rate_trends(ax, x, dict(list(masks.items())[len(masks) == 2 :]), title, name)

    @property
    def _rates(self) -> dict[str, str]:
        """The name of each class's column of the frame, and its label."""
        assert self.outcome is not None
        labels = self.outcome.dtype.categories  # type: ignore[attr-defined]
        return {f"{self.outcome.name}={label}": label for label in labels}

    @cached_property
    def _frame(self) -> pl.DataFrame:
        (labels, places), outcome = group_rows(self.values), self.outcome
        rows = np.bincount(places)
        columns: dict[str, Any] = {"group": labels.extend_constant(None, len(rows) - len(labels)), "rows": rows}
        if outcome is None:
            columns["share"] = rows / len(places)
        elif isinstance(outcome.dtype, pl.Enum):
            cells = places * np.intp(len(self._rates)) + outcome.to_physical().to_numpy()
            counts = np.bincount(cells, minlength=len(rows) * len(self._rates)).reshape(len(rows), -1)
            columns |= dict(zip(self._rates, counts.T / rows, strict=True))
        else:
            moments = pl.Datetime("us") if outcome.dtype.is_temporal() else pl.Float64
            spreads = _spreads(outcome.cast(moments).to_physical().cast(pl.Float64).to_numpy(), places, rows)
            columns |= {name: pl.Series(values).cast(moments) for name, values in spreads.items()}
        return pl.DataFrame(columns)


def _spreads(amounts: np.ndarray, places: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
    """The mean and the quantiles of each group."""
    starts = np.cumsum(rows) - rows
    if len(rows) < 2**16:  # NumPy has a quicker sort for 16 bits, and for plain values
        ordered = amounts[np.argsort(places.astype(np.uint16), kind="stable")]
        for start, end in pairwise([*starts.tolist(), len(ordered)]):
            ordered[start:end].sort()
    else:
        order = np.argsort(amounts)
        ordered = amounts[order][np.sort(places[order] << 32 | np.arange(len(order))) & 0xFFFF_FFFF]
    found = {"mean": np.add.reduceat(ordered, starts) / rows}
    for name, share in _QUANTILES.items():
        part, whole = np.modf(share * (rows - 1))
        below = starts + whole.astype(np.intp)
        found[name] = ordered[below] * (1 - part) + ordered[below + (part > 0)] * part
    return found


def compare(
    table: Any,
    column: str,
    against: str | None = None,
    *,
    kinds: Mapping[str, str] | None = None,
    date_order: DateOrder = None,
    sheet: str | int | None = None,
) -> Comparison:
    """How `against`, such as the target, varies with `column`; or without it, how `column` is distributed.

    Levels are counted, and show the other column's rates or spread. Numbers and dates give a histogram, a scatter
    with its trend, or a trend of rates. The options are those of `read_table`.
    """
    for name in (column, against):
        if not isinstance(name, str | None):
            raise TablewoodError(f"compare takes the names of the table's columns, not a {type(name).__name__}.")
    names = [column] if against is None else [column, against]
    preparation = Preparation().with_options(kinds, date_order)
    typed = type_table(
        table, preparation, sheet=sheet, problems={}, only=lambda every: [find_column(name, every) for name in names]
    )
    values = typed.column(column).to_series()
    if not len(values):
        raise TablewoodError("The table is empty: it has no rows. Check that this is the right file or sheet.")
    if against is None:
        return Comparison(values, None, 0)
    outcome = typed.column(against).to_series()
    if not (known := _is_finite(outcome)).any():
        raise TablewoodError(f"Column {outcome.name!r} is empty in every row. Choose another column.")
    if unknown := int(np.count_nonzero(~known)):
        values, outcome = values.filter(known), outcome.filter(known)
    return Comparison(values, outcome if _holds_amounts(outcome) else _classes(outcome), unknown)


def _holds_amounts(values: pl.Series) -> bool:
    return (values.dtype.is_numeric() or values.dtype.is_temporal()) and any(
        part.n_unique() > _MOST_CLASSES for part in (values.head(200), values)
    )


def _classes(values: pl.Series) -> pl.Series:
    """There are only so many colours, so the rarer of many classes are pooled."""
    labels, places = group_rows(values)
    if len(labels) > _MOST_CLASSES:
        kept = np.sort(np.argsort(-np.bincount(places), kind="stable")[: _MOST_CLASSES - 1])
        pooled = np.full(len(labels), len(kept))
        pooled[kept] = np.arange(len(kept))
        labels, places = labels.gather(kept).extend_constant(f"({len(labels) - len(kept):,} others)", 1), pooled[places]
    return labels.cast(pl.Enum(labels)).gather(places).alias(values.name)


def _is_finite(values: pl.Series) -> np.ndarray:
    return np.isfinite(values.to_numpy()) if values.dtype.is_float() else values.is_not_null().to_numpy()


def _as_array(values: pl.Series) -> np.ndarray:
    if values.dtype.is_temporal():
        return values.cast(pl.Datetime("us")).to_numpy()
    return (values.cast(pl.Float64) if values.dtype == pl.Int128 else values).to_numpy()
