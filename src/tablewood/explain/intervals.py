"""A metric with its confidence interval, from each row's influence on it: one pass, and no resampling."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri, stdtrit

from tablewood.explain.changes.tables import as_outputs
from tablewood.explain.losses import Losses
from tablewood.explain.scored import Scored
from tablewood.models.metrics import METRICS, Metric


class Estimate(NamedTuple):
    score: float  # NaN where the metric is undefined
    low: float
    high: float


def score(metric: Metric, rows: Scored) -> float:
    if _is_undefined(metric, rows):
        return np.nan
    if metric.name == "accuracy":
        return float(np.average(rows.labels == rows.truth, weights=rows.weights))
    if rows.weights is None and metric.task == "classification":
        return metric(rows.truth, rows.predicted)
    return _from_loss(metric, float(_row_losses(metric, rows).mean()))


def baseline(metric: Metric, learned_from: Scored, rows: Scored) -> float:
    """The score on `rows` of the constant that suits `learned_from` best."""
    truth, weights = learned_from.truth, learned_from.weights
    if metric.name == "auc":
        return np.nan if _is_undefined(metric, rows) else 0.5
    if metric.name == "r2" and learned_from is rows:
        return np.nan if _is_undefined(metric, rows) else 0.0
    if metric.task == "classification":
        shares = np.bincount(truth, weights, rows.predicted.shape[1])
        predicted = np.broadcast_to(shares / shares.sum(), rows.predicted.shape)
        decided = np.broadcast_to(shares.argmax(), len(predicted))
        return score(metric, rows._replace(predicted=predicted, decided=decided))
    if weights is None:
        constant = _median(truth) if metric.name == "mae" else metric.centre(truth)
    elif metric.name == "mae":
        constant = np.quantile(truth, 0.5, weights=weights, method="inverted_cdf")
    elif metric.name == "rmsle":
        constant = np.expm1(np.average(np.log1p(truth), weights=weights))
    else:
        constant = np.average(truth, weights=weights)
    return score(metric, rows._replace(predicted=np.array([constant])))  # it broadcasts against the truth


def estimate(metric: Metric, rows: Scored, level: float) -> Estimate:
    """The interval is for this fitted model's score on endless rows like these, taken to be independent."""
    if (size := len(rows.truth)) < 2 or _is_undefined(metric, rows):
        return Estimate(score(metric, rows), np.nan, np.nan)
    weights: Any = 1.0 if rows.weights is None else rows.weights / rows.weights.mean()
    if metric.name == "accuracy":
        value = score(metric, rows)
        return Estimate(value, *_wilson(value, size / np.mean(weights**2), level))
    losses = _row_losses(METRICS["rmse"] if metric.name == "r2" else metric, rows)
    loss = mean = float(losses.mean())
    if metric.name == "r2":  # the variance that it divides by is estimated too
        weights = _deviations(rows)
        loss /= (variance := float(weights.mean()))
        weights /= variance
    # The area is taken from its own formula, so that a share of pairs comes out exact.
    value = score(metric, rows) if metric.name == "auc" else _from_loss(metric, loss)
    # Each row's influence on the mean loss, as a share of it, squared.
    losses /= mean or 1
    losses -= weights
    squares = np.square(losses, out=losses)
    error = loss * np.sqrt((total := squares.sum()) / size / (size - 1))
    if metric.name == "auc" and not (0 < value < 1 and error > 0):  # no row differs, so the rarest class sets the doubt
        counts = np.bincount(rows.truth)
        return Estimate(value, *_wilson(value, counts[counts > 0].min(), level))
    if error == 0:
        return Estimate(value, value, value)
    reach = stdtrit(_degrees_of_freedom(squares, total), 0.5 + level / 2) * error * np.array([-1, 1])
    if metric.name == "auc":
        return Estimate(value, *expit(logit(value) + reach / (value * (1 - value))).tolist())
    with np.errstate(over="ignore"):  # losses are skewed, and their mean is nearer to normal on a log scale
        ends = sorted(_from_loss(metric, float(end)) for end in loss * np.exp(reach / loss))
    return Estimate(value, *ends)


def _row_losses(metric: Metric, rows: Scored) -> np.ndarray:
    """Weighted, in a new array. For r2 and auc, their mean is one less the metric."""
    if metric.name == "r2":
        losses = _row_losses(METRICS["rmse"], rows)
        return np.divide(losses, _deviations(rows).mean(), out=losses)
    return Losses(metric, rows.truth, rows.weights).of(as_outputs(rows.predicted)[:, None])[:, 0]


def _deviations(rows: Scored) -> np.ndarray:
    """Squared and weighted, so that their mean is the variance of the truth."""
    squares = rows.truth - np.average(rows.truth, weights=rows.weights)
    np.square(squares, out=squares)
    return squares if rows.weights is None else squares * rows.weights / rows.weights.mean()


def _median(values: np.ndarray) -> float:
    """NumPy selects one element several times faster than the three that its own median asks for."""
    parted = np.partition(values, middle := len(values) // 2)
    return parted[middle] if len(values) % 2 else (parted[:middle].max() + parted[middle]) / 2


def _is_undefined(metric: Metric, rows: Scored) -> bool:
    return metric.name in ("r2", "auc") and rows.truth.min() == rows.truth.max()


def _from_loss(metric: Metric, loss: float) -> float:
    return loss**0.5 if metric.name in ("rmse", "rmsle") else 1 - loss if metric.higher_is_better else loss


def _degrees_of_freedom(squares: np.ndarray, total: float) -> float:
    """Satterthwaite's: where a few rows make most of the variance, the error itself is poorly known."""
    size = len(squares)
    excess = size * np.einsum("i,i", squares, squares) / total**2 - 1
    return float(np.clip(2 * size / max(excess, 1e-9), 1, size - 1))


def _wilson(share: float, size: float, level: float) -> tuple[float, float]:
    pull = ndtri(0.5 + level / 2) ** 2 / size
    middle, reach = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max(float((middle - reach) / (1 + pull)), 0.0), min(float((middle + reach) / (1 + pull)), 1.0)
