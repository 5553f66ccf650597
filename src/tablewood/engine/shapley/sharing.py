"""Sharing out the work. Threads take tiles of rows and plans are added in order, so sums never vary."""

from functools import partial
from itertools import pairwise
from typing import Literal

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.shapley.paths import add_path_values
from tablewood.engine.shapley.plan import Plan, make_plan
from tablewood.engine.shapley.points import points_for, rules_up_to
from tablewood.engine.shapley.quadrature import LANES, add_shapley_values, aligned_zeros, new_scratch
from tablewood.engine.threads import blocks, run_all

Method = Literal["shap", "path"]
_TILE_ROWS = 256
_PLAN_LEAVES = 8192  # a plan's values are summed in float32, and the plans in float64
_LEAVES_AT_ONCE = 1 << 20  # bounds the plans' memory, and the length of a task


def share_out(
    trees: Ensemble, matrix: np.ndarray, players: np.ndarray, n_players: int, method: Method, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """The baseline, of shape (outputs,), and the values, of shape (rows, players, outputs).

    `players` gives each feature's player, counted from 0. The values carry the rounding of float32.
    """
    if (
        not matrix.shape[1] == len(players) == trees.n_features or not 0 <= players.min() <= players.max() < n_players
    ):  # the kernels check no bounds
        raise ValueError(f"The trees read {trees.n_features} features, and each needs a column and a player.")
    players = players.astype(np.int32)
    n_rows = len(matrix)
    parts = blocks(n_rows, min(_TILE_ROWS, max(1, -(-n_rows // (threads * LANES))) * LANES))
    baseline, values = np.zeros(trees.n_outputs), np.zeros((trees.n_outputs, n_players, n_rows))
    for wave in _waves(trees, threads):
        plans = run_all(lambda piece: make_plan(trees, piece[0], piece[1], players, n_players), wave, threads)
        for plan in plans:
            baseline[plan.output] += plan.baseline
        add = _add_paths if method == "path" else partial(_add_shapley, list(map(_points, plans)))
        run_all(partial(add, plans, matrix, values), parts, threads)
    return baseline, values.T


def _waves(trees: Ensemble, threads: int) -> list[list[tuple[slice, int]]]:
    """Runs of trees with one of their outputs, in groups whose plans are held at the same time."""
    size = _PLAN_LEAVES * trees.n_outputs
    bounds = np.append(np.unique(trees.tree_starts[:-1] // size, return_index=True)[1], trees.n_trees)
    pieces = [(slice(*pair), output) for pair in pairwise(bounds.tolist()) for output in range(trees.n_outputs)]
    largest = int(np.diff(trees.tree_starts[bounds]).max()) // trees.n_outputs + 1
    return [pieces[part] for part in blocks(len(pieces), max(threads, _LEAVES_AT_ONCE // largest))]


def _points(plan: Plan) -> np.ndarray:
    distinct, places = np.unique(plan.most_players, return_inverse=True)
    return np.array([points_for(players) for players in distinct.tolist()])[places]


def _tile(rows: np.ndarray) -> np.ndarray:
    tile = aligned_zeros((rows.shape[1], -(-len(rows) // LANES) * LANES), np.float64)
    tile[:, : len(rows)] = rows.T
    return tile


def _add_paths(plans: list[Plan], matrix: np.ndarray, values: np.ndarray, part: slice) -> None:
    tile = _tile(matrix[part])
    for plan in plans:
        add_path_values(plan, tile, values[plan.output], part.start)


def _add_shapley(
    points: list[np.ndarray], plans: list[Plan], matrix: np.ndarray, values: np.ndarray, part: slice
) -> None:
    tile, rules = _tile(matrix[part]), rules_up_to(int(np.concatenate(points).max()))
    scratch = new_scratch(max(plan.levels for plan in plans), rules.shape[2], values.shape[1], tile.shape[1])
    for plan, counts in zip(plans, points, strict=True):
        add_shapley_values(plan, counts, rules, tile, scratch, values[plan.output], part.start)
