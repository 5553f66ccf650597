"""The column to predict, as numbers or as classes. NumPy arrays and lists never touch Polars here."""

import re
from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.notices import notify
from tablewood.table.cells import Cells
from tablewood.table.distinct import distinct_objects, distinct_texts
from tablewood.table.forks import require_polars
from tablewood.table.frames import from_values, is_arrow_text
from tablewood.table.inference import decide, survey
from tablewood.table.limits import MAX_CLASSES
from tablewood.table.parsing.numbers import numeric_value, spell_among_text
from tablewood.table.parsing.words import GAPS, TRUTHS, VALUE_GAPS, fold, level_key, show, spell
from tablewood.table.spellings import as_cased, cased_keys

_CODE = re.compile("[A-Z]{2}")
_NO_LABEL = GAPS - {"none"}  # "None" is a common class: none, mild, severe


def read_numbers(values: Any, name: str) -> np.ndarray:
    """float64, with NaN where a row has no target."""
    array = _as_array(values, name)
    if isinstance(array, np.ndarray) and array.dtype.kind in "biuf":
        return array.astype(np.float64)
    distinct, codes = _distinct(array, name)
    texts = [spell_among_text(int(value) if isinstance(value, bool) else value) or "" for value in distinct]
    cells = Cells(texts, codes)
    words = [text for text in cells.texts if numeric_value(text) is None and fold(text) not in VALUE_GAPS]
    if words:
        raise TablewoodError(
            f"{name!r} should hold numbers, but has {show(words)}. "
            "Correct or empty those cells; if they are classes, use a classifier."
        )
    return decide(name, cells, survey(name, cells, "number"), None, None, set()).values


