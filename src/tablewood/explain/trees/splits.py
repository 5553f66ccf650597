"""Scoring binary splits: the best of each column, and every one of one column."""

import os
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tablewood.engine.sweep.columns import ranked_features
from tablewood.engine.sweep.impurities import CRITERIA, Cuts, score_cuts
from tablewood.errors import TablewoodError
from tablewood.explain.labelled import Labelled, holds_numbers, read_labelled, separate_target
from tablewood.explain.scored import narrowed
from tablewood.explain.trees.conditions import Phrasebook, Turn
from tablewood.explain.trees.split_results import BestSplits, Scoring, SplitScores
from tablewood.models.settings import thread_count
from tablewood.notices import notify
from tablewood.table.encoders.date import DATE_PARTS
from tablewood.table.names import find_column
from tablewood.table.parsing.words import show
from tablewood.table.preparation import Preparation
from tablewood.table.typed import TypedTable, type_table
from tablewood.threads import run_all

_CELLS_FOR_THREADS = 200_000


class _Sweep(NamedTuple):
    """The cuts of one feature."""

    feature: int
    scores: np.ndarray
    under: np.ndarray  # the highest value on the left of each cut
    over: np.ndarray  # the lowest on its right; NaN where only gaps are there
    cuts: Cuts

    def best(self) -> "_Sweep":
        keep = [self.scores.argmin()]
        cuts = Cuts(*(part[keep] for part in self.cuts))
        return _Sweep(self.feature, self.scores[keep], self.under[keep], self.over[keep], cuts)


def best_splits(
    X: Any, y: Any, criterion: str | None = None, *, preparation: Preparation | None = None, n_jobs: int | None = None
) -> BestSplits:
    """The best binary split of each column, the best column first.

    Args:
        y: the target's values, or the name of its column in X.
        criterion: "std", "variance" or "gini". The score is that measure of each side, weighted by its rows.
            Unless given, it is "std" for numbers and "gini" for labels.
    """
    labelled, scoring = _read(X, y, criterion, preparation)
    words, sweeps = _sweep(labelled, scoring, n_jobs)
    winners: dict[str, _Sweep] = {}
    for sweep in sorted(sweeps, key=lambda sweep: sweep.scores[0]):
        winners.setdefault(words.features[sweep.feature].column, sweep)
    turns, records = [], []
    for column, (feature, [score], [under], [over], ([gaps_right], [rows], [left], [right])) in winners.items():
        part, others = words.features[feature].part, scoring.rows - rows
        threshold = float(words.decode(feature, under)) if part in ("value", "log") else None
        # A value that went through a logarithm comes back inexactly, so its rule cuts midway.
        cut = np.inf if np.isnan(over) else (under + over) / 2 if part == "log" else under
        turns.append(Turn(feature, float(cut), bool(gaps_right), False))
        records.append((column, threshold, score, int(rows), left / rows, others, right / others))
    names = ["column", "threshold", "score", "left_rows", "left_impurity", "right_rows", "right_impurity"]
    types = [pl.String, pl.Float64, pl.Float64, pl.Int64, pl.Float64, pl.Int64, pl.Float64]
    frame = pl.DataFrame(records, schema=dict(zip(names, types, strict=True)), orient="row")
    return BestSplits(scoring, frame, words, tuple(turns), tuple(n for n in labelled.columns if n not in winners))


