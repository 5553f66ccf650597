"""One prediction, step by step from its baseline."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tablewood.plots import style


def waterfall(
    ax: Any, labels: Sequence[tuple[str, str]], totals: np.ndarray, texts: Sequence[str], title: str, axis: str
) -> style.Axes:
    """Step i, labelled by a name and maybe a value, goes from `totals[i]` to the next.

    `texts` are for the baseline, each step and the prediction.
    """
    rows = np.arange(len(labels) + 2)
    ax = style.row_axes(ax, rows.tolist(), width=8.0)
    names = style.short_labels([name for name, _ in labels], 28)
    named = [
        f"{name} = {style.short(value, 26)}" if value else name for name, (_, value) in zip(names, labels, strict=True)
    ]
    ax.set_yticks(rows, ["baseline", *named, "prediction"])
    steps = np.diff(totals)
    ax.barh(rows[1:-1], steps, 0.62, totals[:-1], color=[style.RED if step > 0 else style.BLUE for step in steps])
    ax.vlines(totals, rows[:-1], rows[1:], color=style.GREY, linewidth=0.7, zorder=0)
    ax.scatter(totals[[0, -1]], rows[[0, -1]], s=28, color=style.INK, zorder=3)
    ends = [totals[0], *np.maximum(totals[:-1], totals[1:]), totals[-1]]
    for row, end, text in zip(rows, ends, texts, strict=True):
        weight = "bold" if row in (0, rows[-1]) else "normal"
        placing: Any = {"xytext": (6, 0), "textcoords": "offset points", "va": "center"}
        ax.annotate(text, (end, row), fontsize=style.FONT_SIZE, color=style.INK, fontweight=weight, **placing)
    span = np.ptp(totals) or abs(totals[0]) or 1.0
    ax.set_xlim(totals.min() - 0.04 * span, totals.max() + 0.18 * span)
    ax.locator_params(axis="x", nbins=6)
    style.plain_numbers(ax.xaxis)
    style.label(ax, title, axis)
    return ax
