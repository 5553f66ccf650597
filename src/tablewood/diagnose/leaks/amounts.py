"""Whether one column gives an amount. Ranks are compared, so any rising or falling map of the target is found."""

import math

import numpy as np

from tablewood.diagnose.fields import Field
from tablewood.diagnose.leaks.clue import Clue, Grade, Mechanism, beats_chance
from tablewood.diagnose.leaks.sample import Sample
from tablewood.explain.wording import percent
from tablewood.table.parsing.words import show

NEARLY_EXACT = 0.012  # of the variance: noise of about a tenth of the target's spread
_TOO_GOOD = 0.06
_WRONG_ROWS = 0.04  # the share of the rows that may be anything
_MOST_BANDS = 30
_FEWEST_ROWS = 10


def gives_amount(field: Field, sample: Sample, tries: int, subject: str = "") -> Clue | None:
    """`subject` names the field in the message, if it is not a column."""
    subject, rows, target = subject or show([field.name]), sample.witnesses(field), sample.target
    is_whole = len(rows) == len(sample)
    if not is_whole:
        field, target = field.take(rows), target.take(rows)
    clues = [_bands(field, target, tries, subject)]
    if field.known.mean() >= 0.1 and len(field.distinct) > 1:
        search = _lookup if field.kind == "levels" and not field.is_id else _monotone
        clues.append(search(field, target, tries, subject, is_whole))
    if field.kind == "number" and 0.05 < field.counts[:-1].max(initial=0) / len(rows) < 0.9:
        clues.append(_but_for_its_default(field, target, tries, subject))
    return max(filter(None, clues), key=lambda clue: clue.grade, default=None)


