"""Path contributions: each split on a row's own path gives its player the change in the mean."""

import numpy as np

from tablewood.engine.jit import at, kernel
from tablewood.engine.shapley.plan import LEAF, Plan


@kernel
def add_path_values(plan: Plan, tile: np.ndarray, out: np.ndarray, first_row: int) -> None:
    """`tile` is (features, rows): the rows of `out`, (players, rows), from `first_row` on."""
    for tree in range(len(plan.starts) - 1):
        if plan.starts[tree] == plan.starts[tree + 1]:
            continue
        for row in range(min(tile.shape[1], out.shape[1] - first_row)):
            index, mean = plan.starts[tree], 0.0
            while index != LEAF:
                step = plan.steps[at(index)]
                value = tile[step["feature"], row]
                side = at(value > step["threshold"]) | at(value != value) & at(step["gaps_right"])
                out[step["player"], at(first_row + row)] += (step["mean"][side] - mean) * plan.unit
                index, mean = step["child"][side], np.float64(step["mean"][side])
