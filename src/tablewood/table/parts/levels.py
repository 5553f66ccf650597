"""The vocabularies of a whole table, within the budget, and each level's sums of the target by fold."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tablewood.table.cells import Cells
from tablewood.table.column import Column
from tablewood.table.encoders.text import TextEncoder
from tablewood.table.encoders.text_features import FOLDS, Outcome, learn_text
from tablewood.table.notices import Unseen
from tablewood.table.parts.block import Block
from tablewood.table.parts.chance import text_keys, uniform
from tablewood.table.parts.tally import Counted
from tablewood.table.preparation import Preparation
from tablewood.table.reading import Reading

Vocabulary = dict[str, int]  # text -> its rows while texts are counted, and its code afterwards

_LEVEL_BYTES, _COPIES_OF_TEXT, _SUM_BYTES = 900, 4, 50  # while a column is learned; the last for each fold and class
_STRAY = -2  # the code of a text that the vocabulary has no room for


def level_cells(block: Block, name: str, reading: Reading) -> Cells:
    return block.cells(name).as_texts() if reading.has_levels else block.column(name, reading).as_levels().cells


def count_texts(cells: Cells) -> Vocabulary:
    return {text: count for text, count in zip(cells.texts, cells.counts().tolist(), strict=True) if count}


def add_counts(first: Vocabulary, second: Vocabulary) -> Vocabulary:
    counts = Counter(first)
    counts.update(second)
    return counts


def most_levels(vocabularies: list[Vocabulary], room: int, n_classes: int) -> float:
    """The one limit under which they all fit. Infinite where none is needed."""
    sums = _SUM_BYTES * FOLDS * (n_classes if n_classes > 2 else 1)
    sizes, costs = np.array(list(map(len, vocabularies))), np.zeros(len(vocabularies))
    for index, texts in enumerate(vocabularies):
        some = list(texts)[:: len(texts) // 100 + 1]
        costs[index] = _LEVEL_BYTES + sums + _COPIES_OF_TEXT * sum(map(len, some)) / max(len(some), 1)
    most = float(sizes.max(initial=0))
    while most > 2 and np.minimum(sizes, most) @ costs > room:
        most *= 0.95
    return np.inf if most == sizes.max(initial=0) else int(most)


def pruned(counts: Vocabulary, most: float) -> Vocabulary:
    """By priority sampling: every common text, and a fair pick of the rare ones, which is the same in every block."""
    if len(counts) <= most:
        return counts
    texts = list(counts)
    priority = np.fromiter(counts.values(), np.float64, len(texts)) / (1 - uniform(text_keys(texts), 0))
    kept = np.sort(np.argpartition(-priority, int(most))[: int(most)])
    return {texts[place]: counts[texts[place]] for place in kept.tolist()}


def codes_in(vocabulary: Vocabulary, cells: Cells) -> np.ndarray:
    return np.array([*(vocabulary.get(text, _STRAY) for text in cells.texts), -1])[cells.codes]


class Sums(NamedTuple):
    """For each level, fold and class that has rows. Amounts and two classes are summed, less the table's mean."""

    entries: np.ndarray
    counts: np.ndarray
    totals: np.ndarray
    squares: float

    @classmethod
    def of(cls, codes: np.ndarray, folds: np.ndarray, values: np.ndarray, n_classes: int) -> "Sums":
        entries = (codes + 1) * FOLDS + folds
        if codes.min(initial=0) == _STRAY:
            entries, values = entries[codes != _STRAY], values[codes != _STRAY]
        if n_classes > 2:
            entries = entries * n_classes + values.astype(np.intp)
        return cls._added(entries, None, values, float(np.einsum("i,i", values, values)))

    def join(self, other: "Sums") -> "Sums":
        entries, counts, totals = (np.concatenate(pair) for pair in zip(self[:3], other[:3], strict=True))
        return self._added(entries, counts, totals, self.squares + other.squares)

    @classmethod
    def _added(cls, entries: np.ndarray, counts: np.ndarray | None, totals: np.ndarray, squares: float) -> "Sums":
        if entries.max(initial=0) > 4 * len(entries):
            distinct, places = np.unique(entries, return_inverse=True)
            return cls(distinct, np.bincount(places, counts), np.bincount(places, totals), squares)
        rows = np.bincount(entries, counts)
        distinct = np.flatnonzero(rows)
        return cls(distinct, rows[distinct], np.bincount(entries, totals)[distinct], squares)


@dataclass(frozen=True, eq=False)
class _Pooled(Outcome):
    entry_folds: np.ndarray | None = None
    is_grouped: bool = False

    @property
    def folds(self) -> np.ndarray:
        return self.entry_folds  # type: ignore[return-value]

    @property
    def group_sizes(self) -> np.ndarray | None:
        """They are not known, so every level is cross-fitted."""
        return self.by_rows(np.full(len(self.target), float(self.n_rows))) if self.is_grouped else None


@dataclass(frozen=True, eq=False)
class LearnedText:
    encoder: TextEncoder
    vocabulary: Vocabulary
    features: np.ndarray  # of training rows, for each level and fold; the gap comes first

    def encode(self, block: Block, folds: np.ndarray, out: np.ndarray) -> None:
        name, reading = self.encoder.name, self.encoder.reading
        codes = codes_in(self.vocabulary, cells := level_cells(block, name, reading))
        entries = (codes + 1) * FOLDS + folds
        for feature, values in zip(out, self.features, strict=True):
            values.take(entries, out=feature, mode="clip")
        if len(strays := np.flatnonzero(codes == _STRAY)):  # their targets are in no mean, so they are like new rows
            features = np.empty((len(out), len(strays)))
            self.encoder.encode(
                _as_column(name, reading, cells.take(strays).without_unused_texts()), features, Unseen()
            )
            out[:, strays] = features


def learn_levels(
    name: str,
    reading: Reading,
    vocabulary: Vocabulary,
    sums: Sums,
    preparation: Preparation,
    mean: float,
    n_classes: int,
    is_grouped: bool,
) -> LearnedText:
    """Give the learner of a table in memory one entry for each sum, after an empty one for each level and fold."""
    size, many = (len(vocabulary) + 1) * FOLDS, n_classes > 2
    places, values = np.divmod(sums.entries, n_classes) if many else (sums.entries, sums.totals / sums.counts + mean)
    if many:
        places, counts = np.append(np.arange(size), places), np.append(np.zeros(size), sums.counts)
        target, within = np.append(np.zeros(size), values), 0.0
    else:
        counts, target = np.bincount(places, sums.counts, size), np.bincount(places, values, size)
        places, within = np.arange(size), max(sums.squares - float((sums.totals**2 / sums.counts).sum()), 0.0)
    levels, folds = np.divmod(places, FOLDS)
    rows = np.bincount(levels, counts).astype(np.int64)
    column = _as_column(name, reading, Counted(list(vocabulary), levels - 1, rows[1:], int(rows.sum())))
    outcome = _Pooled(target, n_classes, True, None, counts, within, folds, is_grouped)
    encoder, fill = learn_text(column, preparation, outcome)
    features = np.empty((len(encoder.features), len(places)))
    if len(features):
        fill(features)
    return LearnedText(encoder, vocabulary, features[:, :size].copy())


def _as_column(name: str, reading: Reading, cells: Cells) -> Column:
    key = (reading if reading.has_levels else Reading("text")).key
    return Column(name, reading, cells, cells.codes, keys=list(map(key, cells.texts)))  # type: ignore[arg-type]
