"""The few rows from which a column of numbers or dates, or a formula, is learned as it would be from all."""

from collections.abc import Iterator

import numpy as np

from tablewood.table.column import Column
from tablewood.table.encoders.cleaning import learn_cleaning
from tablewood.table.encoders.date import DATE_PARTS, DateEncoder
from tablewood.table.encoders.derived import derived_values
from tablewood.table.notices import Unseen
from tablewood.table.parts.block import Block
from tablewood.table.parts.store import Typing
from tablewood.table.typed import TypedTable


def as_table(block: Block, typing: Typing) -> TypedTable:
    """Of a block that `Block.of_columns` made."""
    columns = {name: block.column(name, typing.readings[name]) for name in block.narrow}
    return TypedTable(columns, block.n_rows, typing.preparation, typing.source_columns)


def extreme_rows(name: str, block: Block, typing: Typing) -> Block:
    """Those with a gap, the least value and the greatest, in each feature that the column or the formula might get.

    The block has just the columns that `name` needs.
    """
    if not block.n_rows:
        return block
    table = as_table(block, typing)
    if name in table.typed:
        features = list(_features(table.typed[name], table))
    else:  # two blocks may each be constant, and differ: then their inputs do
        formula = derived_values(typing.preparation.derived[name], table)
        features = [one for column in table.typed.values() for one in _features(column, table)]
        features += [] if formula is None else [formula]
    return block.take(np.unique([row for feature in features for row in _ends(feature)]), few_texts=0)


def _features(column: Column, table: TypedTable) -> Iterator[np.ndarray]:
    if column.reading.has_levels:  # in a formula, whose learner refuses it
        yield np.zeros(1)
        return
    yield column.values
    cleaning = learn_cleaning(column, table.preparation, None)
    if column.reading.kind == "date":
        parts = np.empty((len(DATE_PARTS), len(column)))
        DateEncoder(column.name, column.reading, cleaning=cleaning).encode(column, parts, Unseen())
        yield from parts
        return
    if cleaning is not None:
        yield cleaning.apply(column.values)[0]
    if column.reading.percent:
        yield np.where(column.values == 0, np.nan, np.abs(column.values))
    if column.remainders is not None:
        yield column.remainders


def _ends(values: np.ndarray) -> list[int]:
    marks = np.isnan(values), values == np.fmin.reduce(values), values == np.fmax.reduce(values)
    return [int(mark.argmax()) for mark in marks]
