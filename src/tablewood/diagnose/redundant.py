"""Which columns say the same thing, and what a forest loses without them."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from tablewood.diagnose.outcome import read_outcome
from tablewood.diagnose.redundancy_result import Redundancy, Trials
from tablewood.diagnose.scout import Scout
from tablewood.diagnose.similarity import rank_correlations
from tablewood.diagnose.source import open_source
from tablewood.errors import TablewoodError
from tablewood.explain.changes.sampling import sample_rows, whole_number
from tablewood.explain.changes.tables import as_outputs
from tablewood.explain.labelled import features_of
from tablewood.explain.losses import Losses
from tablewood.explain.tallies import tally
from tablewood.models.inputs import numeric_matrix
from tablewood.models.metrics import Metric
from tablewood.models.settings import thread_count, tree_seeds
from tablewood.models.training import Training
from tablewood.table.preparation import Preparation


def redundancy(
    X: Any,
    y: Any,
    *,
    threshold: float = 0.8,
    metric: str | None = None,
    task: str | None = None,
    n_estimators: int = 40,
    sample: int | None = 50_000,
    max_refits: int = 40,
    preparation: Preparation | None = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Redundancy:
    """Group the columns by rank correlation, then score a forest out of bag without each, and without one per group.

    Args:
        y: the target's values, or the name of its column in X.
        threshold: the mean absolute correlation at which columns join a group.
        metric, task: as in `fit`, but the metric defaults to r2 for amounts and auc for classes.
        n_estimators, sample: the trees of each forest, and the most rows that are used.
        max_refits: the most columns that are left out one by one, the most similar first.
    """
    if isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 < float(threshold) <= 1:
        raise TablewoodError(f"threshold={threshold!r:.40} is not allowed. It takes a correlation above 0, up to 1.")
    most, trees = whole_number("max_refits", max_refits, 0), whole_number("n_estimators", n_estimators, 1)
    threads, seed = thread_count(n_jobs), int(tree_seeds(random_state, 1)[0])
    defaults: Any = {"regression": "r2", "classification": "auc"}
    table, outcome = read_outcome(open_source(X, preparation), y, task, metric, defaults)
    picked = sample_rows(len(outcome.rows), sample, np.random.default_rng(seed))
    rows, truth = outcome.rows[picked], outcome.values[picked]
    n_classes = 0 if outcome.target.classes is None else len(outcome.target.classes)
    scout = Scout(np.log1p(truth) if outcome.metric.name == "rmsle" else truth, n_classes, seed, threads, None, trees)
    array = None if preparation is not None or isinstance(y, str) else numeric_matrix(X)
    some = table.take(rows) if array is None else np.asfortranarray(array[rows])
    schema, matrix = Training(rows, some, scout.values, n_classes, None).encode()
    features = features_of(schema, matrix.shape[1])

    names, correlations = rank_correlations(matrix, features, threads)
    if len(names) < 2:
        raise TablewoodError("Redundancy compares columns, and fewer than two of these vary. Give more columns.")
    merges = linkage(squareform(1 - np.abs(correlations), checks=False), "average")
    groups = _groups(names, correlations, fcluster(merges, 1 - float(threshold) + 1e-12, "distance"))
    refits = _Refits(scout, outcome.metric, truth, matrix, [feature.column for feature in features])
    trials = _try_without(refits, groups, most, (len(rows), len(outcome.rows)))
    others, notes = tuple(name for name in table.columns if name not in names), tuple(outcome.notes)
    return Redundancy(
        outcome.target.name, tuple(names), correlations, merges, float(threshold), groups, trials, others, notes
    )


def _groups(names: list[str], correlations: np.ndarray, labels: np.ndarray) -> tuple[tuple[str, ...], ...]:
    """The tightest first."""
    members = [found for label in np.unique(labels) if len(found := np.flatnonzero(labels == label)) > 1]
    members.sort(key=lambda some: (-np.abs(correlations[np.ix_(some, some)]).min().round(9), some[0]))
    return tuple(tuple(names[index] for index in some) for some in members)


class _Refits:
    """Forests on one matrix and from the same bags, so that they differ only by their columns."""

    def __init__(self, scout: Scout, metric: Metric, truth: np.ndarray, matrix: np.ndarray, sources: list[str]) -> None:
        self._scout, self._matrix, self._sources = scout, matrix, np.array(sources)
        self._scored = scout.scored()
        if len(truth := truth[self._scored]) < 2:
            raise TablewoodError("Too few rows are left out of the trees' bags to score them. Give more rows.")
        self.losses = Losses(metric, truth.astype(np.intp) if scout.n_classes else truth, None)
        self._base = self._row_losses(())
        self.score = self.losses.measure(tally(self._base, self._base[None])).score

    def without(self, columns: Sequence[str]) -> tuple[float, float]:
        """The change in the score, and its standard error."""
        worse, errors, _ = self.losses.measure(tally(self._base, self._row_losses(columns)[None]))
        return float(-worse[0] if self.losses.metric.higher_is_better else worse[0]), float(errors[0])

    def _row_losses(self, dropped: Sequence[str]) -> np.ndarray:
        kept = ~np.isin(self._sources, dropped)
        outputs = as_outputs(self._scout.predict(self._matrix[:, kept] if dropped else self._matrix))[self._scored]
        return self.losses.of((np.expm1(outputs) if self.losses.metric.name == "rmsle" else outputs)[:, None])


def _try_without(refits: _Refits, groups: Sequence[Sequence[str]], most: int, rows: tuple[int, int]) -> Trials:
    metric = refits.losses.metric
    members = [(number, name) for number, group in enumerate(groups, 1) for name in group][:most]
    records = [(number, name, *refits.without([name])) for number, name in members]
    schema = {"group": pl.Int64, "column": pl.String, "change": pl.Float64, "error": pl.Float64}
    frame = pl.DataFrame(records, schema=schema, orient="row")
    least_missed = frame.sort("change", descending=metric.higher_is_better, maintain_order=True)
    chosen = least_missed.unique("group", keep="first").sort("group")
    dropped = tuple(chosen["column"])
    change, error = refits.without(dropped) if len(dropped) > 1 else chosen.row(0)[2:] if dropped else (0.0, 0.0)
    frame = frame.insert_column(2, (frame["change"] + refits.score).alias("score"))
    return Trials(metric.name, refits.score, frame, dropped, change, error, *rows)
