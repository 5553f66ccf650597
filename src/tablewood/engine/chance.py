"""Random numbers inside kernels. A state is an array of one uint64, seeded per tree."""

import numpy as np

from tablewood.engine.jit import inlined, int64


@inlined
def next_below(value: np.uint64, limit: int) -> tuple[np.uint64, int]:
    """A step of Knuth's 64-bit linear congruential generator, and a number below `limit` from its high half.

    A hot loop calls this itself, which keeps the state in a register.
    """
    value = value * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return value, int64((value >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32))


@inlined
def random_below(state: np.ndarray, limit: int) -> int:
    """`limit` is at most 2**32."""
    state[0], number = next_below(state[0], limit)
    return number


@inlined
def draw_next(state: np.ndarray, items: np.ndarray, drawn: int) -> int:
    """One step of a shuffle: swap a random item that is not yet drawn into place `drawn`, and return it."""
    here, there = np.uintp(drawn), np.uintp(drawn + random_below(state, len(items) - drawn))
    item = items[there]
    items[there] = items[here]
    items[here] = item
    return int64(item)
