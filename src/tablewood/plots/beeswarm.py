"""A dot for each row and column, at that column's effect on that row."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from tablewood.plots import style

_SHADES = LinearSegmentedColormap.from_list("low to high", [style.BLUE, "#CC79A7", style.RED])
_BINS = 150
_FACTORS = np.array([1.1, 1.25, 1.5, 2, 3, 5, 10, 100, 1000])


class Swarm(NamedTuple):
    name: str
    effects: np.ndarray
    gaps: np.ndarray
    shades: np.ndarray | None  # from 0 for the lowest value to 1 for the highest; None for labels
    ends: tuple[str, str] | None = None  # the labels with the lowest and the highest effect


def beeswarm(ax: Any, swarms: Sequence[Swarm], title: str, axis: str, as_factors: bool) -> style.Axes:
    """With `as_factors`, the effects are logarithms, and the axis shows the factors."""
    ax = style.row_axes(style.axes(ax, 8.5, 1.8 + 0.36 * max(len(swarms), 3)), [swarm.name for swarm in swarms] or [""])
    every = np.concatenate([[0.0], *(swarm.effects for swarm in swarms)])
    span = np.ptp(every) or 1.0
    for row, swarm in enumerate(swarms):
        colours = np.tile(to_rgba(style.GREEN), (len(swarm.gaps), 1)) if swarm.shades is None else _SHADES(swarm.shades)
        colours[swarm.gaps] = to_rgba(style.GREY)
        ax.scatter(swarm.effects, row + _heights(swarm.effects / span), s=6, c=colours, linewidths=0, rasterized=True)
        for text, end, way in zip(swarm.ends or (), (swarm.effects.min(), swarm.effects.max()), (-1, 1), strict=False):
            placing: Any = {"xytext": (4 * way, 0), "textcoords": "offset points", "ha": "left" if way > 0 else "right"}
            ax.annotate(style.short(text, 18), (end, row), va="center", fontsize=style.FONT_SIZE - 2, **placing)
    margin = (0.25 if any(swarm.ends for swarm in swarms) else 0.04) * span
    ax.set_xlim(every.min() - margin, every.max() + margin)
    ax.axvline(0, color=style.GREY, linewidth=0.7, zorder=0)
    style.plain_numbers(ax.xaxis)
    if as_factors:
        _factor_ticks(ax)
    style.label(ax, title, axis)
    _key(ax, swarms)
    return ax


def _heights(positions: np.ndarray) -> np.ndarray:
    """Dots in one narrow bin stack up on both sides of their row, so the swarm's width shows the density."""
    bins = np.round(positions * _BINS)
    order = np.argsort(bins, kind="stable")
    places = np.empty(len(bins))
    places[order] = np.arange(len(bins)) - np.searchsorted(bins[order], bins[order])
    return np.ceil(places / 2) * (-1) ** places * 0.8 / max(places.max(), 10)


def _factor_ticks(ax: style.Axes) -> None:
    low, high = np.exp(ax.get_xlim())
    if high / low < 3:
        factors = np.asarray(MaxNLocator(7).tick_values(low, high))
    else:
        above = _FACTORS[np.log(_FACTORS) > np.log(high / low) / 12]
        factors = np.concatenate((np.round(1 / above, 3), [1], above))
    factors = factors[(factors >= low) & (factors <= high)]
    ax.set_xticks(np.log(factors), [f"\N{MULTIPLICATION SIGN}{factor:g}" for factor in factors])


def _key(ax: style.Axes, swarms: Sequence[Swarm]) -> None:
    kinds: dict[str, tuple[Any, bool]] = {
        "low value": (_SHADES(0.0), any(swarm.shades is not None for swarm in swarms)),
        "high value": (_SHADES(1.0), any(swarm.shades is not None for swarm in swarms)),
        "label": (style.GREEN, any(swarm.shades is None for swarm in swarms)),
        "missing": (style.GREY, any(swarm.gaps.any() for swarm in swarms)),
    }
    dots = {
        name: Line2D([], [], color=colour, marker="o", linestyle="") for name, (colour, used) in kinds.items() if used
    }
    style.legend(ax, list(dots.values()), dots, loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0.1)
