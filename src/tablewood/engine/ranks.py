"""Numbers become ranks once, before any tree grows. Rank 0 is a gap; a column's distinct values are 1, 2, 3..."""

import threading
import zlib
from typing import NamedTuple

import numpy as np

from tablewood.engine.jit import at, inlined, kernel
from tablewood.threads import blocks, run_all, stop_flag

MAX_LEVELS = 65_534  # with the gap, and room for a cut above them all, ranks fit 16 bits
GAP = -32_768  # rank 0 as `by_row` holds it: vector comparisons are signed
LONG_COLUMN = 1_000_000  # sorting more rows than this would keep Ctrl-C waiting

_COLUMNS_PER_TASK = 8
_CELLS_PER_CALL = 1 << 22
_CELLS_IN_CACHE = 1 << 13


class Ranks(NamedTuple):
    """The training matrix, laid out for the grower.

    Rows stand in the order given to `rank_matrix`. Columns stand in order of their number of levels, so that the
    columns of one vector need a like number of cuts, and then of a checksum, so that their order in the matrix
    does not change the trees.
    """

    by_row: np.ndarray  # int16, flat: rank + GAP. Rows are `stride` apart. Empty for the exhaustive search.
    stride: int
    bytes: np.ndarray  # the ranks again, column after column, each in 1, 2 or 4 bytes...
    shorts: np.ndarray  # ...the same memory as uint16...
    words: np.ndarray  # ...and as uint32
    columns: np.ndarray  # COLUMN
    levels: np.ndarray  # float64: each column's values in ascending order


# `start` counts in units of `width` bytes. In a `merged` column a level is the upper edge of a run of values.
COLUMN = np.dtype([(name, np.int64) for name in ("feature", "start", "width", "first_level", "merged")])


