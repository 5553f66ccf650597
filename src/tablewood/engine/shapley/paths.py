"""Path contributions: each split on a row's own path gives its player the change in the mean."""

import numpy as np

from tablewood.engine.jit import at, kernel
from tablewood.engine.shapley.plan import LEAF, Plan


@kernel
def add_path_values(
    plan: Plan, tile: np.ndarray, walkers: np.ndarray, means: np.ndarray, out: np.ndarray, first_row: int
) -> None:
    """`tile` is (features, rows): the rows of `out`, (players, rows), from `first_row` on. They step down together."""
    rows, places = walkers[0], walkers[1]
    for tree in range(len(plan.starts) - 1):
        walking = min(tile.shape[1], out.shape[1] - first_row) * (plan.starts[tree] < plan.starts[tree + 1])
        for row in range(walking):
            rows[row], places[row], means[row] = row, plan.starts[tree], 0
        while walking:
            kept = 0
            for walker in range(walking):
                row, step = rows[walker], plan.steps[at(places[walker])]
                value = tile[step["feature"], at(row)]
                side = at(value > step["threshold"]) | at(value != value) & at(step["gaps_right"])
                child, mean = step["child"][side], step["mean"][side]
                out[step["player"], at(first_row + row)] += (mean - means[walker]) * plan.unit
                rows[at(kept)], places[at(kept)], means[at(kept)] = row, child, mean
                kept += child != LEAF
            walking = kept
