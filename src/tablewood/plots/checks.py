"""What the checks of a table found: a bar for each flagged column, and segments beside the other rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.patches import Patch

from tablewood.plots import style

_COLOURS = {"leak": style.RED, "suspect": style.ORANGE, "tracks time": style.ORANGE}


def draw_flagged(
    ax: Any,
    labels: Sequence[str],
    shares: Sequence[float],
    kinds: Sequence[str] | None,
    title: str,
    measure: str,
    start: float = 0.0,
) -> style.Axes:
    """Bars from `start`. With `kinds` they are coloured by those, on a scale that ends at 1."""
    ax = _rows(ax, labels, title, measure)
    colours = {kind: _COLOURS.get(kind, style.BLUE) for kind in kinds or ()}
    filled = [colours[kind] for kind in kinds] if kinds else style.BLUE
    ax.barh(np.arange(len(labels)), np.subtract(shares, start), 0.7, start, color=filled)
    ax.set_xlim(start, 1 if kinds or not len(labels) else None)
    if colours:
        _legend_beside(ax, [Patch(color=colour) for colour in colours.values()], list(colours))
    return ax


def draw_segments(
    ax: Any, labels: Sequence[str], scores: Sequence[float], rests: Sequence[float], title: str, measure: str
) -> style.Axes:
    ax, rows = _rows(ax, labels, title, measure), np.arange(len(labels))
    if len(labels):
        ax.hlines(rows, rests, scores, color=style.GREY, linewidth=1.5)
        marks = [ax.scatter(at, rows, color=c, zorder=3) for at, c in ((scores, style.RED), (rests, style.BLUE))]
        ax.set_xlim(left=0)
        _legend_beside(ax, marks, ["the segment", "the other rows"])
    style.plain_numbers(ax.xaxis)
    return ax


def _rows(ax: Any, labels: Sequence[str], title: str, measure: str) -> style.Axes:
    ax = style.row_axes(ax, labels or [""], width=8.5)
    ax.set_yticks(np.arange(len(labels)), style.short_labels(labels, 60))
    ax.grid(axis="x", color=style.PALE, linewidth=0.6)
    style.label(ax, title, measure)
    return ax


def _legend_beside(ax: style.Axes, handles: Sequence[Any], labels: Sequence[str]) -> None:
    style.legend(ax, handles, labels, loc="upper left", bbox_to_anchor=(1, 1))
