"""Whether one column gives the classes: all of them, some, or a part of one."""

import math

import numpy as np

from tablewood.diagnose.fields import Field
from tablewood.diagnose.leaks.amounts import cuts_through
from tablewood.diagnose.leaks.clue import Clue, Grade, Mechanism
from tablewood.diagnose.leaks.regions import MOST_CODES, Regions, Tally
from tablewood.diagnose.leaks.sample import Sample
from tablewood.explain.wording import percent
from tablewood.table.parsing.words import show

_NEARLY_EXACT = 0.08  # mistakes, for each row on the smaller side
_TOO_GOOD = 0.22
_FEW_WRONG = 0.035  # of each class, in a copy of the target
_PURE = 0.98
_MOST_CELLS = 50_000  # values x classes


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
        clues.append(
            _Marks(field, sample, codes, counts, tries, f"{subject}, where it is {field.filled},").whole_target()
        )
    return max(filter(None, clues), key=lambda clue: clue.grade, default=None)


class _Marks(Tally):
    def __init__(
        self, field: Field, sample: Sample, codes: np.ndarray, counts: np.ndarray, tries: int, subject: str
    ) -> None:
        super().__init__(counts, sample.weights, field.kind == "levels")
        self.field, self.sample, self.codes, self.tries, self.subject = field, sample, codes, tries, subject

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
        if unexplained > 0.3 or not self.is_real([(self.best(code), code) for code in asked.tolist()], self.tries):
            return None
        ways = {self.best(code).way for code in asked.tolist()}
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
        subject = f"Whether {self.subject} is {self.field.gap}" if ways == {"gaps"} else self.subject
        message = f"{subject} gives {show([self.sample.target.name])} in {percent(1 - wrong)} of rows"
        if len(asked) == 1:
            message += f": {self._rule(self.best(asked[0]), asked[0])}"
        return self._clue(ways, grade, unexplained, message + ".")

    def _some_classes(self) -> Clue | None:
        shares = (self.mistakes + 0.5) / self.smaller
        near = np.flatnonzero(shares <= _NEARLY_EXACT * 0.6).tolist() if self.sample.n_classes > 2 else ()
        given = [code for code in near if self.is_real([(self.best(code), code)], self.tries)]
        if not given:
            return None
        first = min(given, key=lambda code: self.chosen[code])
        regions = self.best(first)
        labels = show([self.sample.target.labels[code] for code in given])
        message = f"{self.subject} gives away {labels} in {show([self.sample.target.name])}: "
        unexplained = self.mistakes[given].sum() / self.smaller[given].sum()
        return self._clue({regions.way}, Grade.STRONG, unexplained, f"{message}{self._rule(regions, first)}.", given)

    def _part_of_a_class(self) -> Clue | None:
        """A value that is entered only after the event, though not always."""
        regions = [one for one in self.regions if one.way in ("gaps", "unusual")]
        if self.field.kind == "levels" and len(self.counts) <= MOST_CODES:
            pure = (self.own >= _PURE * (self.own + self.others)) & (self.counts >= 10)
            regions.append(self.measure("levels", pure, len(self.counts) * math.log(2)))
        clues = []
        for one in regions:
            recalls, shares, of_gaps = one.hits / self.sizes.clip(1e-9), self.sizes / self.total, one.way == "gaps"
            sure = (one.hits >= _PURE * (one.hits + one.false_alarms)) & (shares < 0.75)
            for code in np.flatnonzero(sure & (recalls >= (0.1 if of_gaps else 0.3))).tolist():
                if self.is_real([(one, code)], self.tries):
                    is_leak = recalls[code] >= 0.25 if of_gaps else recalls[code] >= 0.4 and shares[code] <= 0.2
                    is_leak &= one.hits[code] >= (8 if of_gaps else 15)
                    message = (
                        f"{self.subject} gives away {percent(recalls[code])} of the rows of one class of "
                        f"{show([self.sample.target.name])}: {self._rule(one, code)}."
                    )
                    grade, rows = Grade.STRONG if is_leak else Grade.WEAK, one.inside[self.codes, code]
                    clues.append(self._clue({one.way}, grade, 1 - recalls[code], message, [code], rows))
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
        is_measured = "range" in ways and not is_order and self.field.kind == "number" and not self._looks_made()
        name = (self.field.name,)
        return Clue(name, mechanism, grade, float(unexplained), message, tuple(classes or ()), rows, None, is_measured)

    def _is_nearly_exact(self, mistakes: float, smaller: float, by_range: bool) -> bool:
        """The best cut through an honest measurement can be lucky on few rows, but not leave a wide space."""
        if (mistakes + 1.5 * math.sqrt(mistakes) * by_range + 1 + 2 * by_range) / smaller <= _NEARLY_EXACT:
            return True
        return not mistakes and by_range and _spread_within(self.field, self.sample)[0] < 0.06

    def _looks_made(self) -> bool:
        """Whether the classes were cut from the column, or it is their code with a little noise."""
        share, spread, means, sizes = _spread_within(self.field, self.sample)
        if share < 0.012 or (spread < 0.35 and share < 0.3 and np.abs(means - means.round()).max() < 0.1):
            return True
        ascending = np.sort(self.field.values[np.isfinite(self.field.values)])
        return self.mistakes.max() <= 0.02 * self.smaller.min() and cuts_through(
            ascending, sizes[means.argsort()].cumsum()
        )

    def _has_few_wrong(self, asked: np.ndarray) -> bool:
        hits = np.array([self.best(code).hits[code] for code in asked])
        missed, sizes = (self.sizes[asked] - hits).sum(), self.sizes[asked].sum()
        return missed <= _FEW_WRONG * sizes and self.mistakes[asked].sum() - missed <= _FEW_WRONG * self.total

    def _rule(self, regions: Regions, code: int) -> str:
        inside, field = regions.inside[:, code], self.field
        values = np.unique(field.values[inside[self.codes] & field.known])
        if regions.way == "gaps" or not len(values):
            where = field.gap if inside[-1] else field.filled
        elif regions.way == "unusual" and len(values) > 1:
            where = f"not {field.spell(field.distinct[field.counts[:-1].argmax()])}"
        elif regions.way == "range" and len(values) > 1:
            where = f"from {field.spell(values[0])} to {field.spell(values[-1])}"
        else:
            where = " or ".join(map(field.spell, values[:3])) + f" or {len(values) - 3:,} more" * (len(values) > 3)
        where += f" or {field.gap}" * bool(inside[-1] and len(values))
        return f"it is {where} for {self.sample.target.spell(code)}"


def _spread_within(field: Field, sample: Sample) -> tuple[float, float, np.ndarray, np.ndarray]:
    """The share of the variance that lies within classes and its root; and each class's mean and rows."""
    usable = np.isfinite(field.values)
    if not usable.any():
        return 1.0, 0.0, np.zeros(1), np.zeros(1, np.intp)
    unit, classes = (
        np.abs(field.values[usable]).max(initial=1e-300),
        np.unique(sample.classes[usable], return_inverse=True)[1],
    )
    values, sizes = field.values[usable] / unit, np.bincount(classes)
    means = np.bincount(classes, values) / sizes
    within = (values - means[classes]).var()
    return within / max(values.var(), 1e-300), math.sqrt(within) * unit, means * unit, sizes
