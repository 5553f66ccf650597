"""The matrix that a model reads, handed out a block of rows at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tablewood.explain.subject import Subject
from tablewood.models.imported.columns import NumericColumns


@dataclass(frozen=True, eq=False)
class Features:
    stored: np.ndarray
    width: int
    expand: Callable[[np.ndarray], np.ndarray] = np.asarray

    def __len__(self) -> int:
        return len(self.stored)

    def take(self, rows: np.ndarray) -> np.ndarray:
        """A copy, in the memory order that is quickest to make."""
        by_column = self.stored.flags.f_contiguous
        return self.expand(self.stored.T.take(rows, axis=1).T if by_column else self.stored[rows])


def read_features(subject: Subject, X: Any) -> Features | None:
    """None for a plain model. An imported model's splits on categories can make the whole matrix too wide to hold."""
    if subject.is_plain:
        return None
    if isinstance(subject.reader, NumericColumns) and subject.reader.sets:
        return Features(subject.reader.numbers(X), subject.reader.n_features, subject.reader.expand)
    return Features(subject.matrix(X), len(subject.feature_names))
