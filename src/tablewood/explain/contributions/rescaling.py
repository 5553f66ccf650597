"""Carrying contributions from a member's scale to the blend's, so that they still add up."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from tablewood.engine.shapley.points import rule
from tablewood.explain.mixture import Mixture, Part
from tablewood.models.extrapolation.trend import Trend

_SHORTEST = 1e-7  # over a shorter way than this, a slope would be mostly rounding
_POINTS = 32


class Shared(NamedTuple):
    """`baseline + values.sum(axis=1)` is `total`, but for rounding. Each step may overwrite the values it is given."""

    baseline: np.ndarray  # (outputs,)
    values: np.ndarray  # (rows, players, outputs)
    total: np.ndarray  # (rows, outputs)
    only: np.ndarray | None = None  # each row's one output, where `values` hold no other

    def pick(self, by_output: np.ndarray) -> np.ndarray:
        """Of an array of shape (rows, outputs), the outputs that the values hold."""
        return by_output if self.only is None else np.take_along_axis(by_output, self.only[:, None], axis=1)

    def narrowed(self, only: np.ndarray | None) -> "Shared":
        if only is None or self.only is not None:
            return self
        return self._replace(
            values=np.asfortranarray(np.take_along_axis(self.values, only[:, None, None], 2)), only=only
        )


def ties_outputs(mixture: Mixture, part: Part) -> bool:
    """Whether each output of the part's term depends on all of its raw outputs, through a softmax."""
    return not mixture.adds(part) and part.scale == "log-odds" and part.model._n_outputs > 1


def as_term(mixture: Mixture, part: Part, own: Shared) -> Shared:
    """Values are multiplied by the term's mean slope on the straight way from the baseline to the row's output."""
    start, end, values = mixture.term(part, own.baseline[None]), mixture.term(part, own.total), own.values
    if mixture.adds(part):
        return Shared(start[0], values, end, own.only)
    way = own.total - own.baseline
    if ties_outputs(mixture, part):
        values[:] = values @ _softmax_slopes(own.baseline, way)
    else:
        inwards = np.copysign(_SHORTEST, 0.5 - own.baseline)  # a probability must not step past 0 or 1
        way = np.where(np.abs(way) < _SHORTEST, inwards, way)
        values *= own.pick((mixture.term(part, own.baseline + way) - start) / way)[:, None]
    return Shared(start[0], values, end, own.only)


def combined(mixture: Mixture, terms: list[Shared]) -> Shared:
    if mixture.mixer is None:
        return terms[0]
    strength = mixture.mixer.calibration.strength if mixture.mixer.calibration else 1.0
    for part, values in zip(mixture.parts, [term.values for term in terms], strict=True):
        values *= part.weight * strength
        if values is not terms[0].values:
            terms[0].values[:] += values
    baseline = mixture.combine([term.baseline[None] for term in terms])[0]
    return terms[0]._replace(baseline=baseline, total=mixture.combine([term.total for term in terms]))


def with_trend(trend: Trend, steady: Shared, times: np.ndarray, player: int) -> Shared:
    """The baseline stands in the middle of the training period, and the time's player takes the trend from there.

    What a growth factor and the other columns do together is shared equally between the two.
    """
    middle, values = np.array([(trend.first + trend.last) / 2]), steady.values
    start, effect = trend.effect(middle), trend.effect(times)[:, None]
    if trend.is_growth:
        values *= (effect + start)[:, None] / 2
    values[:, player] += (effect - start) * ((steady.total + steady.baseline) / 2 if trend.is_growth else 1)
    return Shared(trend.put_back(steady.baseline[None], middle)[0], values, trend.put_back(steady.total, times))


def _softmax_slopes(start: np.ndarray, way: np.ndarray) -> np.ndarray:
    """The mean Jacobian along each row's way, of shape (rows, classes, classes)."""
    places, weights = rule(_POINTS)
    chances = softmax(start + places[:, None] * way[:, None], axis=2)
    weighted = weights[:, None] * chances
    return weighted.sum(axis=1)[:, None] * np.eye(len(start)) - weighted.swapaxes(1, 2) @ chances