class _Store:
    """Hands out room for each column's ranks. Sized for the widest ranks: pages that stay untouched cost nothing."""

    def __init__(self, n_rows: int, n_features: int, exact: bool) -> None:
        self._n_rows, self._padded = n_rows, -(-n_rows // 4) * 4
        self._used, self._turn = 0, threading.Lock()
        self.memory = np.empty(self._padded * n_features * (4 if exact else 2), np.uint8)
        self.columns = np.zeros(n_features, COLUMN)
        self.checksums = np.zeros(n_features, np.uint64)
        self.levels: list[np.ndarray] = [np.empty(0)] * n_features

    def room(self, feature: int, levels: np.ndarray, merged: bool) -> np.ndarray:
        width = 1 if len(levels) < 2**8 else 2 if len(levels) < 2**16 else 4
        with self._turn:
            start, self._used = self._used, self._used + width * self._padded
        self.columns[feature], self.levels[feature] = (feature, start // width, width, 0, merged), levels
        return self.memory[start : start + width * self._n_rows].view(f"u{width}")


def rank_matrix(matrix: np.ndarray, order: np.ndarray, exact: bool, threads: int) -> Ranks:
    """Rank rows `order` of a float32 or float64 matrix. Unless `exact`, a column keeps at most MAX_LEVELS levels."""
    n_rows, n_features = len(order), matrix.shape[1]
    per_task = max(1, min(_COLUMNS_PER_TASK * (1 + 8192 // n_rows), _CELLS_PER_CALL // n_rows))
    threads = threads if matrix.size > 50_000 else 1
    store = _Store(n_rows, n_features, exact)
    parts, stop = blocks(n_features, per_task), stop_flag() if n_rows > LONG_COLUMN else None
    run_all(lambda part: _rank_columns(matrix, part, order, exact, store), parts, threads, stop)
    sizes = np.array([len(levels) for levels in store.levels])
    store.columns["first_level"] = np.cumsum(sizes) - sizes
    columns, memory = store.columns[np.lexsort((store.checksums, sizes))], store.memory
    levels = np.concatenate(store.levels)
    store.levels.clear()

    # The last vector of a row may run into the next row; those lanes are never drawn.
    by_row = np.zeros(0 if exact else n_rows * n_features + 16, np.int16)
    ranks = Ranks(by_row, n_features, memory, memory.view(np.uint16), memory.view(np.uint32), columns, levels)
    if not exact:
        parts = blocks(n_rows, max(256, min(_CELLS_PER_CALL // n_features, -(-n_rows // threads))))
        run_all(lambda part: _fill_rows(ranks, part.start, part.stop), parts, threads)
    return ranks


def _rank_columns(matrix: np.ndarray, features: slice, order: np.ndarray, exact: bool, store: _Store) -> None:
    capacity = min(len(order), MAX_LEVELS)
    table = np.zeros(1 << (2 * capacity).bit_length(), np.uint16)
    distinct, slots = np.empty(capacity + 1), np.empty(capacity + 1, np.int32)
    values, ids = np.empty(len(matrix)), np.empty(len(matrix), np.uint16)
    block = np.empty((features.stop - features.start, len(matrix)), matrix.dtype)
    for rows in blocks(len(matrix), max(1, _CELLS_IN_CACHE // len(block))):  # each row is fetched once
        block[:, rows] = matrix[rows, features].T
    for feature, column in enumerate(block, features.start):
        values[:] = column
        count = _find_distinct(values, table, distinct, slots, ids)
        if count < 0:
            levels, unordered = _rank_many(values, exact)
            ranks = store.room(feature, levels, not exact)
            ranks[:] = unordered[order]
        else:
            ascending = distinct[1 : count + 1].argsort()
            ranks = store.room(feature, distinct[1:][ascending], False)
            rank_of_id = np.zeros(count + 1, ranks.dtype)
            rank_of_id[1:][ascending] = np.arange(1, count + 1, dtype=ranks.dtype)
            _look_up(rank_of_id, ids, order, ranks)
        # Levels first: repeating a row, in place of weighting it, then seldom changes the order.
        store.checksums[feature] = zlib.crc32(store.levels[feature].data) << 32 | zlib.crc32(ranks.data)


def _rank_many(values: np.ndarray, exact: bool) -> tuple[np.ndarray, np.ndarray]:
    """The levels and ranks of a column that has more than MAX_LEVELS distinct values."""
    levels = np.unique(values)
    levels = levels[: len(levels) - np.isnan(levels[-1])]
    if not exact:
        levels = levels[np.linspace(0, len(levels) - 1, MAX_LEVELS).round().astype(np.intp)]
    ranks = np.empty(len(values), np.uint32)
    for part in blocks(len(values), _CELLS_PER_CALL):
        search_levels(levels, values[part], ranks[part])
    return levels, ranks


@kernel
def _find_distinct(
    values: np.ndarray, table: np.ndarray, distinct: np.ndarray, slots: np.ndarray, ids: np.ndarray
) -> int:
    """Number the values 1, 2, 3... as they first appear. Returns their count, or -1 if `distinct` is too small.

    `table` is an open hash table of ids, empty before and after.
    """
    count, mask = 0, np.uint64(len(table) - 1)
    for row in range(len(values)):
        value = values[row] + 0.0  # makes -0.0 the same as 0.0
        found = 0
        if value == value:
            pattern = np.float64(value).view(np.uint64)
            slot = ((pattern ^ pattern >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) & mask
            while table[slot] and distinct[table[slot]] != value:
                slot = (slot + np.uint64(1)) & mask
            if not table[slot]:
                if count + 1 == len(distinct):
                    _clear(table, slots, count)
                    return -1
                count += 1
                table[slot], distinct[count], slots[count] = count, value, slot
            found = table[slot]
        ids[row] = found
    _clear(table, slots, count)
    return count


@inlined
def _clear(table: np.ndarray, slots: np.ndarray, count: int) -> None:
    for index in range(1, count + 1):
        table[slots[index]] = 0


@kernel
def _look_up(rank_of_id: np.ndarray, ids: np.ndarray, order: np.ndarray, ranks: np.ndarray) -> None:
    for row in range(len(order)):
        ranks[row] = rank_of_id[ids[at(order[row])]]


@kernel
def search_levels(levels: np.ndarray, values: np.ndarray, ranks: np.ndarray) -> None:
    """The rank of the first level not below each value. Many binary searches advance in step, hiding their latency."""
    for first in range(0, len(values), 64):
        end = min(first + 64, len(values))
        for row in range(first, end):
            ranks[at(row)] = 0
        size = len(levels)
        while size > 1:
            half = size // 2
            for row in range(first, end):
                ranks[at(row)] += half * (levels[at(ranks[at(row)] + half - 1)] < values[at(row)])
            size -= half
        for row in range(first, end):
            ranks[at(row)] += values[at(row)] == values[at(row)]


@kernel
def _fill_rows(ranks: Ranks, first_row: int, end_row: int) -> None:
    for first in range(first_row, end_row, 64):
        for column in range(len(ranks.columns)):
            start, narrow = ranks.columns[column]["start"], ranks.columns[column]["width"] == 1
            for row in range(first, min(first + 64, end_row)):
                rank = ranks.bytes[at(start + row)] if narrow else ranks.shorts[at(start + row)]
                ranks.by_row[at(row * ranks.stride + column)] = rank + GAP


@inlined
def read_column(ranks: Ranks, column: int, rows: np.ndarray, keys: np.ndarray) -> None:
    """Copy the ranks of `rows` in one column to `keys`."""
    start, width = ranks.columns[at(column)]["start"], ranks.columns[at(column)]["width"]
    if width == 1:
        for index in range(len(rows)):
            keys[index] = ranks.bytes[at(start + rows[index])]
    elif width == 2:
        for index in range(len(rows)):
            keys[index] = ranks.shorts[at(start + rows[index])]
    else:
        for index in range(len(rows)):
            keys[index] = ranks.words[at(start + rows[index])]


@inlined
def threshold_between(ranks: Ranks, column: int, under: int, over: int) -> float:
    """A number that is at least every value of rank `under`, and below every value of rank `over`."""
    first, merged = ranks.columns[at(column)]["first_level"], ranks.columns[at(column)]["merged"]
    low, high = ranks.levels[at(first + under - 1)], ranks.levels[at(first + over - 1 - merged)]
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low
