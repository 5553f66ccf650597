"""A table that holds floats alone is a matrix already, and need not be taken apart into columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from tablewood.table.encoders.number import NumberEncoder
from tablewood.table.floats import SHORT_ROWS, widen
from tablewood.table.forks import require_polars
from tablewood.table.frames import is_pandas
from tablewood.table.notices import Unseen


class FloatsOnly:
    """Serves a schema whose every feature is a column of numbers as it stands."""

    def __init__(self, encoders: Sequence[object], names: Sequence[str]) -> None:
        plain = [one for one in encoders if isinstance(one, NumberEncoder) and one.is_plain and not one.reading.percent]
        self._encoders = plain if len(plain) == len(encoders) else []
        self._names = list(names)
        places = {name: place for place, name in enumerate(names)}
        used = [encoder.name for encoder in self._encoders]
        self._places = slice(None) if used == self._names else [places[name] for name in used]

    def encode(self, source: Any, unseen: Unseen) -> np.ndarray | None:
        """None for any other schema or table."""
        if not self._encoders or (matrix := _float_matrix(source, self._names)) is None:
            return None
        features = matrix.T[self._places]
        for place in np.flatnonzero(np.isnan(features.min(axis=1))).tolist():
            self._encoders[place].count_new_gaps(features[place], unseen)
        return features.T


def _float_matrix(source: Any, names: list[str]) -> np.ndarray | None:
    """A new column-major float64 matrix, if the source has just these columns, all of one type of float.

    Long tables are left out: their columns are read side by side, and without a copy of the whole.
    """
    values = _values(source, names)
    if values is None or values.dtype not in (np.float32, np.float64):
        return None
    if values.dtype == np.float64:
        return np.array(values, order="F")
    return widen(values.ravel("F")).reshape(values.shape, order="F")


def _values(source: Any, names: list[str]) -> np.ndarray | None:
    is_polars = isinstance(source, pl.DataFrame)
    if not (is_polars or type(source) is np.ndarray or is_pandas(source)):
        return None
    if source.shape[1:] != (len(names),) or not 0 < len(source) < SHORT_ROWS:
        return None
    if type(source) is np.ndarray:
        return source
    if is_polars:
        require_polars()
        if source.columns != names or set(map(type, source.dtypes)) not in ({pl.Float32}, {pl.Float64}):
            return None
    elif source.columns.tolist() != names or not _are_one_float(source.dtypes.tolist()):
        return None
    return source.to_numpy()


def _are_one_float(dtypes: list[Any]) -> bool:
    """Where float32 stands beside float64, the joined array would no longer show which was which."""
    return set(map(type, dtypes)) in ({np.dtypes.Float32DType}, {np.dtypes.Float64DType})
