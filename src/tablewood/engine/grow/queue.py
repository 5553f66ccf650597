"""The nodes that wait their turn, as a heap with the highest priority on top."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.grow.node import Cut
from tablewood.engine.jit import at, inlined


class Node(NamedTuple):
    start: int  # its rows, in `Sample.rows`
    end: int
    depth: int
    link: int  # 2 * parent + side; -1 at the root


# A node that is already divided also has its cut, and the number of rows that went `left`.
PENDING = np.dtype([("priority", np.float64)] + [(name, np.int64) for name in (*Node._fields, *Cut._fields, "left")])


@inlined
def push(heap: np.ndarray, size: int, priority: float, node: Node, cut: Cut, left: int) -> int:
    """Add to a heap of `size` items, and return its new size."""
    place = size
    while place and heap[at((place - 1) // 2)]["priority"] < priority:
        heap[at(place)] = heap[at((place - 1) // 2)]
        place = (place - 1) // 2
    item = heap[at(place)]
    item["priority"], item["left"] = priority, left
    item["start"], item["end"], item["depth"], item["link"] = node
    item["column"], item["under"], item["over"], item["gaps_right"] = cut
    return size + 1


@inlined
def pop(heap: np.ndarray, size: int) -> tuple[Node, Cut, int]:
    """Remove the top from a heap of `size` items."""
    top = heap[0]
    node, left = Node(top["start"], top["end"], top["depth"], top["link"]), top["left"]
    cut = Cut(top["column"], top["under"], top["over"], top["gaps_right"] != 0)
    last, place = at(size - 1), 0
    while 2 * place + 2 < size:
        child = 2 * place + 1
        child += heap[at(child + 1)]["priority"] > heap[at(child)]["priority"]
        if heap[at(child)]["priority"] <= heap[last]["priority"]:
            break
        heap[at(place)] = heap[at(child)]
        place = child
    heap[at(place)] = heap[last]
    return node, cut, left
