"""The one style of every plot. It is set on each axes, so the user's rcParams stay as they are."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes as Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter

from tablewood.errors import TablewoodError

# Okabe and Ito's colours, which stay apart under every common colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
COLOURS = (BLUE, ORANGE, GREEN, RED, "#CC79A7", "#56B4E9", "#F0E442", "#555555")
INK, GREY, PALE = "#222222", "#8A8A8A", "#DDDDDD"
SEQUENTIAL, DIVERGING = "cividis", "RdBu_r"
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
    """The user's text on one line, ready to draw. The middle goes, since long names tend to differ at the end."""
    line = " ".join(str(text).split())
    if len(line) > width:
        tail = (width - 1) // 2
        head_end, tail_start = width - 1 - tail, len(line) - tail
        # Half a number would read as another number.
        numbers = [found.span() for found in re.finditer(r"\d[\d.,]{1,10}", line)]
        head_end = next((start for start, end in numbers if start < head_end < end), head_end)
        tail_start = next((start for start, end in numbers if start < tail_start < end), tail_start)
        line = f"{line[:head_end]}…{line[tail_start:]}" if head_end < tail_start else line
    return literal(line)


def short_labels(labels: Iterable[object], width: int = 36) -> list[str]:
    """As `short`, but given more room where two labels would come out the same."""
    texts = [str(label) for label in labels]
    shortened = [short(text, width) for text in texts]
    if len(set(shortened)) < len(set(texts)) and width < 60:
        return short_labels(texts, width + 12)
    return shortened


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
