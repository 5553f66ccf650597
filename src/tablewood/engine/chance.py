"""Random numbers inside kernels. A state is an array of one uint64, seeded per tree."""

import numpy as np

from tablewood.engine.jit import inlined, int64


@inlined
def random_bits(state: np.ndarray) -> np.uint64:
    """32 random bits: the high half of Knuth's 64-bit linear congruential generator."""
    value = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    state[0] = value
    return value >> np.uint64(32)


@inlined
def random_below(state: np.ndarray, limit: int) -> int:
    return int64((random_bits(state) * np.uint64(limit)) >> np.uint64(32))


@inlined
def draw_next(state: np.ndarray, items: np.ndarray, drawn: int) -> int:
    """One step of a shuffle: swap a random item that is not yet drawn into place `drawn`, and return it."""
    here, there = np.uintp(drawn), np.uintp(drawn + random_below(state, len(items) - drawn))
    item = items[there]
    items[there] = items[here]
    items[here] = item
    return int64(item)
