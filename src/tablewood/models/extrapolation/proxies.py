"""Features that only tell the time.

Every future row lies past their last split, so trees predict it like the last few training rows: one stormy evening,
say. Cutting the features off before the end makes the future like the whole recent period. Cutting them off
altogether makes it like any time, which is better where the recent period was only a season.
"""

import numpy as np

_PAIRS = 4_000
_AGREEMENT = 0.9  # pairs of rows in the order of their times, less those against it, over all that are not tied
_FEWEST_PAIRS = 100
RECENT, EVERY_ROW = 0.2, 1.0  # shares of the rows that may be made to look alike


def directions(matrix: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each feature, 1 if it rises with time, -1 if it falls, and otherwise 0."""
    first, second = np.random.default_rng(0).integers(len(times), size=(2, _PAIRS))
    with np.errstate(all="ignore"):
        signs = np.sign(matrix[first] - matrix[second]) * np.sign(times[first] - times[second])[:, None]
    balance, untied = np.nansum(signs, axis=0), np.nansum(np.abs(signs), axis=0)
    return np.sign(balance) * ((np.abs(balance) > _AGREEMENT * untied) & (untied >= _FEWEST_PAIRS))


def cut_proxies(matrix: np.ndarray, times: np.ndarray, share: float = RECENT) -> dict[int, np.ndarray]:
    """In place, since a copy of a large matrix would be the peak of a fit's memory. Returns the columns as they were.

    New rows need no such change, since no split lies past the cut.
    """
    if not share:
        return {}
    signs, originals = directions(matrix, times), {}
    for feature in np.flatnonzero(signs).tolist():
        rising = matrix[:, feature] * signs[feature]
        lowest, cut, highest = np.nanquantile(rising, [0, 1 - share, 1], method="lower")
        is_switch = not ((lowest < rising) & (rising < highest)).any()  # it may have been thrown lately, and matter
        if cut < highest and not is_switch and (lowest < cut or share == EVERY_ROW):
            originals[feature] = matrix[:, feature].copy()
            matrix[:, feature] = np.minimum(rising, cut) * signs[feature]
    return originals
