"""Spearman's rank correlation between the columns of a table.

Nothing here looks at the target: mean targets of unrelated columns would all correlate through it.
"""

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from tablewood.engine.sweep.columns import ranked_features
from tablewood.models.blas import one_blas_thread
from tablewood.table.schema import Feature
from tablewood.threads import blocks, run_all

_ORDERED_PARTS = ("value", "log", "elapsed", "code", "number", "count", "length")  # the first that a column has
_CELLS_AT_ONCE = 1 << 21


class _Ordering(NamedTuple):
    """One way to put a column's rows in order."""

    column: int
    levels: np.ndarray  # each row's
    scores: np.ndarray  # each level's mean rank, centred, and scaled so that the rows' squares add up to 1


def rank_correlations(matrix: np.ndarray, features: Sequence[Feature], threads: int) -> tuple[list[str], np.ndarray]:
    """The columns that vary, and their correlations. A gap ranks below every value.

    Levels have no order of their own, so they are ranked both by code and by frequency, and the stronger correlation
    counts. By frequency, two columns that name the same things differently agree exactly.
    """
    parts: dict[str, dict[str, int]] = {}
    for index, feature in enumerate(features):
        parts.setdefault(feature.column, {})[feature.part] = index
    values = {column: found for column, own in parts.items() if (found := _ordered(matrix, own)) is not None}
    names: list[str] = []
    orderings = []
    ranked = ranked_features(np.array([*values.values()]).T, threads) if values else []
    for column, (levels, _) in zip(values, ranked, strict=True):
        counts = np.bincount(levels)
        if np.count_nonzero(counts) > 1:
            orders = [np.arange(len(counts))]
            if any(part == "code" or part.startswith("=") for part in parts[column]):
                orders.append(_by_frequency(levels, counts))
            orderings += [_Ordering(len(names), levels, _scores(counts, order)) for order in orders]
            names.append(column)

    with one_blas_thread():
        quarters = blocks(len(matrix), max(2_000, -(-len(matrix) // 4)))
        products = reduce(np.add, run_all(partial(_products, orderings), quarters, threads))
    if len(orderings) > len(names):
        starts = np.searchsorted([ordering.column for ordering in orderings], np.arange(len(names)))
        highest, lowest = (
            pick.reduceat(pick.reduceat(products, starts), starts, axis=1) for pick in (np.maximum, np.minimum)
        )
        products = np.where(highest >= -lowest - 1e-12, highest, lowest)
    correlations = products.clip(-1, 1, out=products)
    np.fill_diagonal(correlations, 1)
    return names, correlations


def _products(orderings: list[_Ordering], part: slice) -> np.ndarray:
    products = np.zeros((len(orderings), len(orderings)))
    for rows in blocks(part.stop - part.start, max(1_000, _CELLS_AT_ONCE // max(len(orderings), 1))):
        block = np.empty((len(orderings), rows.stop - rows.start))
        for out, ordering in zip(block, orderings, strict=True):
            ordering.scores.take(ordering.levels[part][rows], out=out, mode="clip")
        products += block @ block.T
    return products


def _ordered(matrix: np.ndarray, parts: dict[str, int]) -> np.ndarray | None:
    if indicators := [index for part, index in parts.items() if part.startswith("=")]:
        return matrix[:, indicators] @ np.arange(1.0, len(indicators) + 1)
    return next((matrix[:, parts[part]] for part in _ORDERED_PARTS if part in parts), None)


def _by_frequency(levels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Ties are broken by a hash of the level's rows, which depends on neither its label nor its place in the table."""
    noise = np.random.default_rng(0x5EA2_3A11).random(len(levels))
    return np.lexsort((np.bincount(levels, noise) % 1, counts))


def _scores(counts: np.ndarray, order: np.ndarray) -> np.ndarray:
    scores = np.empty(len(counts))
    scores[order] = np.cumsum(counts[order]) - counts[order] / 2 - counts.sum() / 2
    return scores / np.sqrt((counts * scores**2).sum())
