"""tw.fit: type the table once, validate a forest, then fit it on every row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.explain.scored import predict_labelled, read_target
from tablewood.explain.subject import as_subject
from tablewood.explain.wording import count
from tablewood.notices import notify
from tablewood.table.names import find_column
from tablewood.table.parsing.words import fold
from tablewood.table.preparation import DateOrder, Preparation, as_preparation
from tablewood.table.sources import as_frame
from tablewood.table.typed import TypedTable, type_table
from tablewood.workflow.holdout import hold_out
from tablewood.workflow.problem import frame_problem
from tablewood.workflow.study import Study
from tablewood.workflow.validation import fit_forest, predict_own_rows, score_forest


def fit(
    table: Any,
    target: str,
    *,
    time: str | None = None,
    metric: str | None = None,
    task: str | None = None,
    valid: Any = None,
    ignore: str | Sequence[str] | None = None,
    kinds: Mapping[str, str] | None = None,
    date_order: DateOrder = None,
    preparation: Preparation | None = None,
    sheet: str | int | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Study:
    """Fit a forest to a raw table, and score it on rows that it has not seen.

    Args:
        table: a file's path; a pandas, Polars or Arrow table; a dict or a list of dicts.
        target: the column to predict. Rows where it is empty are left out and counted.
        time: a column of dates or numbers. The latest fifth of the rows is held out, in place of a random fifth.
        metric: rmse, rmsle, mae or r2; for classes, log_loss, auc or accuracy. With rmsle, log(1 + target) is fitted.
        task: "regression" or "classification", where the one inferred is not the one meant.
        valid: a second table to validate on, in place of held-out rows. It is never fitted on.
        ignore: columns that the model must not use.
        kinds, date_order, preparation, sheet: how to read `table`; see `read_table` and `Preparation`.
        n_jobs: the number of threads; all cores unless given.
        random_state: seeds the split and the forest.
    """
    if time is not None and valid is not None:
        raise TablewoodError("Both time and valid choose the validation rows. Give one or the other.")
    if not isinstance(target, str):
        raise TablewoodError("target is the name of a column. To give its values, use a ForestRegressor or Classifier.")
    if random_state is not None and not (isinstance(random_state, (int, np.integer)) and random_state >= 0):
        raise TablewoodError(
            f"random_state={random_state!r:.60} is not allowed. It takes None, or a whole number from 0."
        )
    ignored = [ignore] if isinstance(ignore, str) else list(ignore or ())
    # An ignored column is not even read, unless the split needs it.
    unread = {name: "ignore" for name in ignored if time is None or fold(name) != fold(time)}
    preparation = as_preparation(preparation, kinds, date_order).with_options(unread)
    typed = type_table(table, preparation, sheet=sheet, target=target)
    if len(typed) == 0:
        raise TablewoodError("The table is empty: it has no rows. Check that this is the right file or sheet.")

    problem = frame_problem(typed, _column_in_use(typed, target, "target"), task, metric)
    labelled = typed if len(problem.labelled) == len(typed) else typed.take(problem.labelled)
    features = replace(labelled.drop(problem.target, *(name for name in ignored if name not in unread)), notices=[])
    if not features.columns:
        raise TablewoodError(f"The table has no column to predict {problem.target!r} from. Add one, or ignore fewer.")
    if typed.notices:
        notify(" ".join(typed.notices))

    settings = {"n_jobs": n_jobs, "random_state": random_state}
    every_row = np.arange(len(features))
    if valid is None:
        times = None if time is None else labelled.column(_column_in_use(typed, time, "time column")).to_series()
        (rows, held), split = hold_out(problem, times, random_state)
        training = features.take(rows)
        forest = fit_forest(problem, training, rows, oob_score=True, **settings)
        validation = problem.truth[held], predict_own_rows(problem, forest, features.take(held))
        scores = score_forest(problem, forest, training, rows, validation)
        del forest, training  # so that two forests are never in memory at once
        model = fit_forest(problem, features, every_row, **settings)
    else:
        rows, second = every_row, as_frame(valid)
        labels = read_target(second, problem.target, typed.preparation.choice("kinds", problem.target))
        model = fit_forest(problem, features, rows, oob_score=True, **settings)
        validation = predict_labelled(as_subject(model), second, labels, problem.target)[:2]
        scores = score_forest(problem, model, features, rows, validation)
        split = f"the {count(len(validation[0]), 'labelled row')} of a second table"

    shares = dict(zip(model.feature_names_in_, model.feature_importances_.tolist(), strict=True))
    return Study(
        model=model,
        target=problem.target,
        task=problem.metric.task,
        task_reason=problem.reason,
        rows=len(features),
        rows_without_target=len(typed) - len(features),
        columns=len(features.columns),
        split=split,
        training_rows=len(rows),
        validation_rows=len(validation[0]),
        scores=scores,
        importances={name: shares[name] for name in sorted(features.columns, key=lambda name: -shares[name])},
    )


def _column_in_use(table: TypedTable, name: str, role: str) -> str:
    found = find_column(name, table.source_columns)
    if found not in table.columns:
        raise TablewoodError(f"The {role} {found!r} is among the ignored columns. Do not ignore it.")
    return found
