"""Telling leaks from honest columns, by what a forest can do without them."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from tablewood.diagnose.fields import Field
from tablewood.diagnose.leaks.amounts import rank_misses, unexplained_share
from tablewood.diagnose.leaks.clue import Clue, Grade, involved
from tablewood.diagnose.leaks.sample import Sample
from tablewood.diagnose.scout import Scout
from tablewood.explain import intervals
from tablewood.explain.scored import Scored
from tablewood.models.metrics import Metric
from tablewood.notices import quietly
from tablewood.table.schema import learn_schema

_SURE = 3.5  # standard errors
_FAINT = 0.06  # a correlation with the target that is of no use
_A_REAL_TABLE = 5  # columns; one of fewer has been chosen for how well it separates
_FALSE_ALARMS = 0.002
_LEAST_CHANCE = 1e-3  # of a class: a few trees often give none at all


class Judge:
    def __init__(self, sample: Sample, metric: Metric, seed: int, threads: int) -> None:
        self.sample, self.metric = sample, metric
        self._logs = metric.name == "rmsle"
        self._scout = Scout(
            np.log1p(sample.target.values) if self._logs else sample.target.values,
            sample.n_classes,
            seed,
            threads,
            sample.groups,
        )
        self._predictions: dict[frozenset[str], np.ndarray] = {}

    def predict(self, without: Iterable[str]) -> np.ndarray:
        """Out of bag. Probabilities are those of the table, where the sample favours rare classes."""
        if (key := frozenset(without)) not in self._predictions:
            found = self._scout.predict(self._matrix(key))
            if self.sample.n_classes:
                found = found * self.sample.weights
                found /= found.sum(axis=1, keepdims=True)
            self._predictions[key] = found
        return self._predictions[key]

    def score(self, without: Iterable[str]) -> float:
        """In the user's metric."""
        predicted = self.predict(without)
        if not self.sample.n_classes:
            return self.metric(self.sample.target.values, np.expm1(predicted) if self._logs else predicted)
        floor = _LEAST_CHANCE * self.sample.weights / self.sample.weights.sum()
        predicted = predicted * (1 - _LEAST_CHANCE) + floor
        return intervals.score(self.metric, Scored(self.sample.classes, predicted, self.sample.row_weights))

    def learns_nothing(self, without: Iterable[str]) -> bool:
        """Whether neither a forest on the other columns, nor any one of them, goes with the target."""
        sample, without = self.sample, frozenset(without)
        truth = (
            sample.classes[:, None] == np.arange(sample.n_classes) if sample.n_classes else sample.target.ranks[:, None]
        )
        truth, faint = truth - truth.mean(axis=0), _FAINT * np.sqrt(len(sample))
        others = [one for one in sample.fields if one.name not in without and not one.is_id]
        if others:
            ranks = np.nan_to_num(np.array([one.ranks[sample.firsts] for one in others]) - 0.5)
            centred = truth[sample.firsts] - truth[sample.firsts].mean(axis=0)
            by_chance = np.outer(ranks.std(axis=1), np.linalg.norm(centred, axis=0))
            least = max(faint, -ndtri(_FALSE_ALARMS / 2 / by_chance.size))
            if (np.abs(ranks @ centred) > least * by_chance + 1e-9).any():
                return False
        predicted = self.predict(without)
        predicted = predicted if sample.n_classes else Field("", "number", predicted).ranks[:, None]
        predicted = predicted - predicted.mean(axis=0)
        by_chance = np.sqrt(((predicted.T @ predicted) * (truth.T @ truth)).sum() / len(sample))
        return bool((predicted * truth).sum() <= max(faint, _SURE) * by_chance + 1e-9)

    def is_matched(self, clue: Clue, without: set[str], times: float = 3.5) -> bool:
        """Whether the other columns make at most so many `times` its mistakes: then the table is simply easy."""
        predicted = self.predict(without)
        if not self.sample.n_classes:
            ranks = self.sample.target.ranks
            return unexplained_share(rank_misses(predicted, ranks), ranks) < times * clue.unexplained
        if clue.rows is not None:
            return bool(predicted[clue.rows, clue.classes[0]].mean() > 0.8)
        mistakes, smaller = self._mistakes(predicted, clue)
        least = 0.2 if clue.classes and clue.is_measured else 0
        share = min(times * clue.unexplained, 0.5)  # to miss half of the smaller side is not to find it easy
        return mistakes < max(share * smaller + 3, least * smaller)

    def is_one_part_of_a_rule(self, clue: Clue, without: set[str]) -> bool:
        """Whether the other columns explain what it gets wrong. They cannot explain the slips of a leak."""
        if clue.unexplained == 0 or clue.mechanism == "missingness":
            return False
        if self.sample.n_classes:
            mistakes, smaller = self._mistakes(self.predict(without - set(clue.columns)), clue)
            own = clue.unexplained * smaller
            return own >= 4 and mistakes <= 0.35 * own
        if clue.residuals is None or not self.learns_nothing(without):
            return False
        predicted = self._scout._replace(values=clue.residuals).predict(self._matrix(frozenset(without)))
        return bool(np.square(predicted - clue.residuals).mean() < 0.8 * clue.residuals.var())

    def leaks_among(self, clues: list[Clue], kept: set[str]) -> tuple[list[Clue], list[Clue]]:
        """The leaks, and the clues that stay as suspects. Each one that is cleared strengthens the other columns.

        `kept` are leaks that the user keeps. That they do as well clears no other.
        """
        accused, suspects = list(clues), list[Clue]()
        while True:
            without = {name for clue in accused for name in clue.columns}
            doubted = [clue for clue in accused if clue.grade < Grade.CERTAIN]
            cleared = [clue for clue in doubted if self.is_matched(clue, without | kept)]
            if not cleared:
                cleared = [clue for clue in doubted if self._may_be_honest(clue, doubted, without)]
                cleared = cleared or [clue for clue in doubted[:4] if self.is_one_part_of_a_rule(clue, without)]
                suspects += cleared
            if not cleared:
                return accused, suspects
            accused = [clue for clue in accused if clue not in cleared]

    def _may_be_honest(self, clue: Clue, doubted: list[Clue], without: set[str]) -> bool:
        """Measurements may well separate classes, and the only thing to learn from may well be precise."""
        if (
            clue.is_measured
            and len(involved([clue])) == 1
            and (sum(other.is_measured for other in doubted) > 1 or len(self.sample.fields) < _A_REAL_TABLE)
        ):
            return True
        if not self.learns_nothing(without | involved(doubted)):
            return False
        if self.sample.n_classes:
            return (clue.is_measured and len(involved([clue])) > 1) or (
                bool(clue.classes) and clue.mechanism != "missingness"
            )
        return clue.unexplained > (1e-4 if clue.formula else 0.003)

    def _mistakes(self, predicted: np.ndarray, clue: Clue) -> tuple[float, float]:
        """Over the clue's classes, each against the rest; and the rows on their smaller sides."""
        codes = list(clue.classes or range(self.sample.n_classes == 2, self.sample.n_classes))
        truth, weights = self.sample.classes[:, None] == codes, self.sample.row_weights
        sizes = weights @ truth
        wrong = weights @ (truth != (predicted[:, codes] > 0.5))
        return float(wrong.sum()), float(np.minimum(sizes, weights.sum() - sizes).sum())

    @cached_property
    def _encoded(self) -> tuple[np.ndarray, list[tuple[str, ...]]]:
        with quietly():
            schema, matrix = learn_schema(self.sample.table, self._scout.values, n_classes=self.sample.n_classes)
        return matrix, list(schema.feature_sources)

    def _matrix(self, without: frozenset[str]) -> np.ndarray:
        matrix, sources = self._encoded
        return matrix[:, np.array([without.isdisjoint(names) for names in sources], bool)]
