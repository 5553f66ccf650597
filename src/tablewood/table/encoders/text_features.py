"""Which features a column of text gets, and the statistics behind them. Every tunable number is here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from tablewood.table.column import Column
from tablewood.table.distinct import distinct_texts
from tablewood.table.encoders.base import varies
from tablewood.table.encoders.levels import Levels, find_levels, in_order
from tablewood.table.encoders.text import VIEWS, Lookup, TextEncoder, distinct_wordings, measure
from tablewood.table.preparation import Preparation

FOLDS = 5
# Each fold's means come from the next two, so no two folds learn from each other. Given all the other folds, a tree
# that knows the level would work out the row's own fold from the rest: a leak that flatters the out-of-bag score.
_LEARNS_FROM = np.roll(np.eye(FOLDS), 1, axis=0) + np.roll(np.eye(FOLDS), 2, axis=0)
COMMON_FROM_ROWS, COMMON_FROM_SHARE = 200, 0.005  # a level that has both is not cross-fitted
MEAN_FROM_LEVELS = 3  # a gap counts as a level; with two, the code already gives the only split
NOISE_MARGIN = 3.0  # standard errors by which the variance between levels must exceed that of noise
LEAST_SHRINKAGE = 1.0  # rows' worth of the overall mean that every level is given
COUNT_FROM_LEVELS = 16
FREE_TEXT_FROM_LEVELS = 30
FREE_TEXT_SHARE = 0.5  # of distinct values among the cells
WORD_FROM_ROWS = 5  # rarer words are not stored
AXIS_LEVELS = 500  # the most frequent levels, which set the axis for many classes
LENGTH_BINS = 10

Fill = Callable[[np.ndarray], None]  # writes the training rows' features, of shape (features, rows)


@dataclass(frozen=True, eq=False)
class Outcome:
    """The target as the statistics need it. Class weights would make noise look like signal, so none are used."""

    target: np.ndarray
    n_classes: int
    cross_fit: bool
    groups: np.ndarray | None = None  # codes from 0; a group lies in one fold
    # For a table that is not in memory, an entry of `target` is the mean of many rows of one level and fold.
    counts: np.ndarray | None = None
    squares_within: float = 0.0

    @cached_property
    def n_rows(self) -> int:
        return len(self.target) if self.counts is None else int(self.counts.sum())

    def by_rows(self, values: np.ndarray) -> np.ndarray:
        """Each entry's value, times its rows."""
        return values if self.counts is None else values * self.counts

    @cached_property
    def folds(self) -> np.ndarray:
        # Not position % FOLDS: in a table that cycles through its levels, that puts a whole level in one fold.
        # Nor a common seed, which would repeat the very draws that made a simulated table.
        random = np.random.default_rng(0x7AB1E_F01D5)
        if self.groups is None:
            return random.integers(FOLDS, size=len(self.target))
        return (random.permutation(int(self.groups.max()) + 1) % FOLDS)[self.groups]

    @cached_property
    def group_sizes(self) -> np.ndarray | None:
        """Of each row's group."""
        return None if self.groups is None else np.bincount(self.groups).astype(np.float64)[self.groups]

    @cached_property
    def centred(self) -> tuple[float, np.ndarray, float]:
        return _centre(self.target, self)


class Values(NamedTuple):
    """One feature."""

    stored: np.ndarray  # per level, then for a gap, then for an unknown level
    by_fold: np.ndarray | None = None  # per level and fold, from other folds alone


