"""Columns that say the same thing. Nothing here looks at the target."""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tablewood.diagnose.finding import Finding
from tablewood.diagnose.similarity import rank_correlations
from tablewood.explain.changes.sampling import sample_rows
from tablewood.table.schema import learn_schema
from tablewood.table.typed import TypedTable
from tablewood.workflow.extent import extent
from tablewood.workflow.framing.duplicates import find_duplicates, fingerprints
from tablewood.workflow.records import listed

MOST_COLUMNS = 200
_FEWEST_ROWS, _MOST_ROWS = 10, 10_000  # fewer fall into one order by chance
_SIMILAR, _SAME_ORDER = 0.9, 0.995  # rank correlations
_FEW_GAPS = 0.2
_FEWEST_REPEATS = 30  # two columns that differ in nearly every row match one to one by chance


class Pair(NamedTuple):
    first: str
    second: str
    similarity: float  # the size of the rank correlation; 1 where the values match one to one
    is_same: bool
    has_gaps: bool  # gaps in the same rows make even unrelated columns correlate


def similar_pairs(table: TypedTable, names: list[str], threads: int) -> list[Pair]:
    """Among the first of `names`, each pair in their order. The closest come first."""
    some = replace(table, typed={name: table.typed[name] for name in names[:MOST_COLUMNS]})
    some = some.take(sample_rows(len(table), _MOST_ROWS, np.random.default_rng(0)))
    if len(some.columns) < 2 or len(some) < _FEWEST_ROWS:
        return []
    schema, matrix = learn_schema(some, None, preparation=replace(table.preparation, derived={}))
    varied, correlations = rank_correlations(matrix, schema.features, threads) if schema.features else ([], np.empty(0))
    found, gaps = {}, {name: extent(column)[0] for name, column in some.typed.items()}
    for first, second in np.argwhere(np.triu(np.abs(correlations) >= _SIMILAR, 1)).tolist() if varied else ():
        pair, size = (varied[first], varied[second]), abs(float(correlations[first, second]))
        has_gaps = any(gaps[name] > _FEW_GAPS for name in pair)
        are_numbers = all(some.typed[name].keys is None for name in pair)
        found[pair] = Pair(*pair, size, are_numbers and not has_gaps and size >= _SAME_ORDER, has_gaps)
    for pair in _one_to_one(some):
        # A town's latitude and longitude match one to one as well, but put the rows in different orders.
        if pair in found or any(some.typed[name].keys is not None for name in pair):
            found[pair] = Pair(*pair, 1.0, True, False)
    return sorted(found.values(), key=lambda pair: (not pair.is_same, -pair.similarity))


def twin_findings(pairs: list[Pair]) -> list[Finding]:
    """One for each set of columns that are the same in all but name or unit."""
    sets: list[dict[str, float]] = []
    for first, second, similarity, *_ in (pair for pair in pairs if pair.is_same):
        joined = {name: size for one in sets if one.keys() & {first, second} for name, size in one.items()}
        sets = [one for one in sets if not one.keys() & joined] + [joined | {first: similarity, second: similarity}]
    return [
        Finding(
            "redundant",
            tuple(one),
            f"{listed(list(one))} say the same thing.",
            "low",
            {"similarity": min(one.values())},
        )
        for one in sets
    ]


def _one_to_one(table: TypedTable) -> list[tuple[str, str]]:
    if duplicates := find_duplicates(table):  # among copies of rows, any two fine columns would match
        table = table.take(np.unique(duplicates.codes, return_index=True)[1])
    patterns: dict[bytes, list[str]] = {}
    for name, column in table.typed.items():
        _, first_rows, codes = np.unique(fingerprints([column]), return_index=True, return_inverse=True)
        sizes = np.bincount(codes)
        if min(len(table) - len(sizes), len(table) - sizes.max()) >= min(_FEWEST_REPEATS, len(table) // 4 or 1):
            patterns.setdefault(first_rows[codes].tobytes(), []).append(name)
    return [pair for names in patterns.values() for pair in combinations(names, 2)]
