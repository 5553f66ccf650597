"""Partial dependence: curves along a scale, dots down a list of levels, and the heat map of a pair."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import setp
from matplotlib.collections import LineCollection

from tablewood.plots import style
from tablewood.plots.ruler import Ruler

_COUNT_BAND = 0.14  # of the height
_MOST_CURVES = 7
_MOST_IN_OWN_ORDER = 12  # more levels are sorted by their average
_MOST_CELL_LABELS = 25
_LONG_LABEL = 12
_TIGHT = {"columnspacing": 1.0, "handlelength": 1.3, "handletextpad": 0.4}


class Curves(NamedTuple):
    names: Sequence[Any]  # of each bold curve, then of the faint ones
    bold: np.ndarray  # (curves, points)
    faint: np.ndarray  # (rows, points)


def draw_dependence(ax: Any, ruler: Ruler, curves: Curves, counts: np.ndarray, title: str, quantity: str) -> style.Axes:
    """Of many bold curves, those that vary most are drawn."""
    if len(curves.bold) > _MOST_CURVES:
        chosen = np.sort(np.argsort(-np.ptp(curves.bold, axis=1), kind="stable")[:_MOST_CURVES])
        title += f": {_MOST_CURVES} of {len(curves.bold)} curves"
        curves = Curves([curves.names[index] for index in chosen], curves.bold[chosen], curves.faint)
    ax, handles = (_along_scale if ruler.is_scale else _down_levels)(ax, ruler, curves, counts, quantity)
    names = curves.names[: len(handles)]
    if len(handles) > 1:
        style.legend(ax, handles, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=7, borderaxespad=0.1, **_TIGHT)
    style.label(ax, title)
    ax.set_title(ax.get_title("left"), loc="left", fontsize=style.FONT_SIZE + 2, pad=22 if len(handles) > 1 else 6)
    return ax


def _along_scale(ax: Any, ruler: Ruler, curves: Curves, counts: np.ndarray, quantity: str) -> tuple[style.Axes, list]:
    ax, x, apart, handles = style.axes(ax), ruler.positions, ruler.apart, []
    marker = "o" if len(x) <= 15 else None
    for curve, colour in zip(curves.bold, style.COLOURS, strict=False):
        handles += ax.plot(x[~apart], curve[~apart], color=colour, linewidth=2, marker=marker, markersize=4, zorder=3)
        ax.plot(x[apart], curve[apart], "o", color=colour, markersize=5, zorder=3)
    if len(curves.faint):
        stubs = [
            [(at - 0.02, y), (at + 0.02, y)] for at, ys in zip(x[apart], curves.faint.T[apart], strict=True) for y in ys
        ]
        handles.append(_faint(ax, [*(np.column_stack([x[~apart], line[~apart]]) for line in curves.faint), *stubs]))

    low, high = _limits(curves)
    ax.set_ylim(low, high)
    ax.set_yticks([tick for tick in ax.get_yticks() if low <= tick <= high])
    ax.set_ylim(low - (high - low) * (_COUNT_BAND + 0.06) / (1 - _COUNT_BAND - 0.06), high)
    _draw_counts(ax, x, counts, apart, 7 if marker else 2.5)
    ax.set_xlim(x[0] - 0.05, x[-1] + 0.05)
    ax.set_xticks(*ruler.ticks())
    ax.grid(axis="y", color=style.PALE, linewidth=0.6)
    style.plain_numbers(ax.yaxis)
    style.label(ax, None, ruler.title, quantity)
    return ax, handles


def _draw_counts(ax: style.Axes, x: np.ndarray, counts: np.ndarray, apart: np.ndarray, width: float) -> None:
    """The bar of a point that stands apart is cut off, so that it does not dwarf the others."""
    band, most = ax.get_xaxis_transform(), int(np.where(apart, -1, counts).argmax())
    heights = _COUNT_BAND * np.minimum(counts / max(counts[most], 1), 1)
    ax.fill_between([x[0] - 0.06, x[-1] + 0.06], 0, _COUNT_BAND + 0.05, color="white", transform=band, zorder=2)
    ax.vlines(x, 0, heights, color=style.GREY, linewidth=width, transform=band, zorder=2.2)
    for place in [most, *np.flatnonzero(apart)]:
        side = "center" if apart[place] or 0.1 < x[place] < 0.9 else "left" if x[place] <= 0.1 else "right"
        text = f"{counts[place]:,}" + ("" if apart[place] else " rows")
        ax.text(x[place], heights[place], text, ha=side, va="bottom", size=style.FONT_SIZE - 1, transform=band)


def _down_levels(ax: Any, ruler: Ruler, curves: Curves, counts: np.ndarray, quantity: str) -> tuple[style.Axes, list]:
    is_sorted = len(counts) > _MOST_IN_OWN_ORDER
    order = np.argsort(-curves.bold[0], kind="stable") if is_sorted else np.arange(len(counts))
    labels, y, handles = ruler.labels, np.arange(len(counts)), []
    ax = style.row_axes(ax, [labels[place] for place in order])
    for curve, colour in zip(curves.bold, style.COLOURS, strict=False):
        handles += ax.plot(curve[order], y, "o", color=colour, markersize=5, zorder=3)
    if len(curves.faint):
        handles.append(_faint(ax, [np.column_stack([line[order], y]) for line in curves.faint]))
    right = ax.secondary_yaxis("right")
    right.set_yticks(y, [f"{number:,} row{'s' * (number != 1)}" for number in counts[order].tolist()])
    right.tick_params(length=0, labelsize=style.FONT_SIZE - 1, labelcolor=style.INK)
    right.spines["right"].set_visible(False)
    ax.set_xlim(*_limits(curves))
    ax.grid(axis="y", color=style.PALE, linewidth=0.6)
    ax.locator_params(axis="x", nbins=6)
    style.plain_numbers(ax.xaxis)
    style.label(ax, None, quantity)
    return ax, handles


def _faint(ax: style.Axes, lines: list[Any]) -> LineCollection:
    return ax.add_collection(LineCollection(lines, colors=style.GREY, linewidths=0.5, alpha=0.35, zorder=1))  # type: ignore[return-value]


def _limits(curves: Curves) -> tuple[float, float]:
    """The bold curves and most of the faint ones: a few extreme rows must not flatten the average."""
    shown = curves.bold.ravel()
    if len(curves.faint):
        shown = np.append(shown, np.quantile(curves.faint, [0.05, 0.95], axis=0))
    margin = 0.05 * (np.ptp(shown) if np.ptp(shown) > 1e-9 * np.abs(shown).max() else np.abs(shown).max() or 1.0)
    return shown.min() - margin, shown.max() + margin


def draw_surface(
    ax: Any, rulers: Sequence[Ruler], values: np.ndarray, counts: np.ndarray, title: str, quantity: str
) -> style.Axes:
    """One cell for each pair of points; the first ruler runs across, unless its labels are long. Dots show the rows."""
    across, down = (max(map(len, ruler.labels)) for ruler in rulers)
    if across > max(down, _LONG_LABEL):
        rulers, values, counts = rulers[::-1], values.T, counts.T
    ax = style.axes(ax, 7 + min(max(across, down), 48) / 20, 5.8)
    image = ax.imshow(values.T, cmap=style.SEQUENTIAL, origin="lower", aspect="auto", interpolation="nearest")
    x, y = np.nonzero(counts)
    sizes = 3 + 60 * counts[x, y] / max(counts.max(), 1)
    ax.scatter(x, y, sizes, color="white", edgecolors=style.INK, linewidths=0.4)
    for axis, ruler, divide in zip((ax.xaxis, ax.yaxis), rulers, (ax.axvline, ax.axhline), strict=True):
        step = -(-len(ruler.values) // _MOST_CELL_LABELS)
        places = np.arange(len(ruler.values))[::-step]
        axis.set_ticks(places, style.short_labels(np.array(ruler.labels)[places], 24))
        for edge in np.flatnonzero(ruler.apart[1:] | ruler.apart[:-1]):
            divide(edge + 0.5, color="white", linewidth=3)
    if sum(len(text.get_text()) + 1 for text in ax.get_xticklabels()) > 55:
        setp(ax.get_xticklabels(), rotation=45, ha="right", rotation_mode="anchor")
    bar = ax.figure.colorbar(image, ax=ax, shrink=0.8)
    bar.outline.set_visible(False)  # type: ignore[operator]
    bar.ax.tick_params(color=style.GREY, labelcolor=style.INK, labelsize=style.FONT_SIZE)
    style.plain_numbers(bar.ax.yaxis)
    style.label(bar.ax, y=quantity)
    style.label(ax, title, f"{rulers[0].name} (larger dots: more rows)", rulers[1].name)
    return ax
