"""Which rows lie outside a model's training range, and why. The words are written only when they are asked for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from tablewood.table.forks import require_polars
from tablewood.table.parsing.dates import DAY
from tablewood.table.parsing.words import show

_COLUMNS_SHOWN = 10
_MOST_DAYS = 90_000_000  # from 1970; Polars panics at a date much further off
_LOG_DIGITS = 12  # that survive the way to a logarithm and back


@dataclass(frozen=True, eq=False)
class _Cells:
    """Some cells of one column."""

    column: str
    rows: np.ndarray
    values: np.ndarray

    def first(self) -> Self:
        return replace(self, rows=self.rows[:1], values=self.values[:1])


@dataclass(frozen=True, eq=False)
class Beyond(_Cells):
    """Amounts or dates. They and the range's ends are given as a feature of this `part` holds them."""

    low: float
    high: float
    part: str = "value"
    offset: float | None = None

    def reasons(self) -> pl.Series:
        require_polars()
        low, high = self._spell(np.array([self.low, self.high]))
        under, over = ("before", "after") if self.part == "elapsed" else ("below", "above")
        endings = pl.Series([f" is {under} {low}", f" is {over} {high}"])
        return f"{self.column} " + self._spell(self.values) + endings.gather((self.values > self.high).astype(np.int8))

    def _spell(self, values: np.ndarray) -> pl.Series:
        if self.part == "elapsed":
            days = np.nan_to_num(values).clip(-_MOST_DAYS, _MOST_DAYS)
            moments = pl.Series(np.round(days * (DAY // 1000)).astype(np.int64)).cast(pl.Datetime("ms"))
            return moments.dt.to_string("%F %T%.f").str.strip_suffix(" 00:00:00")
        if self.part == "log":
            series = pl.Series(np.copysign(np.expm1(np.abs(values)), values)).round_sig_figs(_LOG_DIGITS)
        else:
            series = pl.Series(values)
        texts = series.cast(pl.String).str.strip_suffix(".0")
        if self.offset is None:
            return texts
        whole = series.cast(pl.Int128, strict=False) + pl.Series([self.offset]).cast(pl.Int128, strict=False)
        return whole.cast(pl.String).zip_with(whole.is_not_null(), (series + self.offset).cast(pl.String))


@dataclass(frozen=True, eq=False)
class Unknown(_Cells):
    """Levels that training did not have. The values are positions in `texts`."""

    texts: list[str]

    def reasons(self) -> pl.Series:
        require_polars()
        used, places = np.unique(self.values, return_inverse=True)
        levels = [show([self.texts[code].strip()]) for code in used.tolist()]
        return pl.Series([f"{self.column} {level} was not seen in training" for level in levels]).gather(places)


@dataclass(frozen=True, eq=False, repr=False)
class OutOfRange:
    """What `model.out_of_range(X)` found."""

    n_rows: int
    _found: tuple[Beyond | Unknown, ...]

    @cached_property
    def flags(self) -> np.ndarray:
        """For each row, whether any of its cells lies outside the training range."""
        flags = np.zeros(self.n_rows, bool)
        for cells in self._found:
            flags[cells.rows] = True
        return flags

    @cached_property
    def reasons(self) -> np.ndarray:
        """For each row, its reasons with "; " between them, or "" if it has none."""
        reasons = np.full(self.n_rows, "", object)
        for cells in self._found:
            texts, earlier = cells.reasons().to_numpy(writable=True), reasons[cells.rows]
            again = earlier != ""
            texts[again] = earlier[again] + "; " + texts[again]
            reasons[cells.rows] = texts
        return reasons

    @property
    def counts(self) -> dict[str, int]:
        """The flagged rows of each column that has any, the most first."""
        return {cells.column: len(cells.rows) for cells in self._by_count()}

    def to_frame(self) -> pl.DataFrame:
        """A line for each cell outside the range: its `row`, counted from 0, its `column` and the `reason`."""
        require_polars()
        schema: dict[str, Any] = {"row": pl.Int64, "column": pl.String, "reason": pl.String}
        parts = [{"row": cells.rows, "column": cells.column, "reason": cells.reasons()} for cells in self._found]
        frames = [pl.DataFrame(schema=schema), *(pl.DataFrame(part, schema) for part in parts)]
        return pl.concat(frames).sort("row", maintain_order=True)

    def __repr__(self) -> str:
        lines = [f"Rows outside the training range: {self.flags.sum():,} of {self.n_rows:,}."]
        for cells in self._by_count()[:_COLUMNS_SHOWN]:
            lines.append(
                f"  {len(cells.rows):,} by {cells.column}, as in row {cells.rows[0]:,}: {cells.first().reasons()[0]}"
            )
        if len(self._found) > _COLUMNS_SHOWN:
            lines.append(f"  And by {len(self._found) - _COLUMNS_SHOWN:,} more of the columns; see .counts.")
        return "\n".join(lines)

    def _by_count(self) -> list[Beyond | Unknown]:
        return sorted(self._found, key=lambda cells: -len(cells.rows))
