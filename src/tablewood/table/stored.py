"""Dataclasses to strict JSON values and back. The annotations are the format, and are checked on the way in."""

import dataclasses
import math
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

_SCALARS = frozenset({NoneType, str, bool, int, float})


def to_json(value: Any) -> Any:
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, (tuple, list)):
        return list(value if _SCALARS.issuperset(map(type, value)) else map(to_json, value))
    return {field.name: to_json(getattr(value, field.name)) for field in dataclasses.fields(value)}


def from_json(form: Any, value: Any) -> Any:
    """Build the annotation `form` from `value`, or raise ValueError."""
    if type(value) is form and form is not float:
        return value
    if form is float and type(value) in (int, float) and abs(value) < 2**1023 and math.isfinite(value):
        return float(value)
    origin, inner = get_origin(form), get_args(form)
    if origin is Literal and isinstance(value, str) and value in inner:
        return value
    if origin in (Union, UnionType):
        if type(value) in inner and (type(value) is not float or math.isfinite(value)):
            return value
        return _first_that_fits(inner, value)
    if origin is tuple and isinstance(value, (list, tuple)):
        if inner[-1] is ... and _are_as_declared(inner[0], value):
            return tuple(value)
        forms = inner[:1] * len(value) if inner[-1] is ... else inner
        return tuple(from_json(*pair) for pair in zip(forms, value, strict=True))
    if origin is dict and isinstance(value, dict):
        return {from_json(inner[0], key): from_json(inner[1], item) for key, item in value.items()}
    if hasattr(form, "__dataclass_fields__") and isinstance(value, dict) and value.keys() == _fields(form).keys():
        return form(**{name: from_json(field, value[name]) for name, field in _fields(form).items()})
    raise ValueError(f"expected {getattr(form, '__name__', form)}, found {value!r:.60}")


def without_caches(self: Any) -> dict[str, Any]:
    """A `__getstate__` that pickles the fields alone."""
    return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}


def require(holds: object, problem: str) -> None:
    """State an invariant of a stored object."""
    if not holds:
        raise ValueError(problem)


def _are_as_declared(form: Any, values: Any) -> bool:
    """A shortcut for a vocabulary of many levels: scalars that `from_json` would return as they are."""
    found = set(map(type, values))
    if not found <= _SCALARS.intersection(get_args(form) if get_origin(form) in (Union, UnionType) else [form]):
        return False
    return float not in found or (found <= {float, NoneType} and math.isfinite(sum(filter(None, values))))


def _first_that_fits(forms: tuple[Any, ...], value: Any) -> Any:
    problems = []
    for form in forms:
        try:
            return from_json(form, value)
        except ValueError as error:
            problems.append(str(error))
    raise ValueError(min(problems, key=lambda problem: problem.startswith("expected")))


@cache
def _fields(form: Any) -> dict[str, Any]:
    hints = get_type_hints(form)
    return {field.name: hints[field.name] for field in dataclasses.fields(form)}
