"""Whether the values of one column mark out classes.

Each way of marking out gives, for every class, a region: the set of the column's values that stand for the class.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from tablewood.diagnose.fields import Field, percent
from tablewood.diagnose.leaks.clue import Clue, Grade, Mechanism, beats_chance
from tablewood.diagnose.leaks.sample import Sample
from tablewood.table.parsing.words import show

_NEARLY_EXACT = 0.08  # mistakes, for each row on the smaller side
_TOO_GOOD = 0.22
_FEW_WRONG = 0.035  # of each class, in a copy of the target
_PURE = 0.98
_MOST_CODES = 32  # up to here, numbers may be codes in no order
_MOST_CELLS = 50_000  # values x classes


class _Regions(NamedTuple):
    way: str  # "gaps", "unusual", "range" or "levels"
    inside: np.ndarray  # bool, of shape (values, classes)
    hits: np.ndarray  # by class, weighted
    false_alarms: np.ndarray
    cost: float  # the log of the number of regions that were on offer


def gives_classes(field: Field, sample: Sample, tries: int, subject: str = "") -> Clue | None:
    """`subject` names the field in the message, if it is not a column."""
    rows = sample.witnesses(field)
    codes, size = field.codes, len(field.distinct)
    if field.kind != "levels" and size * sample.n_classes > _MOST_CELLS:
        size = max(_MOST_CELLS // sample.n_classes, sample.n_classes)
        codes = field.bins(size)
    cells = codes[rows] * sample.n_classes + sample.classes[rows]
    counts = np.bincount(cells, minlength=(size + 1) * sample.n_classes).reshape(size + 1, -1)
    subject = subject or show([field.name])
    clues = [_Marks(field, sample, codes, counts, tries, subject).clue()]
    if 0.02 < counts[-1].sum() / len(rows) < 0.8:
        counts = np.vstack([counts[:-1], np.zeros_like(counts[-1])])
        clues.append(_Marks(field, sample, codes, counts, tries, f"{subject}, where it is filled in,").whole_target())
    return max(filter(None, clues), key=lambda clue: clue.grade, default=None)


class _Marks:
    def __init__(
        self, field: Field, sample: Sample, codes: np.ndarray, counts: np.ndarray, tries: int, subject: str
    ) -> None:
        self.field, self.sample, self.codes, self.counts = field, sample, codes, counts
        self.tries, self.subject = tries * sample.n_classes, subject
        self.rows, self.own = counts.sum(axis=1), counts * sample.weights
        self.others = self.own.sum(axis=1, keepdims=True) - self.own
        self.sizes, self.total = self.own.sum(axis=0), self.own.sum()
        self.smaller = np.minimum(self.sizes, self.total - self.sizes).clip(1e-9)
        self.regions = list(self._all_regions())
        mistakes = np.array([self.sizes - one.hits + one.false_alarms for one in self.regions])
        # Of ways that do about equally well, the simplest names the mechanism.
        self.chosen = (mistakes <= 1.2 * mistakes.min(axis=0) + 0.002 * self.smaller).argmax(axis=0)
        self.mistakes = mistakes[self.chosen, np.arange(len(self.sizes))].clip(0)

    def clue(self) -> Clue | None:
        clues = filter(None, [self.whole_target(), self._some_classes(), self._part_of_a_class()])
        return max(clues, key=lambda clue: clue.grade, default=None)

    def whole_target(self) -> Clue | None:
        asked = np.flatnonzero(self.sizes)
        if len(asked) < 2:
            return None
        if len(asked) == 2:
            asked = asked[[np.lexsort((self.sizes[asked], self.chosen[asked], self.mistakes[asked].round()))[0]]]
        mistakes, smaller = self.mistakes[asked].sum(), self.smaller[asked].sum()
        unexplained = mistakes / smaller
        if unexplained > 0.3 or not self._is_real([(self.regions[self.chosen[code]], code) for code in asked]):
            return None
        ways = {self.regions[self.chosen[code]].way for code in asked}
        is_recoded = ways == {"gaps"} or np.count_nonzero(self.rows) <= self.sample.n_classes
        wrong = mistakes / self.total / min(len(asked), 2)
        if is_recoded and unexplained <= 0.02:
            grade = Grade.CERTAIN
        elif self._is_nearly_exact(mistakes, smaller, "range" in ways) or (is_recoded and self._has_few_wrong(asked)):
            grade = Grade.STRONG
        elif unexplained <= _TOO_GOOD:
            grade = Grade.WEAK
        else:
            return None
        verb = "Whether {} is empty gives" if ways == {"gaps"} else "{} gives"
        message = f"{verb.format(self.subject)} {show([self.sample.target.name])} in {percent(1 - wrong)} of rows"
        if len(asked) == 1:
            message += f": {self._rule(self.regions[self.chosen[asked[0]]], asked[0])}"
        return self._clue(ways, grade, unexplained, message + ".")

    def _some_classes(self) -> Clue | None:
        shares = (self.mistakes + 0.5) / self.smaller
        near = np.flatnonzero(shares <= _NEARLY_EXACT * 0.6) if self.sample.n_classes > 2 else ()
        given = [int(code) for code in near if self._is_real([(self.regions[self.chosen[code]], code)])]
        if not given:
            return None
        first = min(given, key=lambda code: self.chosen[code])
        regions = self.regions[self.chosen[first]]
        labels = show([self.sample.target.labels[code] for code in given])
        message = f"{self.subject} gives away {labels} in {show([self.sample.target.name])}: "
        unexplained = self.mistakes[given].sum() / self.smaller[given].sum()
        return self._clue({regions.way}, Grade.STRONG, unexplained, f"{message}{self._rule(regions, first)}.", given)

    def _part_of_a_class(self) -> Clue | None:
        """A value that is entered only after the event, though not always."""
        regions = [one for one in self.regions if one.way in ("gaps", "unusual")]
        if self.field.kind == "levels" and len(self.counts) <= _MOST_CODES:
            pure = (self.own >= _PURE * (self.own + self.others)) & (self.counts >= 10)
            regions.append(self._regions("levels", pure, len(self.counts) * math.log(2)))
        clues = []
        for one in regions:
            recalls, shares, of_gaps = one.hits / self.sizes.clip(1e-9), self.sizes / self.total, one.way == "gaps"
            sure = (one.hits >= _PURE * (one.hits + one.false_alarms)) & (shares < 0.75)
            for code in np.flatnonzero(sure & (recalls >= (0.1 if of_gaps else 0.3))):
                if self._is_real([(one, code)]):
                    is_leak = recalls[code] >= 0.25 if of_gaps else recalls[code] >= 0.4 and shares[code] <= 0.2
                    is_leak &= one.hits[code] >= (8 if of_gaps else 15)
                    message = (
                        f"{self.subject} gives away {percent(recalls[code])} of the rows of one class of "
                        f"{show([self.sample.target.name])}: {self._rule(one, code)}."
                    )
                    grade, rows = Grade.STRONG if is_leak else Grade.WEAK, one.inside[self.codes, code]
                    clues.append(self._clue({one.way}, grade, 1 - recalls[code], message, [int(code)], rows))
        return max(clues, key=lambda clue: clue.grade, default=None)

    def _clue(
        self,
        ways: set[str],
        grade: Grade,
        unexplained: float,
        message: str,
        classes: list[int] | None = None,
        rows: np.ndarray | None = None,
    ) -> Clue:
        is_order = "range" in ways and self.field.is_id
        mechanism: Mechanism = "missingness" if ways == {"gaps"} else "order" if is_order else "column"
        if is_order and grade == Grade.STRONG:
            grade, message = Grade.CERTAIN, f"{message} It numbers the rows, and they were sorted by the target."
        elif ways == {"levels"} and self.counts.sum() < 20 * (len(self.counts) - 1) > 60 * self.sample.n_classes:
            grade = Grade.WEAK  # dropping it would not help: the other columns know the rows that belong together too
            message += " If each of its values is one person or thing, name it as the group."
        is_measured = "range" in ways and not is_order and self.field.kind == "number"
        name = (self.field.name,)
        return Clue(name, mechanism, grade, float(unexplained), message, tuple(classes or ()), rows, None, is_measured)

    def _all_regions(self) -> Iterator[_Regions]:
        """The simplest first."""
        places, rows = np.arange(len(self.counts))[:, None], self.rows
        gap = np.broadcast_to(places == len(places) - 1, self.counts.shape)
        if rows[-1]:
            yield self._regions("gaps", ~gap, 1)
            yield self._regions("gaps", gap, 1)
        if 2 * rows[:-1].max(initial=0) > rows.sum():
            yield self._regions("unusual", ~gap & (places != rows[:-1].argmax()), 1)
        if self.field.kind == "levels" or len(places) <= max(_MOST_CODES, 2 * self.sample.n_classes):
            yield self._levels()
        if self.field.kind != "levels" or len(places) > _MOST_CODES:
            yield self._best_range(places)

    def _regions(self, way: str, inside: np.ndarray, cost: float) -> _Regions:
        return _Regions(way, inside, (self.own * inside).sum(axis=0), (self.others * inside).sum(axis=0), cost)

    def _levels(self) -> _Regions:
        """Each row is judged by the other rows of its level, so that rare levels earn nothing."""
        lead = self.own - self.others
        hits = (self.own * (lead > self.sample.weights)).sum(axis=0)
        false_alarms = (self.others * ((lead > -1) & (self.own > 0))).sum(axis=0)
        return _Regions("levels", lead > 0, hits, false_alarms, len(lead) * math.log(2))

    def _best_range(self, places: np.ndarray) -> _Regions:
        lead = self.own - self.others
        sums = np.vstack([np.zeros(lead.shape[1]), np.cumsum(lead[:-1], axis=0)])
        ends = (sums - np.minimum.accumulate(sums)).argmax(axis=0)
        starts = np.where(places <= ends, sums, np.inf).argmin(axis=0)
        inside = (places >= starts) & (places < ends)
        inside[-1] = lead[-1] > 0
        return self._regions("range", inside, math.log(len(places)))

    def _is_nearly_exact(self, mistakes: float, smaller: float, by_range: bool) -> bool:
        """The best cut through an honest measurement can be lucky on few rows, but not leave a wide space."""
        if (mistakes + 1.5 * math.sqrt(mistakes) * by_range + 1 + 2 * by_range) / smaller <= _NEARLY_EXACT:
            return True
        if mistakes or not by_range:
            return False
        usable = np.isfinite(self.field.values)
        values, classes = self.field.values[usable], self.sample.classes[usable]
        means = np.bincount(classes, values) / np.bincount(classes).clip(1)
        return bool((values - means[classes]).var() < 0.06 * values.var())

    def _has_few_wrong(self, asked: np.ndarray) -> bool:
        hits = np.array([self.regions[self.chosen[code]].hits[code] for code in asked])
        missed, sizes = (self.sizes[asked] - hits).sum(), self.sizes[asked].sum()
        return missed <= _FEW_WRONG * sizes and self.mistakes[asked].sum() - missed <= _FEW_WRONG * self.total

    def _is_real(self, found: list[tuple[_Regions, int]]) -> bool:
        evidence = []
        for regions, code in found:
            inside, own = regions.inside[:, code], self.counts[:, code]
            sides = [own, self.rows - own]
            table = np.array([[side[inside].sum(), side[~inside].sum()] for side in sides])
            expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
            evidence.append(xlogy(table, table / expected.clip(1e-9)).sum() - regions.cost)
        total = max(*evidence, sum(evidence) / 2)  # the classes' tables share their rows
        return bool(beats_chance(total, self.tries))

    def _rule(self, regions: _Regions, code: int) -> str:
        inside, field = regions.inside[:, code], self.field
        values = np.unique(field.values[inside[self.codes] & field.known])
        if regions.way == "gaps" or not len(values):
            where = "empty" if inside[-1] else "filled in"
        elif regions.way == "unusual" and len(values) > 1:
            where = f"not {field.spell(field.distinct[field.counts[:-1].argmax()])}"
        elif regions.way == "range" and len(values) > 1:
            where = f"from {field.spell(values[0])} to {field.spell(values[-1])}"
        else:
            where = " or ".join(map(field.spell, values[:3])) + f" or {len(values) - 3:,} more" * (len(values) > 3)
        return f"it is {where}{' or empty' * bool(inside[-1] and len(values))} for {self.sample.target.spell(code)}"
