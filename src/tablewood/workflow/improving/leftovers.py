"""What a trial's forest has left unlearned: its out-of-bag errors, and the values that they still follow.

A forest passes over small, steady effects, and over columns that matter only together. Boosting finds both.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from tablewood.threads import blocks
from tablewood.workflow.improving.lab import Lab, Trial

_BINS, _MOST_CLASSES = 12, 12
_MOST_CELLS, _AT_ONCE = 4_000_000, 16
_BOW_HANDICAP = 1.5  # standard errors
_MOST_LEADING, _MOST_PAIRED = 12, 60
_SIDE, _FEWEST_ROWS = 4, 20  # bins of each column of a pair, and the rows that a cell needs
_BY_CHANCE = 0.01  # that any pair is found among columns that only add up
_MARGINS = np.hstack([np.repeat(np.eye(_SIDE), _SIDE, axis=0), np.tile(np.eye(_SIDE), (_SIDE, 1))])


class Leftovers:
    def __init__(self, lab: Lab, trial: Trial) -> None:
        self._trial, rows = trial, lab.rows(lab.train, trial.matrices.train)
        self._some = slice(None, None, rows.matrix.size // _MOST_CELLS + 1)
        truth, outputs = rows.values[self._some, None], trial.outputs[self._some]
        truth = truth == np.arange(outputs.shape[1]) if outputs.shape[1] > 1 else truth
        errors = truth - outputs
        largest = np.argsort(-errors.var(axis=0))[:_MOST_CLASSES]
        errors, outputs = errors[:, largest], outputs[:, largest] - outputs[:, largest].mean(axis=0)
        errors = np.clip(errors, *np.quantile(errors, [0.005, 0.995], axis=0))
        # A forest draws all its predictions towards the mean, so raw errors would follow whatever they follow.
        errors -= outputs * (errors * outputs).sum(axis=0) / np.maximum((outputs**2).sum(axis=0), 1e-300)
        self._errors, self._outputs = errors - errors.mean(axis=0), outputs
        self._truth = truth[:, largest] - truth[:, largest].mean(axis=0)

    def follow(self, values: np.ndarray) -> float:
        """Their variance between bins of the values, in standard deviations above what chance gives."""
        bins = _bins(values[self._some], _BINS)
        sizes, variances = np.bincount(bins), self._errors.var(axis=0)
        between = sum((np.bincount(bins, one) ** 2 / np.maximum(sizes, 1)).sum() for one in self._errors.T)
        free = max(int(np.count_nonzero(sizes)) - 1, 1)
        return float((between - free * variances.sum()) / (np.sqrt(2 * free * (variances**2).sum()) or 1.0))

    def slopes(self, of_the_target: bool = False) -> dict[str, float]:
        """For each column, the steepest line or bow that they, or the target, follow in one of its features.

        It is given in standard errors. A bow is the less likely, and counts for less.
        """
        centred, matrix = self._truth if of_the_target else self._errors, self._trial.matrices.train[self._some]
        found = np.empty(matrix.shape[1])
        for some in blocks(len(found), _AT_ONCE):
            values = _centred(matrix[:, some])
            bows = _slopes(_centred(np.where(values, np.abs(values), np.nan)), centred)
            found[some] = np.maximum(_slopes(values, centred), bows - _BOW_HANDICAP)
        return {name: float(found[own.start : own.stop].max()) for name, own in self._trial.matrices.features.items()}

    def pairs(self, ranked: Sequence[str]) -> dict[tuple[str, str], float]:
        """The pairs that they follow beyond each column alone, with the share of their variance; the largest first.

        One of each pair is among the first of `ranked`.
        """
        names, errors, found = ranked[:_MOST_PAIRED], self._errors[:, 0], {}
        bins = [
            _bins(own[:, _slopes(_centred(own), self._outputs).argmax()], _SIDE) for own in map(self._features, names)
        ]
        tried = [(first, second) for second in range(len(names)) for first in range(min(second, _MOST_LEADING))]
        for first, second in tried:
            cells = bins[first] * _SIDE + bins[second]
            sizes, sums, squares = (np.bincount(cells, one, _SIDE**2) for one in (None, errors, errors**2))
            used = (sizes >= _FEWEST_ROWS) & (squares > 0)
            means, weights = sums[used] / sizes[used], sizes[used] / np.sqrt(squares[used])
            curves, _, rank, _ = np.linalg.lstsq(_MARGINS[used] * weights[:, None], means * weights)
            joint, free = means - _MARGINS[used] @ curves, used.sum() - rank
            if free and chdtrc(free, ((joint * weights) ** 2).sum()) < _BY_CHANCE / len(tried):
                found[names[first], names[second]] = float(sizes[used] @ joint**2 / squares.sum())
        return dict(sorted(found.items(), key=lambda pair: -pair[1]))

    def _features(self, name: str) -> np.ndarray:
        own = self._trial.matrices.features[name]
        return self._trial.matrices.train[self._some, own.start : own.stop]


def _bins(values: np.ndarray, most: int) -> np.ndarray:
    """Of about equal numbers of rows. Gaps come last."""
    return np.searchsorted(np.sort(values)[len(values) * np.arange(1, most) // most], values)


def _centred(features: np.ndarray) -> np.ndarray:
    """Of a size whose square cannot overflow. Gaps are zero."""
    known = np.isfinite(features)
    values = np.where(known, features, 0)
    values /= np.maximum(np.abs(values).max(axis=0), 1e-300)
    return (values - values.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * known


def _slopes(values: np.ndarray, centred: np.ndarray) -> np.ndarray:
    """For each centred feature, its steepest line against one of the columns of `centred`, in standard errors."""
    return (np.abs(values.T @ centred) / np.maximum(np.sqrt((values**2).T @ centred**2), 1e-300)).max(axis=1)
