"""One row's prediction explained, and a model's drivers, without holding the file in memory."""

from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.contributions import Contributions, contributions
from tablewood.explain.importance.asking import importance
from tablewood.explain.importance.result import Importance
from tablewood.explain.scored import take_target
from tablewood.explain.subject import as_subject
from tablewood.explain.wording import count
from tablewood.models.settings import refuse
from tablewood.table.blocks import Blocks
from tablewood.table.typed import TypedTable
from tablewood.workflow.budget import Progress
from tablewood.workflow.predictions.feeding import blocks_for, feed

_SHUFFLED_ROWS, _EXPLAINED_ROWS = 20_000, 1_000


def explain_row(
    model: Any, table: Any, number: int, method: Any, sheet: str | None, progress: Progress
) -> tuple[Contributions, Any]:
    """The contributions and the prediction for a row, counted from 1. Reading stops at its block."""
    if number < 1:
        raise TablewoodError(f"There is no row {number:,}. Rows are counted from 1, the first below the header.")
    blocks, above = blocks_for(model, table, sheet), 0
    for block in blocks:
        if above < number <= above + block.height:
            around = next(feed(model, blocks, [block])).rows
            position = [number - above - 1]
            row = around.take(position) if isinstance(around, TypedTable) else around[position]
            found = contributions(model, row, method or "shap", background=around)
            outputs = found.prediction[0]
            return found, float(outputs) if found.classes is None else found.classes.tolist()[outputs.argmax()]
        above += block.height
        progress("Looking for the row", above / number)
    raise TablewoodError(f"There is no row {number:,}: the table has {count(above, 'row')}, counted from 1.")


def drivers(
    model: Any, table: Any, method: str | None, target: str | None, sheet: str | None, progress: Progress
) -> Importance:
    """By SHAP values or by permutation on a sample of the table's rows; without a table, from the trees alone."""
    method = method or ("impurity" if table is None else "shap")
    if method not in ("shap", "permutation", "impurity"):
        refuse("method", method, "shap, permutation or impurity for the whole model, and shap or path for one row")
    if method == "impurity":
        return importance(model, method=method)
    if table is None:
        raise TablewoodError(f"The method {method} needs rows. Name a table after the model.")
    blocks = blocks_for(model, table, sheet)
    sample = _sample(blocks, _EXPLAINED_ROWS if method == "shap" else _SHUFFLED_ROWS, progress)
    rows = next(feed(model, blocks, [sample])).rows
    if method == "shap":
        return importance(
            model, rows, method=method, sample=len(rows) or None if as_subject(model).has_only_trees else None
        )
    return importance(model, rows, take_target(model, sample, target)[1])


def _sample(blocks: Blocks, size: int, progress: Progress) -> pl.DataFrame:
    """Rows drawn evenly from the whole table, in its order: those with the smallest random keys."""
    random, held, keys = np.random.default_rng(0), list[pl.DataFrame](), np.empty(0)
    for block in blocks:
        keys = np.append(keys, random.random(block.height))
        kept = np.sort(np.argsort(keys)[:size])
        # Text that is picked from a block keeps all the block's text alive, unless it is written out.
        held, keys = [pl.read_ipc(pl.concat([*held, block])[kept].write_ipc(None).getvalue())], keys[kept]
        progress("Drawing a sample of the rows", blocks.share_read / 2)
    progress("Measuring each column", 0.5)
    return held[0]