def read_labels(values: Any, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, as they were given, and each row's position among them; -1 where it has no target."""
    distinct, codes = _distinct(_as_array(values, name), name)
    keys = _label_keys(distinct)
    labels: dict[Any, Any] = {}
    for position in np.argsort(-np.bincount(codes, minlength=len(keys)), kind="stable").tolist():
        if keys[position] is not None:  # the most frequent spelling names the class
            label = distinct[position]
            labels.setdefault(keys[position], label.strip() if isinstance(label, str) else label)
    _notify_of_readings(name, distinct, keys, labels)
    if len(labels) > MAX_CLASSES:
        raise TablewoodError(
            f"{name!r} has {len(labels):,} classes ({show(labels.values(), 3)}), and the limit is {MAX_CLASSES:,}. "
            "If it holds amounts, use a regressor; otherwise merge the rare classes."
        )
    if not all(isinstance(label, (int, float)) for label in labels.values()):
        labels = {key: spell(label) for key, label in labels.items()}
    order = sorted(labels, key=labels.__getitem__)
    positions = {key: position for position, key in enumerate(order)}
    is_too_long = any(type(label) is int and label >= 2**63 for label in labels.values())  # NumPy would round them
    classes = np.array([labels[key] for key in order], object if is_too_long else None)
    if isinstance(values, np.ndarray) and values.dtype.kind in "iufO":
        classes = classes.astype(values.dtype if classes.dtype.kind == "U" or values.dtype != object else classes.dtype)
    return classes, np.array([positions.get(key, -1) for key in keys], dtype=np.intp)[codes]


def _notify_of_readings(name: str, distinct: list[Any], keys: list[str | None], labels: dict[Any, Any]) -> None:
    texts = [(label.strip(), key) for label, key in zip(distinct, keys, strict=True) if isinstance(label, str)]
    if merged := [f"{text!r} as {labels[key]!r}" for text, key in texts if key is not None and text != labels[key]]:
        notify(f"In {name!r}, other spellings are read as one class: {', '.join(merged[:5])}. Rename any that differ.")
    spellings = Counter(key.casefold() for key in labels)
    if apart := [key for key in labels if spellings[key.casefold()] > 1]:
        notify(f"In {name!r}, {show(sorted(apart))} are different classes. If case is a slip there, spell them alike.")
    if "NA" in labels:
        notify(f"In {name!r}, 'NA' is a class like the other codes. If it means no label, empty those cells.")
    if gaps := [text for text, key in texts if text and key is None]:
        notify(f"In {name!r}, {show(gaps)} is read as no label. If it is a class, rename it.")


def match_labels(values: Any, classes: Any, name: str) -> np.ndarray:
    """Each row's position among a model's classes; -1 where it has no target."""
    distinct, codes = _distinct(_as_array(values, name), name)
    known = np.asarray(classes).tolist()
    keys = list(map(_label_key, known))  # those that stand twice match nothing
    # A model may tell "a" from "A", or have a class "NA", so a label as it stands comes first.
    as_given, by_key = _sole_positions(known), _sole_positions(keys) | {None: -1}
    by_meaning = _sole_positions([key and _meaning(key) for key in keys])

    def position_of(label: Any) -> int | None:
        if isinstance(label, str) and (text := label if label in as_given else label.strip()) in as_given:
            return as_given[text]
        key = _label_key(label)
        return by_key[key] if key in by_key else by_meaning.get(_meaning(key or ""))

    positions = list(map(position_of, distinct))
    if None in positions:
        unknown = [label for label, position in zip(distinct, positions, strict=True) if position is None]
        unknown = [label.strip() if isinstance(label, str) else label for label in unknown]
        raise TablewoodError(
            f"{name!r} has labels that the model has never seen: {show(unknown, 10)}. The model's are "
            f"{show(known, 10)}. Spell them as in training, or leave out those rows."
        )
    return np.array(positions, dtype=np.intp)[codes]


def _sole_positions(items: list[Any]) -> dict[Any, int]:
    """Where each item stands, leaving out those that stand twice."""
    counts = Counter(items)
    return {item: position for position, item in enumerate(items) if counts[item] == 1}


def _label_keys(labels: list[Any]) -> list[str | None]:
    """Letter case can make a class, and so can NA, for North America or Namibia, among other codes like it."""
    keys = list(map(_label_key, labels))
    texts = [label.strip() for label, key in zip(labels, keys, strict=True) if key and isinstance(label, str)]
    apart = set(cased_keys(texts)) if len(set(keys)) < len(keys) else set()
    has_codes = texts and all(_CODE.fullmatch(text) for text in texts)

    def key_of(label: Any, key: str | None) -> str | None:
        is_own = isinstance(label, str) and (key in apart or (has_codes and label.strip() == "NA"))
        return as_cased(label) if is_own else key

    return list(map(key_of, labels, keys))


def _label_key(label: Any) -> str | None:
    text = spell(label)
    if text is None or (folded := fold(text)) in _NO_LABEL:
        return None
    return folded if folded.endswith(".") else level_key(text) or folded


def _meaning(key: str) -> Any:
    """What survives another reader's guess at types: "01" and 1, or "yes", True and 1."""
    return int(TRUTHS[key] == "yes") if key in TRUTHS else key if (number := numeric_value(key)) is None else number


def _as_array(values: Any, name: str) -> np.ndarray | pl.Series:
    """Text that Polars or Arrow holds stays there."""
    if hasattr(type(values), "explain"):  # of Polars or Dask. Computed apart from its table, it may change its order.
        raise TablewoodError(f"{name!r} is lazy. Collect or compute the table once, and take X and {name!r} from that.")
    if hasattr(values, "columns") and values.shape[1] == 1:
        values = (
            values.iloc[:, 0] if hasattr(values, "iloc") else values[getattr(values, "column_names", values.columns)[0]]
        )
    if is_arrow_text(values):
        values = from_values(values)
    if isinstance(values, pl.Series):
        require_polars()
        if values.dtype in (pl.String, pl.Categorical, pl.Enum):
            return values
        if values.dtype == pl.Boolean and not values.has_nulls():
            return values.to_numpy()
        direct = values.dtype.is_float() or (values.dtype.is_integer() and not values.has_nulls())
        array = values.to_numpy() if direct and values.dtype != pl.Int128 else _objects(values.to_list())
    elif hasattr(values, "to_pylist"):
        array = _objects(values.to_pylist()) if values.null_count else np.asarray(values)
    elif hasattr(values, "iloc") and not isinstance(getattr(values, "dtype", None), np.dtype | None):
        array = values.astype(object).to_numpy()
    elif isinstance(values, np.ma.MaskedArray):
        array = np.array(values.tolist(), dtype=object)
    elif isinstance(values, (list, tuple)) and not set(map(type, values)) <= {int, float, bool}:
        array = np.array(values, dtype=object)
    else:
        array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or array.dtype.kind == "c":
        found = "Complex data not supported" if array.ndim == 1 else f"It has shape {array.shape}"
        raise TablewoodError(f"{name!r} should be a 1d array, with one real number or label per row. {found}.")
    return array


def _objects(values: list[Any]) -> np.ndarray:
    return np.fromiter(values, dtype=object, count=len(values))


def _distinct(array: np.ndarray | pl.Series, name: str) -> tuple[list[Any], np.ndarray]:
    """The distinct values as Python objects, and each row's position among them."""
    if isinstance(array, pl.Series):
        return _with_gap(*distinct_texts(array))
    if array.dtype.kind in "biu" and len(array) and 0 <= array.min() <= array.max() < 2**16:
        present = np.bincount(small := array.astype(np.intp)) > 0
        return np.flatnonzero(present).astype(array.dtype).tolist(), (np.cumsum(present) - 1)[small]
    if array.dtype.kind in "biufmM":
        distinct = np.unique(array)
        return (list(distinct) if array.dtype.kind in "mM" else distinct.tolist()), np.searchsorted(distinct, array)
    values = array.tolist()
    try:
        objects, codes = _with_gap(*distinct_objects(values))
    except TypeError:
        raise TablewoodError(f"{name!r} should have one number or label per row, not {show(values[:1])}.") from None
    return [value.item() if isinstance(value, np.generic) else value for value in objects], codes


def _with_gap(distinct: list[Any], codes: np.ndarray) -> tuple[list[Any], np.ndarray]:
    return [None, *distinct], np.add(codes, 1, dtype=np.intp)
