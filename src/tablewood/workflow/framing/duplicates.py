"""Rows that repeat. A model that has learned one copy would be flattered by a score on another."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b
from itertools import islice

import numpy as np

from tablewood.diagnose.finding import Finding
from tablewood.explain.wording import count
from tablewood.table.column import Column
from tablewood.table.splits import group_codes
from tablewood.table.typed import TypedTable

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_BY_CHANCE = 1 / 3  # of the repeats. Where shuffled columns give as many, the table is only coarse.
_DISAGREEING = 0.2  # of the disagreements that shuffled targets give
_FEWEST_DISTINCT, _MOST_COPIES = 10, 12  # rows; and rows for each of them, on average
_FEW_COLUMNS, _SPARSE = 5, 0.02  # the second is the share of distinct rows that coincide once columns are shuffled
_NOTABLE = 0.01
_LONG_RUN = 10


@dataclass(frozen=True, eq=False)
class Duplicates:
    codes: np.ndarray  # from 0, the same for rows that are alike
    serials: tuple[str, ...]  # columns that only number the rows, and were not compared
    are_copies: bool = True  # or else they may be sales of one product, say, which new rows will repeat too

    @property
    def repeats(self) -> int:
        return len(self.codes) - int(self.codes.max()) - 1

    def are_natural(self, classes: np.ndarray | None) -> bool:
        """Whether new rows will repeat old ones too, as a tour party's bookings do.

        Such repeats come in runs of every length. Copying a table, or oversampling a class, leaves few rows single.
        """
        sizes = np.bincount(self.codes)
        single, kinds = sizes[self.codes] == 1, np.zeros_like(self.codes) if classes is None else classes
        return bool(sizes.max() >= _LONG_RUN and (3 * np.bincount(kinds, single) >= np.bincount(kinds)).all())

    def lie_within(self, groups: np.ndarray | None) -> bool:
        return groups is not None and bool(joined_groups(groups, self.codes).max() == groups.max())

    def finding(self, action: str = "") -> Finding:
        share, largest = self.repeats / len(self.codes), int(np.bincount(self.codes).max())
        apart = f", apart from {', '.join(self.serials)}" if self.serials else ""
        message = (
            f"{self.repeats:,} of {len(self.codes):,} rows ({share:.1%}) repeat an earlier row in every column that a "
            f"model may use{apart}. The commonest comes {count(largest, 'time')}."
        )
        evidence = {"duplicate rows": self.repeats, "share of rows": share, "most copies of a row": largest}
        if not self.are_copies:
            message += (
                " They may be real repeats, so they can fall on both sides of a split, and a score holds only for new "
                "rows that repeat these. For one that holds for others, name what they have in common in group=."
            )
            return Finding("duplicates", (), message, "high", evidence)
        return Finding("duplicates", (), message, "medium" if share >= _NOTABLE else "low", evidence, action)


def find_duplicates(
    table: TypedTable, time: Column | None = None, truth: np.ndarray | None = None
) -> Duplicates | None:
    """None where no row repeats, or where rows are alike only because the columns take few values."""
    compared = (one for one in table.typed.values() if one.keys is None and not _is_serial(one))
    if (first := list(islice(compared, _FEW_COLUMNS))) and not _repeats(fingerprints(first)):
        return None
    serials = tuple(name for name, one in table.typed.items() if not (time and time.name == name) and _is_serial(one))
    columns = [column for name, column in table.typed.items() if name not in serials]
    columns += [time] if time is not None and time.name not in table.typed else []
    if not columns or not _repeats(prints := fingerprints(columns)):
        return None
    random = np.random.default_rng(0)
    alike, by_chance = prints, fingerprints(columns, random)
    could_flatter = time is None and _repeats(by_chance) < _BY_CHANCE * _repeats(alike)  # a time keeps them together
    if truth is not None:
        # Copies agree in the target. Where like rows mostly do not, only those that do can be copies.
        labelled, mismatched = (_mixed(prints, _number_bits(one)) for one in (truth, random.permutation(truth)))
        if _repeats(prints) - _repeats(labelled) > _DISAGREEING * (_repeats(prints) - _repeats(mismatched)):
            prints, by_chance = labelled, mismatched
        else:
            by_chance = _mixed(by_chance, _number_bits(truth))
    repeats = _repeats(prints)
    distinct = len(table) - repeats
    if distinct >= len(table) / _MOST_COPIES:
        are_copies = _repeats(by_chance) < _BY_CHANCE * repeats
    else:  # any two rows drawn from so few may agree, unless they are particular
        are_copies = prints is alike and _are_particular(columns, np.unique(prints, return_index=True)[1])
    if are_copies and distinct >= _FEWEST_DISTINCT:
        return Duplicates(group_codes(prints), serials)
    if could_flatter and _FEWEST_DISTINCT <= len(table) - _repeats(alike) <= len(table) / 2:
        return Duplicates(group_codes(alike), serials, are_copies=False)
    return None


def _are_particular(columns: list[Column], rows: np.ndarray) -> bool:
    """Whether these distinct rows are individuals, told apart by a measurement or by many details.

    Otherwise they are the cases that a few discrete columns allow, and new rows will be the same cases.
    """
    columns = [column.take(rows) for column in columns]
    for values in (column.values[~np.isnan(column.values)] for column in columns if column.keys is None):
        if (values != np.round(values)).any() and 2 * len(np.unique(values)) > len(rows):
            return True
    by_chance = _repeats(fingerprints(columns, np.random.default_rng(0)))
    return len(columns) > _FEW_COLUMNS and by_chance <= _SPARSE * len(rows)


def compared_columns(table: TypedTable) -> list[str]:
    """All but those that only number the rows."""
    return [name for name, column in table.typed.items() if not _is_serial(column)]


def shared_rows(first: TypedTable, second: TypedTable) -> int:
    """How many rows of the second table are also in the first, where that is more than chance would give."""
    names = [name for name in second.columns if name in first.typed and not _is_serial(first.typed[name])]
    if not names:
        return 0
    old, new = ([table.typed[name] for name in names] for table in (first, second))
    known = fingerprints(old)
    found = int(np.isin(fingerprints(new), known).sum())
    by_chance = np.isin(fingerprints(new, np.random.default_rng(0)), known).sum() if found else 0
    return found if by_chance <= _BY_CHANCE * found else 0


def joined_groups(first: np.ndarray | None, second: np.ndarray) -> np.ndarray:
    """Rows that either keeps together."""
    if first is None:
        return second
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components  # slow to import

    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, second + first.max() + 1)), (size, size))
    return group_codes(connected_components(links, directed=False)[1][first])


def fingerprints(columns: Iterable[Column], shuffle: np.random.Generator | None = None) -> np.ndarray:
    """64 bits for each row, the same for rows that are read alike, in any table and any process."""
    result = np.zeros(1, np.uint64)
    for column in columns:
        bits = _bits(column)
        result = _mixed(result, bits if shuffle is None else shuffle.permutation(bits))
    return result


def _mixed(prints: np.ndarray, bits: np.ndarray) -> np.ndarray:
    mixed = (prints ^ bits) * _MIXER
    return mixed ^ (mixed >> np.uint64(29))


def _bits(column: Column) -> np.ndarray:
    if column.keys is not None:
        used = np.flatnonzero(column.cells.counts())  # a sample keeps the levels of its whole table
        keys = [*map(column.keys.__getitem__, used.tolist()), None]
        digests = (blake2b((key or "").encode(errors="replace"), digest_size=8).digest() for key in keys)
        bits = np.empty(len(column.keys) + 1, np.uint64)
        bits[np.append(used, -1)] = np.frombuffer(b"".join(digests), np.uint64)
        return bits[column.values]
    lost = 0 if column.remainders is None else np.nan_to_num(column.remainders).astype(np.int64).view(np.uint64)
    return _number_bits(column.values) + lost


def _number_bits(values: np.ndarray) -> np.ndarray:
    bits = np.where(values == values, values + 0.0, np.nan).astype(np.float64).view(np.uint64)  # one NaN, one zero
    return bits ^ (bits >> np.uint64(32))  # the low bits of a whole number are all zero


def _repeats(prints: np.ndarray) -> int:
    ordered = np.sort(prints)
    return int((ordered[1:] == ordered[:-1]).sum())


def _is_serial(column: Column) -> bool:
    """Whole numbers, or codes such as A-1042, that differ in every row. Names tell people apart, and are none."""
    if column.reading.kind == "date" or _repeats(column.values[:2_000]) or _repeats(column.values):
        return False
    if column.keys is None:
        return bool((column.values == np.round(column.values)).all())
    return all(" " not in key and any(map(str.isdigit, key)) for key in filter(None, column.keys[:100]))
