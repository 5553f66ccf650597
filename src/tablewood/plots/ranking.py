"""Labelled bars, the largest on top."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tablewood.plots import style


def draw_ranking(
    ax: Any,
    labels: Sequence[str],
    values: np.ndarray,
    title: str,
    measure: str,
    errors: np.ndarray | None = None,
    floor: float | None = None,
    width: int = 36,
) -> style.Axes:
    """Bars that do not pass `floor` are grey. `width` is the most characters in a label."""
    ax, rows = style.row_axes(ax, labels), np.arange(len(labels))
    ax.set_yticks(rows, style.short_labels(labels, width))
    colours = [style.BLUE if floor is None or value > floor else style.GREY for value in values]
    ax.barh(rows, values, 0.7, color=colours)
    if errors is not None:
        ax.hlines(rows, values - errors, values + errors, color=style.INK, linewidth=1)
    if floor:
        line = ax.axvline(floor, color=style.RED, linewidth=1, linestyle="--")
        style.legend(ax, [line], ["noise floor"], loc="lower right")
    ax.grid(axis="x", color=style.PALE, linewidth=0.6)
    ax.locator_params(axis="x", nbins=6)
    style.plain_numbers(ax.xaxis)
    style.label(ax, title, measure)
    return ax
