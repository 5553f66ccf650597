"""A cloud of rows, and the trend through it."""

from typing import Any

import numpy as np

from tablewood.plots import style

MOST_POINTS = 5_000
_TREND_BINS = 30


def draw_points(ax: style.Axes, x: np.ndarray, y: np.ndarray) -> str:
    """Returns words for the title, which say so where the rows were sampled."""
    rows: Any = slice(None)
    if len(x) > MOST_POINTS:  # the extremes are kept, since they are what a reader looks for
        sample = np.random.default_rng(0).choice(len(x), MOST_POINTS - 4, replace=False)
        rows = np.append(sample, [x.argmin(), x.argmax(), y.argmin(), y.argmax()])
    alpha = 0.6 if len(x) < 500 else 0.25
    ax.scatter(x[rows], y[rows], s=9, color=style.BLUE, alpha=alpha, linewidths=0, rasterized=True)
    return f"; {MOST_POINTS:,} drawn" if len(x) > MOST_POINTS else ""


def trend(x: np.ndarray, *values: np.ndarray) -> list[np.ndarray]:
    """The mean of x and of each of `values`, in bins of about equal numbers of rows. Equal x share a bin."""
    numbers = x.astype(np.float64)
    size = int(np.clip(len(x) ** 0.5 / 2, 1, _TREND_BINS))
    edges = np.unique(np.quantile(numbers, np.linspace(0, 1, size + 1)[1:-1], method="lower"))
    bins = np.searchsorted(edges, numbers)
    rows = np.bincount(bins)
    means = (
        np.bincount(bins, part)[rows > 0] / rows[rows > 0]
        for part in (numbers, *(one.astype(np.float64) for one in values))
    )
    pairs = zip(means, (x, *values), strict=True)
    return [mean.astype(np.int64).astype(part.dtype) if part.dtype.kind == "M" else mean for mean, part in pairs]
