"""tw.importance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.changes.sampling import generator, whole_number
from tablewood.explain.changes.shuffles import Shuffles, Unit
from tablewood.explain.changes.tables import changeable, name_column, opened
from tablewood.explain.importance import credited, dropping, permutation
from tablewood.explain.importance.labelled import ScoredRows, choose_labelled
from tablewood.explain.importance.result import Importance, noise_floor
from tablewood.explain.importance.units import choose_units
from tablewood.explain.large.tables import open_for
from tablewood.explain.losses import Losses
from tablewood.explain.scored import choose_metric, is_training_table, take_target
from tablewood.explain.subject import Subject, as_subject, fitted_model
from tablewood.explain.tallies import Measured
from tablewood.explain.wording import count, figure
from tablewood.models.own_rows import own_training_rows
from tablewood.notices import quietly
from tablewood.table.parts.beside import in_one_run
from tablewood.table.parts.parts import Parts

PLAIN_ROWS = 10_000  # for a model that is not all trees
_OPTIONS = {  # that only some methods can honour
    "permutation": {"metric", "parts", "levels", "sample", "sample_weight"},
    "drop": {"metric", "parts", "train", "sample", "sample_weight"},
    "impurity": {"parts"},
    "shap": {"sample"},
}


def importance(
    model: Any,
    X: Any = None,
    y: Any = None,
    method: str = "permutation",
    *,
    metric: str | None = None,
    repeats: int = 5,
    groups: Any = None,
    parts: Any = False,
    levels: str | None = None,
    train: tuple[Any, Any] | None = None,
    sample: int | None = None,
    sample_weight: Any = None,
    random_state: Any = 0,
) -> Importance:
    """Rank the original columns by how much the model relies on them.

    Args:
        y: the labels, or the name of their column in X; by default, the column that the model was fitted to.
        method: "permutation" and "drop" measure how much worse the model scores with a column shuffled, or when
            fitted again without it. "impurity" and "shap" need no labels, and "impurity" no rows.
        groups: columns that are changed together, as a dict from a name to a list, or a list of lists.
        parts: True ranks the parts of dates, and derived columns, one by one; names open those columns.
        levels: a column whose levels are ranked, in place of the columns.
        train: for "drop", the pair (X, y) on which to fit again. Without it, X is both learned from and scored.
        sample: the most rows to use. Tree models use them all by default; others use 10,000, or 200 for "shap".
    """
    options = {
        "metric": metric,
        "parts": None if parts is False else parts,
        "levels": levels,
        "train": train,
        "sample": sample,
    }
    _check_options(method, options | {"sample_weight": sample_weight}, X, groups)
    needs_labels = method in ("permutation", "drop")
    if (large := open_for(model, X, y if needs_labels else None, sample_weight)) is not None:
        given = {"method": method, "repeats": repeats, "groups": groups, "random_state": random_state}
        return _of_parts(fitted_model(model), *large, given | options | {"parts": parts})
    X, y, sample_weight = in_one_run(X, y=y, sample_weight=sample_weight)
    X, y = take_target(model, X, y)[:2] if needs_labels or isinstance(y, str) else (opened(model, X), None)
    subject, random = as_subject(model, X), generator(random_state)
    if not needs_labels:
        subject.require_parts(f'method="{method}"')
    if (subject.is_plain and needs_labels) or method == "drop":  # no copy may learn from the target's column
        X = subject.own_columns(changeable(X))
    units = choose_units(subject, X, groups, parts)
    if method == "impurity":
        found = credited.by_impurity(subject, units)
        blended = "Approximate: the members' shares are averaged by weight, and any trend is left out."
        rows = 0, "Read from the trees, so it describes their training rows."
        return _credited(units, method, found, "share of the fall in impurity", rows, "" if subject.trees else blended)
    if method == "shap":
        return _credited(units, method, *credited.by_shap(subject, X, units, sample, random))

    sample = PLAIN_ROWS if sample is None and not subject.has_only_trees else sample
    request = _Request(subject.holding(X), X, y, metric, sample_weight, sample, random)
    if method == "drop":
        return _dropped(request, groups, parts, train)
    return _permuted(request, units, levels, whole_number("repeats", repeats, 1))


def _of_parts(model: Any, parts: Parts, names: dict[str, str], options: dict[str, Any]) -> Importance:
    from tablewood.explain.large.sampled import importance_of_sample

    if options["method"] == "impurity":
        return importance(model, **options)
    if options["method"] == "shap":
        names = {}
    elif "y" not in names:
        raise TablewoodError("This model does not record the name of its target. Name it with y= or --target.")
    size = None if options["sample"] is None else whole_number("sample", options["sample"], 1)
    seed = int(generator(options["random_state"]).integers(2**32))
    # A few more rows than were asked for, since the size of an even sample is a matter of chance.
    return importance_of_sample(partial(importance, **options), model, parts, names, size and size * 5 // 4 + 50, seed)


def _check_options(method: str, options: dict[str, Any], X: Any, groups: Any) -> None:
    if not isinstance(method, str) or method not in _OPTIONS:
        raise TablewoodError(f"There is no method {method!r:.40}. Choose one of: {', '.join(_OPTIONS)}.")
    for name in (name for name, value in options.items() if value is not None and name not in _OPTIONS[method]):
        able = " or ".join(f'"{other}"' for other, names in _OPTIONS.items() if name in names)
        raise TablewoodError(f'{name}= does not go with method="{method}". Leave it out, or choose {able}.')
    if options["levels"] is not None and (options["parts"] is not None or groups is not None):
        raise TablewoodError("levels= ranks the levels of one column. Leave out groups= and parts=.")
    if options["train"] is not None and not (
        isinstance(options["train"], (tuple, list)) and len(options["train"]) == 2
    ):
        raise TablewoodError("train= takes the pair (X_train, y_train).")
    if X is None and method != "impurity":
        raise TablewoodError(f'method="{method}" needs rows. Give X, or use method="impurity".')


@dataclass(frozen=True, eq=False)
class _Request:
    subject: Subject
    X: Any
    y: Any
    metric: str | None
    sample_weight: Any
    sample: int | None
    random: np.random.Generator

    def rows(self, subject: Subject, out_of_bag: bool = True) -> tuple[ScoredRows, Losses]:
        metric = choose_metric(self.subject, self.metric)
        own = own_training_rows(subject.model, self.X, self.y, self.sample_weight) if out_of_bag else None
        labelled = choose_labelled(subject, own, self.X, self.y, self.sample_weight, self.sample, self.random)
        return labelled, Losses(metric, labelled.truth, labelled.weights, labelled.least_probabilities(subject))


def _permuted(request: _Request, units: list[Unit], levels: str | None, repeats: int) -> Importance:
    subject, (labelled, losses) = request.subject, request.rows(request.subject)
    shuffles = Shuffles(subject, request.X, labelled.matrix, labelled.rows, repeats, labelled.own)
    shuffles, losses = permutation.narrowed(shuffles, losses)
    names = [unit.name for unit in units]
    if levels is None:
        measured = permutation.by_unit(shuffles, losses, units)
    else:
        unit = units[names.index(levels := name_column(levels, names))]
        values = subject.values(request.X, unit.name)[labelled.positions]
        distinct = values.unique().sort(nulls_last=True)
        codes = values.replace_strict(distinct, range(len(distinct)), return_dtype=pl.Int64).to_numpy()
        names = [f"{levels} = {'missing' if level is None else level}" for level in distinct]
        measured = permutation.by_level(shuffles, losses, unit, codes)
    how = f"The mean of {count(repeats, 'shuffle')}."
    result = replace(_scored(names, "permutation", measured, labelled, losses, how), levels_of=levels)
    if labelled.own is None and is_training_table(subject, request.X, request.y):
        return replace(result, noise_floor=None, on_training_rows=True)
    return result


def _dropped(request: _Request, groups: Any, parts: Any, train: tuple[Any, Any] | None) -> Importance:
    subject, X, y = request.subject, request.X, request.y
    labelled, losses = request.rows(subject, out_of_bag=train is None)
    if train is None and labelled.own is None and dropping.is_bagged(subject.model):
        subject = as_subject(dropping.fit_again(subject.model, X, y, request.sample_weight), X)
        labelled, losses = request.rows(subject)
    train = train and take_target(subject.model, *train)[:2]
    how = "Copies were fitted on train=." if train else f"Copies were cross-validated in {dropping.FOLDS} folds."
    if labelled.own is not None:
        refit = dropping.regrown(subject, labelled.own, None, labelled.rows)
        how = "Each forest was grown again on these rows."
    elif train and (forest := dropping.forest_on(subject, *train)):
        subject, own = forest
        with quietly():
            refit = dropping.regrown(subject, own, subject.matrix(X), labelled.positions)
    else:
        refit = dropping.held_out(subject, X, labelled, train)
    units = choose_units(subject, X, groups, parts)
    measured = dropping.by_dropping(refit, losses, units)
    return _scored([unit.name for unit in units], "drop", measured, labelled, losses, how)


def _scored(
    names: list[str], method: str, found: Measured, labelled: ScoredRows, losses: Losses, how: str
) -> Importance:
    metric = losses.metric
    return Importance(
        *_ranked(names, found),
        noise_floor(found.values, found.errors),
        method,
        f"{'fall' if metric.higher_is_better else 'rise'} in {metric.name} from {figure(found.score)}",
        f"{labelled.describe()} {how}",
        len(labelled.rows),
        labelled.own is not None,
        metric.name,
        found.score,
    )


def _credited(
    units: list[Unit], method: str, found: Measured, measure: str, rows: tuple[int, str], approximation: str
) -> Importance:
    (used, basis), ranked = rows, _ranked([unit.name for unit in units], found)
    return Importance(*ranked, None, method, measure, basis, used, approximation=approximation)


def _ranked(names: Sequence[str], found: Measured) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    order = np.argsort(-found.values, kind="stable")
    return tuple(names[index] for index in order), found.values[order], found.errors[order]
