"""Fitting a forest, for numbers and for classes alike."""

from functools import partial
from typing import Any, Self

import numpy as np

from tablewood.engine.bags import Bagging, bagging, out_of_bag
from tablewood.engine.ensemble import Ensemble
from tablewood.engine.grow.forest import grow_forest
from tablewood.engine.joining import join
from tablewood.engine.predict import mean_of_leaves
from tablewood.errors import TablewoodError
from tablewood.models.extrapolation.ranges import learn_ranges
from tablewood.models.inputs import target_name
from tablewood.models.job import Job, Learned, Rows
from tablewood.models.saving import Stored, plain
from tablewood.models.seen import learn_seen
from tablewood.models.settings import settle, thread_count, tree_seeds
from tablewood.models.training import Record, Target, Training
from tablewood.models.voters import Voters
from tablewood.notices import notify
from tablewood.table.encoders.text import TARGET_MEANS
from tablewood.table.schema import Schema
from tablewood.table.sources import has_no_names
from tablewood.table.stored import require

_ROUGH_DRAWS, _FEWEST_ROUGH = 1_000_000, 16  # trees: their errors are a few percent above the whole forest's


class Forest(Voters):
    """Subclasses list the parameters, and say how targets go into the trees and come out of them."""

    _cross_fit = True
    oob_score: Any
    warm_start: bool

    tree_seeds_: np.ndarray
    record_: Record | None  # None where a warm start changed the rows or the draws
    row_groups_: np.ndarray | None  # uint32: the group of each row that was learned, by which the bags were drawn

    def _check_same_target(self, target: Target) -> None:
        raise NotImplementedError

    def _keep_out_of_bag(self, target: Target, predictions: np.ndarray, scored: np.ndarray) -> None:
        raise NotImplementedError

    def _keep_errors(self, matrix: np.ndarray, training: Training, plan: Bagging) -> None:
        """For a model that gives intervals."""

    def _settings(self) -> dict[str, Any]:
        return self._own_parameters()

    def _round_thresholds(self, splits: np.ndarray, schema: Schema | None, matrix: np.ndarray) -> None:
        """For a model whose thresholds people read."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the trees. X is an array, a raw table or a file's path. Rows without a target are left out.

        Rows with the same value in `groups` are drawn together, so they are out of bag together. y, `sample_weight`
        and `groups` may each name a column of X. X may also be a folder, a glob, a LazyFrame or a Dask DataFrame.
        """
        if (given := self._in_memory(X, y, sample_weight, groups)) is None:
            return self
        X, y, sample_weight, groups = given
        name = target_name(y, type(self).__name__)
        target, training = self._choose_training(self._read_rows(X), y, sample_weight, groups, name or "y")
        adding = bool(self.warm_start) and self.__sklearn_is_fitted__()
        schema, matrix = self._encode_as_before(target, training) if adding else training.encode(self._cross_fit)
        trees, draws, rules = settle(self._settings(), len(matrix), matrix.shape[1], training.n_classes)
        threads, plan = thread_count(self.n_jobs), bagging(len(matrix), draws, training.weights, training.groups)
        seeds = tree_seeds(self.random_state, trees)
        record: Record | None = training.record(target, matrix, draws, weighted=sample_weight is not None)

        grow = partial(grow_forest, matrix, training.values, rules, plan, threads=threads)
        if adding:
            record = record if record == self.record_ else None
            self._check_can_add(trees, record)
            new = seeds[len(self.tree_seeds_) :]
            ensemble = join([self.ensemble_, grow(new)]) if len(new) else self.ensemble_
            seeds = np.concatenate([self.tree_seeds_, new])
        else:
            ensemble = grow(seeds)
        self._round_thresholds(ensemble.splits, schema, matrix)
        if self.oob_score:
            held_out = np.full((len(target.values), ensemble.n_outputs), np.nan)
            held_out[training.used] = _predict_out_of_bag(ensemble, matrix, plan, seeds, threads)

        ranges = (self.ranges_ and self.ranges_.widened(matrix)) if adding else learn_ranges(matrix)
        named = hasattr(self, "feature_names_in_") if adding else not has_no_names(X)
        self._start_afresh(target, name, schema, matrix.shape[1], named)
        self.ensemble_, self.tree_seeds_, self.record_ = ensemble, seeds, record
        self.is_member_, self.ranges_, self.seen_ = False, ranges, learn_seen(matrix, training.values, schema)
        self.row_groups_ = (
            training.groups.astype(np.uint32) if record and draws and training.groups is not None else None
        )
        self._keep_errors(matrix, training, plan)
        if self.oob_score:
            self._keep_out_of_bag(target, self._finish(held_out), ~np.isnan(held_out[:, 0]))
        return self

    def _fit_large(self, parts: Any, names: dict[str, str], y: Any) -> None:
        from tablewood.models.large.entry import fit_on_a_sample, fit_on_samples

        (fit_on_samples if "bootstrap" in self._own_parameters() else fit_on_a_sample)(self, parts, names, y)

    def _learns_from_jobs(self) -> bool:
        return bool(self._settings()["bootstrap"] and not self.oob_score)

    def _learn(self, job: Job) -> Learned:
        """Out-of-bag predictions stand in for random folds."""
        threads = thread_count(self.n_jobs)
        groups = job.training.groups if job.past is None else None  # later rows need no bags to be held out

        def grow(rows: Rows, most: int | None = None) -> tuple[Ensemble, Bagging, np.ndarray]:
            trees, draws, rules = settle(self._settings(), len(rows.matrix), rows.matrix.shape[1], job.n_classes)
            plan, seeds = bagging(len(rows.values), draws, rows.weights, groups), tree_seeds(self.random_state, trees)
            return grow_forest(rows.matrix, rows.values, rules, plan, seeds[:most], threads), plan, seeds

        if job.past is not None:
            most = max(_ROUGH_DRAWS // len(job.rows.values), _FEWEST_ROUGH) if job.is_rough else None
            held_out = mean_of_leaves(grow(job.past.train, most)[0], job.past.valid.matrix, threads)
        ensemble, plan, seeds = grow(job.rows)
        if job.past is None:
            flags = np.unpackbits(out_of_bag(plan, seeds, threads), axis=1, bitorder="little")[:, job.held]
            wanted = np.packbits(flags, axis=1, bitorder="little")
            held_out = mean_of_leaves(ensemble, job.held_rows.matrix, threads, wanted)
            # A row in every bag gets the mean of the leaves, which knows next to nothing of it.
            if (never := np.isnan(held_out[:, 0])).any():
                first = np.arange(ensemble.tree_starts[1])
                held_out[never] = np.average(ensemble.values_of(first), axis=0, weights=ensemble.leaf_weights[first])
        return Learned({"ensemble_": ensemble, "tree_seeds_": seeds, "record_": None, "row_groups_": None}, held_out)

    def _grow_like(self, matrix: np.ndarray, training: Training, plan: Bagging, seeds: np.ndarray) -> Ensemble:
        """Trees with this forest's settings on another matrix of the training rows, such as one of fewer columns."""
        rules = settle(self._settings(), len(matrix), matrix.shape[1], training.n_classes).rules
        return grow_forest(matrix, training.values, rules, plan, seeds, thread_count(self.n_jobs))

    def _store(self) -> Stored:
        """Out-of-bag predictions describe training rows, so only their score is kept."""
        score = float(getattr(self, "oob_score_", np.nan))
        record = self.record_ and {name: plain(name, value) for name, value in self.record_._asdict().items()}
        document = {"oob_score": score if np.isfinite(score) else None, "training": record}
        groups = {} if self.row_groups_ is None else {"row_groups": self.row_groups_}
        return Stored(document, super()._store().arrays | {"tree_seeds": self.tree_seeds_} | groups)

    def _restore(self, stored: Stored) -> None:
        super()._restore(stored)
        trees, self.tree_seeds_ = self.ensemble_, stored.arrays["tree_seeds"]
        if self._scale == "probability":
            require(0 <= trees.entry_values.min() <= trees.entry_values.max() <= 1, "a leaf holds no probability")
        require(self.tree_seeds_.dtype == np.uint64 and len(self.tree_seeds_) == trees.n_trees, "a tree has no seed")
        fields = stored.field("training", dict | None)
        self.record_ = None if fields is None else Record.from_dict(fields)
        self.row_groups_ = groups = stored.arrays.get("row_groups")
        require(groups is None or (groups.dtype == np.uint32 and groups.max() < len(groups)), "a group is out of range")
        if (score := stored.field("oob_score", float | None)) is not None:
            self.oob_score_ = score

    def _encode_as_before(self, target: Target, training: Training) -> tuple[Schema | None, np.ndarray]:
        """The trees so far fix the meaning of each feature."""
        self._check_same_target(target)
        if self.schema_ is None or not any(feature.part in TARGET_MEANS for feature in self.schema_.features):
            return self.schema_, self._matrix(training.rows)
        schema, matrix = training.encode()
        if schema != self.schema_:
            raise TablewoodError(
                "The trees so far use the mean target of each text level in their own table. New trees on other rows "
                "would find some of their targets in those means. Give the same table, or set warm_start=False."
            )
        return schema, matrix

    def _check_can_add(self, trees: int, record: Record | None) -> None:
        if trees < self.ensemble_.n_trees:
            raise TablewoodError(
                f"n_estimators={trees} is fewer than the {self.ensemble_.n_trees} trees already grown, and "
                "warm_start=True only adds trees. Raise it, or set warm_start=False."
            )
        if trees == self.ensemble_.n_trees:
            notify("warm_start=True adds no trees unless n_estimators grows.")
        if self.oob_score and record is None:
            raise TablewoodError(
                "The earlier trees were grown from other rows, weights, groups or max_samples, so there is no "
                "honest out-of-bag score. Set oob_score=False, or warm_start=False."
            )


def _predict_out_of_bag(
    trees: Ensemble, matrix: np.ndarray, plan: Bagging, seeds: np.ndarray, threads: int
) -> np.ndarray:
    """Each training row's mean over the trees that did not learn from it; NaN where there is none."""
    values = mean_of_leaves(trees, matrix, threads, out_of_bag(plan, seeds, threads))
    if never := np.isnan(values[:, 0]).sum():
        notify(
            f"{never:,} of {len(values):,} rows were in every tree's bag. Their out-of-bag prediction is NaN and the "
            "score leaves them out; more trees would cover them."
        )
    return values
