"""Some rows of a table, with their cells in the narrowest types that hold them: to keep, to send, and to join."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tablewood.table.cells import Cells
from tablewood.table.column import Column, read_column
from tablewood.table.reading import Reading

_FEW_TEXTS = 2_000  # keeping these costs less than finding which of them some rows use
_A_PERCENTAGE = ["100%"]


@dataclass(frozen=True, eq=False)
class Block:
    n_rows: int
    narrow: dict[str, Cells]
    marks: dict[str, np.ndarray] = field(default_factory=dict)  # values that travel with the rows, such as positions

    @classmethod
    def of(cls, n_rows: int, cells: Mapping[str, Cells], **marks: np.ndarray) -> "Block":
        return cls(n_rows, {name: _narrowed(one) for name, one in cells.items()}, marks)

    @classmethod
    def of_columns(cls, n_rows: int, columns: Iterable[Column], **marks: np.ndarray) -> "Block":
        """Numbers and dates lose their spelling, and are never parsed again."""
        cells = {
            one.name: one.cells
            if one.reading.has_levels
            else Cells([], None, one.values, one.remainders, moments=one.reading.kind == "date")
            for one in columns
        }
        return cls.of(n_rows, cells, **marks)

    def __sizeof__(self) -> int:
        """By which Dask decides where to run a task, and when to write to disk."""
        arrays = [array for one in self.narrow.values() for array in (one.codes, one.numbers, one.remainders)]
        texts = sum(_size_of(one.texts) for one in self.narrow.values())
        return texts + sum(array.nbytes for array in (*arrays, *self.marks.values()) if array is not None)

    def cells(self, name: str) -> Cells:
        return _widened(self.narrow[name])

    def column(self, name: str, reading: Reading) -> Column:
        """Of a block that `of_columns` made."""
        cells = self.cells(name)
        if reading.percent:  # encoders look for the sign, to know that numbers are on their scale
            cells.texts = _A_PERCENTAGE
            return Column(name, reading, cells, cells.numbers, cells.remainders)  # type: ignore[arg-type]
        return read_column(name, reading, cells)

    def only(self, names: Iterable[str]) -> "Block":
        return Block(self.n_rows, {name: self.narrow[name] for name in names})

    def take(self, rows: np.ndarray, few_texts: int = _FEW_TEXTS) -> "Block":
        taken = {name: one.take(rows) for name, one in self.narrow.items()}
        taken |= {
            name: _narrowed(one.without_unused_texts()) for name, one in taken.items() if len(one.texts) > few_texts
        }
        return Block(len(rows), taken, {name: values[rows] for name, values in self.marks.items()})


def join_blocks(blocks: Sequence[Block]) -> Block:
    blocks = [block for block in blocks if block.n_rows] or blocks[:1]
    cells = {name: _joined([block.narrow[name] for block in blocks]) for name in blocks[0].narrow}
    marks = {name: np.concatenate([block.marks[name] for block in blocks]) for name in blocks[0].marks}
    return Block(sum(block.n_rows for block in blocks), cells, marks)


def _joined(pieces: list[Cells]) -> Cells:
    def stacked(arrays: list[np.ndarray | None], absent: float, dtype: type) -> np.ndarray | None:
        if all(array is None for array in arrays):
            return None
        pairs = zip(arrays, pieces, strict=True)
        return np.concatenate([np.full(len(one), absent, dtype) if array is None else array for array, one in pairs])

    if any(one.moments for one in pieces):  # numbers and moments cannot share an array
        pieces = [one if one.moments or one.numbers is None else _widened(one).as_texts() for one in pieces]
    places = {text: place for place, text in enumerate(dict.fromkeys(text for one in pieces for text in one.texts))}
    small = _code_type(len(places))
    codes = [
        None if one.codes is None else np.array([*map(places.__getitem__, one.texts), -1], small)[one.codes]
        for one in pieces
    ]
    return Cells(
        list(places),
        stacked(codes, -1, small),
        stacked([one.numbers for one in pieces], np.nan, np.float32),
        stacked([one.remainders for one in pieces], 0, np.float64),
        moments=any(one.moments for one in pieces),
        pointed=any(one.pointed for one in pieces),
    )


def _narrowed(cells: Cells) -> Cells:
    """float32 is used only where it is exact, so widening gives the same float64 again."""
    codes, numbers = cells.codes, cells.numbers
    if numbers is not None:
        numbers = numbers.astype(np.float64, copy=False)
        with np.errstate(over="ignore"):
            short = numbers.astype(np.float32)
        numbers = short if ((short == numbers) | (short != short)).all() else np.array(numbers)
    return replace(cells, codes=None if codes is None else codes.astype(_code_type(len(cells.texts))), numbers=numbers)


def _widened(cells: Cells) -> Cells:
    codes = None if cells.codes is None else cells.codes.astype(np.int32)
    return replace(cells, codes=codes, numbers=None if cells.numbers is None else cells.numbers.astype(np.float64))


def _code_type(count: int) -> type:
    return np.int8 if count < 2**7 else np.int16 if count < 2**15 else np.int32


def _size_of(texts: list[str]) -> int:
    some = texts[:: len(texts) // 100 + 1]
    return (sum(map(sys.getsizeof, some)) // max(len(some), 1) + 8) * len(texts)
