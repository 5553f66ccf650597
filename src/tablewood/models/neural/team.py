"""Several small nets in PyTorch, trained as one batch of matrices.

They see the same rows and share no weight, so a net that gives some rows no weight has learned nothing from them.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tablewood.errors import TablewoodError
from tablewood.models.job import Rows
from tablewood.models.neural.inputs import UNKNOWN, Inputs
from tablewood.models.neural.learner import Learner, Weights
from tablewood.models.neural.nets import EMBEDDING, Nets, Output
from tablewood.models.neural.recipe import Recipe
from tablewood.table.forks import openmp_threads
from tablewood.threads import blocks

_MOST_WEIGHTS = 50_000_000  # training holds about a dozen copies
_WORTH_A_CARD = 60_000_000  # multiplications in a step; below it, a card's calls cost more than its arithmetic saves
_WORTH_HALVING = 20_000_000  # the same, for converting to bfloat16 on a CPU
_BLOCK_CELLS = 500_000
_SCALE_PACE, _EMBEDDING_PACE = 6.0, 2.0  # times the learning rate
_WIDE = 256  # a layer with more inputs learns more slowly, since their steps add up
_SCREENED_FROM, _LEAST_FAVOUR = 1_024, 0.05  # dense inputs; the scale of one that shows nothing, beside 1
_LEVEL_DROPOUT = 0.15  # levels are shown as unknown this often, so the nets learn what to do with new ones


class Examples(NamedTuple):
    dense: Tensor  # (rows, inputs), as float16 to halve the memory
    slots: Tensor  # (rows, lookups)
    targets: Tensor  # standardised numbers, or positions among the classes
    weights: Tensor  # their mean is 1

    def take(self, rows: Tensor) -> "Examples":
        return Examples(*(part.index_select(0, rows) for part in self))


def find_device(name: str, work: int = 0) -> torch.device:
    """`work` is the multiplications in a step. A small net never touches CUDA, which is slow to start."""
    name = "cpu" if name == "auto" and work < _WORTH_A_CARD else name
    cards = torch.cuda.device_count() if name != "cpu" and torch.cuda.is_available() else 0
    device = torch.device(("cuda" if cards else "cpu") if name == "auto" else name)
    if device.type == "cuda" and (device.index or 0) >= cards:
        raise TablewoodError(f'device={name!r}, but PyTorch finds {cards} CUDA devices. Give "auto" or "cpu".')
    return device


def _step_dtype(device: torch.device, work: int) -> torch.dtype:
    """For the products in a training step. A CPU with instructions for bfloat16 does them several times as fast."""
    if device.type != "cpu" or work < _WORTH_HALVING:
        return torch.float32
    can: Mapping[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()  # older releases do not say
    is_fast = can.get("avx512_bf16") and torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled
    return torch.bfloat16 if is_fast else torch.float32


@contextmanager
def training_mode(threads: int) -> Iterator[None]:
    """Whatever the caller has set in PyTorch is as it was afterwards."""
    before = torch.get_num_threads()
    torch.set_num_threads(openmp_threads(threads))
    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    except torch.OutOfMemoryError as error:
        raise TablewoodError('The GPU has too little memory for this table and net. Give device="cpu".') from error
    finally:
        torch.set_num_threads(before)


class Team:
    """`start` holds the best constant outputs, from which every net sets out."""

    def __init__(
        self, inputs: Inputs, output: Output, start: np.ndarray, n_classes: int, recipe: Recipe, seed: int
    ) -> None:
        self.inputs, self.output, self.n_classes, self.recipe = inputs, output, n_classes, recipe
        self._n_weights = recipe.nets * sum(given * out for given, out in pairwise(self._sizes(len(start))))
        self.device = find_device(recipe.device, work := self._n_weights * recipe.batch_size)
        self._step_dtype = _step_dtype(self.device, work)
        self._random = torch.Generator(self.device).manual_seed(seed)
        self._unknown = self.tensor(inputs.first_slots[:-1] + UNKNOWN)
        first, *later = (min(1.0, _WIDE / size) ** 0.5 for size in self._sizes(1)[:-1])
        biases = [1.0] * (1 + len(later))
        paces = [_SCALE_PACE, _EMBEDDING_PACE, first, first, *later, *biases]
        decays = [0.0, *[recipe.weight_decay] * (3 + len(later)), *[0.0] * len(biases)]
        self._learner = Learner(self._first_weights(start), paces, decays)
        self.average = self._learner.average

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, dtype=torch.float32 if array.dtype.kind == "f" else None, device=self.device)

    def examples(self, rows: Rows) -> Examples:
        count, width = len(rows.values), len(self.inputs.offsets)
        dense = torch.empty((count, width), dtype=torch.float16, device=self.device)
        for block in blocks(count, max(64, _BLOCK_CELLS // max(width, 1))):
            dense[block] = self.tensor(self.inputs.dense(rows.matrix[block])).T
        targets = (rows.values - self.output.centre) / self.output.spread
        targets = targets.astype(np.int64) if self.n_classes > 2 else targets.clip(-1e15, 1e15)
        weights = np.ones(count) if rows.weights is None else rows.weights / rows.weights.mean()
        return Examples(dense, *map(self.tensor, (self.inputs.slots(rows.matrix), targets, weights)))

    @torch.no_grad()
    def screen(self, examples: Examples, shares: Tensor) -> None:
        """Among thousands of inputs, each net starts with larger scales on those that its own rows tie to the target.

        Gradients alone take a hundred epochs to find them.
        """
        if (width := examples.dense.shape[1]) < _SCREENED_FROM:
            return
        some = torch.randperm(shares.shape[1], generator=self._random, device=self.device)[: 2**24 // width]
        dense, targets = examples.dense[some].float(), examples.targets[some]
        targets = functional.one_hot(targets).float() if self.n_classes > 2 else targets[:, None]
        for net, weights in enumerate(shares[:, some]):
            x, y = (part - weights @ part / weights.sum().clamp(1e-30) for part in (dense, targets))
            pulls = y * weights[:, None]
            squares = ((pulls.T @ x) ** 2 / ((pulls**2).T @ x**2).clamp(1e-30)).sum(0)
            by_chance = torch.special.gammaincc(squares.new_tensor(y.shape[1] / 2), squares / 2)
            scales = _LEAST_FAVOUR + 1 / (1 + width * by_chance)
            self._learner.weights.scales[net] = self.average.scales[net] = scales / (scales**2).mean().sqrt()

    def batches(self, n_rows: int) -> Sequence[Tensor]:
        order = torch.randperm(n_rows, generator=self._random, device=self.device)
        return order.tensor_split(math.ceil(n_rows / self.recipe.batch_size))

    def step(self, batch: Examples, shares: Tensor, rate: float, memory: float) -> Tensor:
        """Learn from a batch whose rows count for each net by `shares`, of shape (nets, rows). Returns the nets'
        summed loss."""
        outputs = self._forward(self._learner.weights, batch, noisy=True)
        loss = (self.losses(outputs, batch.targets) * shares).sum()
        self._learner.descend(loss / len(batch.targets), rate, memory)
        return loss.detach()

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Of shape (nets, rows), for outputs of shape (nets, outputs, rows)."""
        targets = targets.expand(len(outputs), -1)
        if self.n_classes > 2:
            return functional.cross_entropy(outputs, targets, reduction="none")
        loss = functional.binary_cross_entropy_with_logits if self.n_classes else functional.mse_loss
        return loss(outputs.squeeze(1), targets, reduction="none")

    @torch.no_grad()
    def mean(self, weights: Weights, examples: Examples) -> Tensor:
        """The mean of some nets, of shape (1, outputs, rows)."""
        size = max(64, _BLOCK_CELLS // (len(weights.scales) * max(self._sizes(1))))
        parts = zip(*(part.split(size) for part in examples), strict=True)
        return torch.cat([self._forward(weights, Examples(*part)).mean(0, keepdim=True) for part in parts], 2)

    def export(self, weights: Weights) -> Nets:
        first = torch.cat((weights.layers[0] * weights.scales, weights.of_embedded), 2)
        embeddings, *layers = (one.cpu().numpy() for one in (weights.embeddings, first, *weights.layers[1:]))
        biases = tuple(one.cpu().numpy() for one in weights.biases)
        return Nets(self.inputs, embeddings, tuple(layers), biases, self.output)

    def _forward(self, weights: Weights, batch: Examples, noisy: bool = False) -> Tensor:
        """Rows run along the last axis, so the first layer of all the nets is one product.

        `noisy` marks a training step. Only its products may be in bfloat16; weights, losses and scores never are.
        """
        count, n_rows = len(weights.scales), len(batch.targets)
        dtype = self._step_dtype if noisy else torch.float32
        first, *layers = (layer.to(dtype) for layer in (weights.layers[0] * weights.scales, *weights.layers[1:]))
        hidden, *biases = (one.to(dtype) for one in weights.biases)
        if len(self._unknown):
            slots = batch.slots
            if noisy:
                slots = torch.where(self._uniform(*slots.shape) < _LEVEL_DROPOUT, self._unknown, slots)
            embedded = _rows_of(weights.embeddings.flatten(1), slots.flatten()).view(n_rows, -1, count, EMBEDDING)
            embedded = embedded.permute(2, 0, 1, 3).flatten(2).to(dtype)
            hidden = torch.baddbmm(hidden, weights.of_embedded.to(dtype), embedded.mT)
        dense = batch.dense.float().to(dtype)  # two conversions are quicker than one
        hidden = torch.addmm(hidden.flatten(0, 1), first.flatten(0, 1), dense.T).relu_().view(count, -1, n_rows)
        for layer, bias in zip(layers, biases, strict=True):
            if noisy and (share := self.recipe.dropout):
                hidden = hidden * ((self._uniform(*hidden.shape[1:]) >= share).to(dtype) / (1 - share))
            hidden = torch.baddbmm(bias, layer, hidden)
            if layer is not layers[-1]:
                hidden.relu_()
        return hidden.float()

    def _sizes(self, n_outputs: int) -> list[int]:
        return [max(1, len(self.inputs.offsets) + EMBEDDING * len(self.inputs.lookups)), *self.recipe.layers, n_outputs]

    def _first_weights(self, start: np.ndarray) -> Weights:
        count, sizes, slots = self.recipe.nets, self._sizes(len(start)), int(self.inputs.first_slots[-1])
        total = count * slots * EMBEDDING + self._n_weights
        if total > _MOST_WEIGHTS:
            raise TablewoodError(
                f"These nets would have {total:,} weights, and the limit is {_MOST_WEIGHTS:,}. Give smaller layers, "
                "a smaller n_estimators, or fewer columns."
            )

        def draw(reach: float, *shape: int) -> Tensor:
            return (2 * self._uniform(*shape) - 1) * reach

        width, reach = len(self.inputs.offsets), sizes[0] ** -0.5
        layers = [draw(reach, count, sizes[1], width)]
        layers += [draw(given**-0.5, count, out, given) for given, out in pairwise(sizes[1:])]
        layers[-1] *= 0.3
        biases = [
            *(draw(0.125, count, out, 1) for out in sizes[1:-1]),
            self.tensor(np.tile(start[:, None], (count, 1, 1))),
        ]
        of_embedded = draw(2 * reach, count, sizes[1], EMBEDDING * len(self._unknown))
        scales = self.tensor(np.ones((count, 1, width)))
        return Weights(scales, draw(0.035, slots, count, EMBEDDING), of_embedded, layers, biases)

    def _uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self._random, dtype=torch.float32, device=self.device)


def _rows_of(table: Tensor, rows: Tensor) -> Tensor:
    """On a card, index_select adds up its gradients in an order that changes from run to run."""
    return functional.embedding(rows, table) if table.is_cuda else table.index_select(0, rows)
