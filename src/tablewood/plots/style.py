"""The one style of every plot. It is set on each axes, so the user's rcParams stay as they are."""

from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes as Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter

from tablewood.errors import TablewoodError
from tablewood.plots.colours import BLUE as BLUE
from tablewood.plots.colours import COLOURS as COLOURS
from tablewood.plots.colours import GREEN as GREEN
from tablewood.plots.colours import GREY as GREY
from tablewood.plots.colours import INK as INK
from tablewood.plots.colours import ORANGE as ORANGE
from tablewood.plots.colours import PALE as PALE
from tablewood.plots.colours import RED as RED
from tablewood.plots.shortening import shorten, shorten_apart

SEQUENTIAL = "cividis"
FONT_SIZE = 9


def axes(ax: Any = None, width: float = 7.0, height: float = 4.2) -> Axes:
    """`ax`, or the axes of a new figure of that size in inches, in our style."""
    if ax is None:
        _, ax = plt.subplots(figsize=(width, height), layout="constrained")
    elif not isinstance(ax, Axes):
        raise TablewoodError(f"ax= takes one Matplotlib Axes, or None for a new figure, not {ax!r:.60}.")
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=INK, labelsize=FONT_SIZE)
    ax.set_axisbelow(True)
    return ax


def row_axes(ax: Any, labels: Sequence[object], width: float = 7.0) -> Axes:
    """Axes with one labelled row for each of `labels`, at y = 0, 1, ... from the top."""
    ax = axes(ax, width, 1.3 + 0.25 * max(len(labels), 3))
    ax.set_yticks(np.arange(len(labels)), short_labels(labels))
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    return ax


def literal(text: object) -> str:
    """Matplotlib reads what stands between dollar signs as a formula, unless they are escaped."""
    return str(text).replace("$", r"\$")


def short(text: object, width: int = 36) -> str:
    """The user's text on one line, ready to draw."""
    return literal(shorten(text, width))


def short_labels(labels: Iterable[object], width: int = 36) -> list[str]:
    return [literal(label) for label in shorten_apart(labels, width)]


def label(ax: Axes, title: str | None = None, x: str | None = None, y: str | None = None) -> None:
    if title is not None:
        ax.set_title(short(title, 140), loc="left", fontsize=FONT_SIZE + 2, color=INK, wrap=True)
    if x is not None:
        ax.set_xlabel(short(x, 90), fontsize=FONT_SIZE, color=INK)
    if y is not None:
        ax.set_ylabel(short(y, 50), fontsize=FONT_SIZE, color=INK)


def legend(ax: Axes, handles: Sequence[Any], labels: Iterable[object], **placing: Any) -> None:
    """Labels are passed here, not to the artists, because Matplotlib would hide one that starts with an underscore."""
    ax.legend(handles, short_labels(labels), frameon=False, fontsize=FONT_SIZE, **placing)


def plain_numbers(axis: Axis) -> None:
    """Ticks such as 120,000 and 1995, with no offset or power of ten in the corner."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value, np.abs(axis.get_view_interval()).max())))


def _tick(value: float, largest: float) -> str:
    if abs(value) < 1e-12 * largest:  # rounding error around zero
        return "0"
    return f"{value:,.12g}" if largest >= 10_000 else f"{value:.12g}"
