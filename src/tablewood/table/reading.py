"""How a column's cells are read: decided once, stored with the model, and applied to every later table."""

import math
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.table.parsing.dates import parse_date
from tablewood.table.parsing.numbers import Number, parse_number
from tablewood.table.parsing.words import TRUTHS, VALUE_GAPS, fold, level_key, level_keys, show, spell
from tablewood.table.spellings import as_cased

Pair = tuple[Number | None, Number | None]  # a text's value in each of the two conventions
MARKS = (".", ",")


@dataclass(frozen=True)
class Reading:
    kind: Literal["number", "date", "text", "boolean", "empty"]
    date_order: Literal["month-first", "day-first"] | None = None
    decimal: Literal[".", ","] | None = None  # None: only whole numbers were seen
    thousands: Literal[".", ","] | None = None
    percent: bool = False  # cells had percent signs
    gap_words: tuple[str, ...] = ()  # words seen among numbers or dates, folded
    cased: tuple[str, ...] = ()  # keys that stand for several levels, which differ in letter case

    @property
    def has_levels(self) -> bool:
        return self.kind not in ("number", "date")

    @cached_property
    def _gaps(self) -> frozenset[str]:
        return VALUE_GAPS.union(self.gap_words)

    def key(self, text: str) -> str | None:
        """The level that a text names; None for a gap."""
        if (key := level_key(text)) in self.cased:
            return as_cased(text)
        return TRUTHS.get(key, key) if key and self.kind == "boolean" else key

    def keys(self, texts: list[str]) -> list[str | None]:
        return list(map(self.key, texts)) if self.kind == "boolean" or self.cased else level_keys(texts)

    def value(self, cell: Any, column: str) -> Number:
        """One cell of any type as a number or a moment; NaN for a gap."""
        if self.kind == "number" and type(cell) in (int, float):
            return cell
        text = spell(cell)
        if text is None:
            return math.nan
        if self.kind == "number" and isinstance(cell, (float, np.floating, Decimal)) and "." in text:
            return float(text)
        return self.values([text], column)[0]

    def values(self, texts: list[str], column: str, pointed: bool = False) -> list[Number]:
        """Texts as numbers or moments; NaN for a gap. `pointed`: other cells of the batch have a decimal point."""
        pairs = list(map(parse_date if self.kind == "date" else parse_number, texts))
        unread = [position for position, pair in enumerate(pairs) if pair == (None, None)]
        words = []
        for position in unread:
            word = fold(texts[position])
            if word in self._gaps:
                pairs[position] = (math.nan, math.nan)
            elif word in ("true", "false") and self.kind == "number":
                pairs[position] = (int(word == "true"),) * 2
            else:
                words.append(texts[position])
        if words:
            raise TablewoodError(
                f"Column {column!r} holds {self.kind}s, but has {show(sorted(words))}. Correct or empty those cells; "
                f"if they are levels, fit with kinds={{{column!r}: 'text'}} / --kind '{column}=text'."
            )
        return self.choose(texts, pairs, column, pointed)

    def choose(self, texts: list[str], pairs: list[Pair], column: str, pointed: bool = False) -> list[Number]:
        """Settle each text that has two readings. A text with none is a gap."""
        doubtful = ambiguous(texts, pairs)
        if self.kind == "date":
            side = self._date_side(texts, pairs, doubtful, column)
        else:
            side = self._number_side(texts, pairs, doubtful, column, pointed) if doubtful else 0
        chosen = [pair[1 - side] if pair[side] is None else pair[side] for pair in pairs]
        return [math.nan if value is None else value for value in chosen]

    def _date_side(self, texts: list[str], pairs: list[Pair], doubtful: list[str], column: str) -> int:
        if self.date_order is None:
            proven_order(column, texts, pairs)
            if doubtful:
                raise TablewoodError(
                    f"Column {column!r} has dates that could be day-first or month-first: {show(doubtful)}. Say which "
                    "with date_order='day-first' or 'month-first' / --date-order, or write them as 2024-01-31."
                )
            return 0
        side = int(self.date_order == "day-first")
        if contrary := only_readable(texts, pairs, 1 - side):
            other = ("day-first", "month-first")[side]
            raise TablewoodError(
                f"Column {column!r} is read {self.date_order}, but has {show(contrary)}. If all its dates are {other}, "
                f"give date_order={other!r} / --date-order {other}; otherwise write them as 2024-01-31."
            )
        return side

    def _number_side(self, texts: list[str], pairs: list[Pair], doubtful: list[str], column: str, pointed: bool) -> int:
        proven = proven_marks(texts, pairs, pointed)
        if len(proven) == 1:
            return MARKS.index(proven.pop())
        sides = {self._side_for(mark) for mark in MARKS if any(mark in text for text in doubtful)}
        unsure = self.decimal is None and self.thousands is None and looks_grouped(texts, pairs)
        if proven or unsure or len(sides) > 1 or None in sides:
            raise TablewoodError(
                f"Column {column!r} has numbers whose mark could be for decimals or for thousands: {show(doubtful)}. "
                "Save them without thousands separators and with a decimal point, or fit with "
                f"kinds={{{column!r}: 'decimal-point'}} or 'decimal-comma' / --kind '{column}=decimal-comma'."
            )
        return sides.pop() or 0

    def _side_for(self, mark: str) -> int | None:
        """How to read 1.234 or 1,234, from what that mark meant at fit."""
        if mark == self.decimal:
            return MARKS.index(mark)
        if mark == self.thousands:
            return 1 - MARKS.index(mark)
        return 0 if self.decimal is None and self.thousands is None else None


def ambiguous(texts: list[str], pairs: list[Pair]) -> list[str]:
    return sorted(
        text
        for text, (first, second) in zip(texts, pairs, strict=True)
        if first is not second and first != second and first is not None and second is not None
    )


def only_readable(texts: list[str], pairs: list[Pair], side: int) -> list[str]:
    """The texts that prove one of the two conventions."""
    found = zip(texts, pairs, strict=True)
    return sorted(text for text, pair in found if pair[1 - side] is None and pair[side] is not None)


def proven_order(column: str, texts: list[str], pairs: list[Pair]) -> Any:
    """The date order that some text proves, if any. Proof of both is an error."""
    month_first, day_first = only_readable(texts, pairs, 0), only_readable(texts, pairs, 1)
    if month_first and day_first:
        raise TablewoodError(
            f"Column {column!r} mixes month-first dates ({show(month_first, 2)}) with day-first ones "
            f"({show(day_first, 2)}), so no date_order= / --date-order fits. Write them all as 2024-01-31."
        )
    return "month-first" if month_first else "day-first" if day_first else None


def proven_marks(texts: list[str], pairs: list[Pair], pointed: bool) -> set[str]:
    marks = {mark for side, mark in enumerate(MARKS) if only_readable(texts, pairs, side)}
    return marks | {"."} if pointed else marks


def looks_grouped(texts: list[str], pairs: list[Pair]) -> bool:
    """As in 950, 1.200, 2.143: real decimals that drop their zeros would not all have exactly three places."""
    dotted = [text for text in ambiguous(texts, pairs) if "." in text]
    bare = {first for first, second in pairs if first and first == second and abs(first) < 1000}
    is_telling = len(dotted) + len(bare) > 5 or any(text.rstrip().endswith("0") for text in dotted)
    return bool(dotted and bare and is_telling)
