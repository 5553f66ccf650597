"""Importance that needs no labels: what the trees themselves credit to each column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from tablewood.engine.impurity import impurity_decreases
from tablewood.engine.threads import blocks
from tablewood.explain.changes.sampling import CELLS, rows_used, sample_rows, scale_in_words, total_over
from tablewood.explain.changes.shuffles import Unit
from tablewood.explain.changes.tables import changeable, count_outputs, take_rows
from tablewood.explain.contributions import contributions
from tablewood.explain.subject import Subject
from tablewood.explain.tallies import Measured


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


def by_shap(
    subject: Subject, X: Any, units: Sequence[Unit], sample: int | None, random: np.random.Generator
) -> tuple[Measured, str, tuple[int, str]]:
    """The mean size of each unit's SHAP value, averaged over the classes; what that is in words; the rows used."""
    table, places = changeable(X), {name: place for place, name in enumerate(subject.columns(X))}
    rows = sample_rows(len(table), sample, random)
    pairs = np.array([(index, places[name]) for index, unit in enumerate(units) for name in unit.columns])
    members = csr_array((np.ones(len(pairs)), tuple(pairs.T)), (len(units), len(places)))

    def sums(part: slice) -> np.ndarray:
        values = np.atleast_3d(contributions(subject, take_rows(table, rows[part])).values).swapaxes(0, 1)
        sizes = np.abs(members @ values.reshape(len(places), -1)).reshape(len(units), *values.shape[1:]).mean(axis=2)
        return np.array([sizes.sum(axis=1), np.square(sizes).sum(axis=1)])

    size = max(1, CELLS // (len(places) * count_outputs(subject)))
    means, squares = total_over(sums, blocks(len(rows), size), 1) / len(rows)
    errors = np.sqrt(np.maximum(squares - means**2, 0) / max(len(rows) - 1, 1))
    measure = f"mean size of the contribution, in {scale_in_words(subject.scale)}"
    return Measured(means, errors), measure, (len(rows), f"Averaged over {rows_used(len(rows), len(table))}.")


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
