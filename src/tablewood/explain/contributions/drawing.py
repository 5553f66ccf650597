"""Contributions as the arrays and labels of a waterfall or a beeswarm."""

from typing import Any

import numpy as np
import polars as pl

from tablewood.explain.contributions.result import Contributions, value_in_words
from tablewood.explain.wording import count, figure
from tablewood.models.links import finish
from tablewood.plots.beeswarm import Swarm, beeswarm
from tablewood.plots.style import Axes
from tablewood.plots.waterfall import waterfall

_MOST_DOTS = 1000  # per column


def draw(result: Contributions, ax: Any, label: Any, top: int) -> Axes:
    name, baseline, values, prediction = result.of_class(label)
    sizes = np.abs(values).mean(axis=0)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    if len(values) == 1:
        return _draw_row(result, ax, name, baseline, values[0], prediction[0], order, top)
    rows = np.sort(np.random.default_rng(0).permutation(len(values))[:_MOST_DOTS])
    swarms = [_swarm(result.data[result.columns[at]].gather(rows), values[rows, at]) for at in order[:top]]
    some = f"{len(rows):,} of " if len(rows) < len(values) else ""
    axis = f"factor on {'1 + ' * (result.scale == 'log1p')}{name}" if result.are_factors else f"change in {name}"
    title = f"What moves {name}, in {some}{count(len(values), 'row')}"
    return beeswarm(ax, swarms, title, axis + " (approximate)" * result.approximate, result.are_factors)


def _draw_row(
    result: Contributions,
    ax: Any,
    name: str,
    baseline: float,
    values: np.ndarray,
    prediction: float,
    order: np.ndarray,
    top: int,
) -> Axes:
    shown, rest, cells = order[:top], order[top:], result.data.row(0)
    labels = [(result.columns[at], value_in_words(cells[at])) for at in shown]
    steps = values[shown]
    if len(rest):
        labels.append((count(len(rest), "other column"), ""))
        steps = np.append(steps, values[rest].sum())
    totals = baseline + np.append(0, steps.cumsum())
    if result.are_factors:
        # Our models of a logged target predict nothing below zero, though their sum may go there.
        totals = np.append(finish(totals[:-1, None], result.scale), prediction)
        texts = [f"\N{MULTIPLICATION SIGN}{np.exp(step):.3f}" for step in steps]
    else:
        texts = [("+" if step > 0 else "") + figure(step) for step in steps]
    end = figure(totals[-1]) + (f" (probability {figure(prediction)})" if result.scale == "log-odds" else "")
    axis = f"{name}; the factors multiply 1 + {name}" if result.scale == "log1p" else name
    axis += " (the steps are approximate)" * result.approximate
    return waterfall(ax, labels, totals, [figure(totals[0]), *texts, end], f"Why the model gives {end}", axis)


def _swarm(column: pl.Series, effects: np.ndarray) -> Swarm:
    gaps = column.is_null().to_numpy()
    if column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == pl.Boolean:
        # By rank, so that a placeholder or an outlier does not take all the colours.
        ranks = column.rank().cast(pl.Float64).to_numpy()
        known = ranks[~gaps]
        shades = (ranks - known.min()) / (np.ptp(known) or 1) if len(known) else ranks
        return Swarm(column.name, effects, gaps, shades)
    lowest, highest = (value_in_words(column[int(row)]) for row in (effects.argmin(), effects.argmax()))
    return Swarm(column.name, effects, gaps, None, (lowest, highest))
