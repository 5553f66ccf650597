"""How the members' outputs become one, and learning that from held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from tablewood.models.job import Rows
from tablewood.models.links import Scale, finish
from tablewood.table.stored import require

_FLOOR = 0.05  # of a class's share, added to a forest's probability: no vote does not mean no chance
_OWN_FLOOR = 0.01  # the same where its probabilities are shown alone, and so are not sharpened again
_PRIOR_ROWS = 100  # the starting weights count as this many rows of numbers,
_PRIOR_OVER_TIME = 1.0  # and as this many times the rows of a time split, which show only one period
_PULL, _OFFSET_PULL = 4.0, 100.0  # for classes: 1 / variance of a weight around its start, and of an offset
_DRIFT_PULL = 0.01
_PASSES, _TINY = 20, 1e-12
_NEGLIGIBLE = 0.02
_MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class Calibration:
    """log(probability) = log(share) + offset + strength x the weighted mean of the members' evidence + a constant."""

    strength: float
    shares: tuple[float, ...]  # of the classes in training
    offsets: tuple[float, ...]

    def __post_init__(self) -> None:
        require(len(self.shares) == len(self.offsets) and min(self.shares) > 0, "the calibration lacks a class")


@dataclass(frozen=True)
class Mixer:
    weights: tuple[float, ...]  # they add up to 1
    calibration: Calibration | None = None  # None: a plain mean, of numbers or of probabilities

    def __post_init__(self) -> None:
        require(min(self.weights) >= 0 and abs(sum(self.weights) - 1) < 1e-9, "the weights do not add up to 1")

    def term(self, raw: np.ndarray, scale: Scale) -> np.ndarray:
        """One member's raw outputs on the scale on which members are averaged. Both are of shape (rows, outputs)."""
        if self.calibration is not None:
            return _as_outputs(_evidence(raw, scale, np.array(self.calibration.shares)))
        return finish(raw, scale)[:, -raw.shape[1] :] if scale == "log-odds" else raw

    def chances(self, raw: np.ndarray, scale: Scale) -> np.ndarray:
        """One member's probabilities. Where the blend takes no vote for a small chance, so do these."""
        if self.calibration is None or scale != "probability":
            return finish(raw, scale)
        return (finish(raw, scale) + _OWN_FLOOR * np.array(self.calibration.shares)) / (1 + _OWN_FLOOR)

    def from_mean(self, mean: np.ndarray) -> np.ndarray:
        """The blend's raw outputs, from the weighted mean of the terms."""
        if self.calibration is None:
            return mean
        base = np.log(self.calibration.shares) + self.calibration.offsets
        return self.calibration.strength * mean + _as_outputs(base[None])

    def mix(self, raws: Sequence[np.ndarray | None], scales: Sequence[Scale]) -> np.ndarray:
        """A member of no weight needs no outputs."""
        parts = zip(self.weights, raws, scales, strict=True)
        terms = [weight * self.term(raw, scale) for weight, raw, scale in parts if weight and raw is not None]
        return self.from_mean(sum(terms[1:], terms[0]))


def mix_numbers(raws: Sequence[np.ndarray], held: Rows, start: np.ndarray, over_time: bool) -> Mixer:
    """The weights of least squared error, drawn towards `start` where the rows say little."""
    if len(raws) == 1:
        return Mixer((1.0,))
    from scipy.optimize import nnls  # slow to import

    errors = np.concatenate(raws, axis=1) - held.values[:, None]
    errors *= np.sqrt(1.0 if held.weights is None else held.weights[:, None])
    errors /= np.abs(errors).max() or 1.0
    # The pull is measured in the error of the best member, so a far worse one is dropped on few rows.
    squares = (errors**2).sum(axis=0)
    pull = np.sqrt(0.1 * squares.min() * (_PRIOR_ROWS / len(errors) + _PRIOR_OVER_TIME * over_time))
    total = 1e4 * np.sqrt(squares.max() or 1.0)  # a row that makes the weights add up to 1
    design = np.vstack((np.linalg.qr(errors, "r"), pull * np.eye(len(start)), np.full(len(start), total)))
    wanted = np.concatenate((np.zeros(len(design) - len(start) - 1), pull * start, [total]))
    return Mixer(_tidy(nnls(design, wanted)[0], start))


