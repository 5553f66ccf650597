"""Predictions as a table to hand on."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from tablewood.table.names import find_column
from tablewood.table.sources import as_frame


def prediction_table(model: Any, table: Any, keep: Sequence[str] = (), sheet: str | None = None) -> pl.DataFrame:
    """The columns in `keep`, as they were saved, then the predictions under the target's name."""
    frame = as_frame(table, sheet=sheet)
    kept = {name: frame[name] for name in (find_column(name, frame.columns) for name in keep)}
    name = model.target_name_ or "prediction"
    while name in kept:
        name = f"predicted_{name}"
    return pl.DataFrame({**kept, name: model.predict(frame)})
