"""The user's treatment of placeholders and gaps in a column of numbers or dates."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.table.column import Column
from tablewood.table.preparation import Preparation


@dataclass(frozen=True)
class Cleaning:
    """Placeholders become gaps; then low values are clipped; then gaps are filled."""

    placeholders: tuple[float, ...] = ()
    floor: float | None = None
    fill: float | None = None
    infinities: tuple[int, ...] = ()  # the signs of infinite placeholders, which JSON cannot hold

    def apply(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cleaned values, and where the gaps were."""
        if self.placeholders or self.infinities:
            placeholders = [*self.placeholders, *(math.copysign(math.inf, sign) for sign in self.infinities)]
            values = np.where(np.isin(values, placeholders), np.nan, values)
        if self.floor is not None:
            values = np.maximum(values, self.floor, dtype=np.float64)
        gaps = np.isnan(values)
        return values if self.fill is None else np.where(gaps, self.fill, values), gaps


def learn_cleaning(column: Column, preparation: Preparation, fill: Any) -> Cleaning | None:
    placeholders, floor = preparation.choice("missing", column.name), preparation.choice("floor", column.name)
    if placeholders is None and floor is None and fill is None:
        return None
    values = [_chosen(column, "missing", placeholder) for placeholder in placeholders or ()]
    cleaning = Cleaning(
        placeholders=tuple(filter(math.isfinite, values)),
        infinities=tuple(1 if value > 0 else -1 for value in values if math.isinf(value)),
        floor=None if floor is None else _chosen(column, "floor", floor),
    )
    if fill not in ("median", "mode"):
        try:
            return replace(cleaning, fill=None if fill is None else _chosen(column, "fill", fill))
        except TablewoodError:
            if isinstance(preparation.fill, dict) and column.name in preparation.fill:
                raise
            return cleaning  # a constant for all columns is meant for those of its own kind
    known = cleaning.apply(column.values)[0]
    known = known[np.isfinite(known)]
    if not len(known):
        return cleaning
    distinct, counts = np.unique(known, return_counts=True)
    return replace(cleaning, fill=float(np.median(known) if fill == "median" else distinct[counts.argmax()]))


def _chosen(column: Column, option: str, cell: Any) -> float:
    try:
        value = float(column.reading.value(cell, column.name))
        if option == "missing" or math.isfinite(value):
            return value
    except TablewoodError:
        pass
    raise TablewoodError(
        f"{option}= gives {cell!r} for column {column.name!r}, which holds {column.reading.kind}s. "
        f"Give a {column.reading.kind}, in a dict from column name to value."
    )
