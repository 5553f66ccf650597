"""Targets that are a sum of columns, or through logarithms a product; and classes that are cut from a sum.

Only parts of equal weight count. A weighted sum is what an honest table without noise looks like.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tablewood.diagnose.fields import Field
from tablewood.diagnose.leaks.amounts import rank_misses, unexplained_share
from tablewood.diagnose.leaks.classes import gives_classes
from tablewood.diagnose.leaks.clue import Clue, Grade, Mechanism
from tablewood.diagnose.leaks.sample import Sample
from tablewood.diagnose.leaks.terms import NEARLY_EXACT, find_terms, separating_terms
from tablewood.explain.wording import percent
from tablewood.table.parsing.words import show

_MOST_ROWS = 2_000
_LARGEST_LOG = 30
_SHARP = 0.02  # mistakes of a sum that gives classes, for each row on the smaller side


class _Formula(NamedTuple):
    parts: list[Field]
    signs: np.ndarray
    is_product: bool = False

    def __str__(self) -> str:
        marks = "*/" if self.is_product else "+-"
        terms = sorted(zip(self.signs < 0, self.parts, strict=True), key=lambda term: term[0])
        text = " ".join(f"{marks[int(is_below)]} {part.name}" for is_below, part in terms)
        return "1 " * self.is_product + text if terms[0][0] else text[2:]

    def values(self) -> np.ndarray:
        columns = np.array([part.values for part in self.parts])
        return (
            np.prod(columns ** self.signs[:, None], axis=0) if self.is_product else self.signs @ np.nan_to_num(columns)
        )

    def clue(self, unexplained: float, message: str, sample: Sample) -> Clue:
        mechanisms: tuple[Mechanism, Mechanism] = ("product", "ratio") if self.is_product else ("sum", "difference")
        culprits = tuple(part.name for part in self._culprits(sample))
        partners = tuple(part.name for part in self.parts if part.name not in culprits)
        mechanism = mechanisms[int(self.signs.min() < 0)]
        return Clue(culprits, mechanism, Grade.STRONG, unexplained, message, partners=partners, formula=str(self))

    def _culprits(self, sample: Sample) -> list[Field]:
        """The parts that were likely worked out from the target: a balance, a rate, a gross amount, or its shares."""
        balances = [part for part in self.parts if part.distinct[0] < 0]
        above = [part for part, sign in zip(self.parts, self.signs, strict=True) if sign > 0] or self.parts
        if len(balances) == 1 and sample.target.distinct[0] >= 0:
            return balances
        if self.is_product or len(above) < len(self.parts):
            return [max(self.parts, key=lambda part: (_decimals(part), part in above, len(part.distinct)))]
        return [part for part in self.parts if abs(sample.association(part)) > 3] or self.parts


def formula_clue(fields: Sequence[Field], sample: Sample) -> Clue | None:
    numbers, matrix, rows = _numbers(fields, sample)
    if len(numbers) < 2 or len(sample.target.distinct) < 5:
        return None
    with np.errstate(all="ignore"):
        for terms, total, is_product in _scales(matrix, sample.target.values[rows]):
            usable = np.isfinite(total)
            terms = np.where(np.isfinite(terms), terms, np.nan)[usable]
            if usable.sum() >= 15 and (found := find_terms(terms, total[usable], is_product)):
                places, signs, unexplained = found
                formula = _Formula([numbers[at] for at in sorted(places)], signs[np.argsort(places)], is_product)
                return _amount_clue(formula, unexplained, sample)
    return None


def passing_mark_clue(fields: Sequence[Field], sample: Sample, singles: Sequence[Clue]) -> Clue | None:
    """Two classes on either side of a cut through a sum, which does far better than any of its parts in `singles`."""
    numbers, matrix, rows = _numbers([one for one in fields if len(one.distinct) > 5], sample)
    if len(numbers) < 2 or sample.n_classes != 2:
        return None
    with np.errstate(all="ignore"):
        found = separating_terms(np.where(np.isfinite(matrix), matrix, 0), sample.target.values[rows])
    if found is None or found[1].min() != found[1].max():  # a difference is a comparison
        return None
    formula = _Formula([numbers[at] for at in sorted(found[0])], np.ones(len(found[0])))
    clue = gives_classes(Field("", "number", formula.values()), sample, len(numbers) ** 2, str(formula))
    if clue is None or clue.grade == Grade.WEAK or clue.classes or clue.unexplained > _SHARP:
        return None
    names = {part.name for part in formula.parts}
    if any(one.unexplained <= 3 * clue.unexplained for one in singles if one.columns[0] in names):
        return None
    return replace(formula.clue(clue.unexplained, clue.message, sample), is_measured=True)


def _numbers(fields: Sequence[Field], sample: Sample) -> tuple[list[Field], np.ndarray, np.ndarray]:
    numbers = [one for one in fields if one.kind == "number" and len(one.distinct)]
    rows = np.arange(0, len(sample), len(sample) // _MOST_ROWS + 1)
    return numbers, np.array([one.values[rows] for one in numbers]).T, rows


def _scales(matrix: np.ndarray, target: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, bool]]:
    yield matrix, target, False
    yield np.log(np.abs(matrix)), np.log(np.abs(target)), True
    if np.abs(target).max() < _LARGEST_LOG and np.ptp(target) > 1:  # it may be the logarithm of a sum or a product
        yield matrix, np.exp(target), False
        yield np.log(np.abs(matrix)), target, True


def _amount_clue(formula: _Formula, unexplained: float, sample: Sample) -> Clue:
    amounts, known = sample.target.values, np.isfinite(values := formula.values())
    misses = np.abs(values - amounts)[known]
    is_equal, right = np.median(misses) <= 0.1 * amounts.std(), float((misses <= 0.01 * amounts.std()).mean())
    closely = f" in {percent(right)} of rows" if is_equal and right < 1 else ""
    closely = closely if unexplained < 1e-6 else f", which explains {percent(1 - unexplained)} of it"
    message = f"{show([sample.target.name])} {'is' if is_equal else 'is in step with'} {formula}{closely}."
    ranks = sample.target.ranks[known]
    in_ranks = min(unexplained_share(rank_misses(values[known], ranks), ranks), NEARLY_EXACT)
    return formula.clue(max(unexplained, in_ranks), message, sample)


def _decimals(field: Field) -> int:
    values = field.distinct[np.isfinite(field.distinct)]
    return next((places for places in range(6) if np.allclose(values, values.round(places), 1e-12, 1e-9)), 6)
