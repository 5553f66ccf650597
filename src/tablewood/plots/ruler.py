"""Where the points of a grid go along an axis, so that neither a placeholder nor a long tail squeezes the rest."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.ticker import MaxNLocator

_LEAST_MIDDLE = 0.3  # of the axis, for the middle four fifths of the points; with less, they are spaced evenly
_STEP_APART = 0.11
_TICKS = 7
_HUGE = 1e300  # beyond it, the arithmetic of round ticks overflows


@dataclass(frozen=True, eq=False)
class Ruler:
    name: str
    values: list[Any]  # in order, with None for a gap
    apart: np.ndarray  # the points that stand alone, beyond the ends

    @cached_property
    def is_scale(self) -> bool:
        joined = self._joined
        return len(joined) > 1 and isinstance(joined[0], (Real, date)) and not isinstance(joined[0], bool)

    @cached_property
    def is_linear(self) -> bool:
        numbers = self._numbers
        if not (np.abs(numbers) < _HUGE).all():
            return False
        low, high = np.quantile(numbers, [0.1, 0.9])
        return bool(high - low >= _LEAST_MIDDLE * np.ptp(numbers) > 0)

    @property
    def labels(self) -> list[str]:
        """Each point in as few digits as keep neighbours apart."""
        for digits in range(3, 16):
            labels = [_spell(value, digits) for value in self.values]
            if len(set(labels)) == len(labels):
                break
        return labels

    @property
    def title(self) -> str:
        return self.name if self.is_linear else f"{self.name} (points evenly spaced)"

    @cached_property
    def positions(self) -> np.ndarray:
        """On a scale, the joined points run from 0 to 1."""
        joined, places = np.flatnonzero(~self.apart), np.arange(len(self.values))
        positions = np.where(places < joined[0], places - joined[0], places - joined[-1]) * _STEP_APART
        positions += places > joined[-1]
        positions[joined] = self._scaled(self._numbers) if self.is_linear else np.linspace(0, 1, len(joined))
        return positions

    def ticks(self) -> tuple[list[float], list[str]]:
        joined, labels = np.flatnonzero(~self.apart), self.labels
        named, positions, texts = np.flatnonzero(self.apart), list[float](), list[str]()
        if self.is_linear and len(joined) > _TICKS:
            positions, texts = self._round_ticks()
        else:
            named = np.append(named, joined[np.unique(np.linspace(0, len(joined) - 1, _TICKS).round().astype(int))])
        return [*positions, *self.positions[named]], [*texts, *(labels[place] for place in named)]

    @cached_property
    def _joined(self) -> list[Any]:
        return [value for value, apart in zip(self.values, self.apart, strict=True) if not apart]

    @cached_property
    def _numbers(self) -> np.ndarray:
        return dates.date2num(self._joined) if isinstance(self._joined[0], date) else np.array(self._joined, float)

    def _scaled(self, numbers: np.ndarray) -> np.ndarray:
        return (numbers - self._numbers[0]) / np.ptp(self._numbers)

    def _round_ticks(self) -> tuple[list[float], list[str]]:
        low, high = self._numbers[[0, -1]]
        if isinstance(self._joined[0], date):
            locator = dates.AutoDateLocator(minticks=3, maxticks=_TICKS + 1)
            ticks = np.asarray(locator.tick_values(*dates.num2date([low, high])))
            ticks = ticks[(ticks >= low) & (ticks <= high)]
            form = "%Y" if high - low > 1_500 else "%Y-%m-%d" if high - low > 4 else "%Y-%m-%d\n%H:%M:%S"
            return self._scaled(ticks).tolist(), [moment.strftime(form) for moment in dates.num2date(ticks)]
        comma = "," if max(-low, high) >= 10_000 else ""
        is_whole = bool((self._numbers % 1 == 0).all())
        ticks = np.asarray(MaxNLocator(_TICKS, steps=[1, 2, 5, 10], integer=is_whole).tick_values(low, high))
        ticks = ticks[(ticks >= low) & (ticks <= high)]
        return self._scaled(ticks).tolist(), [f"{tick:{comma}.12g}" for tick in ticks + 0.0]


def _spell(value: Any, digits: int) -> str:
    if value is None:
        return "missing"
    if isinstance(value, datetime) and digits == 3:
        return f"{value:%Y-%m-%d}"
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return str(value)
    if 1_000 <= abs(value) < 1e15:  # in full; and a small one may be a year
        return f"{value:{',' if abs(value) >= 10_000 else ''}.{max(digits, len(str(int(abs(value)))))}g}"
    return f"{value:.{digits}g}"
