"""A column computed from two others, such as age = sale year - year made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.table.column import Column
from tablewood.table.encoders.base import varies
from tablewood.table.encoders.cleaning import learn_cleaning
from tablewood.table.encoders.date import DATE_PARTS, DateEncoder
from tablewood.table.encoders.number import NumberEncoder
from tablewood.table.names import find_column
from tablewood.table.notices import Unseen
from tablewood.table.parsing.words import show
from tablewood.table.preparation import Preparation
from tablewood.table.stored import require
from tablewood.table.typed import TypedTable

Operand = float | NumberEncoder | DateEncoder
_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


@dataclass(frozen=True)
class DerivedEncoder:
    """Each side is taken after its placeholders and floor, and before any fill or log. A gap gives a gap."""

    name: str
    left: Operand
    operator: Literal["+", "-", "*", "/"]
    right: Operand
    features = ("value",)

    def __post_init__(self) -> None:
        require(self.inputs and all(len(side.parts) == 1 for side in self.inputs), f"{self.name!r} has no formula")

    @property
    def inputs(self) -> list[NumberEncoder | DateEncoder]:
        return [side for side in (self.left, self.right) if not isinstance(side, float)]

    def encode(self, columns: Mapping[str, Column], out: np.ndarray) -> None:
        sides = np.empty((2, out.shape[1]))
        for values, side in zip(sides, (self.left, self.right), strict=True):
            if isinstance(side, float):
                values[:] = side
            else:
                side.encode(columns[side.name], values[None], Unseen())
        out[0] = self._combine(*sides)

    def encode_row(self, row: Mapping[str, Any]) -> Sequence[float]:
        left, right = (
            side if isinstance(side, float) else float(side.encode_cell(row[side.name], Unseen())[0])
            for side in (self.left, self.right)
        )
        return (self._combine(left, right),)

    def decode(self, part: str, threshold: float) -> float:
        return threshold

    def _combine(self, left: Any, right: Any) -> Any:
        with np.errstate(all="ignore"):
            return _OPERATIONS[self.operator](left + 0.0, right + 0.0)  # + 0.0 makes -0.0 and 0.0 divide alike


def learn_derived(name: str, table: TypedTable, preparation: Preparation) -> DerivedEncoder | None:
    """None where a column that it needs has been dropped from the table, or where it is constant."""
    if name in table.source_columns:
        raise TablewoodError(f"The derived column {name!r} has the name of a column of the table. Choose another.")
    left, operator, right = preparation.derived[name]
    first, second = (_operand(name, side, table, preparation) for side in (left, right))
    if first is None or second is None:
        return None
    encoder = DerivedEncoder(name, first, operator, second)
    encoder.encode(table.typed, values := np.empty((1, len(table))))
    return encoder if varies(values[0]) else None


def derived_values(formula: Sequence[Any], table: TypedTable) -> np.ndarray | None:
    """What a formula gives for the table's rows, under its preparation. None as for `learn_derived`."""
    name = max(table.source_columns, key=len) + "?"  # no column has it
    if (encoder := learn_derived(name, table, replace(table.preparation, derived={name: formula}))) is None:
        return None
    encoder.encode(table.typed, values := np.empty((1, len(table))))
    return values[0]


def formula_columns(formula: Sequence[Any], names: Sequence[str]) -> list[str]:
    """Those of a table's columns that a formula reads."""
    return [_column_and_part(side, names)[0] for side in formula[::2] if isinstance(side, str)]


def _column_and_part(side: str, names: Sequence[str]) -> tuple[str, str]:
    source, _, part = side.rpartition(".")
    if side in names or part not in DATE_PARTS:
        source, part = side, ""
    return find_column(source, names), part


def _operand(name: str, side: Any, table: TypedTable, preparation: Preparation) -> Operand | None:
    if not isinstance(side, str):
        return float(side)
    source, part = _column_and_part(side, table.source_columns)
    column = table.typed.get(source)
    if column is None:
        return None
    if column.reading.kind not in (("date",) if part else ("date", "number")):
        raise TablewoodError(
            f"The derived column {name!r} uses {side!r}, but {column.name!r} is read as {column.reading.kind}. "
            f"Use a column of numbers or dates, or a date's part: {show(DATE_PARTS, 8)}."
        )
    cleaning = learn_cleaning(column, preparation, None)
    if column.reading.kind == "date":
        return DateEncoder(column.name, column.reading, (part or "elapsed",), cleaning=cleaning)
    return NumberEncoder(column.name, column.reading, cleaning=cleaning)
