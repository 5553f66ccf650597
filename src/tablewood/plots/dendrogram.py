"""Columns joined in order of their similarity."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import leaves_list

from tablewood.plots import style


def draw_dendrogram(ax: Any, merges: np.ndarray, names: Sequence[str], threshold: float, title: str) -> style.Axes:
    """`merges` is a linkage on one less the similarity. Those at or above `threshold` are coloured."""
    order = leaves_list(merges)
    ax = style.row_axes(ax, [names[index] for index in order])
    rows, joins = np.argsort(order).astype(float).tolist(), [1.02] * len(names)  # exact twins still get a bracket
    for first, second, distance, _ in merges:
        (top, bottom), (start, end) = ([values[int(first)], values[int(second)]] for values in (rows, joins))
        similar = distance <= 1 - threshold + 1e-12
        colour, width = (style.RED, 1.8) if similar else (style.GREY, 1)
        ax.plot([start, 1 - distance, 1 - distance, end], [top, top, bottom, bottom], color=colour, linewidth=width)
        rows.append((top + bottom) / 2)
        joins.append(1 - distance)
    ax.axvline(threshold, color=style.INK, linestyle="--", linewidth=0.8)
    ax.set_xlim(1.02, 0)
    style.label(ax, title, x="absolute Spearman correlation")
    return ax
