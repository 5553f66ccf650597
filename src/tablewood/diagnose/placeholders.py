"""`tw.placeholders`: values that stand for "unknown"."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tablewood.diagnose.fields import Field, field_of, fields_of, rows_allowed
from tablewood.diagnose.finding import Finding
from tablewood.diagnose.outcome import read_outcome
from tablewood.diagnose.sentinels import find_sentinels
from tablewood.diagnose.source import open_source
from tablewood.explain.changes.sampling import sample_rows
from tablewood.explain.result import Result
from tablewood.explain.wording import count, figure, percent
from tablewood.models.training import Target
from tablewood.table.parsing.words import show

_MOST_ROWS = 100_000
_MOST_CELLS = 8_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Placeholders(Result):
    findings: tuple[Finding, ...]  # one per column

    @property
    def values(self) -> Mapping[str, tuple[Any, ...]]:
        """As `Preparation(missing=...)` takes them."""
        return {one.columns[0]: tuple(one.evidence["values"]) for one in self.findings}

    def title(self) -> str:
        return f"Placeholders in {count(len(self.findings), 'column')}" if self.findings else "No placeholders"

    def notes(self) -> list[str]:
        return [one.message for one in self.findings[: self.rows_shown]]

    def to_frame(self) -> pl.DataFrame:
        """One row per column: its placeholders, their rows, and the range of its other values."""
        parts = ("rows", "share of rows", "other values")
        records = [
            (one.columns[0], list(map(str, one.evidence["values"])), *map(one.evidence.get, parts))
            for one in self.findings
        ]
        schema: dict[str, Any] = {"column": pl.String, "values": pl.List(pl.String), "rows": pl.Int64}
        return pl.DataFrame(records, schema=schema | {"share": pl.Float64, "others": pl.String}, orient="row")

    def plot(self, ax: Any = None) -> Any:
        from tablewood.plots.checks import draw_flagged

        frame = self.to_frame().head(self.rows_shown)
        labels = [f"{name} = {', '.join(values)}" for name, values in frame.select("column", "values").rows()]
        return draw_flagged(ax, labels, frame["share"].to_list(), None, self.title(), "share of rows")


def placeholders(X: Any, y: Any = None) -> Placeholders:
    """Find numbers and dates that stand for "unknown", such as the year 1000, -1 days or 1900-01-01.

    Args:
        y: the target's values, or the name of its column in X. It only adds to the evidence.
    """
    table, target = open_source(X), None
    if y is not None:
        table, outcome = read_outcome(table, y, None, None)
        target = outcome.target
    rows = sample_rows(len(table), rows_allowed(len(table.columns), _MOST_ROWS, _MOST_CELLS), np.random.default_rng(0))
    valued = table.without_levels()
    found = {name: find_sentinels(cells, False) for name, cells in valued.take_floats(rows).items()}
    for field in fields_of(valued.drop(*found).take(rows)):
        found[field.name] = find_sentinels(field.values, field.kind == "date")
    findings = [
        _finding(field_of([table.column(name)], table.preparation), found[name], target)
        for name in valued.columns
        if found[name]
    ]
    return Placeholders(tuple(findings))


def _finding(field: Field, reasons: dict[float, str], target: Target | None) -> Finding:
    found = sorted(reasons)
    marked = np.isin(field.values, found)
    others = field.values[~marked & np.isfinite(field.values)]
    span = f"{field.spell(others.min())} to {field.spell(others.max())}"
    values = [field.spell(value) if field.kind == "date" else value if value % 1 else int(value) for value in found]
    rows, share = int(marked.sum()), float(marked.mean())
    evidence: dict[str, Any] = {"values": values, "rows": rows, "share of rows": share, "other values": span}
    message = (
        f"{show([field.name])} is {' or '.join(map(str, values))} in {count(rows, 'row')} ({percent(share)}), and "
        f'otherwise {span}. That looks like a code for "unknown": {reasons[found[0]]}.'
    )
    if target is not None and (target.classes is None or len(target.classes) == 2):
        sides = [target.values[side & ~np.isnan(target.values)] for side in (marked, ~marked & field.known)]
        if all(map(len, sides)):
            there, elsewhere = (float(side.mean()) for side in sides)
            what = f"mean {target.name}" if target.classes is None else f"share of {target.name} = {target.classes[1]}"
            evidence |= {f"{what} there": there, f"{what} elsewhere": elsewhere}
            message += f" The {what} is {figure(there)} there, and {figure(elsewhere)} elsewhere."
    return Finding("placeholder", (field.name,), message, "medium" if share >= 0.01 else "low", evidence)
