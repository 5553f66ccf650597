"""How well a model does: its errors, its confusions, and the worth of its probabilities."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, NullFormatter

from tablewood.plots import style
from tablewood.plots.points import draw_points, trend

_MOST_VERTICES = 2_000


def draw_errors(
    ax: Any, truth: np.ndarray, predicted: np.ndarray, as_residuals: bool, in_logs: bool, target: str, rows: str
) -> style.Axes:
    """With `in_logs`, errors are ratios, on logarithmic axes."""
    ax = style.axes(ax)
    in_logs = in_logs and min(truth.min(), predicted.min()) > 0
    up, name = truth, f"actual {target}"
    if as_residuals:
        up, name = (truth / predicted, "actual / predicted") if in_logs else (truth - predicted, "actual - predicted")
    sampled = draw_points(ax, predicted, up)
    means = np.exp(trend(np.log(predicted), np.log(up))) if in_logs else trend(predicted, up)
    ends = np.array([predicted.min(), predicted.max()])
    lines = ax.plot(ends, np.full(2, float(in_logs)) if as_residuals else ends, color=style.INK, linewidth=1)
    lines += ax.plot(*means, color=style.ORANGE, linewidth=2)
    if in_logs:
        ax.set(xscale="log", yscale="log")
    for axis in (ax.xaxis, ax.yaxis):
        if in_logs:
            low, high = axis.get_view_interval()
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 2_000 * low else (1,)))
            axis.set_minor_formatter(NullFormatter())
        style.plain_numbers(axis)
    style.legend(ax, lines, ["no error", "mean"], loc="upper left")
    style.label(ax, f"{target}: errors on {rows}{sampled}", f"predicted {target}", name)
    return ax


def draw_confusion(ax: Any, counts: np.ndarray, labels: Sequence[str], target: str, rows: str) -> style.Axes:
    """A cell is shaded by its share of the actual class, so that rare classes can be read too."""
    size, texts = len(labels), style.short_labels(labels, 24)
    longest = max(map(len, texts))
    side = max(3.6, 1.2 + 0.3 * size) + 0.05 * longest
    ax = style.axes(ax, max(side + 0.4, 5.6), side)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), number in np.ndenumerate(counts):
        if number or size <= 6:
            text = f"{number:,.0f}\n{shares[row, column]:.0%}" if size <= 6 else f"{number:.0f}"
            colour = "white" if shares[row, column] > 0.55 else style.INK
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=9 if size <= 10 else 6.5)
    slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if longest * size > 50 and longest > 3 else {}
    ax.set_xticks(range(size), texts, **slant)
    ax.set_yticks(range(size), texts)
    style.label(ax, f"{target}: {rows}", "predicted", "actual")
    return ax


def draw_roc(ax: Any, curves: Mapping[str, tuple[np.ndarray, np.ndarray]], title: str) -> style.Axes:
    ax, lines = _unit_square(ax), []
    for (false, true), colour in zip(curves.values(), style.COLOURS, strict=False):
        # Evenly along the curve's length, so that thinning moves it by less than a pixel.
        kept = np.unique(np.searchsorted(false + true, np.linspace(0, 2, _MOST_VERTICES))).clip(max=len(true) - 1)
        kept = np.union1d(kept, np.maximum(kept - 1, 0))
        lines += ax.plot(false[kept], true[kept], color=colour)
    style.legend(ax, lines, curves, loc="lower right")
    style.label(ax, title, "false positive rate", "true positive rate")
    return ax


def draw_calibration(
    ax: Any, predicted: np.ndarray, observed: np.ndarray, counts: np.ndarray, event: str, rows: str
) -> style.Axes:
    ax = _unit_square(ax)
    # Two standard errors: where the points would lie if the probabilities were right.
    reach = 2 * np.sqrt(predicted * (1 - predicted) / counts)
    bands = ax.vlines(predicted, predicted - reach, predicted + reach, color=style.PALE, linewidth=6)
    (line,) = ax.plot(predicted, observed, "o-", color=style.BLUE)
    style.legend(ax, [line, bands], ["observed", "range expected by chance"], loc="upper left")
    style.label(ax, f"Calibration on {rows}", f"predicted probability that {event}", "observed rate")
    return ax


def draw_error_by_trees(ax: Any, scores: np.ndarray, title: str, measure: str) -> style.Axes:
    ax = style.axes(ax)
    ax.plot(np.arange(1, len(scores) + 1), scores, color=style.BLUE)
    ax.locator_params(axis="x", integer=True)
    style.plain_numbers(ax.yaxis)
    style.label(ax, title, "number of trees", measure)
    return ax


def _unit_square(ax: Any) -> style.Axes:
    ax = style.axes(ax, 6.4, 5.2)
    ax.plot([0, 1], [0, 1], color=style.GREY, linestyle="--", linewidth=1)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax
