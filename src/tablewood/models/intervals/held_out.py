"""A bounded sample of rows, with predictions from models that did not learn them."""

from typing import NamedTuple

import numpy as np

from tablewood.models.job import Job, Rows

SEED = 0x1A7E_4BA1  # not a common one, which would repeat the very draws that made a simulated table
USUAL_LEVEL = 0.9  # at which a band's shape is chosen; its scores then make it hold at any level
_MOST_ROWS = 10_000  # these give the coverage of a 90% interval a standard error of 0.3%
_MOST_CELLS = 1 << 21
_LEAST_ROWS = 1_000


class HeldOut(NamedTuple):
    """The rows stand in the order of the training table."""

    matrix: np.ndarray  # as the finished model reads it
    values: np.ndarray
    weights: np.ndarray
    raw: np.ndarray  # of shape (rows, 1)
    groups: np.ndarray | None = None
    times: np.ndarray | None = None  # where the rows came after those that were learned

    @classmethod
    def of(cls, rows: Rows, raw: np.ndarray, groups: np.ndarray | None, times: np.ndarray | None = None) -> "HeldOut":
        weights = np.ones(len(raw)) if rows.weights is None else rows.weights
        return cls(rows.matrix, rows.values, weights, raw, groups, times)

    def take(self, rows: np.ndarray) -> "HeldOut":
        return HeldOut(*(pick(array, rows) for array in self))  # type: ignore[arg-type]


def held_out_of(job: Job, raw: np.ndarray) -> HeldOut:
    """Over time, groups may straddle the split, as they will the future."""
    chosen = np.argsort(job.held)[sample(len(job.held), job.rows.matrix.shape[1])]
    rows = job.held[chosen]
    groups = job.training.groups if job.times is None else None
    return HeldOut.of(job.rows.take(rows), raw[chosen], pick(groups, rows), pick(job.times, rows))


def sample(n_rows: int, width: int, most_rows: int = _MOST_ROWS, most_cells: int = _MOST_CELLS) -> np.ndarray:
    """Rising positions. Indexing with them always copies, so nothing of the user's is kept."""
    size = min(most_rows, max(_LEAST_ROWS, most_cells // width))
    if n_rows <= size:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(SEED).choice(n_rows, size, replace=False, shuffle=False))


def pick(values: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if values is None else values[rows]


def quantile(values: np.ndarray, weights: np.ndarray, level: float) -> float:
    return float(np.quantile(values, level, method="inverted_cdf", weights=weights))
