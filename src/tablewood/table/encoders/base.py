"""What every column's encoder offers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tablewood.table.column import Column
from tablewood.table.floats import any_of, has_gaps
from tablewood.table.notices import Unseen
from tablewood.table.reading import Reading
from tablewood.table.stored import without_caches


@dataclass(frozen=True)
class ColumnEncoder:
    name: str
    reading: Reading

    __getstate__ = without_caches

    @property
    def features(self) -> tuple[str, ...]:
        """The part of the column that each of its features holds."""
        raise NotImplementedError

    def encode(self, column: Column, out: np.ndarray, unseen: Unseen) -> None:
        """Fill `out`, of shape (features, rows), and count in `unseen` what training never showed."""
        raise NotImplementedError

    def encode_cell(self, cell: Any, unseen: Unseen) -> Sequence[float]:
        """The features of one raw or typed value, equal to what `encode` gives for it."""
        raise NotImplementedError

    def decode(self, part: str, threshold: float) -> Any:
        """What `feature <= threshold` means: a bound in the column's own units, or the labels that it selects."""
        raise NotImplementedError

    def encode_values(self, values: Iterable[Any]) -> np.ndarray:
        """The features of some values, of shape (values, features)."""
        rows = [self.encode_cell(value, Unseen()) for value in values]
        return np.array(rows, dtype=np.float64).reshape(len(rows), len(self.features))


def count_gaps(values: np.ndarray) -> int:
    return int(np.count_nonzero(np.isnan(values))) if has_gaps(values) else 0


def varies(values: np.ndarray) -> bool:
    """Whether a feature has two different values, counting a gap as one."""
    if len(values) < 2:
        return False
    first = values[0]
    return any_of(lambda part: part == part if first != first else part != first, values)
