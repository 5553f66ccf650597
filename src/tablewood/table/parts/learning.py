"""The schema of a whole table, from two passes over its labelled rows: one to choose, and one to add up."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tablewood.notices import notify
from tablewood.table.encoders.date import learn_date
from tablewood.table.encoders.derived import DerivedEncoder, formula_columns, learn_derived
from tablewood.table.encoders.number import learn_number
from tablewood.table.encoders.text_features import FOLDS
from tablewood.table.notices import Unseen
from tablewood.table.parsing.words import show
from tablewood.table.parts.block import Block, join_blocks
from tablewood.table.parts.chance import mixed, uniform
from tablewood.table.parts.extremes import as_table, extreme_rows
from tablewood.table.parts.levels import (
    LearnedText,
    Sums,
    Vocabulary,
    add_counts,
    codes_in,
    count_texts,
    learn_levels,
    level_cells,
    most_levels,
    pruned,
)
from tablewood.table.parts.runners import Handle
from tablewood.table.parts.store import Store, Typing
from tablewood.table.schema import Schema, input_columns, is_learned_as_levels
from tablewood.table.typed import TypedTable

_FOLD_SEED, _FILL_SEED = 0x7AB1E_F01D5, 0xF111
_FILL_ROWS, _FILL_CELLS = 200_000, 2_000_000  # from which a median or a mode of numbers is taken


class Labelled(NamedTuple):
    """Blocks that `Block.of_columns` made, marked with each row's "position", "target" and perhaps "group"."""

    blocks: list[Handle]
    columns: TypedTable  # as `Store.values`, with the columns to learn from and the preparation for them
    n_rows: int
    mean: float
    n_classes: int
    is_grouped: bool


@dataclass(frozen=True, eq=False)
class Learned:
    schema: Schema
    texts: dict[str, LearnedText]

    def encode(self, block: Block) -> np.ndarray:
        """Labelled rows as trees learn them, with the means of text levels cross-fitted."""
        matrix, outs = self.schema._new_matrix(block.n_rows)
        folds = _folds(block)
        for encoder, out in zip(self.schema._all, outs, strict=True):
            if encoder.name in self.texts:
                self.texts[encoder.name].encode(block, folds, out)
            else:
                _encode_values(encoder, block, out)
        return matrix


def learn_whole(store: Store, rows: Labelled) -> tuple[Learned, np.ndarray]:
    """Also a matrix with the least and the greatest value of each feature of numbers or dates, and NaN elsewhere."""
    table, preparation = rows.columns, rows.columns.preparation
    typing = replace(store.typing, preparation=preparation, witnesses={})
    levels = [name for name, column in table.typed.items() if is_learned_as_levels(column, preparation)]
    inputs = {name: formula_columns(one, table.source_columns) for name, one in preparation.derived.items()}
    inputs = {name: sides for name, sides in inputs.items() if table.typed.keys() >= set(sides)}
    inputs |= {name: [name] for name in table.typed.keys() - set(levels)}
    filled = [name for name in inputs if name in table.typed and preparation.choice("fill", name) in ("median", "mode")]
    share = min(_FILL_ROWS, _FILL_CELLS / max(len(filled), 1)) / rows.n_rows
    counter = _Counter(typing, levels, inputs, filled, share, store.budget.for_levels, rows.n_classes)
    found = counter.limited(store.runner.fold(counter.count, counter.join, rows.blocks), 1)

    codes = {name: {text: code for code, text in enumerate(sorted(found.texts.pop(name)))} for name in levels}
    mean = 0.0 if rows.n_classes > 2 else rows.mean
    sums = store.runner.fold(partial(_sum, typing, codes, mean, rows.n_classes), _join_sums, rows.blocks)
    texts, encoders = {}, list[Any]()
    for name, reading in ((name, typing.readings[name]) for name in table.typed):
        if name in codes:
            facts = preparation, mean, rows.n_classes, rows.is_grouped
            texts[name] = learn_levels(name, reading, codes.pop(name), sums.pop(name), *facts)
            encoders.append(texts[name].encoder)
            continue
        learn = learn_date if reading.kind == "date" else learn_number
        some = [one.only([name]) for one in found.fills if name in filled]
        column = join_blocks(some if some and share >= 1 else [found.ends[name], *some])
        encoders.append(learn(column.column(name, reading), preparation))
    formulas = (name for name in preparation.derived if name in inputs)
    derived = [
        one for name in formulas if (one := learn_derived(name, as_table(found.ends[name], typing), preparation))
    ]
    schema = Schema(input_columns(table), tuple(one for one in encoders if one.features), tuple(derived))
    if cut := sorted(name for name in found.pruned if texts[name].encoder.features):
        notify(
            f"The budget of {store.budget} has room for {max(len(texts[name].vocabulary) for name in cut):,} of the "
            f"levels in {show(cut)}: the common ones, and some of the rest. The others are treated as unknown."
        )
    return Learned(schema, {name: one for name, one in texts.items() if one.encoder.features}), _ends(schema, found)


