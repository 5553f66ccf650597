"""One column of a table, or one against another."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from tablewood.plots import style
from tablewood.plots.points import draw_points, trend

_BINS = 40
_BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}


def counted(labels: Iterable[str], rows: Iterable[int]) -> list[str]:
    return [f"{label}  ({size:,})" for label, size in zip(labels, rows, strict=True)]


def draw_histogram(ax: Any, values: np.ndarray, title: str, name: str) -> style.Axes:
    ax, numbers = style.axes(ax), values.astype(np.float64)
    bins: Any = _BINS
    if values.dtype.kind in "iu" and (span := np.ptp(numbers) + 1) < 1e9:  # each bar spans as many whole numbers
        step = np.ceil(span / _BINS)
        bins = numbers.min() - 0.5 + step * np.arange(np.ceil(span / step) + 1)
    counts, edges = np.histogram(numbers, bins)
    edges = edges.astype(np.int64).astype(values.dtype) if values.dtype.kind == "M" else edges
    ax.bar(edges[:-1], counts, np.diff(edges), align="edge", color=style.BLUE, edgecolor="white", linewidth=0.5)
    return _finish(ax, values, counts, title, name, "rows")


def draw_scatter(ax: Any, x: np.ndarray, y: np.ndarray, title: str, x_name: str, y_name: str) -> style.Axes:
    ax = style.axes(ax)
    sampled = draw_points(ax, x, y)
    style.legend(ax, ax.plot(*trend(x, y), color=style.ORANGE, linewidth=2), ["mean"], **_BESIDE)
    return _finish(ax, x, y, title + sampled, x_name, y_name)


def draw_rate_trends(ax: Any, x: np.ndarray, classes: Mapping[str, np.ndarray], title: str, name: str) -> style.Axes:
    """`classes` holds each class's mask of rows."""
    ax, (across, *rates) = style.axes(ax), trend(x, *classes.values())
    lines = [ax.plot(across, rate, ".-", color=colour)[0] for rate, colour in zip(rates, style.COLOURS, strict=False)]
    ax.set_ylim(bottom=0)
    style.legend(ax, lines, classes, **_BESIDE)
    return _finish(ax, x, rates[0], title, name, "share of rows")


def draw_shares(ax: Any, labels: Sequence[str], shares: Mapping[str, np.ndarray], title: str) -> style.Axes:
    """A bar for each label, divided among the classes."""
    ax, start, bars = _rows(ax, labels), np.zeros(len(labels)), []
    for share, colour in zip(shares.values(), style.COLOURS, strict=False):
        bars.append(ax.barh(np.arange(len(labels)), share, 0.75, start, color=colour))
        start = start + share
    ax.set_xlim(0, 1)
    style.legend(ax, bars, shares, **_BESIDE)
    style.label(ax, title, x="share of rows")
    return ax


def draw_spans(
    ax: Any, labels: Sequence[str], quantiles: np.ndarray, means: np.ndarray, title: str, name: str
) -> style.Axes:
    """`quantiles` has the 5th, 25th, 50th, 75th and 95th percentile of each label, of shape (5, labels)."""
    ax, rows = _rows(ax, labels), np.arange(len(labels))
    marks = [
        ax.hlines(rows, quantiles[0], quantiles[4], color=style.GREY, linewidth=1),
        ax.hlines(rows, quantiles[1], quantiles[3], color=style.BLUE, linewidth=7),
        *ax.plot(quantiles[2], rows, "|", color=style.INK, markersize=11),
        *ax.plot(means, rows, "o", color=style.ORANGE, markersize=4),
    ]
    style.legend(ax, marks, ["5% to 95%", "25% to 75%", "median", "mean"], **_BESIDE)
    ax.xaxis.set_major_locator(MaxNLocator(5))
    _ticks(ax.xaxis, means)
    style.label(ax, title, x=name)
    return ax


def _rows(ax: Any, labels: Sequence[str]) -> style.Axes:
    ax = style.row_axes(ax, labels, width=7.5 + 0.06 * min(max(map(len, labels)), 56))
    ax.set_yticks(np.arange(len(labels)), style.short_labels(labels, 56))
    return ax


def _finish(ax: style.Axes, x: np.ndarray, y: np.ndarray, title: str, x_name: str, y_name: str) -> style.Axes:
    _ticks(ax.xaxis, x)
    _ticks(ax.yaxis, y)
    style.label(ax, title, x_name, y_name)
    return ax


def _ticks(axis: Any, values: np.ndarray) -> None:
    if values.dtype.kind == "M":
        axis.set_major_locator(locator := AutoDateLocator(maxticks=8))
        axis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        style.plain_numbers(axis)
