"""Finding values among sorted ones, several times as fast as NumPy's search."""

import numpy as np

from tablewood.engine.ranks import search_levels


def find(known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The position of each value among the `known` ones, which rise and are at least one; -1 if it is not there."""
    ranks = np.empty(len(values), np.uint32)
    search_levels(np.require(known, np.float64, ["C", "W"]), np.require(values, np.float64, ["C", "W"]), ranks)
    places = ranks.astype(np.int64) - 1
    return np.where(known[places] == values, places, -1)
