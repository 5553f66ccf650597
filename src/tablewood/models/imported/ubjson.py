"""The part of Universal Binary JSON that XGBoost writes. Typed arrays are read in place."""

from struct import Struct
from typing import Any

import numpy as np

_FORMATS = dict(zip(b"iUIlLdD", (">b", ">B", ">h", ">i", ">q", ">f", ">d"), strict=True))
_SCALARS = {marker: Struct(form) for marker, form in _FORMATS.items()}
_DTYPES = {marker: np.dtype(form) for marker, form in _FORMATS.items()}
_CONSTANTS = dict(zip(b"TFZ", (True, False, None), strict=True))
_OBJECT, _OBJECT_END, _ARRAY, _ARRAY_END, _STRING, _TYPED, _COUNTED = b"{}[]S$#"


def parse(data: bytes) -> Any:
    return _value(data, 0)[0]


def _value(data: bytes, at: int) -> tuple[Any, int]:
    """The value that starts at `at`, and where the next one starts."""
    marker, at = data[at], at + 1
    if marker == _ARRAY:
        return _array(data, at)
    if marker == _STRING:
        return _string(data, at)
    if marker == _OBJECT:
        members = {}
        while data[at] != _OBJECT_END:
            name, at = _string(data, at)
            members[name], at = _value(data, at)
        return members, at + 1
    return (_CONSTANTS[marker], at) if marker in _CONSTANTS else _number(data, at - 1)


def _number(data: bytes, at: int) -> tuple[Any, int]:
    scalar = _SCALARS[data[at]]
    return scalar.unpack_from(data, at + 1)[0], at + 1 + scalar.size


def _string(data: bytes, at: int) -> tuple[str, int]:
    length, at = _number(data, at)
    return data[at : at + length].decode(), at + length


def _array(data: bytes, at: int) -> tuple[Any, int]:
    if data[at] == _TYPED:
        dtype, (count, at) = _DTYPES[data[at + 1]], _number(data, at + 3)
        return np.frombuffer(data, dtype, count, at), at + count * dtype.itemsize
    count, at = _number(data, at + 1) if data[at] == _COUNTED else (None, at)
    items: list[Any] = []
    while data[at] != _ARRAY_END if count is None else len(items) < count:
        item, at = _value(data, at)
        items.append(item)
    return items, at + (count is None)
