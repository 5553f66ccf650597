"""Knowing a forest's own training table, so that it can be judged on the rows that each tree did not see."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np

from tablewood.engine.bags import Bagging, bagging, out_of_bag
from tablewood.errors import TablewoodError
from tablewood.models.forest import Forest
from tablewood.models.inputs import read_weights
from tablewood.models.settings import thread_count
from tablewood.models.training import Record, Target, Training, choose_rows
from tablewood.notices import quietly
from tablewood.table.applying import read_as_fitted
from tablewood.table.typed import TypedTable


class OwnRows(NamedTuple):
    used: np.ndarray  # the positions in X of the rows that were learned from
    matrix: np.ndarray  # those rows as the trees saw them: with the means of text levels cross-fitted
    wanted: np.ndarray  # the out-of-bag bits that `mean_of_leaves` takes
    training: Training
    plan: Bagging


def own_target(model: Any, y: Any) -> Target | None:
    """y as the trees learned it; None unless `model` is ours and was fitted on these targets, in this order."""
    if not isinstance(model, Forest) or (record := getattr(model, "record_", None)) is None:
        return None
    target = target_as_learned(model, y)
    return target if target is not None and target.digest() == record.target_digest else None


def target_as_learned(model: Any, y: Any) -> Target | None:
    if getattr(model, "log_target", False) != (fitted := getattr(model, "log_target_", False)):  # set after the fit
        model = copy(model).set_params(log_target=fitted)
    try:
        with quietly():
            return model._read_target(y, "y")
    except TablewoodError:  # no model was fitted on such a target
        return None


def own_training_rows(model: Any, X: Any, y: Any, sample_weight: Any = None) -> OwnRows | None:
    """None unless `model` is a bagged forest, and X and y are the table that it was fitted on, in that order."""
    if (target := own_target(model, y)) is None or not (record := model.record_).draws:
        return None
    if record.weighted and sample_weight is None:
        raise TablewoodError(
            "These are the forest's training targets, and its out-of-bag rows depend on the weights that it was "
            "fitted with. Pass the same sample_weight, or give validation rows."
        )
    with quietly():
        return _rebuild(model, record, X, target, sample_weight if record.weighted else None)


def _rebuild(forest: Forest, record: Record, X: Any, target: Target, sample_weight: Any) -> OwnRows | None:
    rows: np.ndarray | TypedTable
    if forest.schema_ is None:
        rows = forest._matrix(X)
    else:
        columns, n_rows = read_as_fitted(X, forest.schema_.readings, forest.schema_.input_columns, forest.date_order)
        rows = TypedTable(columns, n_rows, record.preparation, forest.schema_.input_columns)
    if len(rows) != len(target.values):
        return None
    weights = None if sample_weight is None else read_weights(sample_weight, len(rows))
    training = choose_rows(rows, target, forest._weigh(target, weights))
    if forest.row_groups_ is not None:
        if len(forest.row_groups_) != len(training.values):
            return None
        training = training._replace(groups=forest.row_groups_.astype(np.intp))
    matrix = training.encode()[1]
    if training.record(target, matrix, record.draws, record.weighted).rows_digest != record.rows_digest:
        return None
    plan = bagging(len(matrix), record.draws, training.weights, training.groups)
    wanted = out_of_bag(plan, forest.tree_seeds_, thread_count(forest.n_jobs))
    return OwnRows(np.arange(len(rows))[training.used], matrix, wanted, training, plan)