class _Counts(NamedTuple):
    texts: dict[str, Vocabulary]
    pruned: frozenset[str]
    ends: dict[str, Block]
    fills: list[Block]


@dataclass(frozen=True, eq=False)
class _Counter:
    typing: Typing
    levels: list[str]
    inputs: dict[str, list[str]]  # of each formula, and of each column that is not learned as levels
    filled: list[str]
    fill_share: float
    room: int
    n_classes: int

    def count(self, block: Block) -> _Counts:
        texts = {name: count_texts(level_cells(block, name, self.typing.readings[name])) for name in self.levels}
        ends = {name: extreme_rows(name, block.only(sides), self.typing) for name, sides in self.inputs.items()}
        some = np.flatnonzero(uniform(block.marks["position"], _FILL_SEED) < self.fill_share) if self.filled else None
        return _Counts(texts, frozenset(), ends, [] if some is None else [block.only(self.filled).take(some)])

    def join(self, first: _Counts, second: _Counts) -> _Counts:
        texts = {name: add_counts(one, second.texts[name]) for name, one in first.texts.items()}
        ends = {name: join_blocks([one, second.ends[name]]) for name, one in first.ends.items()}
        ends |= {name: extreme_rows(name, one, self.typing) for name, one in ends.items() if one.n_rows > 200}
        return self.limited(_Counts(texts, first.pruned | second.pruned, ends, first.fills + second.fills), 2)

    def limited(self, counts: _Counts, slack: float) -> _Counts:
        """Counting a level takes far less than learning it, so until the end there is room for more."""
        most = most_levels(list(counts.texts.values()), self.room, self.n_classes)
        over = {name: pruned(one, most) for name, one in counts.texts.items() if len(one) > most * slack}
        return counts._replace(texts=counts.texts | over, pruned=counts.pruned.union(over))


def _folds(block: Block) -> np.ndarray:
    units = block.marks.get("group", block.marks["position"])
    return (mixed(units, _FOLD_SEED) % np.uint64(FOLDS)).astype(np.intp)


def _sum(typing: Typing, codes: dict[str, Vocabulary], mean: float, n_classes: int, block: Block) -> dict[str, Sums]:
    folds, values = _folds(block), block.marks["target"] - mean
    return {
        name: Sums.of(codes_in(vocabulary, level_cells(block, name, typing.readings[name])), folds, values, n_classes)
        for name, vocabulary in codes.items()
    }


def _join_sums(first: dict[str, Sums], second: dict[str, Sums]) -> dict[str, Sums]:
    return {name: sums.join(second[name]) for name, sums in first.items()}


def _encode_values(encoder: Any, block: Block, out: np.ndarray) -> None:
    if isinstance(encoder, DerivedEncoder):
        encoder.encode({side.name: block.column(side.name, side.reading) for side in encoder.inputs}, out)
    else:
        encoder.encode(block.column(encoder.name, encoder.reading), out, Unseen())


def _ends(schema: Schema, found: _Counts) -> np.ndarray:
    matrix, outs = schema._new_matrix(2)
    matrix[:] = np.nan
    for encoder, out in zip(schema._all, outs, strict=True):
        if (block := found.ends.get(encoder.name)) is not None:
            _encode_values(encoder, block, features := np.empty((len(out), block.n_rows)))
            out[:, 0], out[:, 1] = np.fmin.reduce(features, axis=1), np.fmax.reduce(features, axis=1)
    return matrix
