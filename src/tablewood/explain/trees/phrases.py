"""The pieces of a condition that depend on how a column was encoded."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from tablewood.table.encoders.date import DateEncoder
from tablewood.table.encoders.number import NumberEncoder
from tablewood.table.encoders.text import GAP, UNKNOWN, TextEncoder
from tablewood.table.parsing.words import spell

_as_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def level_words(labels: Sequence[str], taken: np.ndarray, is_open: bool, most: int | None) -> str | None:
    """The shorter of the two lists that say the same. Free text has values beyond its labels, and so has no choice.

    It is empty where every level is taken, and None where none is.
    """
    known = taken[:GAP]
    by_exclusion = bool(taken[UNKNOWN] if is_open else 2 * np.count_nonzero(known) > len(known))
    places = (~known if by_exclusion else known).nonzero()[0]
    if not len(places):
        return "" if by_exclusion else None
    verbs = ("is", "is not") if len(places) == 1 else ("is one of", "is none of")
    more = f", ... ({len(places) - most:,} more)" if most and len(places) > most else ""
    return f"{verbs[by_exclusion]} {_quoted([labels[place] for place in places[:most].tolist()])}{more}"


def _quoted(labels: Sequence[str]) -> str:
    return _as_json(labels)[1:-1]


def least_value(encoder: Any, part: str) -> float:
    """The lowest feature that a cell with a value can have. A gap may have been filled with a lower one."""
    if isinstance(encoder, TextEncoder):
        return 0.0
    floor = getattr(getattr(encoder, "cleaning", None), "floor", None)
    if floor is None or not isinstance(encoder, NumberEncoder) or part not in ("value", "log"):
        return -np.inf
    return float(encoder.encode_values([floor])[0, encoder.features.index(part)])


def placeholder_words(encoder: Any) -> str:
    cleaning = getattr(encoder, "cleaning", None)
    if cleaning is None:
        values = _quoted(getattr(encoder, "placeholders", ()))
    else:
        moments = isinstance(encoder, DateEncoder)
        cells = [np.datetime64(int(value), "us") if moments else value for value in cleaning.placeholders]
        values = ", ".join(str(spell(cell)) for cell in (*cells, *(sign * np.inf for sign in cleaning.infinities)))
    return f" (taking {values} as missing)" if values else ""


def operand_words(side: float | NumberEncoder | DateEncoder) -> str:
    if isinstance(side, float):
        return str(spell(side))
    return (side.name if side.parts == ("value",) else f"{side.name}.{side.parts[0]}") + placeholder_words(side)