def learn_text(column: Column, preparation: Preparation, outcome: Outcome | None) -> tuple[TextEncoder, Fill]:
    encoder, levels = find_levels(spelled := column.as_levels(), column.reading, preparation)
    size, order = len(levels.keys), preparation.order.get(column.name)
    is_one_hot = size < preparation.one_hot_below and not order
    is_category = order or is_one_hot or preparation.choice("kinds", column.name) == "category"
    is_many = size > max(FREE_TEXT_FROM_LEVELS, FREE_TEXT_SHARE * levels.counts[:-1].sum())
    if is_many and column.reading.has_levels and not is_category:
        return _learn_free_text(encoder, levels, spelled, outcome)

    labels = spelled.labels()
    if encoder.fill is not None:
        labels.setdefault(encoder.fill, str(preparation.choice("fill", column.name)))
    levels = in_order(levels, encoder, order, labels)
    size, present = len(levels.keys), np.count_nonzero(levels.counts)
    if present < 2:
        return encoder, partial(_fill, [], outcome)
    if is_one_hot:
        found = {f"={labels[key]}": Values(np.arange(size + 2.0) == place) for place, key in enumerate(levels.keys)}
    else:
        no_code = np.nan if preparation.choice("fill", column.name) is None else -1.0
        found = {"code": Values(np.append(np.arange(size), [no_code, no_code]))}
    if not is_one_hot and not order:
        if present >= MEAN_FROM_LEVELS and (means := target_means(levels, outcome)):
            found["mean"] = means
        if present >= COUNT_FROM_LEVELS and varies(counts := levels.counts[levels.counts > 0]):
            found["count"] = Values(np.append(np.maximum(levels.counts, counts.min()), counts.min()))
    lookup = levels.lookup("level", labels, {part: values.stored for part, values in found.items()})
    fill = partial(_fill, [(levels, values) for values in found.values()], outcome)
    return replace(encoder, lookups=(lookup,)), fill


