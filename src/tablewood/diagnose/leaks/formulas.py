"""Amounts that are a sum of columns, or through logarithms a product.

Only parts of equal weight count. A weighted sum is what an honest table without noise looks like.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from tablewood.diagnose.fields import Field, percent
from tablewood.diagnose.leaks.amounts import rank_misses, unexplained_share
from tablewood.diagnose.leaks.clue import Clue, Grade, Mechanism
from tablewood.diagnose.leaks.sample import Sample
from tablewood.table.parsing.words import show

_MOST_TERMS = 12
_MOST_ROWS = 2_000
_NEARLY_EXACT = 0.004
_TRIMMED = 0.05  # the share of the rows that may be wrong


def formula_clue(fields: Sequence[Field], sample: Sample, amounts: np.ndarray) -> Clue | None:
    """`amounts` are the target in its own units."""
    numbers = [one for one in fields if one.kind == "number"]
    rows = np.arange(0, len(sample), len(sample) // _MOST_ROWS + 1)
    if len(numbers) < 2 or len(sample.target.distinct) < 5:
        return None
    matrix, target = np.array([one.values[rows] for one in numbers]).T, amounts[rows]
    with np.errstate(all="ignore"):
        for is_product in (False, True):
            terms, total = (np.log(np.abs(matrix)), np.log(np.abs(target))) if is_product else (matrix, target)
            usable = np.isfinite(total)
            terms = np.where(np.isfinite(terms), terms, np.nan)[usable]
            if usable.sum() >= 15 and (found := _search(terms, total[usable], is_product)):
                places, signs, unexplained = found
                return _clue([numbers[place] for place in places], signs, unexplained, is_product, sample, amounts)
    return None


def _search(terms: np.ndarray, total: np.ndarray, is_product: bool) -> tuple[list[int], np.ndarray, float] | None:
    fills = [terms] if is_product or not np.isnan(terms).any() else [np.nan_to_num(terms), terms]  # an empty fee is 0
    for filled in fills:
        for places in _paths(filled, total):
            weights, unexplained = _fit(filled[:, places], total)
            if unexplained > _NEARLY_EXACT:
                continue
            # The least needed terms go, while the fit holds.
            for place in [places[at] for at in np.argsort(np.abs(weights) * np.nanstd(filled[:, places], axis=0))]:
                fewer = [other for other in places if other != place]
                if fewer and (tried := _fit(filled[:, fewer], total))[1] <= 1.5 * unexplained + 1e-12:
                    places, (weights, _) = fewer, tried
            sizes = np.abs(weights)
            unit = 1 if is_product else np.median(sizes)
            if len(places) > 1 and np.abs(sizes / unit - 1).max() <= min(0.05, 1e-3 + 2 * np.sqrt(unexplained)):
                return places, np.sign(weights), unexplained
    return None


def _paths(terms: np.ndarray, total: np.ndarray) -> Iterator[list[int]]:
    """Ever longer lists of columns, chosen greedily, but from the best pair: two may say nothing apart."""
    both = np.column_stack([terms, total])
    known = ~np.isnan(both)
    centred = np.where(known, both - np.nansum(both, axis=0) / known.sum(axis=0).clip(1), 0)
    centred = np.nan_to_num(centred / np.sqrt(np.square(centred).sum(axis=0)), posinf=0, neginf=0)
    products = centred.T @ centred
    among, toward = products[:-1, :-1], products[:-1, -1]
    gains = toward[:, None] ** 2 + (toward - among * toward[:, None]) ** 2 / (1 - among**2).clip(1e-9)
    np.fill_diagonal(gains, -1)
    queue = [int(place) for place in np.unravel_index(gains.argmax(), gains.shape)]
    places: list[int] = []
    factors = np.zeros((0, len(products)))
    while len(places) < min(_MOST_TERMS, len(total) // 5, len(among)):
        own = np.diag(products) - np.square(factors).sum(axis=0)
        shared = products[-1] - factors[:, -1] @ factors
        gains = np.where(own > 1e-10, shared**2 / own.clip(1e-10), 0)[:-1]
        place = queue.pop(0) if queue else int(gains.argmax())
        if own[place] <= 1e-10 or place in places or (len(places) > 2 and gains[place] < 0.02 * own[-1]):
            return
        factors = np.vstack([factors, (products[place] - factors[:, place] @ factors) / np.sqrt(own[place])])
        places.append(place)
        if len(places) > 1 and own[-1] - gains[place] < 0.7:
            yield list(places)


def _fit(terms: np.ndarray, total: np.ndarray) -> tuple[np.ndarray, float]:
    """Least squares without the rows that fit worst: the weights, and the share of the variance that is left."""
    complete = ~np.isnan(terms).any(axis=1)
    if complete.sum() < max(0.2 * len(total), 4 * terms.shape[1] + 6):
        return np.zeros(terms.shape[1]), 1.0
    terms, total = terms[complete], total[complete]
    scales = terms.std(axis=0).clip(1e-300)
    design = np.column_stack([(terms - terms.mean(axis=0)) / scales, np.ones(len(total))])
    if not np.isfinite(design).all():
        return np.zeros(terms.shape[1]), 1.0
    kept, last = np.arange(len(total)), np.inf
    size = len(total) - int(_TRIMMED * (total != np.median(total)).sum())
    for _ in range(6):
        part = design[kept]
        weights = np.linalg.lstsq(part.T @ part, part.T @ total[kept])[0]
        misses = np.square(total - design @ weights)
        kept = np.argpartition(misses, size - 1)[:size]
        unexplained = float(np.nan_to_num(misses[kept].mean() / total[kept].var(), nan=1))
        if unexplained > 0.8 * last or unexplained < 1e-14:
            break
        last = unexplained
    return weights[:-1] / scales, unexplained


def _clue(
    parts: list[Field], signs: np.ndarray, unexplained: float, is_product: bool, sample: Sample, amounts: np.ndarray
) -> Clue:
    order = sorted(range(len(parts)), key=lambda at: (-signs[at], sample.table.columns.index(parts[at].name)))
    parts, signs = [parts[at] for at in order], signs[order]
    marks = ("*", "/") if is_product else ("+", "-")
    formula = " ".join(f"{marks[int(sign < 0)]} {part.name}" for part, sign in zip(parts, signs, strict=True))
    formula = formula[2:] if signs[0] > 0 else "1 " * is_product + formula
    mechanisms: tuple[Mechanism, Mechanism] = ("product", "ratio") if is_product else ("sum", "difference")
    columns = np.array([part.values for part in parts])
    value = np.prod(columns ** signs[:, None], axis=0) if is_product else signs @ np.nan_to_num(columns)
    known = np.isfinite(value)
    is_equal = np.median(np.abs(value - amounts)[known]) <= 0.1 * amounts.std()
    closely = "" if unexplained < 1e-6 else f", which explains {percent(1 - unexplained)} of it"
    message = f"{show([sample.target.name])} {'is' if is_equal else 'is in step with'} {formula}{closely}."
    ranks = sample.target.ranks[known]
    unexplained = max(unexplained, min(unexplained_share(rank_misses(value[known], ranks), ranks), _NEARLY_EXACT))
    culprits = _culprits(parts, signs, is_product, amounts)
    partners = tuple(part.name for part in parts if part.name not in culprits)
    mechanism = mechanisms[int(signs.min() < 0)]
    return Clue(culprits, mechanism, Grade.STRONG, unexplained, message, partners=partners, formula=formula)


def _culprits(parts: list[Field], signs: np.ndarray, is_product: bool, amounts: np.ndarray) -> tuple[str, ...]:
    """The parts that were likely worked out from the target. Each share of a total is, and so is a rate or a balance."""
    balances = [part for part in parts if len(part.distinct) and part.distinct[0] < 0]
    above = [part for part, sign in zip(parts, signs, strict=True) if sign > 0] or parts
    if len(balances) == 1 and amounts.min() >= 0:
        chosen = balances
    elif is_product:
        chosen = [max(parts, key=lambda part: (_decimals(part), part in above, len(part.distinct)))]
    elif len(above) < len(parts):
        chosen = [max(parts, key=lambda part: (_decimals(part), part in above, np.nanvar(part.values)))]
    else:
        chosen = parts
    return tuple(part.name for part in chosen)


def _decimals(field: Field) -> int:
    values = field.distinct[np.isfinite(field.distinct)]
    return next((places for places in range(6) if np.allclose(values, values.round(places), 1e-12, 1e-9)), 6)
