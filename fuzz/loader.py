"""The model loader. An input picks one of the saved models under tests/, and says how to damage it.

Whatever loads must then answer every question, or raise TablewoodError.
"""

import io
import json
import re
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import atheris
import numpy as np
import polars as pl
from harness import fuzz

import tablewood as tw

# Coverage is taken of the modules that check a stored object. It would take seconds for all, and break the kernels.
PACKAGE = Path(tw.__file__).parent
OTHERS = [path for path in PACKAGE.rglob("*.py") if not re.search(r"\brequire\(", path.read_text())]
NAMES = [".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__") for path in OTHERS]
with atheris.instrument_imports(include=["tablewood"], exclude=NAMES):
    for family in ("Forest", "Boosting", "Neural", "Blend"):
        getattr(tw, f"{family}Regressor")
    load = tw.load

Source = atheris.FuzzedDataProvider

MODELS = sorted(Path(__file__).parents[1].glob("tests/models/format_*/*.tw"))
ROWS = pl.read_csv(MODELS[-1].with_name("rows.csv"), try_parse_dates=True)
NUMBERS = [0, 1, -1, 2, 255, 65_535, 10**6, 2**31 - 1, -(2**31), 10**12, 2**63, 0.0, 0.5, -1.5, 1e-320, 1e38, 1e300]
NUMBERS += [-1e308, 10**400, np.nan, np.inf, -np.inf]
VALUES = [*NUMBERS, None, True, False, "", "x", "auto", "shared", "\ud800", "{}", "(", [], {}, [[]], [None], {"x": 1}]
TYPES = ["?", "i1", "u1", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", ">f8", ">i4", "c16", "U1", "V8", "M8[D]"]


def places(value: Any) -> Iterator[tuple[Any, Any]]:
    """Each container and key of a document. The ends of a long list stand for the rest."""
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys if isinstance(value, dict) or len(keys) < 9 else (0, 1, -1):
        yield value, key
        yield from places(value[key])


def change_document(document: dict[str, Any], source: Source) -> None:
    everywhere = list(places(document))
    key = source.PickValueInList(list(dict.fromkeys(at for _, at in everywhere)))  # so that rare keys get their turn
    parent = source.PickValueInList([one for one, at in everywhere if at == key])
    value, way = parent[key], source.ConsumeIntInRange(0, 7)
    if way == 0:
        del parent[key]
    elif way < 3:  # a value that is sound elsewhere
        alike = [one[at] for one, at in everywhere if (at == key if way == 1 else type(one[at]) is type(value))]
        parent[key] = json.loads(json.dumps(source.PickValueInList(alike)))
    elif way < 6 and isinstance(value, list):
        parent[key] = source.PickValueInList([value[:1], value[:-1], value[::-1], value + value[-1:], value * 2])
    elif way < 6 and type(value) in (int, float):
        parent[key] = source.PickValueInList([*NUMBERS, value + 1, value - 1, -value, value * 2])
    else:
        parent[key] = json.loads(json.dumps(source.PickValueInList(VALUES)))


def change_array(array: np.ndarray, source: Source) -> np.ndarray:
    way, place = source.ConsumeIntInRange(0, 9), source.ConsumeIntInRange(0, max(len(array) - 1, 0))
    if way < 4 or not len(array):
        return source.PickValueInList([array[:place], array[::-1], np.tile(array, 2), array[:0], array[:, None]])
    with suppress(TypeError, ValueError, OverflowError):
        if way == 4:
            return array.astype(source.PickValueInList(TYPES))
        cells = array[source.PickValueInList(list(array.dtype.names))] if array.dtype.names else array
        value = source.PickValueInList([*NUMBERS, cells[place] + 1, cells[place] - 1, cells[place - 1]])
        cells[slice(None) if way == 5 else place] = value
    return array


def change_bytes(content: bytes, source: Source) -> bytes:
    start = source.ConsumeIntInRange(0, len(content))
    new = source.ConsumeBytes(source.ConsumeIntInRange(0, 8))
    return content[:start] + new + content[start + source.PickValueInList([len(new)] * 5 + [0, 1, 10**9]) :]


def damaged(path: Path, source: Source) -> bytes:
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document, arrays = json.loads(members.pop("model.json")), list(members)
    if source.ConsumeIntInRange(0, 7) == 7:  # a model of an array
        document["schema"] = None
    ways = [source.ConsumeIntInRange(0, 15) for _ in range(source.PickValueInList([1, 1, 1, 1, 1, 2, 2, 4]))]
    for way in ways:
        if way < 8:
            change_document(document, source)
        elif way < 13:
            name, buffer = source.PickValueInList(arrays), io.BytesIO()
            np.save(buffer, change_array(np.load(io.BytesIO(members[name])), source))
            members[name] = buffer.getvalue()
    members["model.json"] = json.dumps(document).encode()
    if 13 in ways:
        name = source.PickValueInList(list(members))
        members[name] = change_bytes(members[name], source)
    if 14 in ways:
        start = source.PickValueInList(arrays).removesuffix(".npy")[: source.ConsumeIntInRange(5, 40)]
        members = {name: content for name, content in members.items() if not name.startswith(start)}
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return change_bytes(buffer.getvalue(), source) if 15 in ways else buffer.getvalue()


def save_again(model: Any, *_: Any) -> None:
    model.save(FILE)
    load(FILE)


def depend(model: Any, X: Any, _: Any) -> Any:
    return [tw.dependence(model, X, name, points=3) for name in (("sale_date", "state") if X is ROWS else ("x0",))]


QUESTIONS = [
    lambda model, X, y: (model, model.predict(X[:1]), getattr(model, "feature_importances_", None)),
    lambda model, X, y: (hasattr(model, "predict_interval") and model.predict_interval(X), model.out_of_range(X)),
    lambda model, X, y: tw.contributions(model, X[:2], "path"),
    lambda model, X, y: tw.contributions(model, X[:2]),
    lambda model, X, y: tw.importance(model, X, y, repeats=1),
    lambda model, X, y: tw.evaluate(model, X, y),
    lambda model, X, y: tw.rules(model, tree=0),
    lambda model, X, y: tw.confidence(model, X),
    depend,
    save_again,
]


def ask(model: Any, questions: list[Any]) -> None:
    X = ROWS if model.schema_ else np.resize([0.0, 3, np.nan, 2010, -1e9], (len(ROWS), min(model.n_features_in_, 999)))
    y = np.resize(getattr(model, "classes_", np.arange(1.0, 30.0)), len(ROWS))
    with suppress(tw.TablewoodError):
        values = getattr(model, "predict_proba", model.predict)(X)
        assert len(values) == len(X)
        assert not np.isnan(values).any()
    for question in questions:
        with suppress(tw.TablewoodError):
            repr(question(model, X, y))


def check(data: bytes) -> None:
    source = Source(data)
    path, questions = source.PickValueInList(MODELS), [source.PickValueInList(QUESTIONS) for _ in range(3)]
    FILE.write_bytes(damaged(path, source))
    try:
        model = load(FILE)
    except tw.TablewoodError as refusal:
        if isinstance(refusal.__cause__, MemoryError):
            raise
        return
    ask(model, questions)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        FILE = Path(folder, "model.tw")
        for name in ("blend_with_trend", "forest_classifier"):  # imports and kernels, before the clock starts
            ask(load(MODELS[-1].with_name(f"{name}.tw")), QUESTIONS)
        fuzz(check)
