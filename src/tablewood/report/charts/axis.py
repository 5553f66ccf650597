"""From values to places along a chart, in per cent, so that a chart fits any width while its text keeps its size."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from tablewood.plots.ruler import Ruler
from tablewood.plots.shortening import shorten
from tablewood.plots.ticks import round_ticks

WIDE, NARROW = 38, 19  # the characters that fit along a plane, and along the bars of rows, on a phone
_MARGIN = 0.04


class Tick(NamedTuple):
    value: float
    text: str


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: tuple[Tick, ...] = ()
    in_logs: bool = False

    @classmethod
    def over(cls, title: str, values: Any, *, shares: bool = False, in_logs: bool = False, room: int = 0) -> Self:
        """An axis a little longer than `values` need. With `room`, ticks are thinned to fit that many characters."""
        numbers = np.asarray(values, np.float64)
        numbers = np.log(numbers) if in_logs else numbers[np.isfinite(numbers)]
        low, high = float(numbers.min()), float(numbers.max())
        size = max(abs(low), abs(high))
        margin = _MARGIN * (high - low if high - low > 1e-9 * size else size) or _MARGIN
        low, high = np.exp([low - margin, high + margin]).tolist() if in_logs else (low - margin, high + margin)
        marks = round_ticks(low, high, in_logs)
        marks = marks if in_logs else np.where(np.abs(marks) < 1e-12 * size, 0.0, marks)  # rounding error around zero
        ticks = [Tick(mark, _spell(mark, float(np.abs(marks).max()), shares)) for mark in marks.tolist()]
        axis = cls(title, low, high, (), in_logs)
        return cls(title, low, high, axis._thinned(ticks, room) if room else tuple(ticks), in_logs)

    @classmethod
    def from_zero(cls, values: Any) -> Self:
        """For bars that carry their own figures, and so need no ticks."""
        numbers = np.append(np.asarray(values, np.float64), 0)
        numbers = numbers[np.isfinite(numbers)]
        return cls("", float(numbers.min()), float(numbers.max()) if numbers.any() else 1.0)

    @classmethod
    def along(cls, ruler: Ruler) -> Self:
        """Its values are the ruler's positions. A point that stands apart keeps its tick, at the others' cost."""
        positions, alone = ruler.positions, ruler.positions[ruler.apart].tolist()
        axis = cls(shorten(ruler.title, 90), positions[0] - _MARGIN, positions[-1] + _MARGIN * (1 + ruler.apart[-1]))
        ticks = [Tick(float(at), text.replace("\n", " ")) for at, text in zip(*ruler.ticks(), strict=True)]
        apart = [tick for tick in ticks if tick.value in alone]
        kept = [one for index, one in enumerate(apart) if not index or axis._fit(apart[index - 1], one, WIDE)]
        joined = axis._thinned([tick for tick in ticks if tick not in apart], WIDE)
        kept += [tick for tick in joined if all(axis._fit(tick, other, WIDE) for other in kept)]
        return cls(axis.title, axis.low, axis.high, tuple(sorted(kept)))

    def place(self, values: Any) -> Any:
        numbers, ends = np.asarray(values, np.float64), np.array([self.low, self.high])
        numbers, (low, high) = (np.log(numbers), np.log(ends)) if self.in_logs else (numbers, ends)
        return (100 * (numbers - low) / (high - low)).round(2)

    def _thinned(self, ticks: list[Tick], room: int) -> tuple[Tick, ...]:
        strides = (ticks[::step] for step in range(1, len(ticks) + 1))
        return tuple(next((some for some in strides if all(self._fit(*pair, room) for pair in pairwise(some))), ()))

    def _fit(self, one: Tick, other: Tick, room: int) -> bool:
        distance = abs(self.place(one.value) - self.place(other.value)) * room / 100
        return bool(distance >= (len(one.text) + len(other.text)) / 2 + 0.5)


def _spell(value: float, largest: float, shares: bool) -> str:
    if shares:
        return f"{100 * value:.10g}%"
    return f"{value:,.12g}" if largest >= 10_000 else f"{value:.12g}"
