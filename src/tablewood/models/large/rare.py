"""Rare classes are drawn more often than their share, so that sampling does not lose them. Leaves then undo that."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from tablewood.engine.ensemble import ARRAYS, Ensemble
from tablewood.engine.predict import find_leaves
from tablewood.models.job import Rows

_RARE_SHARE = 0.1  # of the draws, that all rare classes together may be raised to
_ROUNDS = 8
_MISSED_ROWS = 0.5  # a leaf of rare rows reaches as far as the next common row that was drawn, past those that were not


def boosts_for(rows: np.ndarray, weights: np.ndarray, draws: int, wanted: int) -> np.ndarray:
    """How much more often each class must be drawn, so that a rare one is not lost. It makes up for sampling alone."""
    expected = np.maximum(draws * weights / weights.sum(), 1e-300)
    enough = np.minimum(rows, min(wanted, _RARE_SHARE * draws / len(rows)))
    return np.clip(enough / expected, 1, max(rows.sum() / draws, 1))


def with_true_shares(trees: Ensemble, worth: np.ndarray, shares: np.ndarray, reach: np.ndarray) -> Ensemble:
    """`worth` is one over each class's boost, `shares` are the classes' in the table, and `reach` is the leaves'.

    Trees close in on the rare rows that they learned, so undoing the boost is not enough. Each rare class is weighed
    down further, until the trees predict its true share.
    """
    n_leaves, values = len(trees.leaf_weights), trees.entry_values
    if trees.n_outputs == 1:
        drawn = csr_array(np.column_stack([1 - values, values]))
    else:
        drawn = csr_array((values, trees.entry_outputs, trees.leaf_starts), (n_leaves, trees.n_outputs))
    missed = _MISSED_ROWS * (drawn @ (1 - worth)), np.full(n_leaves, shares.argmax()), np.arange(n_leaves + 1)
    drawn, is_rare = csr_array(drawn * trees.leaf_weights[:, None]), worth < 1
    for _ in range(_ROUNDS):
        weights = csr_array(drawn * worth) + csr_array(missed, drawn.shape)
        leaves = csr_array(weights / (totals := weights.sum(axis=1))[:, None])
        predicted = reach @ leaves
        worth = worth * np.where(is_rare & (predicted > shares), shares / np.maximum(predicted, 1e-300), 1)
    leaves.eliminate_zeros()
    found = {"entry_values": leaves.data, "entry_outputs": leaves.indices, "leaf_starts": leaves.indptr}
    found = {"entry_values": leaves.toarray()[:, 1]} if trees.n_outputs == 1 else found
    found |= {"entry_values": found["entry_values"].clip(0, 1), "leaf_weights": totals}
    return replace(trees, **{name: array.astype(ARRAYS[name]) for name, array in found.items()})  # type: ignore[arg-type]


def reach_of_leaves(trees: Ensemble, rows: Rows, out: np.ndarray, shares: np.ndarray, threads: int) -> np.ndarray:
    """The share of new rows that each leaf gets, going by those out of its tree's bag. They add up to about 1."""
    classes, reach = rows.values.astype(np.intp), np.zeros(len(trees.leaf_weights))
    for leaves, flags in zip(find_leaves(trees, rows.matrix, threads).T, out, strict=True):
        weights = np.unpackbits(flags, count=len(classes), bitorder="little") * np.asarray(rows.weights)
        totals = np.bincount(classes, weights, len(shares))
        reach += np.bincount(leaves, weights * (shares / np.where(totals > 0, totals, 1))[classes], len(reach))
    return reach / trees.n_trees
