"""The marks of a value that was typed in place of a gap.

Being common is no such mark: honest zeros, caps and list prices are common too. A placeholder stands apart from the
other values, and the more it looks like a customary code, the less far apart it need stand.
"""

import re

import numpy as np

from tablewood.table.floats import widen
from tablewood.table.parsing.dates import DAY

_NINES = re.compile(r"9+[6-9](\.9+)?|8{3,}|7{3,}|9\.9{2,}")
_MACHINE_LIMITS = frozenset(2**bits - less for bits in (15, 16, 31, 32, 63) for less in (0, 1))
_EPOCHS = frozenset(np.array(["1899-12-30", "1900-01-01", "1970-01-01"], "datetime64[D]").astype(float) * DAY)
_YEAR = 365 * DAY
_LEAST_SPIKE = 999
_MOST_CODES = 3  # at each end, as in 997, 998 and 999


def find_sentinels(cells: np.ndarray, are_dates: bool) -> dict[float, str]:
    """Each placeholder among some floats, with the reason to think so."""
    values, counts = _tally(cells)
    found: dict[float, str] = {}
    with np.errstate(over="ignore", invalid="ignore"):
        for again in (False, True):  # a code at one end can hide one at the other
            for sign in (1, -1) if found or not again else ():
                while ends := _at_end(values[::sign], counts[::sign], are_dates):
                    found |= ends
                    others = ~np.isin(values, list(ends))
                    values, counts = values[others], counts[others]
    return found | _spikes(values, counts, are_dates)


def _tally(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct finite values in order, and their rows. Widening keeps the order, so it waits until they are few.

    `np.unique` gives the same, but its further copies make the whole search a fifth slower.
    """
    ordered, infinity = np.sort(cells), cells.dtype.type(np.inf)
    ordered = ordered[ordered.searchsorted(-infinity, "right") : ordered.searchsorted(infinity)]
    is_edge = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    edges = is_edge.nonzero()[0]
    return widen(ordered.take(edges[:-1])), edges[1:] - edges[:-1]


def _at_end(values: np.ndarray, counts: np.ndarray, are_dates: bool) -> dict[float, str]:
    """`values` begin at that end."""
    for size in range(1, min(_MOST_CODES, len(values) - 2) + 1):
        rest, rows = values[size:], counts[size:]
        if size > 1 and not are_dates and values[size - 1] > 0 and values[0] < values[-1]:
            break
        why = _why_date if are_dates else _why_number
        reasons = {}
        for value, own in zip(values[:size].tolist(), counts[:size].tolist(), strict=True):
            if not (reason := why(value, own, rest, rows)):
                break
            reasons[value] = reason
        else:
            return reasons
    return {}


def _why_number(value: float, own: int, rest: np.ndarray, rows: np.ndarray) -> str:
    nearest, near = rest.item(0), min(5, len(rest) - 1)
    gap, span = abs(nearest - value), abs(rest.item(-1) - nearest)
    if own == 1 and gap < 3 * span:
        return ""
    step = abs(rest.item(near) - nearest) / near  # between its neighbours
    is_low = value < nearest

    def share() -> float:
        return own / (own + rows.sum())

    if (gap >= 3 * span or (gap >= 0.2 * span and gap > 4 * step)) and _is_code(value):
        return "" if _are_price_points(rest) else "it is a customary code, far from the rest"
    if is_low and value < 0 <= nearest and value % 1 == 0 and len(rest) >= 4 and own > 1:
        stands_out = gap > 1.5 * step and (own > rows[0] or gap > 4 * step)
        if stands_out or (value == -1 and share() >= 0.01 and len(rest) >= 6):
            return "nothing else is negative"
    if len(rest) < 10:
        return ""
    if is_low and value == 0 and own > 1 and share() <= 0.5:
        mean = np.average(rest, weights=rows)
        spread = np.sqrt(np.average((rest - mean) ** 2, weights=rows))
        if mean >= 3.5 * spread and gap >= 1.2 * spread and gap > 3 * step:
            return "the other values never come near zero"
    is_round = value != 0 and value % 100 == 0 and len(f"{abs(value):.0f}".rstrip("0")) <= 2
    if is_round and gap >= (1 if is_low else 5) * span and (own > 1 or (is_low and gap >= 5 * span)):
        return "it is a round number, far from the rest"
    if value != 0 and own >= 5 and gap >= 5 * span and share() >= 0.005:
        return "it is one value, far from the rest"
    return ""


def _why_date(value: float, own: int, rest: np.ndarray, rows: np.ndarray) -> str:
    gap, span = abs(rest[0] - value), abs(rest[-1] - rest[0])
    day = str(np.datetime64(int(value // DAY), "D"))
    is_edge = day.endswith(("-01-01", "-12-30", "-12-31"))
    if is_edge and gap >= 5 * _YEAR and gap >= (0.2 if own > 1 else 1) * span:
        return "it is a customary first or last date, far from the rest"
    return "it is one date, far from the rest" if own >= 5 and gap >= max(3 * span, 20 * _YEAR) else ""


def _spikes(values: np.ndarray, counts: np.ndarray, are_dates: bool) -> dict[float, str]:
    """A customary code amid the other values, and far commoner than any near it. At an end, it would be a cap."""
    if len(values) < 30 or not (are_dates or values[0] < -_LEAST_SPIKE or values[-1] > _LEAST_SPIKE):
        return {}
    found = {}
    common = np.flatnonzero(counts >= max(10, 0.005 * counts.sum())).tolist()
    for place in common:
        value = float(values[place])
        is_code = value in _EPOCHS if are_dates else abs(value) >= _LEAST_SPIKE and _is_code(value)
        if is_code and 0 < place < len(values) - 1:
            near = np.delete(counts[max(place - 10, 0) : place + 11], min(place, 10))
            if counts[place] >= 10 * near.max() and not _are_price_points(values[[at for at in common if at != place]]):
                found[value] = "it is a customary code, and far commoner than its neighbours"
    return found


def _is_code(value: float) -> bool:
    return abs(value) in _MACHINE_LIMITS or abs(value) >= 1e30 or bool(_NINES.fullmatch(f"{abs(value):.15g}"))


def _are_price_points(values: np.ndarray) -> bool:
    """Among 19, 49 and 199, there is nothing odd about 999."""
    some = values[:: len(values) // 50 + 1].tolist()
    return len(some) > 1 and sum(f"{value:.10g}".endswith("9") for value in some) > 0.4 * len(some)
