"""Which columns say the same thing, and what a forest loses without them."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from tablewood.diagnose.redundancy_result import Redundancy, Trials
from tablewood.diagnose.similarity import rank_correlations
from tablewood.engine.bags import bagging, ever_out, out_of_bag
from tablewood.engine.predict import mean_of_leaves
from tablewood.errors import TablewoodError
from tablewood.explain.changes.sampling import sample_rows, whole_number
from tablewood.explain.labelled import Labelled, features_of, infer_task, read_labelled, separate_target
from tablewood.explain.losses import Losses
from tablewood.explain.tallies import tally
from tablewood.models.metrics import Metric, find_metric
from tablewood.models.settings import settle, thread_count, tree_seeds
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
        n_estimators, sample: the trees of each forest, and the most rows that it uses. Correlations use every row.
        max_refits: the most columns that are left out one by one, the most similar first.
    """
    if isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 < float(threshold) <= 1:
        raise TablewoodError(f"threshold={threshold!r:.40} is not allowed. It takes a correlation above 0, up to 1.")
    most = whole_number("max_refits", max_refits, 0)
    X, y = separate_target(X, y, preparation)
    task = infer_task(y, task, metric)
    scorer = find_metric(metric or ("r2" if task == "regression" else "auc"), task)
    logs = {"log_target": True} if scorer.name == "rmsle" else {}
    settings = {"n_estimators": n_estimators, "n_jobs": n_jobs, "random_state": random_state}
    labelled = read_labelled(X, y, task, preparation, **settings, **logs)
    schema, matrix = labelled.training.encode()
    features = features_of(schema, matrix.shape[1])

    names, correlations = rank_correlations(matrix, features, thread_count(n_jobs))
    if len(names) < 2:
        raise TablewoodError("Redundancy compares columns, and fewer than two of these vary. Give more columns.")
    merges = linkage(squareform(1 - np.abs(correlations), checks=False), "average")
    groups = _groups(names, correlations, fcluster(merges, 1 - float(threshold) + 1e-12, "distance"))
    refits = _Refits(labelled, scorer, matrix, [feature.column for feature in features], sample)
    trials = _try_without(refits, groups, most)
    others = tuple(name for name in labelled.columns if name not in names)
    notes = tuple(labelled.notes())
    return Redundancy(
        labelled.target.name, tuple(names), correlations, merges, float(threshold), groups, trials, others, notes
    )


def _groups(names: list[str], correlations: np.ndarray, labels: np.ndarray) -> tuple[tuple[str, ...], ...]:
    """The tightest first."""
    members = [found for label in np.unique(labels) if len(found := np.flatnonzero(labels == label)) > 1]
    members.sort(key=lambda some: (-np.abs(correlations[np.ix_(some, some)]).min().round(9), some[0]))
    return tuple(tuple(names[index] for index in some) for some in members)


class _Refits:
    """Forests on one matrix and from the same bags, so that they differ only by their columns."""

    def __init__(
        self, labelled: Labelled, metric: Metric, matrix: np.ndarray, sources: list[str], sample: int | None
    ) -> None:
        self._forest, self.available = labelled.forest, len(matrix)
        self._sources, self._threads = np.array(sources), thread_count(self._forest.n_jobs)
        self._logs, n_classes = metric.name == "rmsle", labelled.training.n_classes
        settings, width = self._forest._settings(), matrix.shape[1]
        self._seeds = tree_seeds(self._forest.random_state, settle(settings, len(matrix), width, n_classes).trees)
        rows = sample_rows(len(matrix), sample, np.random.default_rng(self._seeds[0]))
        self._matrix = matrix if len(rows) == len(matrix) else np.asfortranarray(matrix[rows])
        self._training = Training(rows, self._matrix, labelled.training.values[rows], n_classes, None)
        self._plan = bagging(len(rows), settle(settings, len(rows), width, n_classes).draws, None)
        self._wanted = out_of_bag(self._plan, self._seeds, self._threads)
        self._scored = ever_out(self._wanted, len(rows))
        truth = self._training.values[self._scored]
        if len(truth) < 2:
            raise TablewoodError("Too few rows are left out of the trees' bags to score them. Give more rows.")
        truth = truth.astype(np.intp) if n_classes else np.expm1(truth) if self._logs else truth
        self.losses, self.rows = Losses(metric, truth, None), len(rows)
        self._base = self._row_losses(())
        self.score = self.losses.measure(tally(self._base, self._base[None])).score

    def without(self, columns: Sequence[str]) -> tuple[float, float]:
        """The change in the score, and its standard error."""
        worse, errors, _ = self.losses.measure(tally(self._base, self._row_losses(columns)[None]))
        return float(-worse[0] if self.losses.metric.higher_is_better else worse[0]), float(errors[0])

    def _row_losses(self, dropped: Sequence[str]) -> np.ndarray:
        matrix = self._matrix[:, ~np.isin(self._sources, dropped)]
        trees = self._forest._grow_like(matrix, self._training, self._plan, self._seeds)
        outputs = mean_of_leaves(trees, matrix, self._threads, self._wanted)[self._scored]
        return self.losses.of((np.expm1(outputs) if self._logs else outputs)[:, None])


def _try_without(refits: _Refits, groups: Sequence[Sequence[str]], most: int) -> Trials:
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
    return Trials(metric.name, refits.score, frame, dropped, change, error, refits.rows, refits.available)
