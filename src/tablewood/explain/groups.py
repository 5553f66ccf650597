"""Rows grouped by a column: by level, by value where there are few, and otherwise by range."""

from typing import Any

import numpy as np
import polars as pl

from tablewood.table.distinct import distinct_texts
from tablewood.table.parsing.words import natural_order, spell

FEW_VALUES = 15
MOST_GROUPS = 30  # that are printed or drawn
_RANGES = 10
_MOST_IN_NATURAL_ORDER = 10_000  # levels; more are in the order of their characters
_FAR = 3  # times the range of the other values


def is_scale(values: pl.Series) -> bool:
    """Whether there are too many numbers or dates to take one by one."""
    ordered = values.dtype.is_numeric() or values.dtype.is_temporal()
    return ordered and any(part.drop_nulls().n_unique() > FEW_VALUES for part in (values.head(200), values))


def group_rows(values: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The groups' labels in order, and each row's position among them. A gap comes after the last."""
    if is_scale(values):
        return _ranges(values)
    if values.dtype != pl.String:
        distinct = values.drop_nulls().unique().sort()
        places = values.rank("dense").fill_null(len(distinct) + 1).to_numpy() - 1
        return pl.Series([str(spell(value)) for value in distinct], dtype=pl.String), places.astype(np.intp)
    texts, codes = distinct_texts(values)
    labels = pl.Series(texts, dtype=pl.String)
    if len(texts) <= _MOST_IN_NATURAL_ORDER:
        keys = [(natural_order(text.lower()), text) for text in texts]
        order = np.array(sorted(range(len(texts)), key=keys.__getitem__), np.intp)
    else:  # by two columns, Polars sorts encoded rows, which is twice as quick as `arg_sort`
        order = labels.to_frame("label").with_row_index().sort("label", "index")["index"].to_numpy()
    places = np.full(len(order) + 1, len(order))
    places[order] = np.arange(len(order))
    return labels.gather(order), places[codes]


def group_labels(values: pl.Series) -> pl.Series:
    """Each row's group, as an Enum in the groups' order, with null for a gap."""
    labels, places = group_rows(values)
    return labels.cast(pl.Enum(labels)).extend_constant(None, 1).gather(places).alias(values.name)


def summarise_groups(groups: pl.Series, columns: dict[str, object], *summaries: pl.Expr) -> pl.DataFrame:
    """A row for each group, the gaps last: `group`, `rows`, then the summaries of `columns`."""
    frame = (
        pl.DataFrame({"group": groups, **columns})
        .group_by("group")
        .agg(pl.len().cast(pl.Int64).alias("rows"), *summaries)
    )
    return frame.sort("group", nulls_last=True).with_columns(pl.col("group").cast(pl.String))


def commonest(frame: pl.DataFrame) -> pl.DataFrame:
    """The groups that fit a screen, in their order, with the gaps named."""
    rank = pl.when(pl.col("group").is_null()).then(np.inf).otherwise("rows").rank("ordinal", descending=True)
    return frame.filter(rank <= MOST_GROUPS).with_columns(pl.col("group").fill_null("(missing)"))


def rarer_note(frame: pl.DataFrame) -> list[str]:
    note = f"These are the {MOST_GROUPS} commonest of {len(frame):,} groups; .to_frame() has all."
    return [note] * (len(frame) > MOST_GROUPS)


def rarer_words(frame: pl.DataFrame) -> str:
    """For the end of a plot's title."""
    return f"; the {MOST_GROUPS} commonest of {len(frame):,}" * (len(frame) > MOST_GROUPS)


def far_ends(values: pl.Series) -> list[Any]:
    """A lowest or highest value so far from the rest that it would flatten the plot, such as the year 1000."""
    if not is_scale(values):
        return []
    distinct = values.unique().sort()
    numbers = distinct.to_physical().cast(pl.Float64).to_numpy()
    reach = _FAR * (numbers[-2] - numbers[1])
    return [distinct[end] for end, inner in ((0, 1), (-1, -2)) if abs(numbers[end] - numbers[inner]) > reach]


def _ranges(values: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """About equal numbers of rows. A label gives the lowest and the highest value in its range."""
    physical = values.to_physical()
    numbers = (
        physical.fill_null(0).cast(pl.Float64) if values.dtype == pl.Int128 else physical.fill_null(0)
    ).to_numpy()
    gaps = values.is_null().to_numpy()
    ascending = np.sort(numbers[~gaps] if values.has_nulls() else numbers)
    cuts = np.unique(ascending[np.arange(1, _RANGES + 1) * len(ascending) // _RANGES - 1])
    starts = ascending[[0, *np.searchsorted(ascending, cuts[:-1], "right")]]
    lows, highs = (pl.Series(ends).cast(values.dtype) for ends in (starts, cuts))
    for digits in range(5, 19):  # the fewest that keep the ends apart
        ends = [[_spelled(end, digits) for end in pair] for pair in zip(lows, highs, strict=True)]
        if len({end for pair in ends for end in pair}) == len({*lows, *highs}):
            break
    labels = [" to ".join(dict.fromkeys(pair)) for pair in ends]
    places = np.zeros(len(numbers), np.uint8)
    for cut in cuts[:-1]:
        places += numbers > cut
    places[gaps] = len(labels)
    return pl.Series(labels), places


def _spelled(value: object, digits: int) -> str:
    return str(spell(float(f"{value:.{digits}g}") if isinstance(value, float) and value % 1 else value))
