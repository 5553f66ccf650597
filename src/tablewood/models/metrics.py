"""The metrics. Regression ones take numbers; classification ones take class codes and a probability per class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tablewood.errors import TablewoodError

Task = Literal["regression", "classification"]


def rmse(truth: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(predicted - truth))))


def rmsle(truth: np.ndarray, predicted: np.ndarray) -> float:
    return rmse(checked_log1p(truth, "target"), checked_log1p(predicted, "predictions"))


def mae(truth: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean(np.abs(predicted - truth)))


def r2(truth: np.ndarray, predicted: np.ndarray) -> float:
    """NaN where the rows have one value, since there is no variance to explain."""
    if truth.min() == truth.max():
        return np.nan
    return float(1 - np.mean(np.square(predicted - truth)) / np.var(truth))


def log_loss(codes: np.ndarray, probabilities: np.ndarray) -> float:
    """Clipped where scikit-learn clips, so that one impossible row does not make it infinite."""
    tiny = np.finfo(np.float64).eps
    return float(-np.log(probabilities[np.arange(len(codes)), codes].clip(tiny, 1 - tiny)).mean())


def accuracy(codes: np.ndarray, probabilities: np.ndarray) -> float:
    return float(np.mean(probabilities.argmax(axis=1) == codes))


def auc(codes: np.ndarray, probabilities: np.ndarray) -> float:
    """The mean over the classes in these rows of each one's area against the rest. NaN where there is only one."""
    present = np.unique(codes)
    if len(present) < 2:
        return np.nan
    if probabilities.shape[1] == 2:
        present = present[1:]  # the first column mirrors the second, but for ties made by rounding
    return float(np.mean([_area(codes == code, probabilities[:, code]) for code in present]))


def _area(positive: np.ndarray, score: np.ndarray) -> float:
    """The share of (positive, negative) pairs in the right order, a tie counting as half."""
    negatives, positives = np.sort(score[~positive]), np.sort(score[positive])  # sorted keys search faster
    twice = np.searchsorted(negatives, positives, "left").sum() + np.searchsorted(negatives, positives, "right").sum()
    return float(twice / (2 * len(negatives) * len(positives)))


def checked_log1p(values: np.ndarray, what: str) -> np.ndarray:
    negative = values[values < 0]
    if len(negative):
        raise TablewoodError(
            f"The metric rmsle takes logarithms, but {len(negative):,} of the {what} values are negative "
            f"(such as {negative[0]:g}). Correct those rows, or choose rmse or mae."
        )
    return np.log1p(values)


def _mean_of_logs(truth: np.ndarray) -> float:
    return np.expm1(checked_log1p(truth, "target").mean())


@dataclass(frozen=True)
class Metric:
    name: str
    task: Task
    higher_is_better: bool
    formula: Callable[[np.ndarray, np.ndarray], float]
    centre: Callable[[np.ndarray], float] = np.mean  # regression: the constant that scores best

    def __call__(self, truth: np.ndarray, predicted: np.ndarray) -> float:
        truth = np.asarray(truth, np.float64 if self.task == "regression" else np.intp)
        predicted = np.asarray(predicted, np.float64)
        # Unchecked, a column of predictions would broadcast against the truth and give a plausible, wrong score.
        dimensions = 1 if self.task == "regression" else 2
        if truth.ndim != 1 or predicted.ndim != dimensions or not 0 < len(truth) == len(predicted):
            raise TablewoodError(
                f"The metric {self.name} needs one prediction for each true value, and at least one; "
                f"got shapes {truth.shape} and {predicted.shape}."
            )
        if np.isinf(truth).any():
            raise TablewoodError("The target has infinite values, which no metric can score. Correct or empty them.")
        return self.formula(truth, predicted)

    def baseline(self, learned_from: np.ndarray, truth: np.ndarray) -> float:
        """The score on `truth` of the constant prediction that suits `learned_from` best."""
        if self.task == "regression":
            return self(truth, np.full(len(truth), self.centre(learned_from)))
        shares = np.bincount(learned_from, minlength=truth.max() + 1) / len(learned_from)
        return self(truth, np.broadcast_to(shares, (len(truth), len(shares))))


# The first of each task is its default.
METRICS = {
    metric.name: metric
    for metric in [
        Metric("rmse", "regression", False, rmse),
        Metric("rmsle", "regression", False, rmsle, _mean_of_logs),
        Metric("mae", "regression", False, mae, np.median),
        Metric("r2", "regression", True, r2),
        Metric("log_loss", "classification", False, log_loss),
        Metric("auc", "classification", True, auc),
        Metric("accuracy", "classification", True, accuracy),
    ]
}


def find_metric(name: str | None, task: Task | None = None) -> Metric:
    """The metric called `name`, or the default of `task`. It must suit `task`, where that is given."""
    suited = [metric for metric in METRICS.values() if task in (None, metric.task)]
    if name is None:
        return suited[0]
    metric = METRICS.get(str(name).lower().replace("-", "_"))
    if metric is None or metric not in suited:
        problem = f"There is no metric {name!r}" if metric is None else f"The metric {name} does not suit {task}"
        raise TablewoodError(f"{problem}. Choose one of: {', '.join(metric.name for metric in suited)}.")
    return metric
