"""The noise in a mean over rows whose errors move together: those of one group, or of one period."""

import numpy as np

from tablewood.workflow.framing.problem import Problem

_PERIODS = 10
_FEWEST_ROWS = 5  # in a period


def clusters_of(problem: Problem) -> list[np.ndarray]:
    """Each way in which the rows hang together, as codes from 0."""
    found = [] if problem.binding_groups is None else [problem.binding_groups]
    if problem.time is not None and len(problem) >= _PERIODS * _FEWEST_ROWS:
        found.append(np.argsort(np.argsort(problem.times, kind="stable")) * _PERIODS // len(problem))  # type: ignore[arg-type]
    return found


def standard_error(values: np.ndarray, clusters: list[np.ndarray]) -> float:
    """Of the mean: the largest that the single rows or any of the clusterings give."""
    centred = values - values.mean()
    sums = [centred, *(np.bincount(codes, centred) for codes in clusters)]
    return max(float(np.sqrt((one**2).sum() * len(one) / max(len(one) - 1, 1))) for one in sums) / len(values)
