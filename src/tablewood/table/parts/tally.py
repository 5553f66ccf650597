"""What a column holds, in little space, such that it is typed as all of its cells would be."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from tablewood.table.cells import Cells
from tablewood.table.inference import LEVEL_KINDS, survey
from tablewood.table.limits import MAX_CLASSES
from tablewood.table.reading import Pair

_KEPT = MAX_CLASSES + 200  # distinct values, so that no class is lost, and too many are seen to be
_OF_EACH_SORT = 6
_MOST_WORDS = 20_000  # among numbers or dates. A column with more is refused when one of the others is met.


class Counted(Cells):
    """Texts with their numbers of rows. The codes are whichever entries the user of these cells needs."""

    def __init__(
        self, texts: list[str], codes: np.ndarray, counts: np.ndarray, rows: int, pointed: bool = False
    ) -> None:
        super().__init__(texts, codes, pointed=pointed)
        self._counts, self._rows = counts, rows

    def __len__(self) -> int:
        return self._rows


@dataclass(frozen=True, eq=False)
class Tally:
    """Where there are too many values, some stand for the rest, and take over their rows."""

    rows: int
    texts: dict[str, int]
    numbers: np.ndarray  # distinct, in rising order
    counts: np.ndarray
    moments: bool
    pointed: bool
    is_complete: bool = True

    @classmethod
    def of(cls, cells: Cells) -> "Tally":
        numbers = np.zeros(0) if cells.numbers is None else cells.numbers[cells.numbers == cells.numbers]
        distinct, counts = np.unique(numbers, return_counts=True)
        texts = dict(zip(cells.texts, cells.counts().tolist(), strict=True))
        return cls(len(cells), texts, distinct.astype(float), counts, cells.moments and len(counts) > 0, cells.pointed)

    def join(self, other: "Tally") -> "Tally":
        if self.moments != other.moments:  # numbers and moments cannot share an array
            self, other = (one if one.moments else one._spelled() for one in (self, other))
        texts = Counter(self.texts)
        texts.update(other.texts)
        numbers, places = np.unique(np.concatenate([self.numbers, other.numbers]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([self.counts, other.counts])).astype(np.int64)
        flags = self.moments or other.moments, self.pointed or other.pointed, self.is_complete and other.is_complete
        return Tally(self.rows + other.rows, texts, numbers, counts, *flags)

    def _spelled(self) -> "Tally":
        texts = Counter(self.texts)
        texts.update(dict(zip(Cells(numbers=self.numbers).as_texts().texts, self.counts.tolist(), strict=True)))
        return replace(self, texts=texts, numbers=self.numbers[:0], counts=self.counts[:0])

    def cells(self) -> Cells:
        """To type the column by. There is a row for each value."""
        if not self.texts and len(self.numbers):
            return Cells(numbers=self.numbers, moments=self.moments, pointed=self.pointed)
        spelled = Cells(numbers=self.numbers, moments=self.moments).as_texts().texts
        counts = np.array([*self.texts.values(), *self.counts], np.int64)
        pointed = self.pointed or bool((self.numbers > np.floor(self.numbers)).any())
        return Counted([*self.texts, *spelled], np.arange(len(counts)), counts, self.rows, pointed)

    @property
    def value_counts(self) -> np.ndarray:
        """For the rows of `cells`."""
        return np.array([*self.texts.values(), *self.counts], np.int64)

    def thinned(self, name: str, kind: str | None, most_texts: int) -> "Tally":
        tally = self
        if len(self.numbers) > 2 * _KEPT:
            is_small = (self.numbers != 0) & (np.abs(self.numbers) < 1000)
            is_whole = self.numbers == np.floor(self.numbers)
            telling = [np.flatnonzero(sort)[:_OF_EACH_SORT] for sort in (~is_whole, is_small & is_whole)]
            kept = np.unique(np.concatenate([np.linspace(0, len(self.numbers) - 1, _KEPT).astype(np.intp), *telling]))
            counts = np.add.reduceat(self.counts, kept)
            tally = replace(tally, numbers=self.numbers[kept], counts=counts, is_complete=False)
        if len(self.texts) > max(most_texts, 2 * _KEPT):
            tally = replace(tally, texts=tally._telling_texts(name, kind), is_complete=False)
        return tally

    def _telling_texts(self, name: str, kind: str | None) -> dict[str, int]:
        """The common texts, the words among values, a few of each sort of spelling, and an even pick of the rest."""
        found = None if kind in LEVEL_KINDS else survey(name, self.cells(), kind)
        pairs = found.pairs if found and found.pairs else [(None, None)] * len(self.texts)
        words = set(list(found.words)[:_MOST_WORDS]) if found else set()
        kept, rest, seen = {}, [], Counter[object]()
        for (text, count), pair in zip(self.texts.items(), pairs, strict=False):
            seen[sort := _sort_of(text, pair)] += 1
            if seen[sort] <= _OF_EACH_SORT or count * _KEPT > self.rows or text in words:
                kept[text] = count
            else:
                rest.append(text)
        picked = rest[:: max(1, len(rest) // _KEPT)]
        each, left = divmod(sum(map(self.texts.__getitem__, rest)), max(len(picked), 1))
        return kept | {text: each + (place < left) for place, text in enumerate(picked)}


def _sort_of(text: str, pair: Pair) -> tuple[bool, ...]:
    """All that typing asks of a single text."""
    text, (first, second) = text.strip(), pair
    digits = text.isdigit(), text.startswith("0")
    if first is None and second is None:
        return digits
    sides = first is None, second is None, first == second, (first or 0) % 1 > 0, (second or 0) % 1 > 0
    return *digits, *sides, abs(first or 0) < 1000, text.endswith("0"), "%" in text, "," in text, "." in text
