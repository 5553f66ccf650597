"""The rows on which a model is scored: those with a label and some weight, out of bag where that is possible."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tablewood.engine.bags import ever_out
from tablewood.errors import TablewoodError
from tablewood.explain.changes.features import Features, read_features
from tablewood.explain.changes.sampling import rows_used, sample_rows
from tablewood.explain.changes.tables import changeable
from tablewood.explain.scored import read_scorable
from tablewood.explain.subject import Subject
from tablewood.explain.wording import count
from tablewood.models.own_rows import OwnRows


@dataclass(frozen=True, eq=False)
class ScoredRows:
    matrix: Features | None  # None for a plain model
    own: OwnRows | None
    rows: np.ndarray  # among the matrix's, in random order
    positions: np.ndarray  # of the same rows in X
    truth: np.ndarray
    weights: np.ndarray | None
    usable: int  # before sampling
    given: int

    def least_probabilities(self, subject: Subject) -> np.ndarray | None:
        """Out of bag, a row has few trees, and all may miss its class. That one log of zero would decide the ranking,
        so the class gets at least what one more tree would add by predicting its share of the rows.
        """
        if self.own is None or subject.classes is None:
            return None
        return np.bincount(self.truth)[self.truth] / len(self.truth) / (len(self.own.wanted) + 1)

    def describe(self) -> str:
        used = rows_used(len(self.rows), self.usable, "training row" if self.own else "row")
        how = ", each by the trees that did not learn from it (out of bag)" if self.own else ""
        if self.usable == self.given:
            return f"Scored on {used}{how}."
        why = "no label, no weight or no such tree" if self.own else "no label or no weight"
        return f"Scored on {used}{how}. Left out: {count(self.given - self.usable, 'row')} with {why}."


def choose_labelled(
    subject: Subject,
    own: OwnRows | None,
    X: Any,
    y: Any,
    sample_weight: Any,
    sample: int | None,
    random: np.random.Generator,
) -> ScoredRows:
    matrix = Features(own.matrix, own.matrix.shape[1]) if own else read_features(subject, X)
    n_rows = None if own else len(changeable(X) if matrix is None else matrix)
    truth, usable, weights = read_scorable(subject, y, n_rows, subject.target_name or "y", sample_weight)
    if own is not None:
        usable = usable[own.used] & ever_out(own.wanted, len(own.used))
    if len(rows := np.flatnonzero(usable)) < 2:
        raise TablewoodError(
            f"Importance needs two rows or more to score, and {len(rows)} has a label. Give more rows."
        )
    chosen = random.permutation(rows[sample_rows(len(rows), sample, random)])
    positions = own.used[chosen] if own else chosen
    weights = None if weights is None else weights[positions]
    return ScoredRows(matrix, own, chosen, positions, truth[positions], weights, len(rows), len(truth))
