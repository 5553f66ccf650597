"""Enough to know the training table again, for a model that cannot score it honestly. It holds none of its rows."""

from dataclasses import dataclass

import numpy as np

from tablewood.models.job import Job
from tablewood.models.training import Target, digest
from tablewood.notices import quietly

_ROWS = 64


@dataclass(frozen=True)
class Fingerprint:
    target: int
    rows: int | None  # of a few rows' features, as a prediction reads them; None where only the targets can tell

    def has_rows(self, matrix: np.ndarray, target: Target) -> bool:
        labelled = np.flatnonzero(~np.isnan(target.values))
        return self.rows is None or self.rows == digest(matrix[labelled[_some(len(labelled))]])


def take_fingerprint(job: Job, with_rows: bool) -> Fingerprint:
    """Rows without weight were left out of the job, and a later table does not show which they were."""
    n_rows = len(job.training.values)
    if not with_rows or n_rows < np.count_nonzero(~np.isnan(job.target.values)):
        return Fingerprint(job.target.digest(), None)
    rows = job.training.take(_some(n_rows)).rows
    with quietly():
        matrix = np.asarray(rows) if job.schema is None else job.schema.encode(rows)
    return Fingerprint(job.target.digest(), digest(matrix))


def _some(n_rows: int) -> np.ndarray:
    return np.arange(0, n_rows, n_rows // _ROWS + 1)
