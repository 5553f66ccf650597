"""How much worse the model scores against the labels once a column is shuffled."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array

from tablewood.engine.threads import blocks, run_all
from tablewood.errors import TablewoodError
from tablewood.explain.changes.sampling import CELLS, total_over
from tablewood.explain.changes.shuffles import Shuffles, Unit
from tablewood.explain.changes.tables import as_outputs, count_outputs
from tablewood.explain.importance.losses import Losses, Measured, stack_sums, tally


def by_unit(shuffles: Shuffles, losses: Losses, units: Sequence[Unit]) -> Measured:
    if losses.needs_all_rows:
        size = max(1, 4 * CELLS // (shuffles.donors.size * count_outputs(shuffles.subject)))
        return losses.measure(np.vstack([_whole(shuffles, losses, units[some]) for some in blocks(len(units), size)]))

    def sums(part: slice) -> np.ndarray:
        own, changed = _predictions(shuffles, units, part)
        return tally(losses.of(own, part), losses.of(changed, part))

    return losses.measure(total_over(sums, shuffles.parts(len(units)), shuffles.threads))


def by_level(shuffles: Shuffles, losses: Losses, unit: Unit, codes: np.ndarray) -> Measured:
    """Shuffling one level's indicator changes just the rows that have that level, or whose donor has it. Those rows
    change as they do when the whole column is shuffled, so one shuffle serves every level.
    """
    if losses.needs_all_rows:
        raise TablewoodError("levels= needs a metric that scores each row alone. Choose log_loss or accuracy.")
    n_levels, repeats = codes.max() + 1, len(shuffles.donors)

    def sums(part: slice) -> np.ndarray:
        own, changed = _predictions(shuffles, [unit], part)
        base, mine, given = losses.of(own, part), codes[part], codes[shuffles.donors[:, part]].T
        rows, turns = np.nonzero(given != mine[:, None])
        rises = np.tile((losses.of(changed, part)[0] - base)[rows, turns], 2)
        levels = np.concatenate([mine[rows], given[rows, turns]])
        by_repeat = coo_array((rises, (levels, np.tile(turns, 2))), (n_levels, repeats)).toarray()
        by_row = coo_array((rises / repeats, (levels, np.tile(rows, 2))), (n_levels, len(mine))).tocsr()
        return stack_sums(by_repeat, by_row.power(2).sum(axis=1), by_row @ base[:, 0], base)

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
        return tally(base, losses.of(np.concatenate([changed[index] for _, changed in found])[None]))

    return np.vstack(run_all(sums, range(len(units)), shuffles.subject.threads))
