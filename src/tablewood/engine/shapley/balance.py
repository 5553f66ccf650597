"""Making contributions add up to the last digit, after the rounding of float32 and of the quadrature."""

import numpy as np

from tablewood.engine.jit import kernel
from tablewood.threads import blocks, run_all

_VALUES = 1 << 17  # of one output, in one task: they are read twice, the second time from the cache


def balance(values: np.ndarray, totals: np.ndarray, threads: int) -> None:
    """Spread what `values`, as `share_out` gives them, lack of `totals`, (rows, outputs), by their size: 0 stays 0."""

    def adjust(part: slice) -> None:
        for own, wanted in zip(values.T, totals.T, strict=True):
            _spread(own, part.start, wanted[part].copy(), np.zeros(part.stop - part.start))

    run_all(adjust, blocks(len(values), max(256, _VALUES // values.shape[1])), threads)


@kernel
def _spread(values: np.ndarray, first_row: int, lacking: np.ndarray, sizes: np.ndarray) -> None:
    for player in range(len(values)):
        own = values[player, first_row:]
        for row in range(len(sizes)):
            lacking[row] -= own[row]
            sizes[row] += abs(own[row])
    for row in range(len(sizes)):
        lacking[row] = lacking[row] / sizes[row] if sizes[row] else 0.0
    for player in range(len(values)):
        own = values[player, first_row:]
        for row in range(len(sizes)):
            own[row] += abs(own[row]) * lacking[row]
