"""The tasks of a fit: drawing the samples from a block, growing one sample's trees, and sizing the intervals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tablewood.engine.bags import Bagging, out_of_bag
from tablewood.engine.ensemble import ARRAYS, Ensemble
from tablewood.engine.grow.forest import grow_forest
from tablewood.engine.predict import find_leaves
from tablewood.models.extrapolation.outlook import Outlook
from tablewood.models.extrapolation.ranges import Ranges, learn_ranges
from tablewood.models.intervals.band import Band
from tablewood.models.intervals.held_out import SEED, HeldOut
from tablewood.models.intervals.pending import plan_band
from tablewood.models.job import Rows
from tablewood.models.large.plan import THREAD_BYTES, Plan
from tablewood.models.large.rare import reach_of_leaves, with_true_shares
from tablewood.table.parts.block import Block, join_blocks
from tablewood.table.parts.chance import uniform
from tablewood.table.parts.learning import Learned
from tablewood.table.splits import group_codes


class Grown(NamedTuple):
    trees: Ensemble
    ranges: Ranges
    sums: np.ndarray  # for each watched row, over the trees that did not learn from it or from its group
    counts: np.ndarray

    def __sizeof__(self) -> int:
        return sum(getattr(self.trees, name).nbytes for name in ARRAYS)


def draw_samples(plan: Plan, watched_share: float, block: Block) -> list[Block]:
    """The last holds the watched rows, whose out-of-bag errors give the intervals."""
    watched = np.flatnonzero(uniform(block.marks["position"], SEED) < watched_share)
    return [*map(block.take, plan.rows_of_samples(block)), block.take(watched, few_texts=0)]


@dataclass(frozen=True, eq=False)
class Grower:
    learned: Learned
    plan: Plan
    outlook: Outlook
    spare_bytes: int  # for threads beyond those that the plan allows for

    def grow(self, pieces: list[Block], watched: Block, index: int, threads: int) -> Grown:
        plan, seeds, sample = self.plan, self.plan.seeds[index], join_blocks(pieces)
        rows = Rows(self.learned.encode(sample), sample.marks["target"], plan.weights(sample))
        ranges = learn_ranges(rows.matrix)
        if "time" in sample.marks:
            rows = self.outlook.prepare(rows, sample.marks["time"], self.outlook.trend)
        bags = plan.bagging(sample, rows.weights)  # type: ignore[arg-type]
        threads = min(threads, 2 + self.spare_bytes // (THREAD_BYTES * sample.n_rows))
        trees = grow_forest(rows.matrix, rows.values, plan.rules, bags, seeds, threads)
        if plan.worth.min() < 1 and not plan.rules.balance_classes:
            reach = reach_of_leaves(trees, rows, out_of_bag(bags, seeds, threads), plan.shares, threads)
            trees = with_true_shares(trees, plan.worth, plan.shares, reach)
        if not watched.n_rows:
            return Grown(trees, ranges, np.zeros(0), np.zeros(0))
        is_out = _out_of_bag(_units(sample), _units(watched), bags, seeds, threads)
        values = trees.entry_values[find_leaves(trees, self.learned.encode(watched), threads)]
        return Grown(trees, ranges, (values * is_out).sum(axis=1), is_out.sum(axis=1))

    def band(self, ranges: Ranges, stops_at_zero: bool, watched: Block, means: np.ndarray, threads: int) -> Band:
        """`means` are the watched rows' out-of-bag outputs."""
        marks, raw = watched.marks, means[:, None]
        raw = raw if self.outlook.trend is None else self.outlook.trend.put_back(raw, marks["time"])
        rows = Rows(self.learned.encode(watched), marks["target"], marks.get("weight"))
        held = HeldOut.of(rows, raw, group_codes(marks["group"]) if "group" in marks else None)
        return plan_band(lambda: held.take(~np.isnan(means)), self.learned.schema, ranges, stops_at_zero, threads).get()


def _units(block: Block) -> np.ndarray:
    return block.marks.get("group", block.marks["position"])


def _out_of_bag(units: np.ndarray, watched: np.ndarray, bags: Bagging, seeds: np.ndarray, threads: int) -> np.ndarray:
    """Of shape (watched rows, trees). A unit that is not in the sample is out of every bag."""
    distinct, first = np.unique(units, return_index=True)
    places = np.searchsorted(distinct, watched).clip(max=len(distinct) - 1)
    rows = first[places]
    flags = out_of_bag(bags, seeds, threads)[:, rows >> 3] >> (rows & 7).astype(np.uint8) & 1
    return (flags.T > 0) | (distinct[places] != watched)[:, None]
