"""A column of numbers: itself, unless the user asked for more or its integers are too large for float64."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.table.column import Column, remainder
from tablewood.table.encoders.base import ColumnEncoder, count_gaps, varies
from tablewood.table.encoders.cleaning import Cleaning, learn_cleaning
from tablewood.table.floats import any_of, has_gaps, widen
from tablewood.table.notices import Unseen
from tablewood.table.parsing.numbers import EXACT
from tablewood.table.parsing.words import show
from tablewood.table.preparation import Preparation
from tablewood.table.stored import require

_FRACTIONS_FROM = 5  # where training had percentages below 1, fewer such values may well be more of them


@dataclass(frozen=True)
class NumberEncoder(ColumnEncoder):
    """Integers beyond 2^53 stay distinct: less an offset where they lie close, otherwise with a "remainder" part."""

    parts: tuple[Literal["value", "log", "remainder", "missing"], ...] = ("value",)
    had_gaps: bool = True
    cleaning: Cleaning | None = None
    offset: float | None = None
    within_one: bool = False  # every value lay between -1 and 1
    small_percents: bool = False  # some percentages lay between -1% and 1%, zero aside

    def __post_init__(self) -> None:
        require(self.reading.kind == "number", f"{self.name!r} is not read as numbers")

    @property
    def features(self) -> tuple[str, ...]:
        return self.parts

    @property
    def is_plain(self) -> bool:
        return self.parts == ("value",) and self.cleaning is None and self.offset is None

    def check(self, column: Column) -> None:
        if self.within_one or self.reading.percent:
            self._check_percent(column.cells.texts, column.values)

    def encode(self, column: Column, out: np.ndarray, unseen: Unseen) -> None:
        self.check(column)
        self.count_new_gaps(column.values, unseen)
        self.write(column, out)

    def count_new_gaps(self, values: np.ndarray, unseen: Unseen) -> None:
        if not self.had_gaps and (gaps := count_gaps(values)):
            unseen[self.name, None] += gaps

    def write(self, column: Column, out: np.ndarray) -> None:
        """As `encode`, without the checks, which the training rows pass by definition."""
        if self.is_plain:
            out[0] = column.values
        else:
            out[:] = self.compute(column.values, column.remainders)

    def encode_cell(self, cell: Any, unseen: Unseen) -> Sequence[float]:
        if isinstance(cell, np.number) and cell.dtype.kind != "m":
            cell = widen(np.array([cell])).item() if isinstance(cell, np.float32) else cell.item()
        if self.within_one and isinstance(cell, str):
            self._check_percent([cell], np.zeros(0))
        value = self.reading.value(cell, self.name)
        if value != value and not self.had_gaps:
            unseen[self.name, None] += 1
        if self.is_plain:
            return (value,)
        return [part[0] for part in self.compute(np.array([float(value)]), np.array([remainder(value)]))]

    def decode(self, part: str, threshold: float) -> Any:
        if part == "log":
            return float(np.copysign(np.expm1(abs(threshold)), threshold))
        if part == "value" and self.offset is not None and np.isfinite(threshold):
            return int(self.offset) + int(np.floor(threshold))
        return threshold

    def _check_percent(self, texts: list[str], values: np.ndarray) -> None:
        """12% is read as 12, but a spreadsheet holds it as 0.12: refuse a change from one scale to the other."""
        signed = [text for text in texts if "%" in text]
        if signed and self.within_one and not self.reading.percent:
            raise TablewoodError(
                f"Column {self.name!r} was fitted on numbers between -1 and 1, but now has {show(signed)}. "
                "Write them as they were in training, without a percent sign: 0.12 for 12%."
            )
        unsigned = self.reading.percent and not signed and not self.within_one
        enough = _FRACTIONS_FROM if self.small_percents else 1
        if unsigned and _is_within_one(values) and len(fractions := _fractions(values)) >= enough:
            raise TablewoodError(
                f"Column {self.name!r} was fitted on percentages, but now has only fractions, such as "
                f"{show(fractions[:3])}. Write them with their sign, as they were in training: 12% for 0.12."
            )

    def compute(self, values: np.ndarray, remainders: np.ndarray | None) -> list[np.ndarray]:
        values, gaps = (self.cleaning or Cleaning()).apply(values.astype(np.float64, copy=False))
        lost = np.zeros(len(values)) if remainders is None else np.where(gaps, 0.0, remainders)
        parts = {
            "value": lambda: values if self.offset is None else (values - self.offset) + lost,
            "log": lambda: np.copysign(np.log1p(np.abs(values)), values),
            "remainder": lambda: lost,
            "missing": lambda: gaps,
        }
        return [parts[part]() for part in self.parts]


def learn_number(column: Column, preparation: Preparation) -> NumberEncoder:
    name, values, fill = column.name, column.values, preparation.choice("fill", column.name)
    had_gaps = has_gaps(values)
    cleaning, offset = learn_cleaning(column, preparation, fill), None
    parts: list[Any] = ["log" if name in preparation.log else "value"]
    if column.remainders is not None and column.remainders.any():
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        if high - low < EXACT / 2 and parts == ["value"]:
            offset = low
        else:
            parts.append("remainder")
    if fill == "median":
        parts.append("missing")
    within_one = column.reading.decimal is not None and _is_within_one(values)
    small_percents = column.reading.percent and len(_fractions(values)) > 0
    encoder = NumberEncoder(name, column.reading, tuple(parts), had_gaps, cleaning, offset, within_one, small_percents)
    if encoder.is_plain:
        return encoder if varies(values) else replace(encoder, parts=())
    computed = encoder.compute(values, column.remainders)
    kept = tuple(part for part, feature in zip(parts, computed, strict=True) if varies(feature))
    return encoder if kept == encoder.parts else replace(encoder, parts=kept)


def _fractions(values: np.ndarray) -> np.ndarray:
    return np.unique(values[(values != 0) & (np.abs(values) < 1)])


def _is_within_one(values: np.ndarray) -> bool:
    return not any_of(lambda part: abs(part) > 1, values)
