"""What a trial's forest has left unlearned: its out-of-bag errors, and the values that they still follow."""

import numpy as np

from tablewood.workflow.improving.lab import Lab, Trial

_BINS, _MOST_CLASSES = 12, 12
_MOST_CELLS = 4_000_000


class Leftovers:
    def __init__(self, lab: Lab, trial: Trial) -> None:
        self._trial, rows = trial, lab.rows(lab.train, trial.matrices.train)
        self._some = slice(None, None, rows.matrix.size // _MOST_CELLS + 1)
        truth, outputs = rows.values[self._some, None], trial.outputs[self._some]
        errors = (truth == np.arange(outputs.shape[1]) if outputs.shape[1] > 1 else truth) - outputs
        largest = np.argsort(-errors.var(axis=0))[:_MOST_CLASSES]
        errors, outputs = errors[:, largest], outputs[:, largest] - outputs[:, largest].mean(axis=0)
        errors = np.clip(errors, *np.quantile(errors, [0.005, 0.995], axis=0))
        # A forest draws all its predictions towards the mean, so raw errors would follow whatever they follow.
        errors -= outputs * (errors * outputs).sum(axis=0) / np.maximum((outputs**2).sum(axis=0), 1e-300)
        self._errors = errors - errors.mean(axis=0)

    def follow(self, values: np.ndarray) -> float:
        """Their variance between bins of the values, in standard deviations above what chance gives."""
        values = values[self._some]
        bins = np.searchsorted(np.sort(values)[len(values) * np.arange(1, _BINS) // _BINS], values)
        sizes, variances = np.bincount(bins), self._errors.var(axis=0)
        between = sum((np.bincount(bins, one) ** 2 / np.maximum(sizes, 1)).sum() for one in self._errors.T)
        free = max(np.count_nonzero(sizes) - 1, 1)
        return float((between - free * variances.sum()) / (np.sqrt(2 * free * (variances**2).sum()) or 1.0))

    def slopes(self) -> dict[str, float]:
        """For each column, the steepest line that they follow in one of its features, in standard errors.

        A forest passes over small, steady effects that boosting adds up.
        """
        found, (matrix, _, features) = {}, self._trial.matrices
        for name, own in features.items():
            values = matrix[self._some, own.start : own.stop]
            known = np.isfinite(values)
            values = np.where(known, values, 0)
            values /= np.maximum(np.abs(values).max(axis=0), 1e-300)
            values = (values - values.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * known
            noise = np.sqrt((values**2).T @ self._errors**2)
            found[name] = float((np.abs(values.T @ self._errors) / np.maximum(noise, 1e-300)).max())
        return found
