"""How much a trial's forest relies on each column, by shuffling it among rows that the trees did not learn."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.detour.swap import swap
from tablewood.engine.detour.walk import MOST_GROUPS
from tablewood.models.job import Rows
from tablewood.threads import blocks, run_all
from tablewood.workflow.improving.lab import Lab, Trial

_MOST_ROWS, _BLOCK, _BLOCK_CELLS = 8_000, 1_000, 200_000
_SHUFFLED, _MOST_REPEATS = 4_000, 5  # few rows are shuffled several times


class Reliance(NamedTuple):
    """As shares of the loss."""

    rise: float
    noise: float
    later: float = 0.0  # the rise among the later rows alone


def rank_columns(lab: Lab, trial: Trial) -> dict[str, Reliance]:
    """The most needed first. Later rows count only where they need a column more: a season may not vary in them."""
    flags = np.unpackbits(trial.flags, axis=1, count=len(lab.train), bitorder="little")
    found = _rises(lab, trial, lab.rows(lab.train, trial.matrices.train), flags)
    if lab.later is not None:
        later = _rises(lab, trial, lab.rows(lab.later, trial.matrices.later), None)
        found = [
            (new if new.rise - 2 * new.noise > old.rise else old)._replace(later=new.rise)
            for old, new in zip(found, later, strict=True)
        ]
    return dict(sorted(zip(trial.matrices.features, found, strict=True), key=lambda pair: -pair[1].rise))


def _rises(lab: Lab, trial: Trial, rows: Rows, flags: np.ndarray | None) -> list[Reliance]:
    random, units = np.random.default_rng(lab.train.seed), list(trial.matrices.features.values())
    usable = np.arange(len(rows.values)) if flags is None else np.flatnonzero(flags.any(axis=0))
    chosen = random.permutation(usable)[:_MOST_ROWS]
    rows, repeats = rows.take(chosen), int(np.clip(_SHUFFLED // len(chosen), 1, _MOST_REPEATS))

    def outputs(part: slice) -> np.ndarray:
        """Of shape (1 + units, repeats, rows): as they are, then with each unit shuffled."""
        places = np.arange(len(chosen))[part]
        donors = [rows.matrix.take(places + shift + 1, axis=0, mode="wrap") for shift in range(repeats)]
        wanted = None if flags is None else flags[:, chosen[part]]
        only = rows.values[part].astype(np.intp) if lab.train.n_classes > 2 else None
        found = [
            swap(trial.trees, rows.matrix[part], donors, units[some], wanted, only)
            for some in blocks(len(units), MOST_GROUPS)
        ]
        own = np.broadcast_to(found[0][0].T, (1, repeats, len(places)))
        return np.concatenate([own, *(changed[..., 0].swapaxes(1, 2) for _, changed in found)])

    size = int(np.clip(_BLOCK_CELLS // rows.matrix.shape[1], 64, _BLOCK))
    found = np.concatenate(run_all(outputs, blocks(len(chosen), size), lab.train.threads), axis=2)
    losses = lab.losses(found, rows).mean(axis=1)
    rises = (losses[1:] - losses[0]) / (losses[0].mean() or 1.0)
    return list(map(Reliance, rises.mean(axis=1).tolist(), (rises.std(axis=1) / len(chosen) ** 0.5).tolist()))
