"""Some trees, for one of their outputs, laid out as steps in the order of a depth-first walk."""

from typing import NamedTuple

import numpy as np

from tablewood.engine.jit import at, inlined, kernel
from tablewood.engine.shapley.runs import Run, node_of, open_tree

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
_MEAN, _VARIES = range(2)  # what is known of a subtree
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


def make_plan(run: Run, output: int, n_trees: int, players: np.ndarray, n_players: int) -> Plan:
    """For an output that some leaf holds. `n_trees` counts the whole ensemble's."""
    entries = slice(*run.bounds[output : output + 2].tolist())
    unit = float(np.abs(run.values[entries]).max()) or 1.0
    starts, largest = run.tree_starts, int(np.diff(run.tree_starts).max())
    steps = np.empty(starts[-1] - starts[0], STEP)
    counts = np.zeros(len(starts), np.int64), np.zeros(len(starts) - 1, np.int64)
    plan = Plan(steps, *counts, np.zeros(n_players, np.bool_), 0, unit / n_trees, 0.0, output)
    scratch = np.empty((2 * largest, 2)), np.empty((largest + 1, 7), np.int32), np.full((2, largest), -1, np.int32)
    planned, levels, total = _lay_out(run, run.leaves[entries], run.values[entries] / unit, players, *scratch, plan)
    steps.resize(plan.starts[planned], refcheck=False)  # safe: it has no views
    return plan._replace(
        starts=plan.starts[: planned + 1],
        most_players=plan.most_players[:planned],
        levels=levels,
        baseline=total * plan.unit,
    )


@kernel
def _lay_out(
    run: Run,
    leaves: np.ndarray,
    values: np.ndarray,
    players: np.ndarray,
    nodes: np.ndarray,
    walk: np.ndarray,
    marks: np.ndarray,
    plan: Plan,
) -> tuple[int, int, float]:
    """Trees without these leaves cost nothing. Returns how many have some, their levels and their sum of means."""
    planned, levels, total, end = 0, 0, 0.0, 0
    for tree in range(len(run.tree_starts) - 1):
        begin = end
        while end < len(leaves) and leaves[at(end)] < run.tree_starts[tree + 1]:
            end += 1
        if begin == end:
            continue
        splits, shifts, first = open_tree(run, tree)
        weights, order = run.weights[first:], marks[1]
        count = len(splits)
        if end - begin > count:
            for index in range(count):
                order[index] = index
        else:
            count = _list_ancestors(splits, shifts, run.parents[first:], leaves[begin:end], nodes, marks, tree)
        for entry in range(begin, end):
            node = nodes[at(leaves[at(entry)] - shifts[1])]
            node[_MEAN], node[_VARIES] = values[at(entry)], 0
        _sum_up(splits, order[:count], shifts, weights, nodes)
        total += nodes[0, _MEAN]
        levels = max(levels, _write_steps(splits, shifts, players, weights, nodes, walk, plan, planned))
        planned += 1
    return planned, levels, total


@inlined
def _list_ancestors(
    splits: np.ndarray,
    shifts: tuple[int, int],
    parents: np.ndarray,
    leaves: np.ndarray,
    nodes: np.ndarray,
    marks: np.ndarray,
    tree: int,
) -> int:
    """List the splits above the leaves, parents first, and zero their children. Returns how many there are."""
    listed_in, order, count = marks[0], marks[1], 0
    for leaf in leaves:
        above, low = parents[at(leaf - shifts[1])], count
        while above >= 0 and listed_in[at(above)] != tree:
            listed_in[at(above)], order[at(count)] = tree, above
            for way in range(2):
                node = nodes[node_of(splits[at(above)]["child"][way], shifts)]
                node[_MEAN], node[_VARIES] = 0, 0
            above, count = parents[at(above)], count + 1
        for step in range((count - low) // 2):
            one, other = at(low + step), at(count - 1 - step)
            order[one], order[other] = order[other], order[one]
    return count


@inlined
def _sum_up(
    splits: np.ndarray, order: np.ndarray, shifts: tuple[int, int], weights: np.ndarray, nodes: np.ndarray
) -> None:
    for place in range(len(order) - 1, -1, -1):
        index = at(order[at(place)])
        children, node = splits[index]["child"], nodes[index]
        second = node_of(children[1], shifts)
        left, right = nodes[node_of(children[0], shifts)], nodes[second]
        node[_MEAN] = left[_MEAN] + weights[second] / weights[index] * (right[_MEAN] - left[_MEAN])
        node[_VARIES] = max(left[_VARIES], right[_VARIES], 1.0 * (left[_MEAN] != right[_MEAN]))


@inlined
def _write_steps(
    splits: np.ndarray,
    shifts: tuple[int, int],
    players: np.ndarray,
    weights: np.ndarray,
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
            child = node_of(split["child"][way], shifts)
            step["mean"][way], step["child"][way] = nodes[child, _MEAN] - nodes[0, _MEAN], LEAF
            step["share"][way] = max(weights[child] / weights[index], _LEAST_SHARE)
            walk[waiting, _WAITING], walk[waiting, _PARENT], walk[waiting, _SIDE] = child, level, way
            waiting += int(nodes[child, _VARIES])
        plan.most_players[tree] = max(plan.most_players[tree], walk[level, _DISTINCT])
        plan.plays[player] = True
        count, levels = count + 1, max(levels, level + 1)
    plan.starts[tree + 1] = count
    return levels
