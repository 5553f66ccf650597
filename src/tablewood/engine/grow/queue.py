"""The splits that are found but not yet made, as a heap with the highest priority on top."""

import numpy as np

from tablewood.engine.jit import at, inlined

# Rows `start` to `middle` go left, and those from there to `end` right. `link` is 2 * parent + side; -1 at the root.
PENDING = np.dtype(
    [("priority", np.float64), ("threshold", np.float64)]
    + [(name, np.int32) for name in ("start", "middle", "end", "depth", "link", "feature", "gaps_right")],
    align=True,
)


@inlined
def push(heap: np.ndarray, size: int, priority: float) -> int:
    """Make room in a heap of `size` items for one more, and return its place."""
    place = size
    while place and heap[at((place - 1) // 2)]["priority"] < priority:
        heap[at(place)] = heap[at((place - 1) // 2)]
        place = (place - 1) // 2
    heap[at(place)]["priority"] = priority
    return place


@inlined
def pop(heap: np.ndarray, size: int) -> None:
    """Remove the top from a heap of `size` items."""
    last, place = at(size - 1), 0
    while 2 * place + 2 < size:
        child = 2 * place + 1
        child += heap[at(child + 1)]["priority"] > heap[at(child)]["priority"]
        if heap[at(child)]["priority"] <= heap[last]["priority"]:
            break
        heap[at(place)] = heap[at(child)]
        place = child
    heap[at(place)] = heap[last]
