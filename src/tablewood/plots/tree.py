"""A tree drawn from left to right, which leaves room for long conditions. Data units are inches on a new figure."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.patches import Rectangle

from tablewood.plots import style

_WIDTH, _BETWEEN, _MARGIN = 2.15, 0.3, 0.07
_LINE, _CLOUD = 0.135, 0.72
_CHARACTERS, _MOST_LINES = 34, 4


class Cloud(NamedTuple):
    """A node's rows."""

    x: np.ndarray | None  # what the node splits, with NaN for a gap; None where it is not split
    y: np.ndarray  # amounts or class codes
    threshold: float
    gaps_right: bool
    labels: tuple[str, str, str]  # under the left end, the middle and the right end


class Box(NamedTuple):
    depth: int
    condition: str
    lines: list[str]
    cloud: Cloud | None


def draw_tree(ax: Any, boxes: Sequence[Box], title: str, target: str, classes: np.ndarray | None) -> style.Axes:
    """`boxes` lists each node before its children."""
    conditions = [textwrap.wrap(box.condition, _CHARACTERS, max_lines=_MOST_LINES, placeholder="…") for box in boxes]
    clouds = [box.cloud for box in boxes if box.cloud]
    height = (max(map(len, conditions)) + 2) * _LINE + 2 * _MARGIN + _CLOUD * bool(clouds)
    parents, rows = _arrange([box.depth for box in boxes])
    lefts, tops = np.array([box.depth for box in boxes]) * (_WIDTH + _BETWEEN), rows * (height + 0.1)
    across, down = lefts.max() + _WIDTH, tops.max() + height
    ax = style.axes(ax, across + 0.2, down + 0.75)
    ax.set(xlim=(-0.02, across + 0.02), ylim=(down + 0.02, -0.02))
    ax.set_axis_off()
    room = ax.get_position().size * ax.figure.bbox.size / ax.figure.dpi
    size = 7.5 * min(1.0, 1.3 * room[0] / across, 1.3 * room[1] / down)  # on the user's axes, text shrinks to fit
    targets = np.concatenate([cloud.y for cloud in clouds] or [np.empty(0)])
    span = (-0.5, len(classes) - 0.5) if classes is not None else _span(targets)

    for index, (box, left, top) in enumerate(zip(boxes, lefts, tops, strict=True)):
        is_end = index not in parents
        ax.add_patch(Rectangle((left, top), _WIDTH, height, fc="#F1F6FA" if is_end else "white", ec=style.GREY, lw=0.7))
        if (parent := parents[index]) >= 0:
            xs = left - _BETWEEN * np.array([1, 0.5, 0.5, 0])
            ax.plot(xs, np.repeat(tops[[parent, index]], 2) + height / 2, color=style.GREY, linewidth=0.8)
        lines = [style.literal(line) for line in conditions[index]] + [style.short(line) for line in box.lines]
        for number, line in enumerate(lines):
            colour = style.BLUE if number < len(conditions[index]) else style.INK
            ax.text(left + _MARGIN, top + _MARGIN + (number + 0.8) * _LINE, line, fontsize=size, color=colour)
        if box.cloud:
            _draw_cloud(ax, box.cloud, left, top + height - _MARGIN, span, classes is not None, size - 1)

    style.label(ax, title)
    if clouds and classes is None:
        caption = f"Dots: {target}, from {span[0]:,.6g} up to {span[1]:,.6g}, against the column that is split."
        ax.annotate(style.literal(caption), (0, 0), (0, -12), "axes fraction", "offset points", fontsize=size)
    elif clouds and classes is not None and len(classes) <= len(style.COLOURS):
        dots = [ax.plot([], [], "o", color=colour, markersize=4)[0] for colour in style.COLOURS[: len(classes)]]
        style.legend(ax, dots, classes, loc="upper left", bbox_to_anchor=(0, 0), ncols=4, borderaxespad=0)
    return ax


def _arrange(depths: list[int]) -> tuple[list[int], np.ndarray]:
    """Each node's parent, and its row: ends take whole rows, and a parent stands between its children."""
    parents, latest = [], {-1: -1}
    for index, depth in enumerate(depths):
        parents.append(latest[depth - 1])
        latest[depth] = index
    is_end = ~np.isin(np.arange(len(depths)), parents)
    rows = (np.cumsum(is_end) - 1.0) * is_end
    for index in range(len(depths) - 1, 0, -1):
        rows[parents[index]] += rows[index] / 2
    return parents, rows


def _span(values: np.ndarray) -> tuple[float, float]:
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
    return (low, high) if low < high else (low - 1, high + 1)


def _draw_cloud(
    ax: style.Axes, cloud: Cloud, left: float, bottom: float, span: tuple[float, float], coded: bool, size: float
) -> None:
    jitter = np.random.default_rng(0).uniform(-0.5, 0.5, (2, len(cloud.y)))
    start, width, floor, height = left + _MARGIN, _WIDTH - 2 * _MARGIN, bottom - _LINE, _CLOUD - _LINE - 0.08
    across = 0.5 + 0.9 * jitter[0]
    if cloud.x is not None:
        low, high = _span(cloud.x)
        # Gaps stand apart, at the end that they go to. Rows with the same value are spread, so that they show.
        gap, spread = float(cloud.gaps_right), 0.06 if len(np.unique(cloud.x)) < 12 else 0.0
        places = np.append(cloud.x.astype(float), cloud.threshold)
        places = 0.5 + 0.82 * (np.clip((places - low) / (high - low), -0.04, 1.04) - 0.5)
        across = np.where(np.isnan(cloud.x), gap + 0.03 * jitter[0], places[:-1] + spread * jitter[0])
        ax.plot([start + width * places[-1]] * 2, [floor, floor - height], color=style.INK, linewidth=0.8)
    up = (cloud.y + 0.7 * jitter[1] * coded - span[0]) / (span[1] - span[0])
    colours: Any = np.take(style.COLOURS, cloud.y.astype(int), mode="wrap") if coded else style.BLUE
    ax.scatter(start + width * across, floor - height * up, s=3, c=colours, alpha=0.55, linewidths=0)
    room = max(8, 36 - 2 * max(len(cloud.labels[0]), len(cloud.labels[2])))
    for text, place, side in zip(cloud.labels, (0, 0.5, 1), ("left", "center", "right"), strict=True):
        ax.text(start + width * place, bottom, style.short(text, room + 4), ha=side, fontsize=size, color=style.GREY)
