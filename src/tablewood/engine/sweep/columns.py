"""Reading one feature's ranks out of the layout that the grower uses."""

import numpy as np

from tablewood.engine.ranks import rank_matrix


def ranked_features(matrix: np.ndarray, threads: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each feature: its rows' ranks, from 1 with 0 for a gap, and its distinct values in ascending order."""
    ranks = rank_matrix(matrix, np.arange(len(matrix), dtype=np.uint32), True, threads)
    memory = {1: ranks.bytes, 2: ranks.shorts, 4: ranks.words}
    found = {}
    for feature, start, width, first in ranks.columns[["feature", "start", "width", "first_level"]].tolist():
        column = memory[width][start : start + len(matrix)]
        found[feature] = column, ranks.levels[first : first + int(column.max())]
    return [found[feature] for feature in range(len(found))]
