"""How much of the machine's memory bandwidth the grower uses, from the sizes of its trees' nodes.

Two bounds stand in for hardware counters, which virtual machines hide: the bytes that the search reads and writes,
and a whole cache line for each scattered read, as if nothing were ever in a cache.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from forest_libraries import OURS, THREADS, at_equal_settings
from forest_tables import markdown_table

from tablewood.engine.grow.window import LARGEST_WINDOW, WHOLE_NODE, WINDOW_SCALE

sys.path.append(str(Path(__file__).with_name("survey")))
import shapes

LINE = 64
DISTINCT = 1 - np.exp(-1)  # rows for each unit of a bootstrap's weight


def best_seconds(call, times):
    def once():
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return min(once() for _ in range(times))


def copying_speed():
    """Bytes read and written in a second."""
    sources, copies = np.ones((2, THREADS, 1 << 25))
    with ThreadPoolExecutor(THREADS) as pool:
        return 2 * sources.nbytes / best_seconds(lambda: list(pool.map(np.copyto, copies, sources)), 5)


def bytes_of_a_tree(trees):
    leaves = trees.leaf_weights[: trees.tree_starts[1]].tolist()
    rows = [0.0] * (len(leaves) - 1)
    for index, children in reversed(list(enumerate(trees.splits["child"][: len(rows)].tolist()))):
        rows[index] = sum(leaves[~child] * DISTINCT if child < 0 else rows[child] for child in children)
    rows = np.array(rows)
    window = np.where(rows <= WHOLE_NODE, rows, np.sqrt(WINDOW_SCALE * rows).clip(max=LARGEST_WINDOW)).sum()
    ranks, partition = 2 * trees.n_features, 28  # a row's number and key are read and written, most of them twice
    least = window * (ranks + 12) + rows.sum() * (2 + partition)
    return least, window * (ranks + 3 * LINE) + rows.sum() * (LINE + partition)


def main():
    limit, lines = copying_speed(), []
    for name, times in ("100k", 3), ("2m", 1):
        case = shapes.load(name)
        X, model = case.train.array, at_equal_settings(OURS, case, 0).set_params(n_estimators=16)
        model.fit(X[:500], case.train.y[:500])
        alone, both = (
            best_seconds(lambda n=n, m=model, X=X, y=case.train.y: m.set_params(n_jobs=n).fit(X, y), times)
            for n in (1, THREADS)
        )
        shares = [f"{amount * model.n_estimators / both / limit:.0%}" for amount in bytes_of_a_tree(model.ensemble_)]
        lines.append([name, f"{both:.2f}", f"{alone / both:.2f}x", *shares])
    print(f"{THREADS} threads copy {limit / 1e9:.0f} GB a second.\n")
    print(markdown_table(["Rows", "Seconds", "Over one thread", "Bytes used", "With no cache"], lines))


if __name__ == "__main__":
    main()
