"""A metric as the mean of a loss for each row. Blocks of rows then add up, and their spread gives the error."""

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.explain.tallies import Measured, measure
from tablewood.models.metrics import Metric, checked_log1p

_TINY = np.finfo(np.float64).eps


class Losses:
    """The losses of one set of labelled rows. For r2, accuracy and auc, their mean is one less the metric."""

    def __init__(
        self, metric: Metric, truth: np.ndarray, weights: np.ndarray | None, least: np.ndarray | None = None
    ) -> None:
        """`least` is, for each row, the lowest probability of its own class that the log loss takes as it is."""
        self.metric, self.truth, self.least = metric, truth, least
        self.weights = None if weights is None else weights / weights.mean()
        if metric.name in ("r2", "auc") and truth.min() == truth.max():
            raise TablewoodError(
                f"The metric {metric.name} is undefined here, since every row has the same target. "
                "Add rows, or choose another metric."
            )
        self._unit = float(np.cov(truth, ddof=0, aweights=weights)) if metric.name == "r2" else 1.0

    @property
    def needs_all_rows(self) -> bool:
        return self.metric.name == "auc"

    def of(self, outputs: np.ndarray, part: slice = slice(None)) -> np.ndarray:
        """Predictions of shape (..., rows, repeats, outputs) give weighted losses of shape (..., rows, repeats)."""
        if not np.isfinite(outputs.sum()):
            raise TablewoodError("The model predicts NaN or infinity for some rows, which cannot be scored.")
        losses = self._unweighted(outputs, part)
        return losses if self.weights is None else losses * self.weights[part, None]

    def measure(self, sums: np.ndarray) -> Measured:
        """The worsening of the metric, and its standard error, from `tally` summed over all the rows."""
        return measure(self.metric, len(self.truth), sums)

    def _unweighted(self, outputs: np.ndarray, part: slice) -> np.ndarray:
        truth = self.truth[part, None]
        name, first, is_one = self.metric.name, outputs[..., 0], outputs.shape[-1] == 1
        if name == "auc":
            by_repeat = np.moveaxis(outputs, -2, -3)
            found = [self._misorder(one) for one in by_repeat.reshape(-1, *by_repeat.shape[-2:])]
            return np.reshape(found, by_repeat.shape[:-1]).swapaxes(-1, -2)
        if name == "accuracy":
            return ((first > 0.5 if is_one else outputs.argmax(axis=-1)) != truth).astype(np.float64)
        if name == "log_loss":
            given = np.abs(first - (1.0 - truth)) if is_one else _of_true_class(outputs, truth)
            least = _TINY if self.least is None else self.least[part, None]
            return np.negative(np.log(given.clip(least, 1 - _TINY, out=given), out=given), out=given)
        misses = (
            checked_log1p(first, "predictions") - checked_log1p(truth, "target") if name == "rmsle" else first - truth
        )
        (np.abs if name == "mae" else np.square)(misses, out=misses)
        return misses / self._unit if name == "r2" else misses

    def _misorder(self, probabilities: np.ndarray) -> np.ndarray:
        """One less the area under the ROC curve, plus each row's influence on it, by DeLong's method."""
        weights = np.ones(len(self.truth)) if self.weights is None else self.weights
        classes = [1] if probabilities.shape[1] == 1 else np.flatnonzero(np.bincount(self.truth)).tolist()
        losses, by_class = np.zeros(len(weights)), np.round(probabilities.T, 12, np.empty(probabilities.shape[::-1]))
        for code in classes:
            positives = np.flatnonzero(self.truth == code)
            ranks = _ranks(by_class[min(code, len(by_class) - 1)], positives)
            every = np.bincount(ranks, weights)
            own = np.bincount(ranks[positives], weights[positives], len(every))
            share, below = (
                own.sum() / every.sum(),
                [(side.cumsum() - side / 2) / side.sum() for side in (own, every - own)],
            )
            mean = (own * (1 - below[1])).sum() / own.sum()
            influence = (mean + (below[0] - mean) / (1 - share))[ranks]
            influence[positives] = mean + (1 - below[1][ranks[positives]] - mean) / share
            losses += influence
        return losses / len(classes)


def _ranks(scores: np.ndarray, positives: np.ndarray) -> np.ndarray:
    """Whole numbers that keep every positive row's order against every other. A rare class needs no full sort."""
    if len(positives) * 16 > len(scores):
        return np.unique(scores, return_inverse=True)[1]
    marks = np.append(np.unique(scores[positives]), np.inf)
    places = np.searchsorted(marks, scores)
    return 2 * places + (marks[places] == scores)


def _of_true_class(outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return np.take_along_axis(outputs, truth.reshape((1,) * (outputs.ndim - 3) + (-1, 1, 1)), axis=-1)[..., 0]
