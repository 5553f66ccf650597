"""The log loss by which training is stopped."""

import numpy as np

_RAREST = 1e-15
_PASSES = 8


def class_loss(chances: np.ndarray, values: np.ndarray, weights: np.ndarray | None, over_time: bool) -> float:
    """`chances` has the shape (rows, classes), and `values` are positions among the classes.

    Over time the chances are first scaled to the classes' shares in these rows. A drift in those says nothing of
    overfitting, and the last fit will have seen it.
    """
    truth, chances = values.astype(np.intp), chances.clip(_RAREST)
    weights = np.ones(len(truth)) if weights is None else weights
    if over_time:
        totals = np.bincount(truth, weights, chances.shape[1])
        for _ in range(_PASSES):
            chances *= (totals / (weights @ chances)).clip(_RAREST)
            chances /= chances.sum(axis=1, keepdims=True)
            chances.clip(_RAREST, out=chances)
    return float(np.average(-np.log(chances[np.arange(len(truth)), truth]), weights=weights))
