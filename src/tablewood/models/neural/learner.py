"""The weights of a team of nets, and AdamW on them.

They are views of one vector, so a step takes a few calls however many layers there are. On a CPU the calls cost as
much as the arithmetic.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim.adam import adam  # the class would import the compiler, which takes longer than most fits

_ADAM = {"fused": True, "amsgrad": False, "maximize": False, "beta1": 0.9, "beta2": 0.95, "eps": 1e-8}


class Weights(NamedTuple):
    """Each has the nets along its first axis, but for the embeddings: (slots, nets, EMBEDDING)."""

    scales: Tensor  # of the dense inputs. They let a net turn a useless input off quickly.
    embeddings: Tensor
    of_embedded: Tensor  # the first layer's weights for the embeddings
    layers: Sequence[Tensor]
    biases: Sequence[Tensor]

    def parts(self) -> list[Tensor]:
        return [*self[:3], *self.layers, *self.biases]

    def within(self, vector: Tensor) -> "Weights":
        """Weights of these shapes that are views of `vector`."""
        pieces = vector.split([part.numel() for part in self.parts()])
        views = [piece.view(part.shape).detach() for piece, part in zip(pieces, self.parts(), strict=True)]
        return Weights(views[0], views[1], views[2], views[3 : -len(self.biases)], views[-len(self.biases) :])

    def copy(self, nets: slice = slice(None)) -> "Weights":
        def own(part: Tensor) -> Tensor:
            return part[nets].clone()

        embeddings = self.embeddings[:, nets].clone(memory_format=torch.contiguous_format)
        layers, biases = list(map(own, self.layers)), list(map(own, self.biases))
        return Weights(own(self.scales), embeddings, own(self.of_embedded), layers, biases)


class Learner:
    """Each of the weights' parts has a pace, which multiplies the learning rate, and a decay."""

    def __init__(self, first: Weights, paces: list[float], decays: list[float]) -> None:
        def spread(values: list[float]) -> Tensor:
            pairs = zip(first.parts(), values, strict=True)
            return torch.cat([part.new_full((part.numel(),), value) for part, value in pairs])

        self._paces, self._shrinking = spread(paces), -spread(decays)
        self._vector = torch.cat([part.flatten() for part in first.parts()])
        self._average = self._vector.clone()
        self._means, self._squares = torch.zeros_like(self._vector), torch.zeros_like(self._vector)
        self._steps = self._vector.new_zeros(())
        self.weights = first.within(self._vector)
        self.average = first.within(self._average)  # over recent steps: steadier, and what is judged and kept
        self._learned = [part.requires_grad_() for part in self.weights.parts() if part.numel()]

    def descend(self, loss: Tensor, rate: float, memory: float) -> None:
        """One step. The average forgets over about `memory` steps."""
        slopes = torch.cat([slope.flatten() for slope in torch.autograd.grad(loss, self._learned)])
        change = self._shrinking * self._vector  # Adam adds its step at a rate of 1
        adam([change], [slopes], [self._means], [self._squares], [], [self._steps], lr=1.0, weight_decay=0.0, **_ADAM)
        self._vector.addcmul_(change, self._paces, value=rate)
        self._average.lerp_(self._vector, min(1.0, 1 / memory))
