"""Importance that needs no labels: what the trees themselves credit to each column."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from tablewood.engine.impurity import impurity_decreases
from tablewood.explain.changes.shuffles import Unit
from tablewood.explain.importance.losses import Measured
from tablewood.explain.subject import Subject


def by_impurity(subject: Subject, units: Sequence[Unit]) -> Measured:
    """Shares of the fall in impurity. The trees of a forest count alike, and their spread gives the error."""
    decreases = impurity_decreases(subject.require_trees('method="impurity"'), subject.threads)
    totals = decreases.sum(axis=1, keepdims=True)
    decreases, totals = decreases[totals[:, 0] > 0], totals[totals[:, 0] > 0]
    if not len(decreases):
        return Measured(np.zeros(len(units)), np.zeros(len(units)))
    if not hasattr(subject.model, "bootstrap"):  # in boosting, later trees have less left to explain
        return Measured(decreases.sum(axis=0) / totals.sum() @ _credit(subject, units), np.full(len(units), np.nan))
    shares = decreases / totals @ _credit(subject, units)
    errors = shares.std(axis=0, ddof=1) / np.sqrt(len(shares)) if len(shares) > 1 else np.full(len(units), np.nan)
    return Measured(shares.mean(axis=0), errors)


def _credit(subject: Subject, units: Sequence[Unit]) -> csr_array:
    """Each feature's share in each unit. A derived feature that is not itself a unit is split among its inputs."""
    features = subject.column_features
    readers = np.bincount([feature for own in features.values() for feature in own])
    alone = {unit.features[0] for unit in units if not unit.columns}
    cells = [(unit.features[0], index, 1.0) for index, unit in enumerate(units) if not unit.columns]
    for index, unit in enumerate(units):
        read = (feature for column in unit.columns for feature in features[column] if feature not in alone)
        cells += [(feature, index, 1 / readers[feature]) for feature in read]
    rows, columns, shares = zip(*cells, strict=True)
    return csr_array((shares, (rows, columns)), (len(readers), len(units)))
