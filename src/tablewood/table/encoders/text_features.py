"""Which features a column of text gets, and the statistics behind them. Every tunable number is here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.table.column import Column
from tablewood.table.encoders.base import varies
from tablewood.table.encoders.levels import Levels, group_levels
from tablewood.table.encoders.text import VIEWS, Lookup, TextEncoder, key_of, measure
from tablewood.table.parsing.words import natural_order, show
from tablewood.table.preparation import Preparation

FOLDS = 5
MEAN_FROM_LEVELS = 3  # a gap counts as a level; with two, the code already gives the only split
NOISE_MARGIN = 3.0  # standard errors by which the variance between levels must exceed that of noise
LEAST_SHRINKAGE = 1.0  # rows' worth of the overall mean that every level is given
COUNT_FROM_LEVELS = 16
FREE_TEXT_FROM_LEVELS = 30
FREE_TEXT_SHARE = 0.5  # of distinct values among the cells
WORD_FROM_ROWS = 5  # rarer words are not stored
AXIS_LEVELS = 500  # the most frequent levels, which set the axis for many classes
MEASURE_BINS = 10


@dataclass(frozen=True, eq=False)
class Outcome:
    """The target as the statistics need it."""

    target: np.ndarray
    n_classes: int
    weights: np.ndarray | None  # with a mean of 1
    cross_fit: bool

    @cached_property
    def folds(self) -> np.ndarray:
        # Not position % FOLDS: in a table that cycles through its levels, that puts a whole level in one fold.
        return np.random.default_rng(0).integers(FOLDS, size=len(self.target))

    @cached_property
    def centred(self) -> "Centred":
        return _centre(self.target, self.weights)


class Centred(NamedTuple):
    mean: float
    weighted: np.ndarray  # weight x (target - mean)
    squares: float


class Means(NamedTuple):
    stored: np.ndarray  # per level, then the gap, then an unknown level
    training: np.ndarray | None  # per row, from the other folds alone


def learn_text(
    column: Column, preparation: Preparation, outcome: Outcome | None
) -> tuple[TextEncoder, dict[str, np.ndarray]]:
    """The encoder, and the features whose training values are not the stored ones."""
    name, reading, order = column.name, column.reading, preparation.order.get(column.name)
    column = column.as_levels()
    placeholders = [key_of(cell, reading, name) for cell in preparation.choice("missing", name) or ()]
    encoder = TextEncoder(name, reading, placeholders=tuple(filter(None, placeholders)))
    keys = column.keys or []
    levels = group_levels(list(map(encoder.clean, keys)) if placeholders else keys, column.values)
    encoder = replace(encoder, had_gaps=bool(levels.counts[-1]), fill=_fill(encoder, levels, preparation))
    if encoder.fill:
        levels = group_levels(list(map(encoder.clean, keys)), column.values)
    labels, size = column.labels(), len(levels.keys)

    is_category = order or preparation.choice("kinds", name) == "category" or size < preparation.one_hot_below
    is_many = size > max(FREE_TEXT_FROM_LEVELS, FREE_TEXT_SHARE * levels.counts[:-1].sum())
    if is_many and reading.has_levels and not is_category:
        return _learn_free_text(encoder, levels, labels, outcome)
    levels = levels.sorted_by(natural_order if reading.has_levels else _by_value) if not order else levels
    if order:
        levels = _in_order(encoder, levels, order, labels)
    present = np.count_nonzero(levels.counts)
    if present < 2:
        return encoder, {}

    size = len(levels.keys)
    if size < preparation.one_hot_below and not order:
        features = {f"={labels.get(key, key)}": np.arange(size + 2) == place for place, key in enumerate(levels.keys)}
        return replace(encoder, lookups=(_lookup("level", levels, labels, features),)), {}
    features = {"code": np.append(np.arange(size), [np.nan, np.nan])}
    means = target_means(levels, outcome) if present >= MEAN_FROM_LEVELS and not order else None
    if means:
        features["mean"] = means.stored
    if present >= COUNT_FROM_LEVELS and not order and varies(levels.counts[levels.counts > 0]):
        features["count"] = _counts(levels)
    return replace(encoder, lookups=(_lookup("level", levels, labels, features),)), _training({"mean": means})


def target_means(levels: Levels, outcome: Outcome | None) -> Means | None:
    """Empirical Bayes means of the target, or None where the levels differ no more than chance would make them."""
    if outcome is None:
        return None
    size, weights = len(levels.counts), outcome.weights
    centred = outcome.centred if outcome.n_classes <= 2 else _centre(_class_scores(levels, outcome), weights)
    places = levels.codes * FOLDS + outcome.folds
    fold_sums = np.bincount(places, centred.weighted, size * FOLDS).reshape(size, FOLDS)
    fold_sizes = np.bincount(places, weights, size * FOLDS).reshape(size, FOLDS)
    sums, sizes = fold_sums.sum(axis=1), fold_sizes.sum(axis=1)
    shrinkage = _shrinkage(sums[sizes > 0], sizes[sizes > 0], centred.squares, outcome)
    if shrinkage is None:
        return None
    stored = centred.mean + np.append(sums / (sizes + shrinkage), 0.0)
    if not outcome.cross_fit:
        return Means(stored, None)
    others = (sums[:, None] - fold_sums) / (sizes[:, None] - fold_sizes + shrinkage)
    return Means(stored, (centred.mean + others).take(places))


def _shrinkage(sums: np.ndarray, sizes: np.ndarray, squares: float, outcome: Outcome) -> float | None:
    """Variance within levels over variance between them, by a one-way analysis of variance."""
    rows, free = len(outcome.target), len(sizes) - 1
    if free < 1 or rows <= len(sizes) or not 0 < squares < np.inf:
        return None
    between = float((sums**2 / sizes).sum())
    noise = max(squares - between, 0.0) / (rows - len(sizes))
    if outcome.weights is not None:
        noise *= float(np.mean(outcome.weights**2))
    # With many classes the axis was chosen to make the levels differ, so chance alone gives more.
    by_chance = (free**0.5 + max(outcome.n_classes - 2, 0) ** 0.5) ** 2
    error = (2 / by_chance + 2 / (rows - len(sizes))) ** 0.5
    if between <= noise * by_chance * (1 + NOISE_MARGIN * error):
        return None
    return max(noise * (rows - float((sizes**2).sum()) / rows) / (between - free * noise), LEAST_SHRINKAGE)


def _centre(target: np.ndarray, weights: np.ndarray | None) -> Centred:
    mean = float(np.average(target, weights=weights))
    weighted = target - mean if weights is None else (target - mean) * weights
    return Centred(mean, weighted, float((weighted * (target - mean)).sum()))


def _class_scores(levels: Levels, outcome: Outcome) -> np.ndarray:
    """Each row's class as a number: its place on the first principal axis of the levels' class rates."""
    classes, width = outcome.target.astype(np.intp), outcome.n_classes
    rank = np.minimum(np.argsort(np.argsort(-levels.counts, kind="stable")), AXIS_LEVELS)
    table = np.bincount(rank[levels.codes] * width + classes, outcome.weights, (rank.max() + 1) * width)
    table = table.reshape(-1, width)
    sizes = table.sum(axis=1, keepdims=True)
    excess = (table - sizes * table.sum(axis=0) / sizes.sum()) / np.sqrt(np.maximum(sizes, 1e-12))
    axis = np.linalg.svd(excess, full_matrices=False)[2][0].round(9)
    return (axis * np.sign(axis[np.abs(axis).argmax()]))[classes]


def _learn_free_text(
    encoder: TextEncoder, levels: Levels, labels: dict[str, str], outcome: Outcome | None
) -> tuple[TextEncoder, dict[str, np.ndarray]]:
    """A value that one row alone has is never stored."""
    lookups, found = [], {}
    if (levels.counts[:-1] > 1).any():
        features = {"count": _counts(levels)}
        if means := target_means(levels, outcome):
            features["mean"], found["mean"] = _stored_from(means, levels, 2), means
        lookups.append(_lookup("level", levels, labels, features, least=2))
    for view, extract in VIEWS.items():
        words = levels.regrouped(list(map(extract, levels.keys)))
        if (
            (words.counts[:-1] >= WORD_FROM_ROWS).any()
            and len(words.keys) > 1
            and (means := target_means(words, outcome))
        ):
            found[view] = means
            features = {view: _stored_from(means, words, WORD_FROM_ROWS)}
            lookups.append(_lookup(view, words, {}, features, least=WORD_FROM_ROWS))
    measures: list[Any] = []
    if all(key.isdecimal() for key in levels.keys):
        measures.append("number")
    else:
        lengths = measure("length", levels.keys)
        bins = np.searchsorted(np.sort(lengths), lengths) * MEASURE_BINS // len(lengths)
        bins_differ = varies(lengths) if outcome is None else target_means(levels.regrouped(bins.tolist()), outcome)
        if bins_differ or levels.counts[-1]:  # the length also shows a gap
            measures.append("length")
    return replace(encoder, lookups=tuple(lookups), measures=tuple(measures), is_free_text=True), _training(found)


def _stored_from(means: Means, levels: Levels, least: int) -> np.ndarray:
    return np.where(np.append(levels.counts[:-1] < least, [False, True]), means.stored[-1], means.stored)


def _counts(levels: Levels) -> np.ndarray:
    rarest = levels.counts[levels.counts > 0].min()
    return np.append(np.maximum(levels.counts, rarest), rarest)


def _training(found: dict[str, Any]) -> dict[str, np.ndarray]:
    return {part: means.training for part, means in found.items() if means and means.training is not None}


def _lookup(
    view: Any, levels: Levels, labels: dict[str, str], features: dict[str, np.ndarray], least: int = 0
) -> Lookup:
    kept = np.flatnonzero(levels.counts[:-1] >= least).tolist()
    keys = tuple(levels.keys[place] for place in kept)
    stored = {}
    for part, values in features.items():
        *known, gap, unknown = values[[*kept, -2, -1]].astype(np.float64).tolist()
        stored[part] = (*known, *(None if value != value else value for value in (gap, unknown)))
    return Lookup(view, keys, tuple(labels.get(key, key) for key in keys), stored)


def _by_value(key: str) -> Any:
    return key if "-" in key[1:] and "e" not in key else float(key)


def _fill(encoder: TextEncoder, levels: Levels, preparation: Preparation) -> str | None:
    fill = preparation.choice("fill", encoder.name)
    if fill == "mode" and levels.keys:
        return levels.keys[levels.counts[:-1].argmax()]
    return None if fill in (None, "median", "mode") else key_of(fill, encoder.reading, encoder.name)


def _in_order(encoder: TextEncoder, levels: Levels, order: Sequence[Any], labels: dict[str, str]) -> Levels:
    """The user's levels, all of them, also those that these rows lack."""
    given = {key: str(label) for label in order if (key := key_of(label, encoder.reading, encoder.name))}
    lookup = Lookup("level", tuple(given), tuple(given.values()), {})
    places = list(map(lookup.find, levels.keys))
    if left_out := [labels.get(key, key) for key, place in zip(levels.keys, places, strict=True) if place < 0]:
        raise TablewoodError(
            f"order= for column {encoder.name!r} leaves out {show(left_out)}. List every level, or name them in missing=."
        )
    labels.update(given)
    return levels.moved(list(given), places)
