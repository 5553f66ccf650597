"""A few rows to features in plain Python, where the fixed cost of a vectorised query would dominate."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from tablewood.table.encoders.base import ColumnEncoder
from tablewood.table.encoders.number import NumberEncoder
from tablewood.table.encoders.text import TextEncoder
from tablewood.table.floats import widen
from tablewood.table.forks import require_polars
from tablewood.table.frames import is_pandas, is_scalar
from tablewood.table.notices import Unseen
from tablewood.table.reading import Reading

FEW_ROWS = 32
Row = Mapping[Any, Any]

_SCALARS = {str, int, float, bool, type(None), date}
_YEAR_LAST = re.compile(r"\s*\d\d?[-/.]")
_DOUBTFUL = re.compile(r"\d[.,]\d{3}(?!\d)")


def few_rows(source: Any, fitted: Sequence[str]) -> Sequence[Row] | None:
    """The source as a few dicts with the same keys, or None where it is anything else."""
    if isinstance(source, dict):
        values = source.values()
        return [source] if source and (_SCALARS.issuperset(map(type, values)) or all(map(is_scalar, values))) else None
    if isinstance(source, (list, tuple)) and 0 < len(source) <= FEW_ROWS:
        alike = all(isinstance(row, dict) and row.keys() == source[0].keys() for row in source)
        return source if alike else None
    if type(source) is np.ndarray and source.dtype == object and source.shape[1:] == (len(fitted),):
        return [dict(zip(fitted, row, strict=True)) for row in source] if len(source) <= FEW_ROWS else None
    if isinstance(source, pl.DataFrame) and 0 < len(source) <= FEW_ROWS:
        require_polars()
        narrow = [name for name, dtype in zip(source.columns, source.dtypes, strict=True) if type(dtype) is pl.Float32]
        return _widened(source.to_dicts(), narrow)
    if is_pandas(source) and 0 < len(source) <= FEW_ROWS and source.columns.is_unique:
        return _pandas_rows(source)
    return None


def _pandas_rows(frame: Any) -> list[dict[Any, Any]]:
    names, dtypes = frame.columns.tolist(), frame.dtypes.tolist()
    if all(isinstance(dtype, np.dtype) or dtype.type is str for dtype in dtypes):  # spares a Series for each column
        narrow = [name for name, dtype in zip(names, dtypes, strict=True) if dtype.type is np.float32]
        return _widened([dict(zip(names, row, strict=True)) for row in frame.to_numpy(object).tolist()], narrow)
    columns = [column.array for _, column in frame.items()]  # whose items keep their NumPy types
    narrow = [name for name, dtype in zip(names, dtypes, strict=True) if str(dtype) == "float[pyarrow]"]  # but these
    return _widened([dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)], narrow)


def _widened(rows: list[dict[Any, Any]], narrow: list[Any]) -> list[dict[Any, Any]]:
    """A Python float hides that a value was a float32, which is read differently."""
    if cells := [(row, name) for row in rows for name in narrow if isinstance(row[name], (float, np.floating))]:
        values = widen(np.array([row[name] for row, name in cells], np.float32))
        for (row, name), value in zip(cells, values.tolist(), strict=True):
            row[name] = value
    return rows


class RowEncoder:
    """Runs each column's `encode_cell`, with its two commonest cases written in line."""

    def __init__(self, encoders: Sequence[ColumnEncoder], readings: Mapping[str, Reading]) -> None:
        self._numeric = [name for name, reading in readings.items() if reading.kind == "number"]
        self._unordered = [name for name, one in readings.items() if one.kind == "date" and one.date_order is None]
        self._percents = [name for name, reading in readings.items() if reading.percent]
        self._has_commas = any(one.decimal == "," or one.thousands == "." for one in readings.values())
        self._steps = [
            (
                encoder.name,
                isinstance(encoder, NumberEncoder) and encoder.is_plain,
                encoder.known_cells if isinstance(encoder, TextEncoder) else None,
                encoder.encode_cell,
            )
            for encoder in encoders
        ]

    def are_independent(self, rows: Sequence[Row]) -> bool:
        """False where the reading of a number such as 1,234 or 0.12, or of a date, may hang on other cells."""
        if self._percents and any("%" not in str(row[name]) for row in rows for name in self._percents):
            return False
        if len(rows) > 1 and any(_YEAR_LAST.match(str(row[name])) for row in rows for name in self._unordered):
            return False
        texts = " ".join([row[name] for row in rows for name in self._numeric if isinstance(row[name], str)])
        return not (_DOUBTFUL.search(texts) and (len(rows) > 1 or "," in texts or self._has_commas))

    def encode(self, row: Row, unseen: Unseen) -> list[float]:
        features: list[float] = []
        for name, is_plain, known, encode_cell in self._steps:
            cell = row[name]
            kind = type(cell)
            if is_plain:
                if kind is int or (kind is float and cell == cell):
                    features.append(cell)
                    continue
            elif known is not None:
                if kind is float and cell != cell:
                    cell = None
                if (kind is str or cell is None) and (found := known.get(cell)) is not None:
                    features += found
                    continue
            features += encode_cell(cell, unseen)
        return features
