"""What a model keeps of a table that was never in memory whole. It holds none of its rows."""

import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tablewood.models.training import digest

_ZEROS = memoryview(bytes(2**16))


@dataclass(frozen=True)
class Sampling:
    memory: int  # the budget, in bytes
    rows: int  # of the table, with a target and some weight
    samples: int  # each taught its own group of trees
    sample_rows: int  # in each, on average


class Digest(NamedTuple):
    """`Target.digest` of a whole table, from those of its blocks."""

    rows: int  # that have a target
    value: int

    @classmethod
    def of(cls, values: np.ndarray) -> "Digest":
        return cls(len(known := values[~np.isnan(values)]), digest(known))

    def join(self, later: "Digest") -> "Digest":
        """A checksum is linear, so the earlier one is carried through as many zeros as the later one has bytes."""
        carried, blank = self.value, 0
        for left in range(4 * later.rows, 0, -len(_ZEROS)):
            carried, blank = zlib.crc32(_ZEROS[:left], carried), zlib.crc32(_ZEROS[:left], blank)
        return Digest(self.rows + later.rows, carried ^ blank ^ later.value)