def split_scores(
    X: Any, y: Any, column: str, criterion: str | None = None, *, preparation: Preparation | None = None
) -> SplitScores:
    """The score at every threshold of one column. The other arguments are those of `best_splits`.

    A date is cut by time; "saledate.month" names one of its parts. Levels are cut in the order that scores best.
    """
    labelled, scoring = _read(X if preparation else _only(X, column, y), y, criterion, preparation)
    rows = labelled.training.rows
    derived = tuple(rows.preparation.derived) if isinstance(rows, TypedTable) else ()
    source, _, part = str(column).rpartition(".")
    if column in (*labelled.columns, *derived) or part not in DATE_PARTS:
        source, part = column, ""
    source = find_column(source, (*labelled.columns, *derived))
    if isinstance(rows, TypedTable) and not derived:
        only = replace(rows, typed={source: rows.typed[source]})
        labelled = replace(labelled, training=labelled.training._replace(rows=only))
    words, sweeps = _sweep(labelled, scoring, None, column=source, part=part or "elapsed")
    parts = {words.features[sweep.feature].part: sweep for sweep in sweeps}
    if not sweeps or (part and part not in parts):
        raise TablewoodError(f"{column!r} cannot be split: it does not vary in these rows. Choose another column.")
    ordered = [parts[name] for name in (part, "elapsed", "value", "log") if name in parts]
    feature, scores, under, over, cuts = ordered[0] if ordered else min(sweeps, key=lambda sweep: sweep.scores.min())
    thresholds = words.thresholds(feature, np.append(under, np.fmax(under[-1], over[-1])))  # and the highest value
    columns = [thresholds[:-1].alias("threshold"), pl.Series("score", scores), pl.Series("left_rows", cuts.left_rows)]
    if words.gaps_seen is not None and words.gaps_seen[feature]:
        columns.append(pl.Series("gaps", ["left", "right"]).gather(cuts.gaps_right.astype(np.uint32)))
    return SplitScores(scoring, words.name(feature), pl.DataFrame(columns), thresholds[-1])


def _only(X: Any, column: str, y: Any) -> Any:
    """X without the columns that need no typing."""
    wanted = [column, y] if isinstance(y, str) else [column]
    if isinstance(X, (str, os.PathLike)):
        table = type_table(X, only=lambda names: wanted if set(names).issuperset(wanted) else names)
        if table.notices:
            notify(" ".join(table.notices))
        return table
    return narrowed(X, wanted)


def _read(X: Any, y: Any, criterion: str | None, preparation: Preparation | None) -> tuple[Labelled, Scoring]:
    if criterion not in (None, *CRITERIA):
        raise TablewoodError(f"There is no criterion {criterion!r}. Choose one of {show(CRITERIA)}.")
    X, y = separate_target(X, y, preparation)
    amounts = criterion != "gini" and holds_numbers(y)
    criterion = criterion or ("std" if amounts else "gini")
    labelled = read_labelled(X, y, "regression" if amounts else "classification", preparation)
    name, target, n_classes = labelled.target.name, labelled.training.values, labelled.training.n_classes
    if criterion != "gini" and n_classes > 2:
        raise TablewoodError(f'{name!r} has {n_classes:,} labels, which have no {criterion}. Use criterion="gini".')
    if criterion == "gini":
        unsplit = 1 - np.square(np.bincount(target.astype(np.intp)) / len(target)).sum()
    else:
        unsplit = target.std(ddof=1) if criterion == "std" else target.var()
    return labelled, Scoring(name, criterion, len(target), float(unsplit), tuple(labelled.notes()))


def _sweep(
    labelled: Labelled, scoring: Scoring, n_jobs: int | None, column: str | None = None, part: str = ""
) -> tuple[Phrasebook, list[_Sweep]]:
    """The best cut of every feature; or every cut of one column's features, of `part` alone if it has that one."""
    training = labelled.training
    schema, matrix = training.encode(cross_fit=False)
    words = Phrasebook(schema, matrix.shape[1], np.zeros(matrix.shape[1], bool))
    features = [index for index, one in enumerate(words.features) if column is None or one.column == column]
    features = [index for index in features if words.features[index].part == part] or features
    threads = thread_count(n_jobs) if len(matrix) * len(features) > _CELLS_FOR_THREADS else 1
    # A column's features stand together, so a view has them all.
    ranked = ranked_features(matrix[:, features[0] : features[-1] + 1], threads) if features else []

    def sweep(place: int) -> _Sweep | None:
        ranks, values = ranked[features[place] - features[0]]
        cuts = score_cuts(ranks, len(values), training.values, scoring.criterion, training.n_classes)
        if not (size := len(cuts.left)):
            return None
        words.gaps_seen[features[place]] = size == len(values)  # type: ignore[index]
        scores, over = (cuts.left + cuts.right) / len(ranks), np.append(values[1:], np.nan)
        found = _Sweep(features[place], scores, values[:size], over[:size], cuts)
        return found.best() if column is None else found

    return words, [found for found in run_all(sweep, range(len(features)), threads) if found]
