"""Walking a forest that is larger than the processor's cache, where most steps would wait for memory.

Rows that share a leaf of one tree take like paths through the others, so in that order they share what is fetched.
"""

from dataclasses import replace

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.predict import find_leaves, mean_of_leaves
from tablewood.engine.threads import blocks, run_all

_CACHE_BYTES, _FEWEST_TREES, _FEWEST_ROWS = 32 * 2**20, 24, 16_000  # below these, ordering costs more than it saves
_ORDERED_CELLS, _TASK_ROWS = 2**23, 2_048


def means_in_order_of_leaves(trees: Ensemble, matrix: np.ndarray, threads: int) -> np.ndarray:
    """Exactly what `mean_of_leaves` gives."""
    most = _ORDERED_CELLS // max(matrix.shape[1], 1)
    if trees.splits.nbytes < _CACHE_BYTES or trees.n_trees < _FEWEST_TREES or min(len(matrix), most) < _FEWEST_ROWS:
        return mean_of_leaves(trees, matrix, threads)
    means, first = np.empty((len(matrix), trees.n_outputs)), replace(trees, roots=trees.roots[:1])
    for part in blocks(len(matrix), -(-len(matrix) // -(-len(matrix) // most))):
        _fill(trees, first, matrix[part], means[part], threads)
    return means


def _fill(trees: Ensemble, first: Ensemble, matrix: np.ndarray, means: np.ndarray, threads: int) -> None:
    rows, tasks = np.empty(matrix.shape, matrix.dtype), blocks(len(matrix), _TASK_ROWS)

    def lay_out(task: slice) -> np.ndarray:
        rows[task] = matrix[task]
        return find_leaves(first, rows[task], 1)[:, 0]

    def walk(task: slice) -> None:
        means[order[task]] = mean_of_leaves(trees, rows[order[task]], 1)

    order = np.concatenate(run_all(lay_out, tasks, threads)).argsort()
    run_all(walk, tasks, threads)
