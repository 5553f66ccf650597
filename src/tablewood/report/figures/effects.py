"""How one column acts on the prediction, and how two act together."""

from dataclasses import replace

import numpy as np

from tablewood.explain.dependence.curve import Dependence
from tablewood.explain.dependence.labels import Points, Quantity
from tablewood.explain.dependence.surface import Surface
from tablewood.explain.wording import count
from tablewood.report.charts.kinds import TONES, Figure
from tablewood.report.figures.curves import MOST_LEVELS, Curves
from tablewood.report.words import MINUS, Units, name

_SINGLE_ROWS = 40
_CLASSES_DRAWN = 3
_STEADY = 0.8  # a curve rises or falls where its ends are this share of its whole range apart


def effect_figure(dependence: Dependence, units: Units, in_logs: bool) -> Figure:
    """Of many classes, those whose probability moves most are drawn, with single rows for the first."""
    average, lines, quantity = dependence.average, dependence.lines, dependence.quantity
    bold, names, title = average[None], ["average"], name(quantity)
    if average.ndim > 1 and quantity.classes:
        moved = _most_moved(average, dependence.counts)[:_CLASSES_DRAWN]
        bold, lines, title = average.T[moved], lines[..., moved[0]], "probability"
        names = [name(f"{quantity.target} = {quantity.classes[code]}") for code in moved]
        quantity = _of_class(quantity, moved[0])
    lines = lines[np.unique(np.linspace(0, len(lines) - 1, _SINGLE_ROWS).astype(int))]
    if not units.are_shares:
        lines = _levelled(lines, float(average.mean()), in_logs)
    curves = Curves(dependence.points, names, bold, lines, title, units)
    return Figure(name(dependence.column), _effect_in_words(curves, quantity), curves.chart())


def interaction_figure(surface: Surface, units: Units, in_logs: bool) -> Figure | None:
    """The first column's curve at a few values of the second. None where too few of their pairs occur."""
    average, counts, points, quantity = surface.average, surface.counts, surface.points, surface.quantity
    if average.ndim > 2:
        code = int(_most_moved(average.reshape(counts.size, -1), counts.ravel())[0])
        average, quantity = average[..., code], _of_class(quantity, code)
    first, second = ((one.ruler().is_scale, len(one.counts)) for one in points)
    if second > first:  # a scale, or else the column with more levels, runs along the chart
        average, counts, points = average.T, counts.T, points[::-1]
    along, across = points
    offered = _typical_points(across)
    # Where no row is like that, the model's answer is a guess, which is not drawn.
    bold = np.where(_occurring(counts[:, offered].T, along), average[:, offered].T, np.nan)
    every = Curves(along, [], bold, bold[:0], name(quantity), units)
    values = bold[:, every.shown]
    as_ratios = in_logs and not (values <= 0).any()  # where effects multiply, their amounts differ without interacting
    values = np.log(values) if as_ratios else values
    if (contrast := _widest_contrast(values)) is None:
        return None
    pair, (start, end) = contrast
    usable = np.flatnonzero((~np.isnan(bold)).sum(axis=1) > 1).tolist()
    drawn = sorted(list(dict.fromkeys([*pair, *usable]))[: len(TONES)], key=offered.__getitem__)
    labels, steps = across.ruler().labels, [name(along.ruler().labels[at]) for at in every.shown[[start, end]]]
    names = [f"{name(across.values.name)} = {name(labels[place])}" for place in offered]
    changes = [values[at, end] - values[at, start] for at in pair]
    sizes = [f"{np.expm1(one):+z,.1%}".replace("-", MINUS) if as_ratios else units.change(one) for one in changes]
    column = name(along.values.name)
    caption = (
        f"The effect of {column} depends on {name(across.values.name)}. As {column} goes from {steps[0]} to "
        f"{steps[1]}, the {name(quantity)} changes by {sizes[0]} where {names[pair[0]]}, and by {sizes[1]} where "
        f"{names[pair[1]]}. Only combinations that occur in the table are drawn."
    )
    curves = replace(every, names=[names[at] for at in drawn], bold=bold[drawn])
    title = f"Strongest interaction: {column} and {name(across.values.name)}"
    return Figure(title, caption, curves.chart())


