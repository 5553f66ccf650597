"""The first pass: the table is parsed once, its cells are kept, and its columns are typed from all of them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.column import Column, read_column
from tablewood.table.parts.block import Block, join_blocks
from tablewood.table.parts.chance import uniform
from tablewood.table.parts.layout import Layout
from tablewood.table.parts.memory import Budget
from tablewood.table.parts.parts import Parts
from tablewood.table.parts.runners import Handle, Runner, running
from tablewood.table.parts.tally import Tally
from tablewood.table.preparation import Preparation
from tablewood.table.reading import Reading
from tablewood.table.typed import TypedTable, chosen_kinds, raw_cells, type_cells
from tablewood.table.witnesses import Witnesses

_MOST_TEXTS, _MOST_TEXTS_IN_ALL = 12_000, 600_000  # that are tallied one by one; the first is thirty years of days


@dataclass(frozen=True, eq=False)
class Typing:
    """How every block is read. It travels with the tasks."""

    readings: dict[str, Reading]
    witnesses: dict[str, Witnesses]
    preparation: Preparation
    source_columns: tuple[str, ...]

    def table(self, block: Block, names: Iterable[str] | None = None) -> TypedTable:
        columns = {name: self._column(block, name) for name in (self.readings if names is None else names)}
        return TypedTable(columns, block.n_rows, self.preparation, self.source_columns)

    def _column(self, block: Block, name: str) -> Column:
        cells, reading = block.cells(name), self.readings[name]
        if cells.numbers is not None and not cells.texts and np.isnan(cells.numbers).all():
            cells.moments = reading.kind == "date"  # an empty column may have been saved with any type
        if cells.texts and name in self.witnesses:
            cells = self.witnesses[name].beside(cells)
        return read_column(name, reading, cells)


@dataclass(frozen=True, eq=False)
class Store:
    runner: Runner
    budget: Budget
    blocks: list[Handle]
    starts: list[int]  # the position of each block's first row
    n_rows: int
    row_bytes: float  # of the kept cells
    typing: Typing
    values: TypedTable  # a row for each value that a column has, or for some; its columns differ in length
    tallies: dict[str, Tally]

    def sample(self, choose: Callable[..., dict[str, np.ndarray]], *arguments: list[Handle]) -> Handle:
        """One block of rows. Given a block's positions, `choose` returns the marks of some, such as "position"."""
        (pieces,) = self.runner.split(partial(_chosen, choose), 1, self.blocks, self.starts, *arguments)
        return self.runner.gather(joined, [pieces])[0]

    def even_sample(self, size: int, seed: int) -> Handle:
        """Of about `size` rows, or all."""
        return self.sample(partial(_evenly, size / self.n_rows, seed))


@contextmanager
def read_store(parts: Parts, preparation: Preparation, threads: int, target: str | None = None) -> Iterator[Store]:
    """`target` is as in `type_table`."""
    with running(parts, threads) as runner:
        store, respelled = _read(runner, parts, preparation, target, frozenset())
        if respelled:
            store.blocks.clear()
            store = _read(runner, parts, preparation, target, respelled)[0]
        yield store


def joined(pieces: list[Block], threads: int = 1) -> Block:
    return join_blocks(pieces)


def _read(
    runner: Runner, parts: Parts, preparation: Preparation, target: str | None, as_written: frozenset[str]
) -> tuple[Store, frozenset[str]]:
    """Also the columns that began like numbers in some block and proved to be text, which casting has respelled."""
    blocks = runner.read(partial(_keep, preparation, as_written))
    found: _Survey = runner.fold(partial(_Survey.of, preparation), _Survey.join, blocks)
    if not (n_rows := sum(found.rows)):
        raise TablewoodError("The table is empty: it has no rows to learn from.")
    names = found.layout.columns
    preparation = preparation.for_columns(names)
    cells = {name: found.tallies[name].cells() for name in names if name in found.tallies}
    values = type_cells(cells, preparation, names, n_rows, target=target, has_semicolons=parts.has_semicolons)
    readings = {name: column.reading for name, column in values.typed.items()}
    witnesses = {name: Witnesses(one) for name, one in readings.items() if one.kind == "number" and cells[name].texts}
    for name, one in witnesses.items():
        one.gather(cells[name])
    typing, starts = Typing(readings, witnesses, preparation, names), [0, *accumulate(found.rows[:-1])]
    store = Store(runner, parts.budget, blocks, starts, n_rows, found.size / n_rows, typing, values, found.tallies)
    return store, frozenset(name for name in found.cast if readings[name].kind in ("text", "boolean"))


@dataclass(frozen=True, eq=False)
class _Read(Block):
    layout: Any = None
    cast: frozenset[str] = frozenset()  # columns of text that became numbers


def _keep(preparation: Preparation, as_written: frozenset[str], frame: pl.DataFrame, part: str) -> Block:
    raw: dict[str, Any] = {column.name: column for column in frame.get_columns()}
    cells = raw_cells(raw, chosen_kinds(preparation.for_columns(frame.columns), frame.columns), as_written)
    cast = {name for name, one in cells.items() if one.numbers is not None and not raw[name].dtype.is_numeric()}
    cast -= {name for name in cast if raw[name].dtype.is_temporal()}
    return _Read(len(frame), Block.of(len(frame), cells).narrow, {}, Layout.of(frame, part), frozenset(cast))


@dataclass(frozen=True, eq=False)
class _Survey:
    layout: Layout
    kinds: dict[str, Any]
    tallies: dict[str, Tally]
    cast: frozenset[str]
    rows: tuple[int, ...]
    size: int

    @classmethod
    def of(cls, preparation: Preparation, block: _Read) -> "_Survey":
        names = block.layout.columns
        kinds = chosen_kinds(preparation.for_columns(names), names)
        tallies = _thinned({name: Tally.of(block.cells(name)) for name in block.narrow}, kinds)
        return cls(block.layout, kinds, tallies, block.cast, (block.n_rows,), block.__sizeof__())

    def join(self, other: "_Survey") -> "_Survey":
        layout = self.layout.join(other.layout)
        tallies = _thinned({name: one.join(other.tallies[name]) for name, one in self.tallies.items()}, self.kinds)
        rows, size = self.rows + other.rows, self.size + other.size
        return _Survey(layout, self.kinds, tallies, self.cast | other.cast, rows, size)


def _thinned(tallies: dict[str, Tally], kinds: dict[str, Any]) -> dict[str, Tally]:
    most = min(_MOST_TEXTS, _MOST_TEXTS_IN_ALL // max(len(tallies), 1))
    return {name: tally.thinned(name, kinds[name], most) for name, tally in tallies.items()}


def _chosen(choose: Any, block: Block, start: int, *more: Any) -> list[Block]:
    marks = choose(np.arange(start, start + block.n_rows), *more)
    return [Block(len(rows := marks["position"] - start), block.take(rows, few_texts=0).narrow, marks)]


def _evenly(share: float, seed: int, positions: np.ndarray) -> dict[str, np.ndarray]:
    return {"position": positions[uniform(positions, seed) < share]}