def rank_misses(values: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Each row's rank in the target, less the rank that it would have if the target rose with `values`."""
    order = np.argsort(values, kind="stable")
    starts = np.flatnonzero(np.append(True, values[order][1:] != values[order][:-1]))
    sizes = np.diff(np.append(starts, len(values)))
    expected = np.empty(len(values))
    expected[order] = np.repeat(np.add.reduceat(np.sort(ranks), starts) / sizes, sizes)
    return ranks - expected


def unexplained_share(misses: np.ndarray, ranks: np.ndarray) -> float:
    """Of the variance, leaving out a few wrong rows: few among those that lack the commonest value."""
    if (spread := ranks.var()) < 1e-12:
        return 1.0
    kept = len(ranks) - int(_WRONG_ROWS * _uncommon_rows(ranks))
    return float(np.partition(np.square(misses), kept - 1)[:kept].mean() / spread)


def _uncommon_rows(ranks: np.ndarray) -> int:
    return len(ranks) - int((ranks == np.median(ranks)).sum())


def _grade(unexplained: float, ranks: np.ndarray, tries: int) -> Grade | None:
    rows = min(len(ranks), 2 * _uncommon_rows(ranks))
    if rows < _FEWEST_ROWS or unexplained > _TOO_GOOD:
        return None
    if not beats_chance(-rows / 2 * math.log(max(unexplained, rows**-1.0)), tries):
        return None
    # On few rows, an honest column now and then puts nearly all of them in order.
    return Grade.STRONG if unexplained * math.exp(6 / math.sqrt(rows)) + 4 / rows**2.5 <= NEARLY_EXACT else Grade.WEAK


def _monotone(field: Field, target: Field, tries: int, subject: str, is_whole: bool, known: str = "") -> Clue | None:
    own, ranks = field.ranks[field.known], target.ranks[field.known]
    together = float(np.dot(own - own.mean(), ranks - ranks.mean()))
    if together**2 <= 0.5 * len(own) ** 2 * own.var() * ranks.var():
        return None
    misses = rank_misses(own * np.sign(together), ranks)
    unexplained = unexplained_share(misses, ranks)
    if (grade := _grade(unexplained, ranks, tries)) is None:
        return None
    mechanism: Mechanism = "order" if field.is_id and len(field.distinct) == len(own) else "column"
    if (field.kind == "date" or mechanism == "order") and unexplained > NEARLY_EXACT / 100:
        grade = Grade.WEAK  # a steady trend, more likely than a sorted table
    elif grade == Grade.STRONG and unexplained < 1e-6 and len(own) >= 50:
        grade = Grade.CERTAIN
    where = f", where it is {known or field.filled}," if field.known.mean() < 0.98 else ""
    message = (
        f"{subject}{where} {'rises' if together > 0 else 'falls'} with {show([target.name])} "
        + ("exactly" if unexplained < 1e-6 else f"so closely that it explains {percent(1 - unexplained)} of its order")
        + _factor(field, target)
    )
    message += ". It numbers the rows, and they were sorted by the target." if mechanism == "order" and grade else "."
    residuals = np.zeros(len(field.values))
    residuals[field.known] = misses
    return Clue((field.name,), mechanism, grade, unexplained, message, residuals=residuals if is_whole else None)


def _but_for_its_default(field: Field, target: Field, tries: int, subject: str) -> Clue | None:
    """A copy in some rows, with 0 or some such in the others."""
    if len(field.distinct) < 2 * _FEWEST_ROWS:
        return None
    default = field.distinct[field.counts[:-1].argmax()]
    rest = Field(field.name, "number", np.where(field.values == default, np.nan, field.values))
    clue = _monotone(rest, target, tries, subject, False, f"not {field.spell(default)}")
    return clue if clue is not None and clue.unexplained < 1e-4 else None


def _factor(field: Field, target: Field) -> str:
    usable = field.known & (target.values != 0) & np.isfinite(field.values)
    if field.kind != "number" or not usable.any():
        return ""
    low, middle, high = np.quantile(field.values[usable] / target.values[usable], [0.1, 0.5, 0.9])
    if high - low > 0.01 * abs(middle):
        return ""
    return ": they are equal" if abs(middle - 1) < 1e-4 else f": it is {middle:.3g} times as much"


def _lookup(field: Field, target: Field, tries: int, subject: str, is_whole: bool) -> Clue | None:
    """Each row is judged by the other rows of its level. Only an exact match is more than a price list."""
    codes, ranks = field.codes[field.known], target.ranks[field.known]
    others = field.counts[codes] - 1
    means = np.where(others > 0, (np.bincount(codes, ranks)[codes] - ranks) / others.clip(1), ranks.mean())
    unexplained = unexplained_share(ranks - means, ranks)
    if (grade := _grade(unexplained, ranks, tries)) is None:
        return None
    if unexplained > 1e-4 or len(field.distinct) > 1.1 * len(target.distinct) or others.mean() < 20:
        grade = Grade.WEAK
    message = f"The level of {subject} explains {percent(1 - unexplained)} of the order of {show([target.name])}."
    return Clue((field.name,), "column", grade, unexplained, message)


def _bands(field: Field, target: Field, tries: int, subject: str) -> Clue | None:
    """Levels that were cut from the target, as "cheap" and "dear" are from a price."""
    has_gaps = field.counts[-1] > 0
    ways = [(field.known.astype(np.intp), target.ranks, target.values, True)] if has_gaps else []
    if 1 < len(field.distinct) <= _MOST_BANDS:
        ways.append((field.codes[field.known], target.ranks[field.known], target.values[field.known], False))
    for codes, ranks, values, of_gaps in ways:
        if not (counts := np.bincount(codes)).all():
            continue
        means = np.bincount(codes, ranks) / counts
        order, smaller = np.argsort(means), len(codes) - counts.max()
        shares = counts / len(codes)
        if smaller < 2 * _FEWEST_ROWS or np.dot(shares, (means - ranks.mean()) ** 2) < 0.85 * (1 - sum(shares**3)) / 12:
            continue
        ascending, ends = np.sort(values), np.cumsum(counts[order])
        place = np.argsort(order)[codes]
        wrong = int(((values < ascending[(ends - counts[order])[place]]) | (values > ascending[ends[place] - 1])).sum())
        evidence = -np.dot(counts, np.log(shares))
        if wrong <= 0.04 * smaller and beats_chance(evidence / 2, tries) and cuts_through(ascending, ends):
            cuts = ", ".join(target.spell(ascending[end]) for end in ends[:-1][:3]) + " and so on" * (len(ends) > 4)
            what = f"Whether {subject} is {field.gap}" if of_gaps else subject
            message = f"{what} only says in which band {show([target.name])} lies, with cuts at {cuts}."
            return Clue(
                (field.name,), "missingness" if of_gaps else "column", Grade.CERTAIN, wrong / int(smaller), message
            )
    return None


def cuts_through(ascending: np.ndarray, ends: np.ndarray) -> bool:
    """Whether rows are as dense at most cuts as beside them. Honest groups that do not overlap thin out in between."""
    sizes, sharp = np.diff(ends, prepend=0), []
    for cut, below, above in zip(ends[:-1], sizes[:-1], sizes[1:], strict=True):
        if (step := min(below, above) // 5) >= 2:
            first, low, high, last = ascending[[cut - 3 * step, cut - step, cut + step - 1, cut + 3 * step - 1]]
            sharp.append(
                first < low and high < last and high - low <= 1.75 * math.sqrt(low - first) * math.sqrt(last - high)
            )
    return 2 * sum(sharp) > len(sharp)
