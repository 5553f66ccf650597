"""A model's raw outputs for a changed matrix. Trees take detours; a net is asked about every changed row."""

from collections.abc import Sequence
from math import prod

import numpy as np

from tablewood.engine.detour.swap import swap
from tablewood.engine.detour.sweep import Axis, sweep
from tablewood.explain.changes.sampling import CELLS
from tablewood.explain.mixture import Mixture, Part
from tablewood.threads import blocks

Groups = Sequence[Sequence[int]]


def swapped(
    mixture: Mixture,
    matrix: np.ndarray,
    others: Sequence[np.ndarray],
    groups: Groups,
    wanted: np.ndarray | None = None,
    only: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """As the engine's `swap`. `wanted` and `only` are for a model that is one ensemble."""
    found = [
        swap(part.trees, matrix, others, groups, wanted, only) if part.trees else _swap(part, matrix, others, groups)
        for part in mixture.parts
    ]
    own, changed = (mixture.mix(raws) for raws in zip(*found, strict=True))
    if mixture.trend is None:
        return own, changed
    feature = mixture.trend.feature
    times, donated = matrix[:, feature], np.array([other[:, feature] for other in others]).T
    is_swapped = np.array([feature in group for group in groups])[:, None, None]
    return mixture.with_trend(own, times), mixture.with_trend(changed, np.where(is_swapped, donated, times[:, None]))


def swept(mixture: Mixture, matrix: np.ndarray, axes: Sequence[Axis], summed: bool) -> np.ndarray:
    """As the engine's `sweep`, and with no axis it gives the outputs of the rows as they are."""
    if mixture.mixer is None:
        return _sweep(mixture.parts[0], matrix, axes, summed)
    averaged, terms = summed and not mixture.grows, []
    for part in mixture.parts:
        early = averaged and mixture.adds(part)
        raw = np.moveaxis(_sweep(part, matrix, axes, early), 0, -1)
        term = mixture.term(part, raw / len(matrix) if early else raw)
        terms.append(term.mean(axis=-2, keepdims=True) if averaged else term)
    values = mixture.combine(terms)
    if mixture.trend is not None:
        times = _values_of(mixture.trend.feature, matrix, axes)
        if averaged:
            values = values + mixture.trend.effect(times).mean(axis=-1, keepdims=True)[..., None]
        else:
            values = mixture.with_trend(values, times)
    return np.moveaxis(values.mean(axis=-2, keepdims=True) * len(matrix) if summed else values, -1, 0)


def differs(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Two gaps are the same."""
    return (one != other) & ((one == one) | (other == other))


def _values_of(feature: int, matrix: np.ndarray, axes: Sequence[Axis]) -> np.ndarray:
    """One feature, in a shape that broadcasts to (*points, rows)."""
    for place, axis in enumerate(axes):
        if feature in axis.features:
            return axis.values[:, axis.features == feature].reshape(-1, *[1] * (len(axes) - place))
    return matrix[:, feature]


def _swap(part: Part, matrix: np.ndarray, others: Sequence[np.ndarray], groups: Groups) -> tuple[np.ndarray, ...]:
    own, matrix, donors = part.raw(matrix), np.ascontiguousarray(matrix), np.stack(others, axis=1)
    changed = np.tile(own[:, None], (len(groups), 1, len(others), 1))
    is_new = differs(matrix[:, None], donors)
    for outputs, features in zip(changed, map(list, groups), strict=True):
        rows, swaps = np.nonzero(is_new[..., features].any(axis=2))
        if len(rows):
            asked = matrix[rows]
            asked[:, features] = donors[..., features][rows, swaps]
            outputs[rows, swaps] = part.raw(asked)
    return own, changed


def _sweep(part: Part, matrix: np.ndarray, axes: Sequence[Axis], summed: bool) -> np.ndarray:
    if part.trees is not None and axes:
        return sweep(part.trees, matrix, axes, summed)
    shape, found = [len(axis.values) for axis in axes], []
    cells = np.indices(shape).reshape(len(axes), prod(shape))
    for some in blocks(prod(shape), max(1, CELLS // matrix.size)):
        asked = np.repeat(matrix[None], some.stop - some.start, axis=0) if axes else matrix[None]
        for axis, points in zip(axes, cells[:, some], strict=True):
            asked[:, :, axis.features] = axis.values[points, None]
        outputs = part.raw(asked.reshape(-1, matrix.shape[1])).reshape(len(asked), len(matrix), -1)
        found.append(outputs.sum(axis=1, keepdims=True) if summed else outputs)
    values = np.concatenate(found)
    return np.moveaxis(values.reshape(*shape, *values.shape[1:]), -1, 0)
