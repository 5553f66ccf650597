"""The net's parameters, checked and turned into numbers for one table. Those were chosen on validation rows."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from tablewood.models.neural.nets import MOST_LAYERS
from tablewood.models.settings import is_auto, is_number, is_whole, refuse

_MOST_EPOCHS, _MOST_NETS, _WIDEST = 100_000, 256, 16_384
_LARGE = 60_000  # rows


class Recipe(NamedTuple):
    layers: tuple[int, ...]
    nets: int
    epochs: int | None  # None: as many as held-out rows gain from
    batch_size: int
    learning_rate: float
    weight_decay: float
    dropout: float
    bounds: tuple[float | None, float | None] | None  # on the scale that is learned; None: the training targets'
    device: str


def write_recipe(given: dict[str, Any], n_rows: int, n_classes: int) -> Recipe:
    """`n_classes` is 0 for a regression."""
    batch_size = min(max(n_rows // 500, 1_024), 4_096) if n_rows > _LARGE else min(max(n_rows // 32, 32), 512)
    defaults = {
        "layers": (128, 128) if n_rows > _LARGE or n_classes > 4 else (64, 64),
        "n_estimators": 4,
        "batch_size": batch_size,
        "learning_rate": 0.015 if batch_size > 256 else 0.01,
    }
    given = given | {name: value for name, value in defaults.items() if is_auto(given[name])}
    layers = given["layers"]
    if not (_is_list(layers) and 0 < len(layers) <= MOST_LAYERS and all(is_whole(n, 1, _WIDEST) for n in layers)):
        refuse("layers", layers, f'"auto", or a list of 1 to {MOST_LAYERS} sizes from 1 to {_WIDEST:,}')
    for name, most in (("n_estimators", _MOST_NETS), ("epochs", _MOST_EPOCHS), ("batch_size", 2**31)):
        if not (is_auto(given[name]) or is_whole(given[name], 1, most)):
            refuse(name, given[name], f'"auto", or a whole number from 1 to {most:,}')
    if not is_number(given["learning_rate"], 1e-9, 1e3):
        refuse("learning_rate", given["learning_rate"], '"auto", or a number above 0, such as 0.003')
    for name, most_share in (("weight_decay", 10), ("dropout", 0.9)):
        if not is_number(given[name], 0, most_share):
            refuse(name, given[name], f"a number from 0 to {most_share}")
    if not (isinstance(given["device"], str) and re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", given["device"])):
        refuse("device", given["device"], '"auto", "cpu", "cuda", or one card, such as "cuda:1"')
    return Recipe(
        tuple(map(int, layers)),
        int(given["n_estimators"]),
        None if is_auto(given["epochs"]) else int(given["epochs"]),
        int(given["batch_size"]),
        float(given["learning_rate"]),
        float(given["weight_decay"]),
        float(given["dropout"]),
        _bounds(given.get("output_range"), given.get("log_target", False)),
        given["device"],
    )


def _bounds(given: Any, in_logs: bool) -> tuple[float | None, float | None] | None:
    if is_auto(given):
        return None
    ends = (None, None) if given is None else given
    if not (
        _is_list(ends)
        and len(ends) == 2
        and all(end is None or is_number(end, 0 if in_logs else -1e100, 1e100) for end in ends)
        and (ends[0] is None or ends[1] is None or ends[0] < ends[1])
    ):
        pair = f"(low, high) in the target's units{', from 0' * bool(in_logs)}, with None for an open end"
        refuse("output_range", given, f'"auto", None, or {pair}')
    low, high = (None if end is None else math.log1p(end) if in_logs else float(end) for end in ends)
    return low, high


def _is_list(value: Any) -> bool:
    return isinstance(value, (list, tuple)) or (isinstance(value, np.ndarray) and value.ndim == 1)
