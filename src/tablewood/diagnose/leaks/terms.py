"""Finding the few columns of a matrix that add up to a total, or whose sum parts two classes."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from tablewood.threads import blocks

NEARLY_EXACT = 0.004
_MOST_TERMS = 12
_SHORTLIST, _ROWS_GLANCED = 100, 128
_STEPS = 16
_TRIMMED = 0.05  # the share of the rows that may be wrong


def find_terms(terms: np.ndarray, total: np.ndarray, is_product: bool) -> tuple[list[int], np.ndarray, float] | None:
    """The columns that add up to `total` with equal weights, their signs, and the share of it that they leave."""
    fills = [terms] if is_product or not np.isnan(terms).any() else [np.nan_to_num(terms), terms]  # an empty fee is 0
    for filled in fills:
        for places in _paths(filled, total):
            weights, unexplained = _fit(filled[:, places], total)
            if unexplained > NEARLY_EXACT:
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


def separating_terms(terms: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The columns of a line that parts two classes all but exactly, and their signs, by logistic regression."""
    scales = terms.std(axis=0)
    scaled = np.nan_to_num((terms - terms.mean(axis=0)) / scales, posinf=0, neginf=0)
    places = np.argsort(-np.abs(classes @ scaled), kind="stable")[: min(_MOST_TERMS, len(terms) // 10)]
    design = np.column_stack([scaled[:, places], np.ones(len(terms))])
    weights, ridge = np.zeros(design.shape[1]), 1e-4 * np.eye(design.shape[1])
    for _ in range(_STEPS):
        chances = expit(design @ weights)
        curvature = (design.T * (chances * (1 - chances))) @ design + ridge
        weights += np.linalg.solve(curvature, design.T @ (classes - chances) - ridge @ weights)
    if ((design @ weights > 0) != classes).mean() > 0.05 * min(classes.mean(), 1 - classes.mean()):
        return None
    sizes = np.abs(weights[:-1])
    needed = sizes > 0.1 * sizes.max(initial=0)
    return (places[needed], np.sign(weights[:-1][needed])) if needed.sum() > 1 else None


def _paths(terms: np.ndarray, total: np.ndarray) -> Iterator[list[int]]:
    """Ever longer lists of columns, chosen greedily, but from the best pair: two may say nothing apart."""
    centred = _centred(np.column_stack([terms, total]))
    some = _shortlist(centred) if terms.shape[1] > 2 * _SHORTLIST else np.arange(terms.shape[1])
    gains = _pair_gains(centred[:, [*some, -1]], slice(0, len(some)))
    queue = [int(some[place]) for place in np.unravel_index(gains.argmax(), gains.shape)]
    squares, toward = np.square(centred).sum(axis=0), centred[:, -1] @ centred
    places: list[int] = []
    factors = np.zeros((0, len(toward)))
    while len(places) < min(_MOST_TERMS, len(total) // 5, terms.shape[1]):
        own = squares - np.square(factors).sum(axis=0)
        shared = toward - factors[:, -1] @ factors
        gains = np.where(own > 1e-10, shared**2 / own.clip(1e-10), 0)[:-1]
        place = queue.pop(0) if queue else int(gains.argmax())
        if own[place] <= 1e-10 or place in places or (len(places) > 2 and gains[place] < 0.02 * own[-1]):
            return
        factors = np.vstack(
            [factors, (centred[:, place] @ centred - factors[:, place] @ factors) / np.sqrt(own[place])]
        )
        places.append(place)
        if len(places) > 1 and own[-1] - gains[place] < 0.7:
            yield list(places)


def _centred(matrix: np.ndarray) -> np.ndarray:
    """Each column with a mean of 0 and a length of 1. Gaps are 0, and so is a column that cannot be scaled."""
    if (gaps := np.isnan(matrix)).any():
        matrix = np.where(gaps, np.nansum(matrix, axis=0) / (~gaps).sum(axis=0).clip(1), matrix)
    centred = matrix - matrix.mean(axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    centred /= lengths
    centred[:, ~(np.isfinite(lengths) & (lengths > 0))] = 0
    return centred


def _pair_gains(centred: np.ndarray, firsts: slice) -> np.ndarray:
    """The share of the last column that each of `firsts` explains together with each other column."""
    among, toward = centred[:, firsts].T @ centred[:, :-1], centred[:, -1] @ centred[:, :-1]
    gains = toward[firsts, None] ** 2 + (toward - among * toward[firsts, None]) ** 2 / (1 - among**2).clip(1e-9)
    np.fill_diagonal(gains[:, firsts], -1)
    return gains


def _shortlist(centred: np.ndarray) -> np.ndarray:
    """Of very many columns: those that explain most alone, and those that do in a pair, on a few of the rows."""
    few = np.asfortranarray(_centred(centred[:: len(centred) // _ROWS_GLANCED + 1]))
    paired = np.concatenate([_pair_gains(few, some).max(axis=1) for some in blocks(few.shape[1] - 1, 32)])
    alone = np.abs(centred[:, -1] @ centred[:, :-1])
    return np.union1d(*(np.argsort(-gains, kind="stable")[:_SHORTLIST] for gains in (alone, paired)))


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
