"""The mean output of some perceptrons with ReLU, in float32.

Each row has a lane to itself, and every sum runs through its inputs in order. So a row's result does not depend on
the rows beside it, as its last digits would with BLAS.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tablewood.engine.jit import at, kernel, routine
from tablewood.engine.lanes import store
from tablewood.engine.perceptrons.strips import STRIP, load, multiply_add, splat

_UNITS = 6  # worked out at once: their sums fill twelve registers
_CEILING = 1e20  # on a unit's size. No trained net comes near it, and with bounded weights no sum can then overflow.


class Perceptrons(NamedTuple):
    sizes: np.ndarray  # of the inputs and of each layer
    weights: np.ndarray  # (nets, all): layer after layer and unit after unit, its bias and then its weights
    embeddings: np.ndarray  # (slots, nets, numbers). Those of a row's slots follow its dense inputs.

    @classmethod
    def pack(cls, weights: Sequence[np.ndarray], biases: Sequence[np.ndarray], embeddings: np.ndarray) -> "Perceptrons":
        """Each of the weights is (nets, out, in), and each of the biases (nets, out, 1)."""
        sizes = np.array([weights[0].shape[2], *(layer.shape[1] for layer in weights)], np.int64)
        layers = [np.concatenate(pair, axis=2).reshape(len(pair[0]), -1) for pair in zip(biases, weights, strict=True)]
        return cls(sizes, *(np.array(part, np.float32, order="C") for part in (np.hstack(layers), embeddings)))

    def mean(self, dense: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """Of shape (rows, outputs), for `dense` of shape (inputs, rows) and `slots` of shape (rows, lookups)."""
        totals = np.zeros((len(slots), self.sizes[-1]))
        dense, slots = np.require(dense, np.float64, ["C", "W"]), np.require(slots, np.int64, ["C", "W"])
        inputs, hidden, spare = (_strips(self.sizes.max()) for _ in range(3))
        _add_outputs(self.sizes, self.weights, self.embeddings, dense, slots, inputs, hidden, spare, totals)
        totals /= len(self.weights)
        return totals


def _strips(count: int) -> np.ndarray:
    """They start on a cache line: a vector that straddles two is slower to load."""
    room = np.zeros(count * STRIP + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :]


@kernel
def _add_outputs(
    sizes: np.ndarray,
    weights: np.ndarray,
    embeddings: np.ndarray,
    dense: np.ndarray,
    slots: np.ndarray,
    inputs: np.ndarray,
    hidden: np.ndarray,
    spare: np.ndarray,
    totals: np.ndarray,
) -> None:
    width = embeddings.shape[2]
    for first in range(0, len(slots), STRIP):
        count = min(STRIP, len(slots) - first)
        for unit in range(len(dense)):
            for lane in range(count):
                inputs[at(unit * STRIP + lane)] = dense[unit, at(first + lane)]
        for net in range(len(weights)):
            for lane in range(count):
                for lookup in range(slots.shape[1]):
                    slot, unit = at(slots[at(first + lane), lookup]), len(dense) + lookup * width
                    for number in range(width):
                        inputs[at((unit + number) * STRIP + lane)] = embeddings[slot, net, number]
            given, start = inputs, 0
            for layer in range(1, len(sizes)):
                floor = np.float32(0 if layer < len(sizes) - 1 else -_CEILING)
                _layer(weights[net, start:], given, sizes[layer - 1], floor, hidden, sizes[layer])
                start += (1 + sizes[layer - 1]) * sizes[layer]
                given, hidden, spare = hidden, spare, hidden
            for lane in range(count):
                for unit in range(sizes[-1]):
                    totals[at(first + lane), unit] += given[at(unit * STRIP + lane)]


@routine
def _layer(
    weights: np.ndarray, given: np.ndarray, n_given: int, floor: np.float32, out: np.ndarray, n_out: int
) -> None:
    stride = 1 + n_given
    last = (n_out - 1) * stride
    for first in range(0, n_out, _UNITS):
        a = first * stride  # where each unit's weights start; the last unit stands in for those past the end
        b, c, d = min(a + stride, last), min(a + 2 * stride, last), min(a + 3 * stride, last)
        e, f = min(a + 4 * stride, last), min(a + 5 * stride, last)
        sums = (
            splat(weights[a]),
            splat(weights[b]),
            splat(weights[c]),
            splat(weights[d]),
            splat(weights[e]),
            splat(weights[f]),
        )
        for index in range(1, stride):
            values = load(given, (index - 1) * STRIP)
            sums = (
                multiply_add(splat(weights[at(a + index)]), values, sums[0]),
                multiply_add(splat(weights[at(b + index)]), values, sums[1]),
                multiply_add(splat(weights[at(c + index)]), values, sums[2]),
                multiply_add(splat(weights[at(d + index)]), values, sums[3]),
                multiply_add(splat(weights[at(e + index)]), values, sums[4]),
                multiply_add(splat(weights[at(f + index)]), values, sums[5]),
            )
        for unit in range(min(_UNITS, n_out - first)):
            store(out, (first + unit) * STRIP, min(max(sums[unit], splat(floor)), splat(np.float32(_CEILING))))
