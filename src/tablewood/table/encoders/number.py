"""A column of numbers: itself, unless the user asked for more or its integers are too large for float64."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from tablewood.table.column import Column, remainder
from tablewood.table.encoders.base import ColumnEncoder, varies
from tablewood.table.encoders.cleaning import Cleaning, learn_cleaning
from tablewood.table.notices import Unseen
from tablewood.table.parsing.numbers import EXACT
from tablewood.table.plain import widen
from tablewood.table.preparation import Preparation
from tablewood.table.stored import require


@dataclass(frozen=True)
class NumberEncoder(ColumnEncoder):
    """Integers beyond 2^53 stay distinct: less an offset where they lie close, otherwise with a "remainder" part."""

    parts: tuple[Literal["value", "log", "remainder", "missing"], ...] = ("value",)
    had_gaps: bool = True
    cleaning: Cleaning | None = None
    offset: float | None = None

    def __post_init__(self) -> None:
        require(self.reading.kind == "number", f"{self.name!r} is not read as numbers")

    @property
    def features(self) -> tuple[str, ...]:
        return self.parts

    @cached_property
    def is_plain(self) -> bool:
        return self.parts == ("value",) and self.cleaning is None and self.offset is None

    def encode(self, column: Column, out: np.ndarray, unseen: Unseen) -> None:
        if not self.had_gaps and column.values.dtype.kind == "f" and (gaps := np.isnan(column.values).sum()):
            unseen[self.name, None] += int(gaps)
        if self.is_plain:
            out[0] = column.values
        else:
            out[:] = self.compute(column.values, column.remainders)

    def encode_cell(self, cell: Any, unseen: Unseen) -> Sequence[float]:
        if isinstance(cell, np.number) and cell.dtype.kind != "m":
            cell = widen(np.array([cell])).item() if isinstance(cell, np.float32) else cell.item()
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
    had_gaps = values.dtype.kind == "f" and bool(np.isnan(values).any())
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
    encoder = NumberEncoder(name, column.reading, tuple(parts), had_gaps, cleaning, offset)
    computed = [values] if encoder.is_plain else encoder.compute(values, column.remainders)
    kept = tuple(part for part, feature in zip(parts, computed, strict=True) if varies(feature))
    return encoder if kept == encoder.parts else NumberEncoder(name, column.reading, kept, had_gaps, cleaning, offset)
