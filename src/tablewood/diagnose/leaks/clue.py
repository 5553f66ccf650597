"""What a search reports: some columns seem to give the answer."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np

Mechanism = Literal["column", "sum", "difference", "product", "ratio", "dates", "comparison", "missingness", "order"]
_ODDS_AGAINST_CHANCE = 3_000


class Grade(IntEnum):
    WEAK = 0  # at most a suspect
    STRONG = 1  # a leak, unless the other columns do nearly as well
    CERTAIN = 2  # the target under another name, whatever the other columns can do


@dataclass(frozen=True, eq=False)
class Clue:
    columns: tuple[str, ...]  # those to drop
    mechanism: Mechanism
    grade: Grade
    unexplained: float  # of the target: 0 where it is exact, 1 for a constant
    message: str
    classes: tuple[int, ...] = ()  # those that it gives, if not the whole target
    rows: np.ndarray | None = None  # those that it gives, if it is sure of only some rows of its class
    residuals: np.ndarray | None = None  # amounts: what it gets wrong, in ranks
    is_measured: bool = False  # classes: by a range of a measurement, as an honest column might do it
    partners: tuple[str, ...] = ()  # take part, and stay
    formula: str = ""


def involved(clues: Iterable[Clue]) -> set[str]:
    """A partner counts too: half of a rule is not something else to learn from."""
    return {name for clue in clues for name in (*clue.columns, *clue.partners)}


def beats_chance(evidence: float | np.ndarray, tries: float) -> bool | np.ndarray:
    """`evidence` is the log of a likelihood ratio, and the best of so many tries."""
    return evidence > math.log(max(tries, 1) * _ODDS_AGAINST_CHANCE)