def mix_classes(
    raws: Sequence[np.ndarray],
    scales: Sequence[Scale],
    held: Rows,
    shares: np.ndarray,
    start: np.ndarray,
    over_time: bool,
) -> Mixer:
    """Weights and calibration in one step: those of least log loss.

    Over time, the offsets take up any drift in the classes' shares, which would otherwise bend the strength. The refit
    has seen that drift, so they give way to offsets that only keep the strength from changing the classes' totals.
    """
    from scipy.optimize import minimize  # slow to import

    some = slice(None, None, len(held.values) * len(shares) // _MOST_CELLS + 1)
    evidence = np.array([_evidence(raw[some], scale, shares) for raw, scale in zip(raws, scales, strict=True)])
    truth, count = held.values[some].astype(np.intp), len(start)
    weights = np.ones(len(truth)) if held.weights is None else held.weights[some] / held.weights[some].mean()
    centre = np.append(start, np.zeros(len(shares)))
    pulls = np.append(np.full(count, _PULL), np.full(len(shares), _DRIFT_PULL if over_time else _OFFSET_PULL))

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(np.einsum("m,mrc->rc", point[:count], evidence) + np.log(shares) + point[count:], axis=1)
        value = -(weights * logs[np.arange(len(truth)), truth]).sum() + (pulls * (point - centre) ** 2).sum() / 2
        errors = np.exp(logs)
        errors[np.arange(len(truth)), truth] -= 1
        errors *= weights[:, None]
        slopes = np.append(np.einsum("mrc,rc->m", evidence, errors), errors.sum(axis=0))
        return value, slopes + pulls * (point - centre)

    bounds = [(0.0, None)] * count + [(None, None)] * len(shares)
    best = minimize(loss, centre, jac=True, method="L-BFGS-B", bounds=bounds).x
    offsets = _keeping_totals(best[:count], evidence, shares, weights) if over_time else best[count:]
    calibration = Calibration(float(best[:count].sum()), tuple(shares.tolist()), tuple(offsets.tolist()))
    return Mixer(_tidy(best[:count], start), calibration)


def _keeping_totals(strengths: np.ndarray, evidence: np.ndarray, shares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Without offsets, a strength above 1 would turn a rare class's small chances into certainties."""
    logits, offsets = np.einsum("m,mrc->rc", strengths, evidence), np.zeros(len(shares))
    totals = weights @ softmax(logits / (strengths.sum() or 1) + np.log(shares), axis=1)
    for _ in range(_PASSES):
        found = weights @ softmax(logits + np.log(shares) + offsets, axis=1)
        offsets += np.log(totals.clip(_TINY) / found.clip(_TINY))
    return offsets


def _evidence(raw: np.ndarray, scale: Scale, shares: np.ndarray) -> np.ndarray:
    """For each class, the logarithm of how far a member moves it from its share, give or take a constant per row."""
    if scale == "probability":
        return np.log(finish(raw, scale) / shares + _FLOOR)
    return (raw if raw.shape[1] > 1 else np.concatenate((np.zeros_like(raw), raw), axis=1)) - np.log(shares)


def _as_outputs(by_class: np.ndarray) -> np.ndarray:
    return by_class if by_class.shape[1] > 2 else by_class[:, 1:] - by_class[:, :1]


def _tidy(weights: np.ndarray, otherwise: np.ndarray) -> tuple[float, ...]:
    """A member of negligible weight is not worth its time at prediction."""
    weights = np.where(weights > _NEGLIGIBLE * weights.max(), weights, 0) if weights.any() else otherwise
    return tuple((weights / weights.sum()).tolist())
