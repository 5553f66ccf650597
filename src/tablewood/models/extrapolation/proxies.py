"""Features that only tell the time.

Every future row lies past their last split, so trees predict it like the last few training rows: one stormy evening,
say. Cutting the features off before the end makes the future like the whole recent period.
"""

import numpy as np

_PAIRS = 4_000
_AGREEMENT = 0.9  # pairs of rows in the order of their times, less those against it, over all that are not tied
_FEWEST_PAIRS = 100
_RECENT = 0.2  # the share of the rows that is made to look alike


def directions(matrix: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each feature, 1 if it rises with time, -1 if it falls, and otherwise 0."""
    first, second = np.random.default_rng(0).integers(len(times), size=(2, _PAIRS))
    with np.errstate(all="ignore"):
        signs = np.sign(matrix[first] - matrix[second]) * np.sign(times[first] - times[second])[:, None]
    balance, untied = np.nansum(signs, axis=0), np.nansum(np.abs(signs), axis=0)
    return np.sign(balance) * ((np.abs(balance) > _AGREEMENT * untied) & (untied >= _FEWEST_PAIRS))


def with_recent_alike(matrix: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The matrix to train on. New rows need no such change, since no split lies past the cut."""
    signs, result = directions(matrix, times), matrix
    for feature in np.flatnonzero(signs):
        rising = matrix[:, feature] * signs[feature]
        lowest, cut, highest = np.nanquantile(rising, [0, 1 - _RECENT, 1], method="lower")
        if lowest < cut < highest:  # a switch that was thrown lately keeps its two values
            result = matrix.copy(order="K") if result is matrix else result
            result[:, feature] = np.minimum(rising, cut) * signs[feature]
    return result
