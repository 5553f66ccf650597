"""Which inputs each feature gives a net. The numbers were chosen on validation rows."""

from collections import defaultdict
from itertools import pairwise
from typing import Any

import numpy as np

from tablewood.engine.perceptrons.finding import find
from tablewood.models.job import Rows
from tablewood.models.neural.inputs import REACH, Inputs, scaled
from tablewood.table.encoders.text import TARGET_MEANS
from tablewood.table.schema import Schema

_OFFSET_ROWS = 2_000
_MOST_FLAGS = 8  # text of more levels is embedded
_LEVEL_ROWS = 5  # rarer levels share one embedding
_MOST_LEVELS, _ALL_LEVELS = 5_000, 40_000  # embeddings for one feature, and for all
_RAMPS, _ALL_RAMPS = 8, 512  # for one number, and for all
_RAMP_RISE = 0.4
_NO_RAMPS = ("code", "count", *TARGET_MEANS, "day", "week", "day_of_year")  # the last would only memorise dates
_LEAST_RAMP = 1e-6
_MAY_BE_CODES = ("value", "hour")
_JAGGED_VALUES = 16  # fewer are told apart well enough by their ramps
_JAGGED_OVER_CHANCE, _JAGGED_SHARE = 6.0, 0.01


def choose_inputs(rows: Rows, schema: Schema | None, n_classes: int) -> Inputs:
    """Text gets a flag for each level, or an embedding. A number gets itself, ramps between its quantiles, a flag
    for its gaps, and an embedding too if it behaves like a code."""
    matrix, found = rows.matrix, defaultdict[str, list[Any]](list)
    parts = ["value"] * matrix.shape[1] if schema is None else [feature.part for feature in schema.features]
    columns = range(len(parts)) if schema is None else [feature.column for feature in schema.features]
    is_plain = [part not in _NO_RAMPS for part in parts]
    n_ramps = min(_RAMPS, _ALL_RAMPS // max(sum(is_plain), 1))
    least = min(_LEVEL_ROWS, 2 + len(matrix) // 200)
    flagged, levels = set(), {}
    for feature, (column, part) in enumerate(zip(columns, parts, strict=True)):
        if column in flagged:  # flags say all that the levels' means do
            continue
        cells = matrix[:, feature].astype(np.float64)
        values, counts = np.unique(cells[np.isfinite(cells)], return_counts=True)
        if part == "code":
            if len(values) <= _MOST_FLAGS:
                found["flags"] += [feature] * len(values)
                found["flag_values"] += values.tolist()
                flagged.add(column)
            elif counts.max() >= least:
                levels[feature] = values, counts
        else:
            _add_number(found, feature, cells, values, counts, n_ramps if is_plain[feature] else 0)
            if part in _MAY_BE_CODES and _is_jagged(cells, values[counts >= least], rows.values, n_classes):
                levels[feature] = values, counts
    for feature, (values, counts) in levels.items():
        commonest = np.argsort(-counts, kind="stable")[: max(2, min(_MOST_LEVELS, _ALL_LEVELS // len(levels)))]
        kept = np.sort(values[commonest[counts[commonest] >= least]])
        _add(found, lookups=feature, lookup_sizes=len(kept))
        found["lookup_values"] += kept.tolist()

    found["offsets"] = [0.0] * (len(found["ramps"]) + len(found["flags"]) + len(found["gaps"]))
    inputs = Inputs.from_lists(found)
    some = np.random.default_rng(0).choice(len(matrix), min(len(matrix), _OFFSET_ROWS), replace=False)
    return inputs._replace(offsets=inputs.dense(matrix[some]).mean(axis=1))


def _add_number(
    found: dict[str, list[Any]], feature: int, cells: np.ndarray, values: np.ndarray, counts: np.ndarray, n_ramps: int
) -> None:
    if np.isnan(cells).any():
        found["gaps"].append(feature)
    if len(values) == 1 and np.isinf(cells).any():  # clipping would make them all one
        _add(found, flags=feature, flag_values=values[0])
    if len(values) < 2:
        return
    ends = np.array([values[0], values[-1], *_centre_and_spread(values, counts)])
    position = len(found["numbers"])
    _add(found, numbers=feature, **dict(zip(("lows", "highs", "centres", "spreads"), ends, strict=True)))
    _add(found, ramps=position, starts=-REACH, ends=REACH, gains=1.0)
    if n_ramps > 1 and len(values) > 2:
        shares = counts.astype(np.float64)
        for _ in range(5):  # one very common value must not take most of the knots
            shares = np.minimum(shares, shares.sum() / n_ramps)
        places = np.searchsorted(np.cumsum(shares), np.arange(1, n_ramps) / n_ramps * shares.sum())
        knots = scaled(values[np.unique([0, *places, len(values) - 1])], *ends)
        for start, end in pairwise(knots):
            if end - start > _LEAST_RAMP:
                _add(found, ramps=position, starts=start, ends=end, gains=_RAMP_RISE / (end - start))


def _centre_and_spread(values: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """The median, and a standard deviation that neither a few outliers nor one very common value can spoil."""
    shares = np.cumsum(counts) / counts.sum()
    low, first, centre, third, high = values[np.searchsorted(shares, [0.01, 0.25, 0.5, 0.75, 0.99])]
    if low == high:
        return centre, max(values[-1] / 4 - values[0] / 4, np.finfo(float).tiny)
    unit = max(abs(low), abs(high))  # squares must not overflow
    inner = np.clip(values, low, high) / unit
    deviation = np.average((inner - np.average(inner, weights=counts)) ** 2, weights=counts) ** 0.5
    spread = max((third / unit - first / unit) / 1.35, deviation / 2)
    return centre, max(min(spread, 1.0) * unit, np.finfo(float).tiny)


def _is_jagged(cells: np.ndarray, repeated: np.ndarray, target: np.ndarray, n_classes: int) -> bool:
    """Whether the mean target at each value departs from that at its neighbours, as it does for a product number.

    It must do so by far more than chance, and by a real share of the target's variance, which a smooth curve does not.
    """
    if len(repeated) <= _JAGGED_VALUES:
        return False
    places = find(repeated, cells)
    among = places >= 0
    places, target = places[among], target[among]
    sizes = np.bincount(places)
    if n_classes > 2:
        width = min(n_classes, 32)  # pooling classes keeps the table small
        cells = np.bincount(places * width + target.astype(np.intp) % width, minlength=len(sizes) * width)
        means = cells.reshape(-1, width) / sizes[:, None]
        square = 1.0
    else:
        target = target - target.mean()
        means, square = (np.bincount(places, target) / sizes)[:, None], (target**2).mean()
    variance = square - (np.average(means, axis=0, weights=sizes) ** 2).sum()
    noise = (square * len(places) - sizes @ (means**2).sum(axis=1)) / (len(places) - len(sizes))
    bumps = ((means[1:-1] - (means[:-2] + means[2:]) / 2) ** 2).sum(axis=1)
    by_chance = 1 / sizes[1:-1] + (1 / sizes[:-2] + 1 / sizes[2:]) / 4
    return bool((bumps / by_chance).mean() > _JAGGED_OVER_CHANCE * noise and bumps.mean() > _JAGGED_SHARE * variance)


def _add(found: dict[str, list[Any]], **entry: Any) -> None:
    for name, value in entry.items():
        found[name].append(value)
