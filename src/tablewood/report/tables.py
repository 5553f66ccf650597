"""Tables, and a finding's evidence, as text."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tablewood.explain.wording import cell
from tablewood.report.words import name

_MOST_LISTED = 12


class Table(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    numbers: Sequence[str] = ()  # the headings of the columns that are set to the right


def some_names(names: Sequence[object], most: int = _MOST_LISTED) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most + 1 else ""
    return ", ".join(map(name, names[:most] if rest else names)) + rest


def evidence_in_words(value: Any) -> str:
    """Any JSON value, on one line."""
    if isinstance(value, Mapping):
        return some_names([f"{key}: {evidence_in_words(item)}" for key, item in value.items()])
    if isinstance(value, (list, tuple)):
        return some_names([evidence_in_words(item) for item in value]) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return cell(int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value, 200)
