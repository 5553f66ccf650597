"""The few cells of a table that settle how all its others are read, such as the 12,5 that explains a 1,234."""

from dataclasses import replace

import numpy as np

from tablewood.table.cells import Cells
from tablewood.table.parsing.dates import parse_date
from tablewood.table.parsing.numbers import parse_number
from tablewood.table.reading import Pair, Reading, ambiguous, only_readable, proven_marks

_ENOUGH = 6  # of each sort: `looks_grouped` counts no further
_A_PERCENTAGE = "100%"  # stands for any cell that shows a column of percentages to be on their scale


class Witnesses:
    """For one column. Set beside a block's own texts, they have the block read as it is in the whole table."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._pairs: dict[str, Pair] = {}
        self._pointed = self._on_scale = False
        self._whole_numbers: set[int] = set()

    @staticmethod
    def matter_to(reading: Reading) -> bool:
        return reading.kind == "number" or (reading.kind == "date" and reading.date_order is None)

    @property
    def leave_doubt(self) -> bool:
        """Whether cells that are still to come could change how those seen so far are read."""
        if self._reading.kind == "date":
            return False
        texts, pairs = list(self._pairs), list(self._pairs.values())
        is_unsettled = bool(texts and ambiguous(texts, pairs)) and not proven_marks(texts, pairs, self._pointed)
        return is_unsettled or (self._reading.percent and not self._on_scale)

    def gather(self, cells: Cells) -> None:
        is_date = self._reading.kind == "date"
        texts = [text for text in cells.texts if not text[:4].isdigit()] if is_date else cells.texts  # not year first
        pairs = list(map(parse_date if is_date else parse_number, texts))
        self._pointed |= cells.pointed
        if texts:
            unequal = self._pairs | {text: pair for text, pair in zip(texts, pairs, strict=True) if pair[0] != pair[1]}
            self._pairs = {text: unequal[text] for text in _telling(list(unequal), list(unequal.values()))}
        is_unmarked = self._reading.decimal is None and self._reading.thousands is None and not is_date
        lacks_whole_numbers = is_unmarked and len(self._whole_numbers) < _ENOUGH
        if lacks_whole_numbers or (self._reading.percent and not self._on_scale):
            values = np.array([first for first, second in pairs if first and first == second], np.float64)
            values = values if cells.numbers is None else np.concatenate([values, cells.numbers])
            small = values[(values != 0) & (np.abs(values) < 1000)]
            self._whole_numbers.update(np.unique(small[small % 1 == 0])[:_ENOUGH].astype(int).tolist())
            sizes = (min(abs(value) for value in pair if value is not None) for pair in pairs if any(pair))
            self._on_scale |= bool((np.abs(values) > 1).any()) or any(size > 1 for size in sizes)
            self._on_scale |= any("%" in text for text in cells.texts)

    def beside(self, cells: Cells) -> Cells:
        """The same cells, with more texts that no row holds."""
        more = [*self._pairs, *map(str, self._whole_numbers)] if self._pairs else []
        more += [_A_PERCENTAGE] if self._reading.percent and self._on_scale else []
        if not more and cells.pointed == self._pointed:
            return cells
        codes = np.full(len(cells), -1, np.int32) if more and cells.codes is None else cells.codes
        known = set(cells.texts) if more else ()
        texts = cells.texts + [text for text in more if text not in known]
        return replace(cells, texts=texts, codes=codes, pointed=self._pointed)


def _telling(texts: list[str], pairs: list[Pair]) -> list[str]:
    doubtful = ambiguous(texts, pairs)
    dotted = [text for text in doubtful if "." in text]
    sorts = [
        only_readable(texts, pairs, 0),
        only_readable(texts, pairs, 1),
        dotted,
        [text for text in dotted if text.rstrip().endswith("0")],
        [text for text in doubtful if "." not in text],
    ]
    return [text for sort in sorts for text in sort[:_ENOUGH]]
