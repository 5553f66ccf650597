"""Gauss-Legendre points on [0, 1], and how many a tree needs."""

from functools import cache

import numpy as np

TOLERANCE = 1e-5


@cache
def rule(points: int) -> tuple[np.ndarray, np.ndarray]:
    """The points and their weights."""
    positions, weights = np.polynomial.legendre.leggauss(points)
    return (positions + 1) / 2, weights / 2


@cache
def points_for(players: int) -> int:
    """The fewest points that keep the errors of a leaf's Shapley weights, one per player, within TOLERANCE in all.

    A weight integrates a factor for each other player, w (1 - t) + t or w (1 - t), with w from 0 to 1. The error
    is linear in each w, so it is largest for some t^a (1 - t)^b. Half as many points as players are exact.
    """
    a, b = np.ogrid[:players, :players]
    log_factorials = np.append(0, np.log(np.arange(1, 2 * players + 1)).cumsum())
    exact = np.exp(log_factorials[a] + log_factorials[b] - log_factorials[a + b + 1])
    enough = max(1, (players + 1) // 2)
    for points in range(1, enough):
        t, weights = rule(points)
        if np.abs((weights * t**a) @ (1 - t[:, None]) ** b - exact)[a + b < players].max() <= TOLERANCE / players:
            return points
    return enough


@cache
def rules_up_to(points: int) -> np.ndarray:
    """Row n holds the rule of n points, then its weights, each padded with ones to whole vectors of eight."""
    table = np.ones((points + 1, 2, -(-points // 8) * 8), np.float32)
    for count in range(1, points + 1):
        table[count, :, :count] = rule(count)
    return table
