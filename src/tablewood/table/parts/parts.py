"""A table that is not in memory, as the parts that it is read from."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.forks import require_polars
from tablewood.table.frames import with_unique_names
from tablewood.table.limits import check_width
from tablewood.table.parts.layout import Agreement
from tablewood.table.parts.memory import Budget
from tablewood.table.sources import as_frame

CELL_BYTES = 16  # what a cell of text takes beside its characters
_BATCH_CELLS = 1 << 20


class Part(Protocol):
    name: str

    def frames(self) -> Iterator[pl.DataFrame]:
        """At least one, and all with the same columns and types."""


class Query:
    def __init__(self, query: pl.LazyFrame, name: str = "the LazyFrame") -> None:
        self._query, self.name = query, name

    def frames(self) -> Iterator[pl.DataFrame]:
        require_polars()
        with querying():
            check_width(len(schema := self._query.collect_schema()))
            yield pl.DataFrame(schema=schema)
            yield from self._query.collect_batches(chunk_size=_BATCH_CELLS // max(len(schema), 8), engine="streaming")


@contextmanager
def querying() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        if "zip node" in str(error):  # of LazyFrames that were set side by side
            raise TablewoodError("The LazyFrames differ in their number of rows. Give one value per row.") from error
        raise TablewoodError(f"The LazyFrame's query fails: {error!s:.400}") from error


class Held:
    """A table in memory, such as one partition of a Dask DataFrame."""

    def __init__(self, table: Any, name: str) -> None:
        self._table, self.name = table, name

    def frames(self) -> Iterator[pl.DataFrame]:
        yield as_frame(self._table)


@dataclass(frozen=True, eq=False)
class Parts:
    parts: Sequence[Any]  # each a Part, or on a cluster the promise of one
    budget: Budget
    client: Any = None  # of the Dask cluster that reads them
    beside: dict[str, Part] = field(default_factory=dict)  # more columns, each as long as the table; never on a cluster
    errand: Any = None  # on a worker that conducts the work itself, the state of that task
    has_semicolons: bool = False  # between the cells of its first file

    @property
    def is_far(self) -> bool:
        """Whether this process is outside the cluster that has the rows."""
        return self.client is not None and self.errand is None

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """Blocks in this process, with the columns in the order of the first."""
        agreement = Agreement()
        return (agreement.admit(block, name) for name, block in self.named_blocks())

    def named_blocks(self) -> Iterator[tuple[str, pl.DataFrame]]:
        columns = {name: _Column(part) for name, part in self.beside.items()}
        for part in self.parts:
            for block in blocks_of(part, self.budget):
                yield part.name, block.with_columns(one.take(len(block)).alias(name) for name, one in columns.items())
        for column in columns.values():
            column.finish()


def blocks_of(part: Part, budget: Budget) -> Iterator[pl.DataFrame]:
    """Frames of about the budget's size for a block, and at least one."""
    held, size, is_first = list[pl.DataFrame](), 0.0, True
    for frame in map(with_unique_names, part.frames()):
        row_bytes = frame.estimated_size() / max(len(frame), 1) + CELL_BYTES * frame.width + 1
        slices = int(len(frame) * row_bytes // budget.for_block) + 1
        for piece in frame.iter_slices(-(-len(frame) // slices)) if len(frame) else ():
            if held and size + len(piece) * row_bytes > budget.for_block:
                yield pl.concat(held)
                held, size, is_first = [], 0.0, False
            held.append(piece)
            size += len(piece) * row_bytes
    if held or is_first:
        yield pl.concat(held or [frame])


class _Column:
    """Hands out one column's values in runs of any length."""

    def __init__(self, part: Part) -> None:
        self._name, self._frames = part.name, iter(part.frames())
        self._held, self._given = next(self._frames).to_series(), 0

    def take(self, count: int) -> pl.Series:
        while len(self._held) < count and (frame := next(self._frames, None)) is not None:
            self._held = pl.concat([self._held, frame.to_series()])
        taken, self._held = self._held[:count], self._held[count:]
        self._given += len(taken)
        if len(taken) < count:
            raise TablewoodError(f"X has more rows than the {self._given:,} of {self._name}. Give one value per row.")
        return taken

    def finish(self) -> None:
        if len(self._held) or any(map(len, self._frames)):
            raise TablewoodError(f"X has {self._given:,} rows, and {self._name} has more. Give one value per row.")
