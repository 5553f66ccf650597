"""One tree of an ensemble, laid out for reading: its leaves from left to right, and the path to each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.explain.trees.conditions import Phrasebook, Turn, as_rule, bracketed
from tablewood.explain.trees.quantities import Passing

_FIELDS = "threshold", "child", "feature", "gaps_right"


class Node(NamedTuple):
    path: list[Turn]
    split: Turn | None  # its left side; None for a leaf
    first: int  # its leaves are `leaves[first:end]`
    end: int


@dataclass(frozen=True, eq=False)
class Outline:
    """Leaves are numbered within the tree. Nodes are written as the ensemble writes a child."""

    trees: Ensemble  # with this tree as its only root
    first_leaf: int
    first_split: int
    leaves: np.ndarray  # from left to right
    parents: dict[int, tuple[int, bool]]  # a node's split, and whether it is on the right of it
    firsts: dict[int, int]  # the place in `leaves` of a node's leftmost leaf

    @property
    def n_trees(self) -> int:
        """Of the whole ensemble."""
        return len(self.trees.tree_starts) - 1

    @property
    def weights(self) -> np.ndarray:
        return self.trees.leaf_weights[self.first_leaf :][: len(self.leaves)].astype(np.float64)

    def values(self, leaves: np.ndarray) -> np.ndarray:
        return self.trees.values_of(leaves + self.first_leaf)

    def path_to(self, leaf: int) -> list[Turn]:
        node, path = ~(leaf + self.first_leaf), []
        while node in self.parents:
            node, right = self.parents[node]
            path.append(self._turn(node, right))
        return path[::-1]

    def nodes(self, depth: int) -> Iterator[Node]:
        """Down to `depth` splits, each node before its left side, and that before its right."""
        waiting: list[tuple[int, list[Turn], int]] = [(int(self.trees.roots[0]), [], len(self.leaves))]
        while waiting:
            node, path, end = waiting.pop()
            yield Node(path, self._turn(node, False) if node >= 0 else None, self.firsts[node], end)
            if node >= 0 and len(path) < depth:
                left, right = self.trees.splits["child"][node].tolist()
                waiting.append((right, [*path, self._turn(node, True)], end))
                waiting.append((left, [*path, self._turn(node, False)], self.firsts[right]))

    def rules(self, words: Phrasebook) -> Iterator[str]:
        """Of every leaf, from left to right. One more split changes only the condition on its own quantity."""
        first = self.first_split
        splits = self.trees.splits[first : first + len(self.leaves) - 1]
        thresholds, children, features, gaps_right = (splits[name].tolist() for name in _FIELDS)
        quantities = {feature: words.quantity(feature) for feature in set(features)}
        waiting: list[tuple[int, dict[Any, Passing], dict[Any, str]]] = [(int(self.trees.roots[0]), {}, {})]
        while waiting:
            node, passed, conditions = waiting.pop()
            while node >= 0:  # the right side waits with copies, and the left goes on with these
                split = node - first
                quantity, (node, other) = quantities[features[split]], children[split]
                key = quantity.key
                sides: Passing = quantity.split(passed.get(key), thresholds[split], bool(gaps_right[split]))
                left, right = sides
                waiting.append((other, passed | {key: right}, conditions | {key: bracketed(quantity.words(right))}))
                passed[key], conditions[key] = left, bracketed(quantity.words(left))
            yield as_rule(conditions.values())

    def _turn(self, node: int, right: bool) -> Turn:
        threshold, _, feature, gaps_right = self.trees.splits[node].item()
        return Turn(feature, threshold, bool(gaps_right), right)


def outline_tree(trees: Ensemble, tree: int) -> Outline:
    first_leaf, end = trees.tree_starts[tree : tree + 2].tolist()
    first_split = first_leaf - tree
    children = trees.splits["child"][first_split : end - tree - 1].tolist()
    leaves: list[int] = []
    parents, firsts, waiting = {}, {}, [int(trees.roots[tree])]
    while waiting:
        node = waiting.pop()
        firsts[node] = len(leaves)
        if node < 0:
            leaves.append(~node - first_leaf)
        else:
            left, right = children[node - first_split]
            parents[left], parents[right] = (node, False), (node, True)
            waiting += (right, left)
    alone = replace(trees, roots=trees.roots[tree : tree + 1])
    return Outline(alone, first_leaf, first_split, np.array(leaves), parents, firsts)
