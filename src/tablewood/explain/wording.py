"""How results print their numbers and small tables."""

import math

from tablewood.models.metrics import METRICS


def figure(value: float) -> str:
    """Four significant digits, but never an exponent for an everyday amount."""
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if 999.95 <= abs(value) < 1e15 else f"{value:#.4g}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def direction(metric: str) -> str:
    return f"{metric} ({'higher' if METRICS[metric].higher_is_better else 'lower'} is better)"


def aligned(rows: list[list[str]]) -> str:
    """The first column to the left, the others to the right."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("   ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows)
