"""How many samples a forest draws, how large they are, and which rows they favour. Threads and workers have no say."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tablewood.engine.bags import Bagging, bagging
from tablewood.engine.grow.node import Rules
from tablewood.errors import TablewoodError
from tablewood.models.large.labels import Totals, classes_of
from tablewood.models.large.rare import boosts_for
from tablewood.models.settings import settle, tree_seeds
from tablewood.table.parts.block import Block
from tablewood.table.parts.chance import uniform
from tablewood.table.parts.memory import Budget

_TREES_A_SAMPLE = 4  # at least: encoding and ranking a sample costs as much as several of its trees
_FEWEST_SAMPLES = 4  # so that a cluster has work to share out
_BAGS_IN_A_SAMPLE = 2  # a larger sample would hardly make its trees less alike
_LEAST_SAMPLE = 200_000  # rows, where the budget allows
_MOST_DRAWS = 1.5  # for each row of a sample
_FEWEST_ROWS, _FEWEST_LEAVES = 1_000, 16  # that the budget must have room for
_RARE_DRAWS = 2_000  # of a class, in each bag
FEATURE_BYTES, ROW_BYTES, THREAD_BYTES = 12, 150, 80  # for each row of a sample: matrix and ranks; the rest; a thread
_THREADS_ALLOWED_FOR = 2
_LEAF_BYTES, _ENTRY_BYTES = 28, 10


@dataclass(frozen=True, eq=False)
class Plan:
    n_rows: int
    sample_rows: int
    sample_bytes: int
    seeds: list[np.ndarray]  # of each sample's trees
    draws: int  # that a tree would make from the whole table
    rules: Rules
    is_capped: bool  # the budget set the most leaves
    chances: np.ndarray  # for each class: of a row of weight 1 to be drawn, where the mean over all rows is 1
    worth: np.ndarray  # for each class: a rare one is drawn more often, so it counts for less in a leaf
    shares: np.ndarray  # of each class in the table's weight

    def rows_of_samples(self, block: Block) -> list[np.ndarray]:
        """Samples begin at even steps round a circle, so they overlap only once they have covered every row."""
        places, shares = uniform(block.marks["position"], int(self.seeds[0][0])), self._shares(block)
        steps = np.arange(len(self.seeds)) / len(self.seeds)
        return [np.flatnonzero(np.where(places < step, places + 1, places) < step + shares) for step in steps]

    def weights(self, sample: Block) -> np.ndarray:
        """With which a sample stands for the table."""
        return self._chances(sample) / self._shares(sample)

    def bagging(self, sample: Block, weights: np.ndarray) -> Bagging:
        """Bags with as many distinct rows as they would have if they were drawn from the whole table."""
        size, draws = sample.n_rows, self.draws
        if size < self.n_rows:
            distinct = min(_distinct(self.draws, self.n_rows) / size, 1 - math.exp(-_MOST_DRAWS))
            draws = max(1, round(-size * math.log1p(-distinct)))
        return bagging(size, draws, weights if np.ptp(weights) else None, sample.marks.get("group"))

    def _chances(self, block: Block) -> np.ndarray:
        return self.chances[classes_of(block, len(self.chances))] * block.marks.get("weight", 1.0)

    def _shares(self, block: Block) -> np.ndarray:
        """Each row's chance to be in any one sample."""
        chances = self._chances(block)
        return chances > 0 if self.sample_rows == self.n_rows else np.minimum(chances * self.share, 1)

    @property
    def share(self) -> float:
        return self.sample_rows / self.n_rows


def make_plan(
    settings: dict[str, Any], totals: Totals, factors: np.ndarray, width: int, row_bytes: float, budget: Budget
) -> Plan:
    """`factors` are the classes' weights, and `row_bytes` is what a row of a sample takes beside its features."""
    n_rows, n_classes = int(totals.rows.sum()), len(factors) * (len(factors) > 1)
    trees, draws, rules = settle(settings, n_rows, width, n_classes)
    row_bytes += FEATURE_BYTES * width + ROW_BYTES + _THREADS_ALLOWED_FOR * THREAD_BYTES
    wanted, fitting = _distinct(draws, n_rows), int(budget.for_sample / row_bytes)
    size = min(n_rows, fitting, max(int(_BAGS_IN_A_SAMPLE * wanted), _LEAST_SAMPLE))
    if size < min(n_rows, _FEWEST_ROWS):
        raise _too_small(budget, f"a sample of {_FEWEST_ROWS:,} rows with {width:,} features", "use fewer columns")
    if size < n_rows and wanted > (most := _distinct(_MOST_DRAWS * size, size)):
        if not _is_auto(settings["max_samples"]):
            remedy = f'leave max_samples as "auto", or lower it to {int(most):,}'
            raise _too_small(budget, f"trees of max_samples={settings['max_samples']!r}", remedy)
        wanted, trees = most, settle(settings, size, width, n_classes).trees
    leaves = _most_leaves(budget.for_model / trees, wanted, rules.n_outputs)
    if is_capped := leaves < min(
        wanted / rules.min_leaf, rules.max_leaves or math.inf, 2.0 ** min(rules.max_depth, 40)
    ):
        if leaves < _FEWEST_LEAVES:
            raise _too_small(budget, f"{trees:,} trees", "lower n_estimators")
        rules = rules._replace(max_leaves=leaves)
    samples = min(max(math.ceil(n_rows / size), _FEWEST_SAMPLES), math.ceil(trees / _TREES_A_SAMPLE))
    seeds = np.array_split(tree_seeds(settings["random_state"], trees), samples)
    boosts = boosts_for(totals.rows, totals.weights * factors, min(draws, size), _RARE_DRAWS)
    chances = factors * boosts * n_rows / (totals.weights * factors * boosts).sum()
    shares = totals.weights * factors / (totals.weights * factors).sum()
    return Plan(n_rows, size, int(size * row_bytes), seeds, draws, rules, is_capped, chances, 1 / boosts, shares)


def _distinct(draws: float, n_rows: int) -> float:
    return -n_rows * math.expm1(-draws / n_rows)


def _most_leaves(room: float, rows: float, n_outputs: int) -> int:
    """A leaf has an entry for each class in it, and a tree no more entries than rows."""
    return int(max((room - _ENTRY_BYTES * rows) / _LEAF_BYTES, room / (_LEAF_BYTES + _ENTRY_BYTES * n_outputs)))


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _too_small(budget: Budget, what: str, remedy: str) -> TablewoodError:
    return TablewoodError(
        f"A memory budget of {budget} is too small for {what}. Raise memory= / --memory, or {remedy}."
    )
