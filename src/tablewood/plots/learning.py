"""A net's loss by epoch, and by learning rate."""

from typing import Any

import numpy as np

from tablewood.plots import style


def draw_epochs(ax: Any, losses: np.ndarray, kept: int, title: str, measure: str) -> style.Axes:
    """`losses` has a row for each epoch: on the training rows, and on the held-out ones."""
    ax, epochs = style.axes(ax), np.arange(1, len(losses) + 1)
    marker = "o" if len(losses) <= 30 else None
    lines = ax.plot(epochs, losses[:, 0], color=style.BLUE, marker=marker, markersize=4)
    lines += ax.plot(epochs, losses[:, 1], color=style.ORANGE, marker=marker, markersize=4)
    lines.append(ax.axvline(kept, color=style.GREY, linestyle="--", linewidth=1))
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    style.plain_numbers(ax.yaxis)
    style.legend(ax, lines, ["training rows", "held-out rows", f"kept: epoch {kept}"], loc="upper center")
    style.label(ax, title, "epoch", measure)
    return ax


def draw_rates(
    ax: Any, rates: np.ndarray, losses: np.ndarray, suggestion: float, title: str, measure: str
) -> style.Axes:
    ax = style.axes(ax)
    ax.plot(rates, losses, color=style.BLUE)
    mark = ax.axvline(suggestion, color=style.ORANGE, linestyle="--")
    ax.set_xscale("log")
    if (fall := losses[0] - losses.min()) > 0:  # the last losses would flatten all the rest
        ax.set_ylim(losses.min() - 0.1 * fall, losses[0] + 0.6 * fall)
    for axis in (ax.xaxis, ax.yaxis):
        style.plain_numbers(axis)
    style.legend(ax, [mark], [f"suggested: {suggestion:g}"], loc="lower left")
    style.label(ax, title, "learning rate", measure)
    return ax