def _widest_contrast(curves: np.ndarray) -> tuple[list[int], list[int]] | None:
    """The two curves that are least parallel, the steeper first, and the two points between which they are."""
    gaps = curves[:, None] - curves
    widening = np.nan_to_num(gaps[..., None] - gaps[..., None, :])
    if not widening.size or not widening.any():
        return None
    one, other, start, end = map(int, np.unravel_index(widening.argmax(), widening.shape))
    return sorted([one, other], key=lambda at: -abs(curves[at, end] - curves[at, start])), sorted([start, end])


def _levelled(lines: np.ndarray, level: float, in_logs: bool) -> np.ndarray:
    """Rows' amounts differ far more than one column moves them, so each line is brought to the average's level."""
    own = lines.mean(axis=1, keepdims=True)
    return lines / own * level if in_logs and lines.min() > 0 else lines - own + level


def _effect_in_words(curves: Curves, quantity: Quantity) -> str:
    ruler, curve, units, column = curves.points.ruler(), curves.bold[0], curves.units, name(curves.points.values.name)
    labels = [name(label) for label in ruler.labels]
    places = np.flatnonzero(~ruler.apart) if ruler.is_scale else curves.shown
    low, high, start, end = places[curve[places].argmin()], places[curve[places].argmax()], places[0], places[-1]
    subject = f"Other things equal, the {name(quantity)}"
    if units(curve[low]) == units(curve[high]):
        words = f"{subject} stays near {units(curve[low])} on average, whatever {column} is."
    elif ruler.is_scale and abs(curve[end] - curve[start]) >= _STEADY * (curve[high] - curve[low]):
        words = (
            f"{subject} {'rises' if curve[end] > curve[start] else 'falls'} from {units(curve[start])} to "
            f"{units(curve[end])} as {column} goes from {labels[start]} to {labels[end]}."
        )
    else:
        words = (
            f"{subject} is highest where {column} is {labels[high]} ({units(curve[high])}) and lowest where it is "
            f"{labels[low]} ({units(curve[low])})."
        )
    for place in np.flatnonzero(ruler.apart & ruler.is_scale):
        rows = count(int(curves.points.counts[place]), "row")
        words += f" Where {column} is {labels[place]} ({rows}), it is {units(curve[place])}."
    levels = len(labels) + curves.points.left_out
    return words + (
        f" The {len(places)} commonest of {levels:,} values are compared." if len(curves.shown) < levels else ""
    )


def _most_moved(average: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The classes of (points, classes), by how much their probability varies over the rows."""
    weights = counts / max(counts.sum(), 1)
    return np.argsort(-(weights @ np.square(average - weights @ average)), kind="stable")


def _of_class(quantity: Quantity, code: int) -> Quantity:
    return quantity._replace(classes=((quantity.classes or ())[code],))


def _typical_points(points: Points) -> np.ndarray:
    """A low, a middling and a high value of a scale, or the commonest levels, the commonest first."""
    if not points.ruler().is_scale or len(points.counts) <= len(TONES):
        return np.argsort(-points.counts, kind="stable")[:MOST_LEVELS]
    joined = np.flatnonzero(~points.apart)
    return joined[np.unique((np.array([0.1, 0.5, 0.9]) * (len(joined) - 1)).round().astype(int))]


def _occurring(counts: np.ndarray, along: Points) -> np.ndarray:
    """On a scale, a point between two that occur counts too."""
    occurs = counts > 0
    if not along.ruler().is_scale:
        return occurs
    joined = occurs & ~along.apart
    return occurs | (np.maximum.accumulate(joined, axis=1) & np.maximum.accumulate(joined[:, ::-1], axis=1)[:, ::-1])
