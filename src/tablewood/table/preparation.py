"""The user's choices about reading and preparing columns. They are data, so they travel with a model."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.table.names import find_column
from tablewood.table.parsing.words import show, spell
from tablewood.table.stored import to_json

KINDS = ("number", "date", "text", "category", "boolean", "decimal-point", "decimal-comma", "ignore")
DATE_ORDERS = ("month-first", "day-first")
OPERATORS = ("+", "-", "*", "/")
EVERY_OTHER = "*"

DateOrder = str | Mapping[str, str] | None


@dataclass(frozen=True, kw_only=True)
class Preparation:
    """How to read and prepare a table. Every choice is optional.

    Args:
        kinds: column -> "number", "date", "text", "category", "boolean", "decimal-point", "decimal-comma" or "ignore".
        date_order: "day-first" or "month-first", for all columns or as column -> order.
        order: column -> its levels, lowest first.
        one_hot_below: a column with fewer levels than this gets one indicator per level.
        categories_below: a column with fewer distinct numbers than this is treated as levels.
        missing: column -> placeholder values that mean a gap.
        floor: column -> the value at which lower ones are clipped.
        fill: "median" (adds an indicator), "mode" or a constant; or column -> one of those, with "*" for the rest.
        log: columns to replace by log(1 + x), mirrored for negative x.
        derived: new name -> (left, "+" | "-" | "*" | "/", right). Each side is a number, a column, or a part
            of a date, as in {"age": ("saledate.year", "-", "YearMade")}.
    """

    kinds: Mapping[str, str] = field(default_factory=dict)
    date_order: DateOrder = None
    order: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    one_hot_below: int = 0
    categories_below: int = 0
    missing: Mapping[str, Any] = field(default_factory=dict)
    floor: Mapping[str, Any] = field(default_factory=dict)
    fill: Any = None
    log: Sequence[str] = ()
    derived: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        tidy = {
            "kinds": _per_column("kinds", self.kinds, lambda kind: _one_of("kind", kind, KINDS)),
            "date_order": _one_or_per_column(self.date_order, lambda order: _one_of("date order", order, DATE_ORDERS)),
            "order": _per_column("order", self.order, _values),
            "one_hot_below": _count("one_hot_below", self.one_hot_below),
            "categories_below": _count("categories_below", self.categories_below),
            "missing": _per_column("missing", self.missing, _values),
            "floor": _per_column("floor", self.floor, _value),
            "fill": _one_or_per_column(self.fill, _value),
            "log": tuple(map(str, _values(self.log or ()))),
            "derived": _per_column("derived", self.derived, _formula),
        }
        for name, value in tidy.items():
            object.__setattr__(self, name, value)

    def with_options(self, kinds: Mapping[str, str] | None = None, date_order: DateOrder = None) -> "Preparation":
        """These choices, with the two that functions and estimators also take directly laid over them."""
        if not kinds and not date_order:
            return self
        kinds = {**self.kinds, **Preparation(kinds=kinds or {}).kinds}
        return replace(self, kinds=kinds, date_order=date_order or self.date_order)

    def for_columns(self, names: Sequence[str]) -> "Preparation":
        """These choices under the table's own spelling of each name. An unknown name is an error."""
        changes: dict[str, Any] = {"log": [find_column(name, names) for name in self.log]} if self.log else {}
        for option in ("kinds", "date_order", "order", "missing", "floor", "fill"):
            if isinstance(choices := getattr(self, option), dict) and choices:
                changes[option] = {
                    name if name == EVERY_OTHER else find_column(name, names): choice
                    for name, choice in choices.items()
                }
        return replace(self, **changes) if changes else self

    def choice(self, option: str, column: str) -> Any:
        """What `option` says about one column, or None."""
        choices = getattr(self, option)
        if type(choices) is not dict:
            return choices
        return choices.get(column, choices.get(EVERY_OTHER)) if choices else None

    def to_dict(self) -> dict[str, Any]:
        return to_json(self)

    @classmethod
    def from_dict(cls, data: Any) -> "Preparation":
        known = [option.name for option in fields(cls)]
        if not isinstance(data, dict) or not data.keys() <= set(known):
            raise TablewoodError(f"A preparation is a dict with any of {show(known, 20)}, not {data!r:.80}.")
        return cls(**data)


def as_preparation(preparation: Any, kinds: Any = None, date_order: DateOrder = None) -> Preparation:
    """What a user passed as `preparation=`, with the two options that are also taken directly laid over it."""
    if not isinstance(preparation, Preparation | None):
        raise TablewoodError(f"preparation= takes a tablewood.Preparation, not {preparation!r:.60}.")
    return (preparation or Preparation()).with_options(kinds, date_order)


def _per_column(option: str, choices: Any, tidy: Callable[[Any], Any]) -> dict[str, Any]:
    if not isinstance(choices, Mapping | None):
        raise TablewoodError(f"{option}= takes a dict from column name to choice, not {choices!r:.60}.")
    return {str(name): tidy(choice) for name, choice in (choices or {}).items()}


def _one_or_per_column(choices: Any, tidy: Callable[[Any], Any]) -> Any:
    if isinstance(choices, Mapping):
        return {str(name): tidy(choice) for name, choice in choices.items()}
    return None if choices is None else tidy(choices)


def _one_of(what: str, choice: Any, allowed: tuple[str, ...]) -> str:
    if not isinstance(choice, str) or choice not in allowed:
        raise TablewoodError(f"{choice!r} is not a {what}. Use one of {show(allowed, 20)}.")
    return choice


def _count(option: str, value: Any) -> int:
    if value is not None and (not isinstance(value, (int, np.integer)) or value < 0):
        raise TablewoodError(f"{option}= takes a whole number of levels, not {value!r}.")
    return int(value or 0)


def _value(value: Any) -> Any:
    """A cell as JSON can hold it; dates and infinities as text."""
    if callable(value) or isinstance(value, (list, tuple, set, dict)):
        raise TablewoodError(f"A preparation holds single numbers, words and dates, not {value!r:.60}.")
    value = value.item() if isinstance(value, np.number) else value
    return value if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)) else spell(value)


def _values(values: Any) -> tuple[Any, ...]:
    single = isinstance(values, str) or not hasattr(values, "__iter__")
    return tuple(map(_value, [values] if single else values))


def _formula(formula: Any) -> tuple[Any, ...]:
    parts = _values(formula)
    if len(parts) != 3 or parts[1] not in OPERATORS or not any(isinstance(side, str) for side in parts[::2]):
        raise TablewoodError(
            f'A derived column is (left, operator, right), such as ("sold.year", "-", "built"), not {formula!r:.80}. '
            f"The operators are {show(OPERATORS)}."
        )
    return parts
