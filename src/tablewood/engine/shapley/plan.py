"""Some trees, for one of their outputs, laid out as steps in the order of a depth-first walk."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.jit import at, inlined, kernel

LEAF = -1
STEP = np.dtype(
    [
        ("threshold", "f8"),
        ("mean", "f4", (2,)),  # of each side, less the tree's mean, in the plan's unit
        ("share", "f4", (2,)),  # of the weight that goes to each side
        ("child", "i4", (2,)),  # a step, or LEAF
        ("level", "i4"),  # 0 at a root
        ("earlier", "i4"),  # the level of the nearest split above by the same player, or -1
        ("passed", "f4"),  # the product of the shares of that player's splits above
        ("player", "u4"),
        ("feature", "u2"),
        ("gaps_right", "u2"),
        ("side", "u1"),  # of its parent
        ("earlier_side", "u1"),
    ],
    align=True,
)
_LEAST_SHARE = 1e-30  # the sign of a share tells the side, so it must not round to zero
_WEIGHT, _MEAN, _VARIES = range(3)  # what is known of a subtree
_WAITING, _PARENT, _SIDE, _STEP, _PLAYER, _TAKEN, _DISTINCT = range(7)  # a stack of three, then the path by level


class Plan(NamedTuple):
    """A subtree whose leaves are all equal is one leaf here, so a class costs only the paths that lead to it."""

    steps: np.ndarray
    starts: np.ndarray  # each tree's first step, then the number of steps
    most_players: np.ndarray  # per tree, on any one path
    plays: np.ndarray  # whether each player has a split
    levels: int
    unit: float  # of the steps' means, in the ensemble's mean; it keeps any target within the range of float32
    baseline: float  # these trees' part of the ensemble's mean
    output: int


def make_plan(trees: Ensemble, some: slice, output: int, players: np.ndarray, n_players: int) -> Plan:
    starts = trees.tree_starts[some.start : some.stop + 1]
    first, end = int(starts[0]), int(starts[-1])
    values = trees.output_of_leaves(first, end, output)
    unit = float(np.abs(values).max()) or 1.0
    n_trees, largest = len(starts) - 1, int(np.diff(starts).max())
    plan = Plan(
        np.empty(end - first, STEP),
        np.zeros(n_trees + 1, np.int64),
        np.zeros(n_trees, np.int64),
        np.zeros(n_players, np.bool_),
        0,
        unit / trees.n_trees,
        0.0,
        output,
    )
    leaves = trees.leaf_weights[first:end], values / unit
    scratch = np.empty((2 * largest, 3)), np.empty((largest + 1, 7), np.int32)
    levels, total = _lay_out(
        trees.splits[first - some.start :], first - some.start, starts, *leaves, players, *scratch, plan
    )
    steps = plan.steps[: plan.starts[-1]]
    return plan._replace(
        steps=steps if trees.n_outputs == 1 else steps.copy(), levels=levels, baseline=total * plan.unit
    )


@kernel
def _lay_out(
    splits: np.ndarray,
    first_split: int,
    tree_starts: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    players: np.ndarray,
    nodes: np.ndarray,
    walk: np.ndarray,
    plan: Plan,
) -> tuple[int, float]:
    levels, total = 0, 0.0
    for tree in range(len(tree_starts) - 1):
        offset, size = tree_starts[tree] - tree_starts[0], tree_starts[tree + 1] - tree_starts[tree] - 1
        own = splits[offset - tree : offset - tree + size]
        shifts = first_split + offset - tree, tree_starts[tree] - size
        for leaf in range(size + 1):
            node = nodes[at(size + leaf)]
            node[_WEIGHT], node[_MEAN], node[_VARIES] = weights[at(offset + leaf)], values[at(offset + leaf)], 0
        _sum_up(own, shifts, nodes)
        total += nodes[0, _MEAN]
        levels = max(levels, _write_steps(own, shifts, players, nodes, walk, plan, tree))
    return levels, total


@inlined
def _node(child: int, shifts: tuple[int, int]) -> int:
    """A tree's splits are its first nodes, and its leaves follow."""
    return at(child - shifts[0] if child >= 0 else ~child - shifts[1])


@inlined
def _sum_up(splits: np.ndarray, shifts: tuple[int, int], nodes: np.ndarray) -> None:
    for index in range(len(splits) - 1, -1, -1):  # children come after their parents
        children, node = splits[at(index)]["child"], nodes[at(index)]
        left, right = nodes[_node(children[0], shifts)], nodes[_node(children[1], shifts)]
        node[_WEIGHT] = left[_WEIGHT] + right[_WEIGHT]
        node[_MEAN] = left[_MEAN] + right[_WEIGHT] / node[_WEIGHT] * (right[_MEAN] - left[_MEAN])
        node[_VARIES] = max(left[_VARIES], right[_VARIES], 1.0 * (left[_MEAN] != right[_MEAN]))


@inlined
def _write_steps(
    splits: np.ndarray,
    shifts: tuple[int, int],
    players: np.ndarray,
    nodes: np.ndarray,
    walk: np.ndarray,
    plan: Plan,
    tree: int,
) -> int:
    """Returns the tree's number of levels."""
    steps, count, levels, waiting = plan.steps, plan.starts[tree], 0, int(nodes[0, _VARIES])
    walk[0, _WAITING], walk[0, _PARENT], walk[0, _SIDE] = 0, -1, 0
    while waiting:
        waiting -= 1
        index, above, side = at(walk[waiting, _WAITING]), walk[waiting, _PARENT], walk[waiting, _SIDE]
        split, step, level = splits[index], steps[at(count)], above + 1
        player, distinct = players[split["feature"]], 0
        if level:
            steps[at(walk[above, _STEP])]["child"][side] = count
            walk[above, _TAKEN], distinct = side, walk[above, _DISTINCT]
        earlier = above
        while earlier >= 0 and walk[at(earlier), _PLAYER] != player:
            earlier -= 1
        step["passed"], step["earlier_side"] = 1, 0
        if earlier >= 0:
            before, taken = steps[at(walk[earlier, _STEP])], walk[earlier, _TAKEN]
            step["passed"], step["earlier_side"] = before["passed"] * before["share"][taken], taken
        step["threshold"], step["feature"], step["gaps_right"] = (
            split["threshold"],
            split["feature"],
            split["gaps_right"],
        )
        step["level"], step["earlier"], step["player"], step["side"] = level, earlier, player, side
        walk[level, _STEP], walk[level, _PLAYER], walk[level, _DISTINCT] = count, player, distinct + (earlier < 0)
        for way in range(1, -1, -1):
            child = _node(split["child"][way], shifts)
            step["mean"][way], step["child"][way] = nodes[child, _MEAN] - nodes[0, _MEAN], LEAF
            step["share"][way] = max(nodes[child, _WEIGHT] / nodes[index, _WEIGHT], _LEAST_SHARE)
            walk[waiting, _WAITING], walk[waiting, _PARENT], walk[waiting, _SIDE] = child, level, way
            waiting += int(nodes[child, _VARIES])
        plan.most_players[tree] = max(plan.most_players[tree], walk[level, _DISTINCT])
        plan.plays[player] = True
        count, levels = count + 1, max(levels, level + 1)
    plan.starts[tree + 1] = count
    return levels
