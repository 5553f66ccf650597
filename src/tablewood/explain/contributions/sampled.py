"""Shapley values of a model without trees, from random orders of the columns.

A walk starts at a background row and takes on the explained row's cells one player at a time. Its steps add up to the
difference between the two rows' outputs. Every order is also walked backwards, which makes pairwise effects exact.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tablewood.explain.changes.detours import differs
from tablewood.explain.changes.sampling import CELLS
from tablewood.explain.changes.tables import column_at, replace_column, stack_rows, take_rows
from tablewood.explain.contributions.rescaling import Shared
from tablewood.threads import blocks

Predict = Callable[[Any], np.ndarray]
# Outputs for explained rows and background rows, given which players come from the former.
_Ask = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

_STEPS, _FEWEST_PAIRS, _MOST_PAIRS = 2_000, 16, 128  # by default, a row's forward walks take about so many steps


def default_orders(n_players: int) -> int:
    return 2 * int(np.clip(_STEPS // n_players, _FEWEST_PAIRS, _MOST_PAIRS))


def on_matrix(
    predict: Predict, matrix: np.ndarray, background: np.ndarray, players: np.ndarray, orders: np.ndarray
) -> Shared:
    """`orders` gives each player's turn, of shape (background rows, players)."""
    matrix, background = np.ascontiguousarray(matrix), np.ascontiguousarray(background)

    def ask(rows: np.ndarray, starts: np.ndarray, taken: np.ndarray) -> np.ndarray:
        return predict(np.where(taken[:, players], matrix[rows], background[starts]))

    def moves(rows: slice) -> np.ndarray:
        row, start, feature = np.nonzero(differs(matrix[rows, None], background))
        found = np.zeros((rows.stop - rows.start, *orders.shape), bool)
        found[row, start, players[feature]] = True
        return found

    return _walk(ask, moves, predict(matrix), predict(background), orders, matrix.shape[1])


def on_table(predict: Predict, table: Any, background: Any, orders: np.ndarray) -> Shared:
    """The columns are the first players, and the others get nothing."""
    both, width = stack_rows(table, background), table.shape[1]

    def ask(rows: np.ndarray, starts: np.ndarray, taken: np.ndarray) -> np.ndarray:
        asked = take_rows(both, rows)
        for position in range(width):
            sources = np.where(taken[:, position], rows, len(table) + starts)
            asked = replace_column(asked, position, take_rows(column_at(both, position), sources))
        return predict(asked)

    def moves(rows: slice) -> np.ndarray:
        return np.broadcast_to(np.arange(orders.shape[1]) < width, (rows.stop - rows.start, *orders.shape))

    return _walk(ask, moves, predict(table), predict(background), orders, width)


def representative(features: np.ndarray, outputs: np.ndarray, size: int) -> np.ndarray:
    """Positions of `size` rows, chosen one by one to keep the mean output, and each feature's mean rank, near those of
    all rows. Their error falls much faster than a random sample's. No row repeats until all have been taken.
    """
    ranks = np.array([np.searchsorted(np.sort(column), column) for column in features.T]).T
    scores = [(values - values.mean(axis=0)) / (np.sqrt(values.var(axis=0).sum()) or 1) for values in (ranks, outputs)]
    points = np.hstack(scores)
    lengths, drift, chosen = np.square(points).sum(axis=1), np.zeros(points.shape[1]), []
    free = np.ones(len(points), bool)
    for _ in range(size):
        free |= not free.any()
        # Adding only a little of a row's own length keeps unusual rows in the running.
        row = int(np.where(free, points @ drift + 0.05 * lengths, np.inf).argmin())
        free[row] = False
        drift += points[row]
        chosen.append(row)
    return np.array(chosen)


def _walk(
    ask: _Ask,
    moves: Callable[[slice], np.ndarray],
    ends: np.ndarray,
    starts: np.ndarray,
    orders: np.ndarray,
    width: int,
) -> Shared:
    """`moves` says which players differ, by row and background row. No step is taken for the others."""
    n_starts, n_players = orders.shape
    values = np.zeros((len(ends), n_players, ends.shape[1]))
    for some in blocks(len(ends), max(1, CELLS // (n_starts * max(width, n_players * ends.shape[1])))):
        moving = moves(some)
        for turns in (orders, n_players - 1 - orders):
            by_turn = turns.argsort(axis=1)
            row, start, turn = np.nonzero(np.take_along_axis(moving, by_turn[None], axis=2))
            is_first = np.diff(row * n_starts + start, prepend=-1) != 0
            after, inner = ends[some][row], np.flatnonzero(~is_first[1:])  # a walk's last step ends at the row itself
            for steps in (inner[part] for part in blocks(len(inner), max(1, CELLS // 4 // width))):
                after[steps] = ask(some.start + row[steps], start[steps], turns[start[steps]] <= turn[steps, None])
            before = np.where(is_first[:, None], starts[start], np.roll(after, 1, axis=0))
            np.add.at(values[some], (row, by_turn[start, turn]), after - before)
    # The engine keeps rows last in memory.
    return Shared(starts.mean(axis=0), np.asfortranarray(values / (2 * n_starts)), ends)
