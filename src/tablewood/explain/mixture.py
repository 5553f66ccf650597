"""A model as the parts whose outputs it mixes. Any model but a blend has one part."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.predict import mean_of_leaves
from tablewood.models.base import Model
from tablewood.models.blend.blend import Blend
from tablewood.models.blend.mixing import Mixer
from tablewood.models.extrapolation.trend import Trend
from tablewood.models.links import Scale
from tablewood.models.trees import TreeModel


@dataclass(frozen=True, eq=False)
class Part:
    model: Any
    weight: float
    scale: Scale  # of its raw outputs
    trees: Ensemble | None
    ask_table: Callable[[Any], np.ndarray] | None = None  # the raw outputs of a member that does not read the matrix

    def raw(self, matrix: np.ndarray, threads: int = 1) -> np.ndarray:
        return self.model._raw(matrix) if self.trees is None else mean_of_leaves(self.trees, matrix, threads)


@dataclass(frozen=True, eq=False)
class Mixture:
    """Its methods take arrays whose last axis holds the outputs."""

    parts: tuple[Part, ...]  # none is without weight
    mixer: Mixer | None = None  # None: the one part is the model
    trend: Trend | None = None

    @property
    def reads_table(self) -> bool:
        return any(part.ask_table for part in self.parts)

    @property
    def grows(self) -> bool:
        """Whether a trend multiplies the parts' outputs."""
        return self.trend is not None and self.trend.is_growth

    def adds(self, part: Part) -> bool:
        """Whether the part's term is its raw output, give or take a constant."""
        return self.mixer is None or (self.mixer.calibration is not None) == (part.scale == "log-odds")

    def term(self, part: Part, raw: np.ndarray) -> np.ndarray:
        """The part's outputs on the scale on which parts are averaged."""
        return raw if self.mixer is None else _by_row(partial(self.mixer.term, scale=part.scale), raw)

    def combine(self, terms: Sequence[np.ndarray]) -> np.ndarray:
        """The model's raw outputs, before any trend."""
        if self.mixer is None:
            return terms[0]
        first, *others = (part.weight * term for part, term in zip(self.parts, terms, strict=True))
        return _by_row(self.mixer.from_mean, sum(others, first))

    def mix(self, raws: Sequence[np.ndarray]) -> np.ndarray:
        return self.combine([self.term(part, raw) for part, raw in zip(self.parts, raws, strict=True)])

    def with_trend(self, raw: np.ndarray, times: np.ndarray) -> np.ndarray:
        """`times` broadcasts to all of `raw` but its last axis."""
        assert self.trend is not None
        return self.trend.put_back(raw.reshape(-1, 1), np.broadcast_to(times, raw.shape[:-1]).ravel()).reshape(
            raw.shape
        )


def mixture_of(model: Model) -> Mixture:
    if not isinstance(model, Blend):
        return Mixture((Part(model, 1.0, model._scale, _trees_of(model)),))
    members = zip(model.members_, model.mixer_.weights, model._member_scales, model.shares_matrix_, strict=True)
    parts = [
        Part(member, weight, scale, _trees_of(member))
        if shares
        else Part(member, weight, scale, None, partial(model._member_raw, index, np.empty((0, 0))))
        for index, (member, weight, scale, shares) in enumerate(members)
        if weight
    ]
    return Mixture(tuple(parts), model.mixer_, model.trend_)


def _trees_of(model: Model) -> Ensemble | None:
    return model.ensemble_ if isinstance(model, TreeModel) else None


def _by_row(function: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    return function(values.reshape(-1, values.shape[-1])).reshape(values.shape)
