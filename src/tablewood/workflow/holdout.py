"""Choosing the rows that tw.fit holds out."""

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.wording import count
from tablewood.table.splits import Split, random_split, stratified_split, time_split
from tablewood.workflow.problem import Problem, require_variety

_FEWEST_ROWS = 5  # a fifth is held out


def hold_out(problem: Problem, times: pl.Series | None, random_state: int | None) -> tuple[Split, str]:
    """The split of the labelled rows, and its validation part in words."""
    rows = len(problem.truth)
    if rows < _FEWEST_ROWS:
        raise TablewoodError(
            f"Only {rows} rows have a value in {problem.target!r}; validation needs at least {_FEWEST_ROWS}. Add rows."
        )
    if times is not None:
        split, words = _by_time(times)
    elif problem.classes is None:
        split = random_split(rows, random_state=random_state)
        words = f"{len(split.valid):,} drawn at random"
    else:
        _refuse_identifiers(problem.target, len(problem.classes), rows)
        split = stratified_split(problem.truth, random_state=random_state)
        words = f"{len(split.valid):,} drawn at random within each class"
    require_variety(problem, split.train, "every training row", "Add rows, or validate in another way.")
    return split, words


def _by_time(times: pl.Series) -> tuple[Split, str]:
    if times.drop_nulls().n_unique() < 2:
        raise TablewoodError(
            f"The time column {times.name!r} needs at least two different values. Choose another, or leave time out."
        )
    if not (times.dtype.is_temporal() or times.dtype.is_numeric()):
        raise TablewoodError(
            f"The time column {times.name!r} must hold dates or numbers, but holds values such as "
            f"{times.drop_nulls().head(3).to_list()}. Choose another column, or correct this one."
        )
    # Ranks are exact for every type, where float64 would merge nanoseconds.
    split = time_split(times.rank("dense").cast(pl.Float64).fill_null(np.nan).to_numpy())
    first = str(times[split.valid].min()).removesuffix(" 00:00:00").removesuffix(".0")
    words = f"the latest {len(split.valid):,} ({times.name} from {first})"
    if times.null_count():
        words += f", leaving aside {count(times.null_count(), 'row')} with no {times.name}"
    return split, words


def _refuse_identifiers(target: str, classes: int, rows: int) -> None:
    if classes > rows / 2:
        raise TablewoodError(
            f"The target {target!r} has {classes:,} different labels in {rows:,} rows: too few rows of each to learn "
            "and validate classes. Choose another column or, if these are amounts, set task to regression."
        )
