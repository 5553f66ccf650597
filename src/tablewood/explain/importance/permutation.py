"""How much worse the model scores against the labels once a column is shuffled."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.explain.changes.sampling import CELLS, total_over
from tablewood.explain.changes.shuffles import Shuffles, Unit
from tablewood.explain.changes.tables import as_outputs
from tablewood.explain.losses import Losses
from tablewood.explain.tallies import Measured, tally, tally_of_some
from tablewood.threads import blocks, run_all


def narrowed(shuffles: Shuffles, losses: Losses) -> tuple[Shuffles, Losses]:
    """The log loss of a forest needs only the true class's probability, however many classes there are."""
    is_forest = shuffles.subject.trees is not None and shuffles.subject.is_linear
    if not is_forest or losses.metric.name != "log_loss" or shuffles.n_outputs == 1:
        return shuffles, losses
    ones = np.ones_like(losses.truth)
    return replace(shuffles, only=losses.truth), Losses(losses.metric, ones, losses.weights, losses.least)


def by_unit(shuffles: Shuffles, losses: Losses, units: Sequence[Unit]) -> Measured:
    if losses.needs_all_rows:
        size = max(1, 4 * CELLS // (len(shuffles.rows) * shuffles.repeats * shuffles.n_outputs))
        return losses.measure(np.vstack([_whole(shuffles, losses, units[some]) for some in blocks(len(units), size)]))

    def sums(part: slice) -> np.ndarray:
        own, changed = _predictions(shuffles, units, part)
        return tally(losses.of(own, part), losses.of(changed, part), shuffles.shifts)

    return losses.measure(total_over(sums, shuffles.parts(len(units)), shuffles.threads))


def by_level(shuffles: Shuffles, losses: Losses, unit: Unit, codes: np.ndarray) -> Measured:
    """Shuffling one level's indicator changes just the rows that have that level, or whose donor has it. Those rows
    change as they do when the whole column is shuffled, so one shuffle serves every level.
    """
    if losses.needs_all_rows:
        raise TablewoodError("levels= needs a metric that scores each row alone. Choose log_loss or accuracy.")
    n_levels, shifts = codes.max() + 1, shuffles.shifts

    def sums(part: slice) -> np.ndarray:
        own, changed = _predictions(shuffles, [unit], part)
        base, mine = losses.of(own, part), codes[part]
        given = codes.take(np.arange(part.start, part.stop)[:, None] + shifts, mode="wrap")
        rows, turns = np.nonzero(given != mine[:, None])
        rises = np.tile((losses.of(changed, part)[0] - base)[rows, turns], 2)
        levels = np.concatenate([mine[rows], given[rows, turns]])
        cells = levels, np.tile(rows, 2), np.tile(turns, 2)
        return tally_of_some(base, rises, cells, n_levels, shifts)

    return losses.measure(total_over(sums, shuffles.parts(1), shuffles.threads))


def _predictions(shuffles: Shuffles, units: Sequence[Unit], part: slice) -> tuple[np.ndarray, np.ndarray]:
    def finished(raw: np.ndarray) -> np.ndarray:
        if shuffles.subject.is_linear:
            return raw
        return as_outputs(shuffles.subject.finish(raw.reshape(-1, raw.shape[-1]))).reshape(raw.shape)

    own, changed = shuffles.outputs(units, part)
    return finished(own[:, None]), finished(changed)


def _whole(shuffles: Shuffles, losses: Losses, units: Sequence[Unit]) -> np.ndarray:
    found = run_all(lambda part: _predictions(shuffles, units, part), shuffles.parts(len(units)), shuffles.threads)
    base = losses.of(np.concatenate([own for own, _ in found]))

    def sums(index: int) -> np.ndarray:
        return tally(base, losses.of(np.concatenate([changed[index] for _, changed in found])[None]), shuffles.shifts)

    return np.vstack(run_all(sums, range(len(units)), shuffles.subject.threads))
