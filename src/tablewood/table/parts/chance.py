"""Randomness that is a function of the row, so that it depends neither on scheduling nor on how a table is cut."""

import zlib
from collections.abc import Sequence

import numpy as np

from tablewood.table.column import Column

_STEP = 0x9E3779B97F4A7C15


def mixed(keys: np.ndarray, seed: int = 0) -> np.ndarray:
    """64 well-mixed bits for each whole number, by SplitMix64."""
    bits = keys.astype(np.uint64) * np.uint64(_STEP) + np.uint64((seed * 0xD1342543DE82EF95 + _STEP) % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def uniform(keys: np.ndarray, seed: int) -> np.ndarray:
    """From 0, and below 1."""
    return (mixed(keys, seed) >> np.uint64(11)) / 2.0**53


def text_keys(texts: Sequence[str | None]) -> np.ndarray:
    """The same in every process, which Python's own hashes are not."""
    spelled = [(text or "").encode(errors="replace") for text in texts]
    return np.array([zlib.crc32(one) << 32 | zlib.crc32(one[::-1]) for one in spelled], np.uint64)


def value_keys(column: Column) -> np.ndarray:
    """For each row, the same for cells that are read alike."""
    if column.keys is not None:
        return text_keys([*column.keys, None])[column.values]
    keys = np.where(column.values == column.values, column.values + 0.0, np.nan).astype(np.float64).view(np.uint64)
    lost = np.zeros(1) if column.remainders is None else np.nan_to_num(column.remainders)
    return mixed(keys) + lost.astype(np.int64).view(np.uint64)
