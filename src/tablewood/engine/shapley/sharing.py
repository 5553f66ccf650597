"""Sharing out the work. Threads take tiles of rows and plans are added in order, so sums never vary."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.shapley.paths import add_path_values
from tablewood.engine.shapley.plan import Plan, make_plan
from tablewood.engine.shapley.points import points_for, rules_up_to
from tablewood.engine.shapley.quadrature import LANES, add_shapley_values, aligned_zeros, new_scratch
from tablewood.engine.shapley.runs import Run, make_run
from tablewood.threads import blocks, run_all

Method = Literal["shap", "path"]
_TILE_ROWS = 256
_TILE_ROWS_BY_CLASS = 1024  # for paths: few rows go far towards any one class of many
_STEPS_FOR_THREADS = 20_000  # walks and leaves
_PLAN_LEAVES = 8192  # a plan's values are summed in float32, and the plans in float64
_RUN_LEAVES = 1 << 16  # each output's plan reads the run again, so it should stay in the cache
_LEAVES_AT_ONCE = 1 << 18  # bounds the plans' memory, and the length of a task


class _Rows(NamedTuple):
    matrix: np.ndarray
    outputs: range  # that are wanted for them
    values: np.ndarray  # (outputs, players, rows)


def share_out(
    trees: Ensemble,
    matrix: np.ndarray,
    players: np.ndarray,
    n_players: int,
    method: Method,
    threads: int,
    only: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The baseline, of shape (outputs,), and the values, of shape (rows, players, outputs).

    `players` gives each feature's player, counted from 0. The values carry the rounding of float32. `only` chooses one
    output for each row: the values then have that one, and an output that no row chooses has no baseline.
    """
    # The kernels check no bounds.
    if not (matrix.shape[1] == len(players) == trees.n_features and 0 <= players.min() <= players.max() < n_players):
        raise ValueError(f"The trees read {trees.n_features} features, and each needs a column and a player.")
    chosen = [(matrix, range(trees.n_outputs))]
    if only is not None:
        chosen = [(matrix[only == output], range(output, output + 1)) for output in np.unique(only).tolist()]
    groups = [_Rows(rows, outputs, np.zeros((len(outputs), n_players, len(rows)))) for rows, outputs in chosen]
    if _steps(trees, len(matrix), method) < _STEPS_FOR_THREADS:
        threads = 1
    most = _TILE_ROWS_BY_CLASS if method == "path" and trees.n_outputs > 1 else _TILE_ROWS
    size = min(most, max(1, -(-len(matrix) // (threads * LANES))) * LANES)
    tiles = [(group, part) for group in groups for part in blocks(len(group.matrix), size)]
    baseline, outputs = np.zeros(trees.n_outputs), [output for group in groups for output in group.outputs]
    for plans in _waves(trees, outputs, players.astype(np.int32), n_players, threads):
        for plan in plans:
            baseline[plan.output] += plan.baseline
        run_all(partial(_add, method, [(plan, _points(plan, method)) for plan in plans]), tiles, threads)
    if only is None:
        return baseline, groups[0].values.T
    values = np.empty((1, n_players, len(matrix)))
    for group in groups:
        values[..., only == group.outputs[0]] = group.values
    return baseline, values.T


def _steps(trees: Ensemble, n_rows: int, method: Method) -> int:
    """Each leaf is planned. A path is one walk down a tree; Shapley values visit each leaf for a vector of rows."""
    leaves = len(trees.entry_values)
    return leaves + (n_rows * trees.n_trees if method == "path" else leaves * -(-n_rows // LANES))


def _waves(
    trees: Ensemble, outputs: list[int], players: np.ndarray, n_players: int, threads: int
) -> Iterator[list[Plan]]:
    """A plan for each run of trees and each output, in groups that are held at the same time."""
    size = min(_PLAN_LEAVES * trees.n_outputs, _RUN_LEAVES)
    bounds = np.append(np.unique(trees.tree_starts[:-1] // size, return_index=True)[1], trees.n_trees)
    pieces = [(span, output) for span in pairwise(bounds.tolist()) for output in outputs]
    largest = int(np.diff(trees.tree_starts[bounds]).max()) // trees.n_outputs + 1
    runs: dict[tuple[int, int], Run] = {}

    def run_of(span: tuple[int, int]) -> Run:
        return runs.get(span) or make_run(trees, slice(*span))

    def plan(piece: tuple[tuple[int, int], int]) -> Plan | None:
        run, output = run_of(piece[0]), piece[1]
        is_held = run.bounds[output] < run.bounds[output + 1]
        return make_plan(run, output, trees.n_trees, players, n_players) if is_held else None

    for part in blocks(len(pieces), max(threads, _LEAVES_AT_ONCE // largest)):
        if len(outputs) > 1:  # otherwise each run serves one plan, and need not be kept
            spans = list(dict.fromkeys(span for span, _ in pieces[part]))
            runs = dict(zip(spans, run_all(run_of, spans, threads), strict=True))
        yield [found for found in run_all(plan, pieces[part], threads) if found]


def _points(plan: Plan, method: Method) -> np.ndarray:
    """For each tree. Paths need none."""
    return np.array(list(map(points_for, plan.most_players.tolist())) if method == "shap" else [], np.int64)


def _tile(rows: np.ndarray) -> np.ndarray:
    tile = aligned_zeros((rows.shape[1], -(-len(rows) // LANES) * LANES), np.float64)
    tile[:, : len(rows)] = rows.T
    return tile


def _add(method: Method, plans: list[tuple[Plan, np.ndarray]], where: tuple[_Rows, slice]) -> None:
    """Each plan comes with its trees' numbers of points."""
    rows, part = where
    if not (plans := [(plan, points) for plan, points in plans if plan.output in rows.outputs]):
        return
    tile, sheets = _tile(rows.matrix[part]), dict(zip(rows.outputs, rows.values, strict=True))
    if method == "path":
        walkers, means = np.empty((2, tile.shape[1]), np.int32), np.empty(tile.shape[1])
        for plan, _ in plans:
            add_path_values(plan, tile, walkers, means, sheets[plan.output], part.start)
        return
    rules = rules_up_to(max(int(points.max()) for _, points in plans))
    scratch = new_scratch(max(plan.levels for plan, _ in plans), rules.shape[2], rows.values.shape[1], tile.shape[1])
    for plan, points in plans:
        add_shapley_values(plan, points, rules, tile, scratch, sheets[plan.output], part.start)
