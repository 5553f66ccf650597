"""Trained nets as arrays, and their mean prediction."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from tablewood.engine.perceptrons.forward import Perceptrons
from tablewood.engine.perceptrons.strips import STRIP
from tablewood.models.neural.inputs import Inputs
from tablewood.models.saving import Stored
from tablewood.models.settings import is_whole
from tablewood.table.stored import from_json, require, to_json, without_caches
from tablewood.threads import blocks, run_all

EMBEDDING = 6  # numbers for each level
MOST_LAYERS = 12
LARGEST_WEIGHT = 1e6  # with bounded inputs, no output can overflow
_BLOCK_CELLS = 200_000


@dataclass(frozen=True)
class Output:
    """Raw outputs are centre + spread x the nets' mean, kept from low to high. For classes that changes nothing."""

    centre: float = 0.0
    spread: float = 1.0
    low: float | None = None
    high: float | None = None

    def apply(self, mean: np.ndarray) -> np.ndarray:
        low, high = -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high
        return np.clip(self.centre + self.spread * mean.astype(np.float64), low, high)


@dataclass(frozen=True, eq=False, repr=False)
class Nets:
    """Perceptrons with ReLU, of one shape, that share no weight. All weights are float32."""

    inputs: Inputs
    embeddings: np.ndarray  # (slots, nets, EMBEDDING)
    weights: tuple[np.ndarray, ...]  # each (nets, out, in). The first reads the dense inputs, then the embeddings.
    biases: tuple[np.ndarray, ...]  # each (nets, out, 1)
    output: Output

    __getstate__ = without_caches

    def __repr__(self) -> str:
        return f"Nets({len(self.weights[0])} of {' x '.join(map(str, self.sizes))})"

    @property
    def sizes(self) -> list[int]:
        """Of the inputs and of each layer."""
        return [self.weights[0].shape[2], *(weights.shape[1] for weights in self.weights)]

    @property
    def is_sound(self) -> bool:
        return all((np.abs(array) < LARGEST_WEIGHT).all() for array in (self.embeddings, *self.weights, *self.biases))

    def predict(self, matrix: np.ndarray, threads: int) -> np.ndarray:
        """Raw outputs, of shape (rows, outputs)."""
        raw = np.empty((len(matrix), self.sizes[-1]))
        perceptrons = self._perceptrons

        def fill(rows: slice) -> None:
            block = matrix[rows]
            raw[rows] = self.output.apply(perceptrons.mean(self.inputs.dense(block), self.inputs.slots(block)))

        run_all(fill, blocks(len(matrix), STRIP * max(2, _BLOCK_CELLS // (STRIP * max(self.sizes)))), threads)
        return raw

    @cached_property
    def _perceptrons(self) -> Perceptrons:
        return Perceptrons.pack(self.weights, self.biases, self.embeddings)

    def store(self) -> Stored:
        arrays = {f"inputs/{name}": array for name, array in self.inputs._asdict().items()}
        for index, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            arrays |= {f"weights/{index}": weights.ravel(), f"biases/{index}": biases.ravel()}
        document = {"nets": len(self.weights[0]), "layers": self.sizes[1:-1], "output": to_json(self.output)}
        return Stored(document, arrays | {"embeddings": self.embeddings.ravel()})

    @classmethod
    def restore(cls, stored: Stored, n_features: int, n_outputs: int) -> "Nets":
        inputs = Inputs(*(stored.arrays[f"inputs/{name}"] for name in Inputs._fields))
        inputs.check(n_features)
        count, layers = stored.field("nets", int), stored.field("layers", list)
        is_shaped = 0 < len(layers) <= MOST_LAYERS and all(is_whole(size, 1, 2**31) for size in (count, *layers))
        require(is_shaped, "the net has no such shape")
        output = from_json(Output, stored.document["output"])
        require(max(abs(output.centre), abs(output.spread)) < 1e102, "the net's output is out of range")

        def take(name: str, *shape: int) -> np.ndarray:
            require(stored.arrays[name].dtype == np.float32, f"{name} has the wrong type")
            return stored.arrays[name].reshape(shape)

        sizes = [len(inputs.offsets) + EMBEDDING * len(inputs.lookups), *layers, n_outputs]
        weights = tuple(take(f"weights/{at}", count, out, given) for at, (given, out) in enumerate(pairwise(sizes)))
        biases = tuple(take(f"biases/{at}", count, out, 1) for at, out in enumerate(sizes[1:]))
        nets = cls(inputs, take("embeddings", inputs.first_slots[-1], count, EMBEDDING), weights, biases, output)
        require(nets.is_sound, "the net's weights are out of range")
        return nets
