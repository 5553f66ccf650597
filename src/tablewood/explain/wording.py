"""How results print their numbers and small tables."""

import math
from collections.abc import Sequence

from tablewood.models.metrics import METRICS


def figure(value: float) -> str:
    """Four significant digits, but never an exponent for an everyday amount."""
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if 999.95 <= abs(value) < 1e15 else f"{value:#.4g}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def left_out(rows: int, target: str) -> list[str]:
    return [f"Left out: {count(rows, 'row')} with no {target}."] if rows else []


def direction(metric: str) -> str:
    return f"{metric} ({'higher' if METRICS[metric].higher_is_better else 'lower'} is better)"


def cell(value: object, width: int | None = 60, is_count: bool = False) -> str:
    """Any value of a frame, on one line of at most `width` characters."""
    if value is None:
        return "-"
    if isinstance(value, float):
        return figure(value)
    if isinstance(value, int) and (is_count or abs(value) >= 10_000):  # a smaller one may be a year
        return f"{value:,}"
    text = " ".join((", ".join(map(str, value)) if isinstance(value, list) else str(value)).splitlines())
    return text if width is None or len(text) <= width else text[: width - 3] + "..."


def aligned(rows: list[list[str]], to_the_left: Sequence[bool] | None = None) -> str:
    """Unless told otherwise, the first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.ljust if left else str.rjust for left in to_the_left or [i == 0 for i in range(len(widths))]]
    lines = ("   ".join(pad(text, width) for pad, text, width in zip(pads, row, widths, strict=True)) for row in rows)
    return "\n".join(line.rstrip() for line in lines)


def percent(share: float) -> str:
    """Nothing but none and all is written as 0% or 100%."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:z.1%}" if 0 < min(share, 1 - share) < 0.0995 else f"{share:z.0%}"


def joined(items: Sequence[str]) -> str:
    """ "a", "a and b", "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
