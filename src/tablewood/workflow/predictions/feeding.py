"""Opening a model, and reading blocks of rows for it."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.subject import fitted_model
from tablewood.models.base import Model
from tablewood.models.inputs import numeric_matrix
from tablewood.models.loading import load
from tablewood.table.applying import BlockReader
from tablewood.table.blocks import BLOCK_ROWS, Blocks
from tablewood.table.column import Column
from tablewood.table.frames import frame_of
from tablewood.table.names import match_columns, unique_names
from tablewood.table.parsing.numbers import parse_number
from tablewood.table.parts.memory import Memory, read_budget
from tablewood.table.reading import Reading, ambiguous
from tablewood.table.sources import as_frame, has_no_names
from tablewood.table.typed import TypedTable, type_table
from tablewood.threads import blocks as slices

# Not powers of two: the columns of a block with 4,096 rows compete for the same lines of the cache.
_BLOCK_VALUES = 4_000_000  # of the widest array that is made from a block
_FEWEST_ROWS = 4_000  # in a shorter block, a column costs more in Python than for its cells


class Fed(NamedTuple):
    cells: pl.DataFrame  # as they were saved
    typed: TypedTable | pl.DataFrame  # the columns that the model reads, or a block that it can read alone
    rows: Any  # what to ask the model about: `typed`, unless it needs a whole table or an array


def model_file(path: str | os.PathLike[str]) -> Path:
    """The folder of a saved study stands for its model."""
    return Path(path, "model.tw") if os.path.isdir(os.path.expanduser(path)) else Path(path)


def as_model(model: Any) -> Any:
    """From a model, a study, or the path of either."""
    model = load(model_file(model)) if isinstance(model, (str, os.PathLike)) else fitted_model(model)
    if not isinstance(model, Model):
        raise TablewoodError(f"A {type(model).__name__} is not a tablewood model. Give one, a study, or a .tw file.")
    model._check_fitted()
    return model


def open_model(path: str | os.PathLike[str], date_order: str | None, n_jobs: int | None, memory: Memory = None) -> Any:
    """The threads that a model was saved with were meant for its fit, perhaps on another machine."""
    model = as_model(path)
    if memory is not None:
        model.memory = read_budget(memory).total
    parts = [model]
    for part in parts:
        parts += getattr(part, "members_", ())
        part.n_jobs, part.date_order = n_jobs, date_order or part.date_order
    return model


def blocks_for(model: Any, table: Any, sheet: str | int | None, explained: bool = False) -> Blocks:
    if has_no_names(table) and model.schema_ is not None:
        model._matrix(table[:1])  # refuses another width
        table = as_frame(table)
        table.columns = list(model.schema_.input_columns)
    if explained:
        rows = min(BLOCK_ROWS // 20, _BLOCK_VALUES // (model._width * model._n_outputs))
    else:
        rows = min(BLOCK_ROWS, _BLOCK_VALUES // (model._width + model._n_outputs))
        rows = max(rows, min(_FEWEST_ROWS, 4 * rows))
    return Blocks(table, sheet=sheet, rows=max(1, rows))


def feed_array(model: Any, table: Any) -> Iterator[tuple[Fed, float]] | None:
    """Blocks, each with the share of the rows up to its end, where the model takes the table's numbers as they are."""
    if model.schema_ is not None or (matrix := numeric_matrix(table)) is None or not len(matrix):
        return None
    parts, nothing = slices(len(matrix), _BLOCK_VALUES // model._n_outputs // 8 + 1), type_table({})
    return ((Fed(pl.DataFrame(), nothing, matrix[part]), part.stop / len(matrix)) for part in parts)


def feed(
    model: Any, blocks: Blocks, chosen: Iterable[pl.DataFrame] | None = None, *, asked_once: bool = False
) -> Iterator[Fed]:
    """Every block, or `chosen` rows from them, read as the model would read the whole table.

    A model that is `asked_once` about a block gains nothing from its being read beforehand, unless others have a say.
    """
    if (schema := model.schema_) is not None:
        readings, names = schema.readings, schema.input_columns
    else:
        first = type_table(next(iter(blocks)), problems={}).typed
        names = tuple(first)
        readings = {name: Reading("number") for name in names if first[name].reading.kind != "boolean"}
    takes_typed = schema is not None and all(getattr(model, "shares_matrix_", ()))
    reader = BlockReader(blocks, readings, names, model.date_order)
    for block in blocks if chosen is None else chosen:
        if asked_once and takes_typed and reader.stands_alone(block):
            yield Fed(block, block, block)
        else:
            typed = reader.read(block)
            yield Fed(block, typed, typed if takes_typed else _with_numbers(block, typed))


def _with_numbers(block: pl.DataFrame, typed: TypedTable) -> pl.DataFrame:
    """Numbers are what a block alone might not settle."""
    given = dict(zip(unique_names(block.columns), block.columns, strict=True))
    names = map(given.__getitem__, match_columns(typed.columns, typed.source_columns, list(given)))
    numbers = {
        name: column.to_series().alias(name)
        for name, column in zip(names, typed.typed.values(), strict=True)
        if column.reading.kind == "number" and not _keeps_its_signs(column)
    }
    return frame_of(numbers.get(cells.name, cells) for cells in block)


def _keeps_its_signs(column: Column) -> bool:
    """A bare 0.5 in place of 0.5% would be refused as a fraction."""
    texts = column.cells.texts
    return column.reading.percent and not ambiguous(texts, list(map(parse_number, texts)))
