"""From what the user passed to a typed table, and from that to a problem."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.explain.scored import read_target
from tablewood.explain.task import choose_task
from tablewood.models.extrapolation.times import strays_as_gaps
from tablewood.models.inputs import read_weights
from tablewood.models.metrics import Metric, find_metric
from tablewood.models.settings import is_whole, refuse, thread_count
from tablewood.models.training import require_values
from tablewood.notices import notify
from tablewood.table.applying import read_as_fitted
from tablewood.table.column import Column
from tablewood.table.names import find_column
from tablewood.table.parsing.words import fold
from tablewood.table.preparation import DateOrder, Preparation, as_preparation
from tablewood.table.sources import as_frame
from tablewood.table.splits import group_codes
from tablewood.table.target import match_labels, read_labels, read_numbers
from tablewood.table.typed import TypedTable, type_table
from tablewood.workflow.framing.codes import ARE_CODES, has_no_order
from tablewood.workflow.framing.dates import real_times
from tablewood.workflow.framing.duplicates import fingerprints
from tablewood.workflow.framing.problem import Problem

Names = str | Sequence[str] | None

_SKEWED = 1.2  # the mean of a positive target over its median, from which errors in percent often suit better


@dataclass(frozen=True, eq=False)
class Source:
    """The user's table, typed, and the columns that were given a part to play, under the table's own spelling."""

    typed: TypedTable
    target: str | None
    time: str | None
    group: str | None
    weight: str | None
    ignore: tuple[str, ...]
    keep: tuple[str, ...]

    @property
    def predictors(self) -> TypedTable:
        """New groups will come, so a model has no use for their names."""
        aside = {self.target, *self.ignore, *({self.group, self.weight} - set(self.keep))}
        return replace(self.typed.drop(*(name for name in self.typed.columns if name in aside)), notices=[])


def as_names(option: str, names: Names) -> list[str]:
    if isinstance(names, Iterator) or not (names is None or hasattr(names, "__iter__")):  # a second reading finds none
        refuse(option, names, "a name, or a list of names")
    return [names] if isinstance(names, str) else [] if names is None else list(map(str, names))


def read_source(
    table: Any,
    target: str | None,
    *,
    time: str | None = None,
    group: str | None = None,
    weight: str | None = None,
    ignore: Names = None,
    keep: Names = None,
    kinds: Mapping[str, str] | None = None,
    date_order: DateOrder = None,
    preparation: Preparation | None = None,
    sheet: str | int | None = None,
) -> Source:
    roles = {"target": target, "time": time, "group": group, "weight": weight}
    preparation = preparation_for(**roles, ignore=ignore, kinds=kinds, date_order=date_order, preparation=preparation)
    typed = type_table(table, preparation, sheet=sheet, target=target)
    if len(typed) == 0:
        raise TablewoodError("The table is empty: it has no rows. Check that this is the right file or sheet.")
    found = {option: None if name is None else _in_use(typed, name, option) for option, name in roles.items()}
    for option in ("time", "group", "weight"):
        if found[option] is not None and found[option] == found["target"]:
            raise TablewoodError(f"{found[option]!r} is both the target and the {option} column. Choose another.")
    ignored = [find_column(name, typed.source_columns) for name in as_names("ignore", ignore)]
    kept = tuple(_in_use(typed, name, "kept") for name in as_names("keep", keep))
    if both := [name for name in kept if name in ignored or name == found["target"]]:
        raise TablewoodError(f"The kept column {both[0]!r} is the target or is ignored. Take it out of keep.")
    if found["time"] is not None:
        time_column(typed, found["time"])
        typed = strays_as_gaps(typed, found["time"])
    return Source(typed, **found, ignore=tuple(ignored), keep=kept)


def preparation_for(**options: Any) -> Preparation:
    """From the options of `read_source`. An ignored column is not even read, unless the split or the score needs it."""
    for option in ("target", "time", "group", "weight"):
        if not isinstance(options[option], str | None):
            remedy = "To give its values, use an estimator such as BlendRegressor, or add them to the table."
            raise TablewoodError(f"{option} is the name of a column, as text. {remedy}")
    needed = {fold(options[role]) for role in ("time", "group", "weight") if options[role]}
    unread = {name: "ignore" for name in as_names("ignore", options["ignore"]) if fold(name) not in needed}
    return as_preparation(options["preparation"], options["kinds"], options["date_order"]).with_options(unread)


def frame_problem(
    source: Source, task: str | None, metric: str | None, n_jobs: int | None, random_state: int | None
) -> tuple[Problem, str, str]:
    """The rows that have a target and some weight; why this task; and why this metric."""
    typed, target, seed = source.typed, str(source.target), read_seed(random_state)
    thread_count(n_jobs)
    chosen, task_reason = choose_task(typed.column(target).to_series(), task, metric)
    if chosen == "regression" and not (task or metric) and has_no_order(typed.column(target), source.predictors):
        chosen, task_reason = "classification", ARE_CODES
    if chosen == "regression":
        classes, truth = None, read_numbers(typed.target(target), target)
    else:
        classes, truth = read_labels(typed.target(target), target)
    whole = Problem(
        target,
        find_metric(metric, chosen),
        source.predictors,
        np.arange(len(typed)),
        truth,
        classes,
        groups=None if source.group is None else group_codes(fingerprints([typed.column(source.group)])),
        group=None if source.group is None else typed.column(source.group),
        time=None if source.time is None else time_column(typed, source.time),
        keep=source.keep,
        n_jobs=n_jobs,
        seed=seed,
    )
    problem = _usable(whole, typed, source.weight)
    if problem.time is not None:
        _require_two_times(problem.time)  # again, of the rows that count
    if classes is not None and problem.weights is not None:  # a class of no weight is none of the model's
        present, truth = np.unique(problem.truth, return_inverse=True)
        problem = replace(problem, truth=truth, classes=classes[present])
    problem.require_variety(slice(None), "every row")
    problem.metric.baseline(problem.truth, problem.truth)  # refuses, before any fit, a target that it cannot score
    if not problem.table.columns:
        raise TablewoodError(f"The table has no column to predict {target!r} from. Add one, or ignore fewer.")
    if classes is not None and len(classes) > len(problem) / 2 and len(problem) > 4:
        raise TablewoodError(
            f"The target {target!r} has {len(classes):,} different labels in {len(problem):,} rows: too few rows of "
            "each to learn and validate classes. Choose another column or, if these are amounts, set task to "
            "regression."
        )
    if typed.notices:
        notify(" ".join(typed.notices))
    return problem, task_reason, f"You chose {problem.metric.name}." if metric else _why(problem.metric, problem.truth)


def read_second_table(valid: Any, source: Source, problem: Problem) -> Problem:
    """The labelled rows of a validation table, read as the first table was. It may lack columns that go unused."""
    frame, first = as_frame(valid), source.typed
    labels = read_target(frame, problem.target, first.preparation.choice("kinds", problem.target))
    if problem.classes is None:
        truth = read_numbers(labels, problem.target)
    else:
        truth = match_labels(labels, problem.classes, problem.target)
    wanted = [name for name, column in first.typed.items() if name != problem.target and column.reading.kind != "empty"]
    readings = {name: first.typed[name].reading for name in wanted if _has(frame.columns, name)}
    typed = replace(first, typed=read_as_fitted(frame, readings, first.source_columns, None)[0], n_rows=len(frame))
    table = typed.drop(*(name for name in typed.columns if name not in problem.table.typed))
    group, time = (typed.typed.get(name or "") for name in (source.group, problem.time_name))
    time = time and real_times(time, problem.table.preparation)
    whole = replace(problem, table=table, positions=np.arange(len(frame)), truth=truth, weights=None, time=time)
    whole = replace(whole, group=group, groups=None if group is None else group_codes(fingerprints([group])))
    second = _usable(whole, typed, source.weight if source.weight in typed.typed else None)
    second.metric.baseline(problem.truth, second.truth)
    return second


def time_column(table: TypedTable, name: str) -> Column:
    """The column, if it can order a split, with gaps for its placeholders."""
    column = table.typed[name]
    if column.reading.kind not in ("number", "date", "empty"):
        raise TablewoodError(
            f"The time column {name!r} must hold dates or numbers, but holds values such as "
            f"{column.to_series().drop_nulls().head(3).to_list()}. Choose another column, or correct this one."
        )
    _require_two_times(column := real_times(column, table.preparation))
    return column


def _require_two_times(column: Column) -> None:
    known = column.values[~np.isnan(column.values)]
    if not len(known) or known.min() == known.max():
        raise TablewoodError(
            f"The time column {column.name!r} needs at least two different values. Choose another, or leave time out."
        )


def read_seed(random_state: Any) -> int:
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if not is_whole(random_state, 0, np.inf):
        refuse("random_state", random_state, "None, or a whole number from 0")
    return int(random_state)


def _usable(whole: Problem, typed: TypedTable, weight: str | None) -> Problem:
    usable = ~np.isnan(whole.truth) if whole.classes is None else whole.truth >= 0
    require_values(whole.target, usable)
    if weight is not None:
        given = np.where(usable, read_numbers(typed.target(weight), weight), 0)
        weights = read_weights(given, len(whole), f"The weight {weight!r}")
        whole, usable = replace(whole, weights=weights), weights > 0
    return whole if usable.all() else whole.take(np.flatnonzero(usable))


def _why(metric: Metric, truth: np.ndarray) -> str:
    if metric.task == "classification":
        return "The metric is log_loss, which rewards probabilities that can be trusted."
    reason = "The metric is rmse: the error in the target's own units, with large misses counting most."
    if truth.min() > 0 and truth.mean() > _SKEWED * np.median(truth):
        reason += " The target is positive and skewed; if errors in percent matter more, set metric to rmsle."
    return reason


def _has(names: Sequence[str], name: str) -> bool:
    try:
        return bool(find_column(name, names))
    except TablewoodError:
        return False


def _in_use(table: TypedTable, name: str, role: str) -> str:
    found = find_column(name, table.source_columns)
    if found not in table.columns:
        raise TablewoodError(f"The {role} column {found!r} is among the ignored columns. Do not ignore it.")
    return found
