"""Every column of a table at a glance."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tablewood.plots import style

_GAPS, _SHAPE, _VALUES = (0.0, 0.13), (0.23, 0.5), 0.52  # across the axes


def draw_overview(
    ax: Any, names: Sequence[str], gaps: np.ndarray, shapes: Sequence[np.ndarray], values: Sequence[str], title: str
) -> style.Axes:
    """For each column: its share of gaps, its counts as tiny bars, and its values in words."""
    ax, rows = style.row_axes(ax, names, width=10), np.arange(len(names))
    ax.barh(rows, _GAPS[1], 0.5, color=style.PALE)
    ax.barh(rows, _GAPS[1] * gaps, 0.5, color=style.ORANGE)
    for row, (share, counts, words) in enumerate(zip(gaps, shapes, values, strict=True)):
        if share:
            percent = "<1%" if share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
            ax.text(_GAPS[1] + 0.01, row, percent, va="center", fontsize=style.FONT_SIZE - 1)
        if len(counts):
            edges = np.linspace(*_SHAPE, len(counts) + 1)
            bars = np.column_stack([edges[:-1], edges[1:] - 0.002]).ravel()
            heights = np.maximum(0.8 * counts / counts.max(), 0.06 * (counts > 0))  # a lone row must still show
            tops = np.column_stack([row + 0.4 - heights, np.full(len(counts), row + 0.4)]).ravel()[:-1]
            ax.stairs(tops, bars, baseline=row + 0.4, fill=True, color=style.BLUE, linewidth=0)
        ax.text(_VALUES, row, style.short(words, 56), va="center", fontsize=style.FONT_SIZE - 1)
    ax.set_xlim(0, 1)
    ax.set_xticks([np.mean(_GAPS), np.mean(_SHAPE)], ["gaps", "histogram, or the commonest levels"])
    ax.tick_params(axis="x", length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    style.label(ax, title)
    return ax
