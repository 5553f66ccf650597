"""The three kinds of chart. They hold values; their axes give the places."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from tablewood.report.charts.axis import Axis

# Each is a class in charts.css. The first four also differ in dash and in shape, for print and for colour blindness.
Tone = Literal["first", "second", "third", "fourth", "muted", "faint", "guide", "whisker"]
TONES: tuple[Tone, ...] = ("first", "second", "third", "fourth")


class Key(NamedTuple):
    """One entry of a legend."""

    text: str
    tone: Tone
    mark: Literal["line", "dot", "bar"] = "line"


@dataclass(frozen=True)
class Row:
    label: str
    text: str  # the row's figure, written beside it
    note: str = ""  # under the label
    bar: tuple[float, float] | None = None
    tone: Tone = "first"
    whisker: tuple[float, float] | None = None
    dots: Sequence[tuple[float, Tone]] = ()
    strokes: Sequence[float] = ()  # faint, one for each single row of the table
    joints: Sequence[tuple[float, int, int]] = ()  # of a waterfall: a value, and from where to where down the row
    is_total: bool = False


@dataclass(frozen=True)
class Rows:
    """Labelled bars or dots, down the page."""

    kind: ClassVar[str] = "rows"
    axis: Axis
    rows: Sequence[Row]
    keys: Sequence[Key] = ()
    guide: float | None = None  # a line through every row

    def in_words(self) -> str:
        labels = (f"{row.label} ({row.note})" if row.note else row.label for row in self.rows)
        return "; ".join(f"{label}: {row.text}" for label, row in zip(labels, self.rows, strict=True)) + "."


class Series(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    tone: Tone = "first"


class Counts(NamedTuple):
    """The rows at each x, as a strip of bars under a plane."""

    x: np.ndarray
    heights: np.ndarray  # from 0 to 1


@dataclass(frozen=True)
class Plane:
    """Lines and dots on two axes."""

    kind: ClassVar[str] = "plane"
    x: Axis
    y: Axis
    words: str  # the main values, for those who cannot see the chart
    lines: Sequence[Series] = ()
    dots: Sequence[Series] = ()
    cloud: Series | None = None
    counts: Counts | None = None
    keys: Sequence[Key] = ()

    def in_words(self) -> str:
        return self.words

    def points(self, series: Series) -> list[tuple[float, float]]:
        """In per cent, from the top left."""
        down = (100 - self.y.place(series.y)).round(2)
        return list(zip(self.x.place(series.x).tolist(), down.tolist(), strict=True))


@dataclass(frozen=True)
class Matrix:
    """Counts, each shaded by its share of its row. It is a table, which screen readers read as such."""

    kind: ClassVar[str] = "matrix"
    down: str
    across: str
    labels: Sequence[str]
    counts: np.ndarray

    @property
    def shares(self) -> np.ndarray:
        return self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)


class Figure(NamedTuple):
    title: str
    caption: str
    chart: Rows | Plane | Matrix