def _learn_free_text(
    encoder: TextEncoder, levels: Levels, column: Column, outcome: Outcome | None
) -> tuple[TextEncoder, Fill]:
    """A value that one row alone has is never stored."""
    views: list[tuple[str, Levels, dict[str, Values]]] = []
    repeats = _without_rare(levels, 2)
    if len(repeats.keys) > 1:
        found = {"count": Values(np.concatenate([[1], np.maximum(repeats.counts[1:], 1), [1]]))}
        # Unless it is cross-fitted, the mean target of a ticket number that two rows share is those rows' own target.
        if outcome is not None and outcome.cross_fit and (means := target_means(repeats, outcome)):
            found["mean"] = means
        views.append(("level", repeats, found))
    wordings, codes = distinct_wordings(levels.keys)
    for view, extract in VIEWS.items():
        found_words, places = distinct_texts(list(map(extract, wordings)))
        words = _without_rare(levels.regrouped(found_words, places.take(codes)), WORD_FROM_ROWS)
        if np.count_nonzero(words.counts[:-1]) > 1 and (means := target_means(words, outcome)):
            views.append((view, words, {view: means}))
    labels = column.labels(set(repeats.keys))
    lookups = tuple(_lookup_without_rare(view, grouped, labels, found) for view, grouped, found in views)
    training = [(grouped, values) for _, grouped, found in views for values in found.values()]

    name: Any = "number" if all(map(str.isdecimal, levels.keys)) else "length"
    measured = measure(name, [*levels.keys, None, None])
    if name == "length" and outcome is not None:
        lengths = measured[:-2].astype(np.intp)
        shorter = np.cumsum(np.bincount(lengths + 1))
        bins = (shorter * LENGTH_BINS // len(measured)).take(lengths)
        useful = target_means(levels.moved(list(range(LENGTH_BINS)), bins), outcome) is not None
    else:
        useful = varies(measured[:-1][levels.counts > 0])
    training += [(levels, Values(measured))] if useful else []
    encoder = replace(encoder, lookups=lookups, measures=(name,) if useful else (), is_free_text=True)
    return encoder, partial(_fill, training, outcome)


def _without_rare(levels: Levels, least: int) -> Levels:
    """Levels with fewer rows are pooled into the first, which stands for every unknown one."""
    kept = sorted(np.flatnonzero(levels.counts[:-1] >= least).tolist(), key=levels.keys.__getitem__)
    places = np.zeros(len(levels.keys), np.intp)
    places[kept] = np.arange(len(kept)) + 1
    return levels.moved([None, *map(levels.keys.__getitem__, kept)], places)


def _lookup_without_rare(view: str, levels: Levels, labels: dict[str, str], found: dict[str, Values]) -> Lookup:
    stored = {part: np.roll(values.stored[:-1], -1) for part, values in found.items()}
    return replace(levels, keys=levels.keys[1:]).lookup(view, labels if view == "level" else {}, stored)


def _fill(features: list[tuple[Levels, Values]], outcome: Outcome | None, out: np.ndarray) -> None:
    cells = np.add(features[0][0].rows, 1, dtype=np.intp)
    for row, (levels, values) in zip(out, features, strict=True):
        if values.by_fold is None or outcome is None:
            values.stored.take(levels.places).astype(np.float64).take(cells, out=row, mode="clip")
        else:
            values.by_fold.take(levels.places, axis=0).take(cells * FOLDS + outcome.folds, out=row, mode="clip")


def target_means(levels: Levels, outcome: Outcome | None) -> Values | None:
    """Empirical Bayes means of the target, or None where the levels differ no more than chance would make them."""
    if outcome is None:
        return None
    size = len(levels.counts)
    mean, centred, squares = outcome.centred if outcome.n_classes <= 2 else _centre(_scores(levels, outcome), outcome)
    places = levels.per_row(np.arange(size) * FOLDS)
    places += outcome.folds
    fold_sums = np.bincount(places, centred, size * FOLDS).reshape(size, FOLDS)
    fold_sizes = np.bincount(places, outcome.counts, size * FOLDS).reshape(size, FOLDS)
    sums, sizes = fold_sums.sum(axis=1), fold_sizes.sum(axis=1)
    shrinkage = _shrinkage(sums[sizes > 0], sizes[sizes > 0], squares, outcome)
    if shrinkage is None:
        return None
    others = fold_sums @ _LEARNS_FROM / (fold_sizes @ _LEARNS_FROM + shrinkage)
    # One row barely moves the mean of a common level, while folds would let trees tell its identical rows apart.
    common = sizes >= max(COMMON_FROM_ROWS, COMMON_FROM_SHARE * outcome.n_rows)
    if outcome.group_sizes is not None:  # a level is worth its rows over the size of their groups
        common &= sizes**2 >= COMMON_FROM_ROWS * np.bincount(places // FOLDS, outcome.group_sizes, size)
    stored = sums / (sizes + shrinkage)
    others[common] = stored[common, None]
    return Values(mean + np.append(stored, 0.0), mean + others if outcome.cross_fit else None)


def _shrinkage(sums: np.ndarray, sizes: np.ndarray, squares: float, outcome: Outcome) -> float | None:
    """Variance within levels over variance between them, by a one-way analysis of variance."""
    rows, free = outcome.n_rows, len(sizes) - 1
    if free < 1 or rows <= len(sizes) or not 0 < squares < np.inf:
        return None
    between = float((sums**2 / sizes).sum())
    noise = max(squares - between, 0.0) / (rows - len(sizes))
    # With many classes the axis was chosen to make the levels differ, so chance alone gives more.
    by_chance = (free**0.5 + max(outcome.n_classes - 2, 0) ** 0.5) ** 2
    error = (2 / by_chance + 2 / (rows - len(sizes))) ** 0.5
    if between <= noise * by_chance * (1 + NOISE_MARGIN * error):
        return None
    return max(noise * (rows - float((sizes**2).sum()) / rows) / (between - free * noise), LEAST_SHRINKAGE)


def _centre(target: np.ndarray, outcome: Outcome) -> tuple[float, np.ndarray, float]:
    """The mean, each entry's sum of distances from it, and the sum of squares."""
    with np.errstate(all="ignore"):
        mean = float(outcome.by_rows(target).sum() / outcome.n_rows)
        sums = outcome.by_rows(centred := target - mean)
        return mean, sums, float((sums * centred).sum()) + outcome.squares_within


def _scores(levels: Levels, outcome: Outcome) -> np.ndarray:
    """Each row's class as a number: its place on the first principal axis of the levels' class rates."""
    classes, width = outcome.target.astype(np.intp), outcome.n_classes
    rank = np.minimum(np.argsort(np.argsort(-levels.counts, kind="stable")), AXIS_LEVELS)
    table = np.bincount(levels.per_row(rank * width) + classes, outcome.counts, (rank.max() + 1) * width)
    table = table.reshape(-1, width)
    sizes = table.sum(axis=1, keepdims=True)
    excess = (table - sizes * table.sum(axis=0) / sizes.sum()) / np.sqrt(np.maximum(sizes, 1e-12))
    axis = np.linalg.svd(excess, full_matrices=False)[2][0].round(9)
    return (axis * np.sign(axis[np.abs(axis).argmax()]))[classes]
