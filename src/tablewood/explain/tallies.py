"""From rows' losses to a rise in the metric and its standard error, through sums that add up over blocks of rows."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from tablewood.models.metrics import Metric

_ROOTED = ("rmse", "rmsle")


class Measured(NamedTuple):
    values: np.ndarray
    errors: np.ndarray
    score: float = np.nan


def tally(base: np.ndarray, changed: np.ndarray, shifts: np.ndarray | None = None) -> np.ndarray:
    """Sums for a block of rows, from its losses as they are (rows, 1) and as changed (units, rows, repeats).

    In a shuffle, each repeat's donors stand `shifts` further on in the block.
    """
    rises = np.empty((changed.shape[2], *changed.shape[:2]))
    np.subtract(np.moveaxis(changed, 2, 0), base[:, 0], out=rises)
    taken = rises.sum(axis=0)
    both = np.zeros_like(taken) if shifts is None else taken.copy()
    for rise, shift in zip(rises, () if shifts is None else shifts, strict=False):
        both += np.roll(rise, shift, axis=1)
    moments = [np.einsum("ur,ur->u", rows, other) for rows in (taken, both) for other in (rows, base.T)]
    return _stack(rises.sum(axis=2).T, moments, np.einsum("kur,kur->u", rises, rises), base)


def tally_of_some(
    base: np.ndarray, values: np.ndarray, cells: tuple[np.ndarray, ...], n_units: int, shifts: np.ndarray
) -> np.ndarray:
    """As `tally`, from the few rises that are not zero, each with its unit, row and repeat."""
    (units, rows, repeats), shape = cells, (n_units, len(base))
    taken = coo_array((values, (units, rows)), shape).tocsr()
    both = taken + coo_array((values, (units, (rows + shifts[repeats]) % len(base))), shape).tocsr()
    moments = [moment for rows in (taken, both) for moment in (rows.power(2).sum(axis=1), rows @ base[:, 0])]
    by_repeat = coo_array((values, (units, repeats)), (n_units, len(shifts))).toarray()
    return _stack(by_repeat, moments, np.bincount(units, values**2, n_units), base)


def _stack(by_repeat: np.ndarray, moments: list[np.ndarray], singles: np.ndarray, base: np.ndarray) -> np.ndarray:
    totals = np.broadcast_to([base.sum(), np.square(base).sum()], (len(singles), 2))
    return np.column_stack([by_repeat, *moments, singles, totals])


def measure(metric: Metric, n_rows: int, sums: np.ndarray) -> Measured:
    *rises, taken_squares, taken_products, both_squares, both_products, singles, base, base_squares = sums.T / n_rows
    rise, repeats = np.mean(rises, axis=0), len(rises)
    before, values, slope, tilt = base, rise, np.ones_like(base), np.zeros_like(base)
    if metric.name in _ROOTED:  # to first order, the change in a root is linear in the rise and the base
        before = np.sqrt(base)
        values = (np.sqrt(np.maximum(base + np.array(rises), 0)) - before).mean(axis=0)
        slope = 0.5 / np.where(before + values > 0, before + values, np.inf)
        tilt = slope - 0.5 / np.where(before > 0, before, np.inf)

    def variance(of_rise: np.ndarray, with_base: np.ndarray) -> np.ndarray:
        return slope**2 * of_rise + 2 * slope * tilt * with_base + tilt**2 * (base_squares - base**2)

    # A row counts as a taker and as a donor, so two rises that share a row vary together; a single rise has two rows,
    # and must count once. That estimate is unsteady where few rows change, so the takers' own is the least.
    as_takers = variance(taken_squares / repeats**2 - rise**2, taken_products / repeats - rise * base)
    pairs = (both_squares - singles) / repeats**2 - (4 - 1 / repeats) * rise**2
    as_both = np.where(both_squares > 0, variance(pairs, both_products / repeats - 2 * rise * base), 0)
    errors = np.sqrt(np.maximum(as_takers, as_both).clip(0) / max(n_rows - 1, 1))
    return Measured(values, errors, float(1 - before[0] if metric.higher_is_better else before[0]))
