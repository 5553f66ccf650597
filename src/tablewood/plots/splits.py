"""The scores of binary splits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tablewood.plots import style

_MOST_LABELS = 24


def draw_best_splits(ax: Any, rules: Any, scores: np.ndarray, unsplit: float, measure: str) -> style.Axes:
    """Each bar runs from the score with no split down to the split's own."""
    ax = style.row_axes(ax, rules, width=8.5)
    rows = np.arange(len(scores))
    ax.set_yticks(rows, style.short_labels(rules, 60))
    ax.hlines(rows, scores, unsplit, color=style.PALE, linewidth=4)
    ax.plot(scores, rows, "o", color=style.BLUE)
    ax.axvline(unsplit, color=style.GREY, linestyle="--", linewidth=1)
    style.plain_numbers(ax.xaxis)
    style.label(ax, "The best split of each column", x=f"{measure}; dashed: no split")
    return ax


def draw_split_scores(
    ax: Any,
    x: np.ndarray,
    labels: Sequence[str] | None,
    scores: np.ndarray,
    unsplit: float,
    title: str,
    column: str,
    measure: str,
) -> style.Axes:
    ax = style.axes(ax, height=4.2 if labels is None else 5.2)
    ax.step(x, scores, where="post", color=style.BLUE, marker="." if len(x) < 60 else "")
    ax.axhline(unsplit, color=style.GREY, linestyle="--", linewidth=1)
    ax.plot(x[scores.argmin()], scores.min(), "o", color=style.RED)
    if labels is not None:
        shown = np.unique(np.linspace(0, len(x) - 1, _MOST_LABELS).round().astype(int))
        ax.set_xticks(shown, style.short_labels([labels[place] for place in shown], 24), rotation=60, ha="right")
    elif x.dtype.kind != "M":
        style.plain_numbers(ax.xaxis)
    style.plain_numbers(ax.yaxis)
    across = f"{column} up to" if labels is None else f"{column}: the levels up to here go left"
    style.label(ax, title, x=across, y=measure)
    return ax
