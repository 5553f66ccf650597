"""The scales on which trees add up, and the way from each to a prediction."""

from typing import Literal

import numpy as np
from scipy.special import expit, softmax

Scale = Literal["target", "log1p", "log", "probability", "log-odds"]
LINEAR = ("target", "probability")


def finish(raw: np.ndarray, scale: Scale) -> np.ndarray:
    """Raw values of shape (rows, outputs) as amounts, of shape (rows,), or probabilities, of shape (rows, classes).

    One output stands for the second of two classes. With more classes, log-odds are the inputs of a softmax.
    """
    if scale in ("probability", "log-odds"):
        if raw.shape[1] > 1:
            return raw if scale == "probability" else softmax(raw, axis=1)
        if scale == "probability":
            return np.concatenate((1.0 - raw, raw), axis=1)
        return expit(np.concatenate((-raw, raw), axis=1))
    return raw[:, 0] if scale == "target" else (np.expm1 if scale == "log1p" else np.exp)(raw[:, 0])
