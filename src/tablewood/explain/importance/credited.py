"""Importance that needs no labels: what the model itself credits to each column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from tablewood.engine.impurity import impurity_decreases
from tablewood.errors import TablewoodError
from tablewood.explain.changes.sampling import CELLS, rows_used, sample_rows, scale_in_words, total_over
from tablewood.explain.changes.shuffles import Unit
from tablewood.explain.changes.tables import count_outputs, pickable, take_rows
from tablewood.explain.contributions.sharing import prepare_sharing
from tablewood.explain.mixture import Part
from tablewood.explain.subject import Subject
from tablewood.explain.tallies import Measured
from tablewood.threads import blocks

_SAMPLED_ROWS = 200  # by default, where each row costs thousands of predictions


def by_impurity(subject: Subject, units: Sequence[Unit]) -> Measured:
    """Shares of the fall in impurity; for a blend, the weighted mean of its members' shares."""
    parts, credit = subject.parts.parts, _credit(subject, units)
    if others := [part.model for part in parts if part.trees is None]:
        raise TablewoodError(
            f'method="impurity" reads the splits of trees on the model\'s own features, and {type(others[0]).__name__} '
            'has none. Use method="permutation" or "shap".'
        )
    found = [_impurity_shares(part, credit, subject.threads) for part in parts]
    values = np.sum([part.weight * one.values for part, one in zip(parts, found, strict=True)], axis=0)
    return Measured(values, found[0].errors if len(parts) == 1 else np.full(len(units), np.nan))


def _impurity_shares(part: Part, credit: csr_array, threads: int) -> Measured:
    """The trees of a forest count alike, and their spread gives the error. Later boosted trees count for less."""
    assert part.trees is not None
    decreases = impurity_decreases(part.trees, threads, by_tree=hasattr(part.model, "bootstrap"))
    totals, n_units = decreases.sum(axis=1, keepdims=True), credit.shape[1]
    decreases, totals = decreases[totals[:, 0] > 0], totals[totals[:, 0] > 0]
    if not len(decreases):
        return Measured(np.zeros(n_units), np.zeros(n_units))
    shares = decreases / totals @ credit
    errors = shares.std(axis=0, ddof=1) / np.sqrt(len(shares)) if len(shares) > 1 else np.full(n_units, np.nan)
    return Measured(shares.mean(axis=0), errors)


def by_shap(
    subject: Subject, X: Any, units: Sequence[Unit], sample: int | None, random: np.random.Generator
) -> tuple[Measured, str, tuple[int, str], str]:
    """The mean size of each unit's SHAP value, averaged over the classes; what that is in words; the rows used; and
    why it is approximate, if it is.
    """
    table, places = pickable(X), {name: place for place, name in enumerate(subject.columns(X))}
    rows = sample_rows(len(table), _SAMPLED_ROWS if sample is None and not subject.has_only_trees else sample, random)
    sharing = prepare_sharing(subject, table, "shap", random_state=random)
    pairs = np.array([(index, places[name]) for index, unit in enumerate(units) for name in unit.columns])
    members = csr_array((np.ones(len(pairs)), tuple(pairs.T)), (len(units), len(places)))

    def sums(part: slice) -> np.ndarray:
        values = sharing.share(take_rows(table, rows[part])).values.swapaxes(0, 1)
        sizes = np.abs(members @ values.reshape(len(places), -1)).reshape(len(units), *values.shape[1:]).mean(axis=2)
        return np.array([sizes.sum(axis=1), np.square(sizes).sum(axis=1)])

    size = max(1, CELLS // (len(places) * count_outputs(subject)))
    means, squares = total_over(sums, blocks(len(rows), size), 1) / len(rows)
    errors = np.sqrt(np.maximum(squares - means**2, 0) / max(len(rows) - 1, 1))
    measure = f"mean size of the contribution, in {scale_in_words(subject.scale)}"
    used = len(rows), f"Averaged over {rows_used(len(rows), len(table))}."
    return Measured(means, errors), measure, used, sharing.approximation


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
