"""The pieces of a condition that depend on how a column was encoded."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tablewood.table.encoders.date import DateEncoder
from tablewood.table.encoders.number import NumberEncoder
from tablewood.table.encoders.text import GAP, UNKNOWN, TextEncoder
from tablewood.table.parsing.words import spell


def level_words(labels: Sequence[str], taken: np.ndarray, is_open: bool, most: int | None) -> str | None:
    """The shorter of the two lists that say the same. Free text has values beyond its labels, and so has no choice."""
    known = taken[:GAP]
    by_exclusion = taken[UNKNOWN] if is_open else 2 * known.sum() > len(known)
    listed = [labels[place] for place in np.flatnonzero(known != by_exclusion).tolist()]
    if not listed:
        return "" if by_exclusion else None
    verbs = ("is", "is not") if len(listed) == 1 else ("is one of", "is none of")
    more = f", ... ({len(listed) - most:,} more)" if most and len(listed) > most else ""
    return f"{{}} {verbs[bool(by_exclusion)]} {_quoted(listed[:most])}{more}"


def _quoted(labels: Iterable[str]) -> str:
    return json.dumps(list(labels), ensure_ascii=False)[1:-1]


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
