"""What tells new rows from old ones."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from tablewood.diagnose.finding import Finding
from tablewood.explain.result import Result
from tablewood.explain.wording import count


class Round(NamedTuple):
    auc: float  # of a forest, out of bag
    removed: tuple[str, ...]  # after it


@dataclass(frozen=True, repr=False, eq=False)
class Drift(Result):
    widest_cell = 100

    findings: tuple[Finding, ...]  # one for each of `columns`, then the columns that cannot be read
    columns: tuple[str, ...]  # those that tell the rows apart, the strongest first
    proxies: tuple[str, ...]  # those of them that only track time
    rounds: tuple[Round, ...]
    old_rows: int
    new_rows: int
    missing: tuple[str, ...]  # from the new table
    extra: tuple[str, ...]  # only in the new table
    remarks: tuple[str, ...]

    @property
    def auc(self) -> float:
        """How well a forest tells new rows from old: 0.5 not at all, 1 always."""
        return self.rounds[0].auc

    @property
    def auc_without(self) -> float:
        """The same, without `columns`."""
        return self.rounds[-1].auc

    def title(self) -> str:
        found = f"Drift in {count(len(self.findings), 'column')}" if self.findings else "No drift"
        rows = f"{count(self.new_rows, 'new row')} from {self.old_rows:,} old"
        return f"{found}: a forest tells {rows} with AUC {self.auc:.2f}"

    def notes(self) -> list[str]:
        notes = [f"Without these columns the AUC is {self.auc_without:.2f}; 0.5 is chance."] * bool(self.columns)
        return [*notes, *(one.message for one in self.findings[len(self.columns) :]), *self.remarks]

    def to_frame(self) -> pl.DataFrame:
        """One row for each of `columns`: how well it alone tells the rows apart, and how it changed."""
        records = [
            (name, one.evidence["auc alone"], name in self.proxies, one.evidence["change"])
            for name, one in zip(self.columns, self.findings, strict=False)
        ]
        schema = {"column": pl.String, "auc": pl.Float64, "proxy": pl.Boolean, "change": pl.String}
        return pl.DataFrame(records, schema=schema, orient="row")

    def plot(self, ax: Any = None) -> Any:
        from tablewood.plots.checks import draw_flagged

        frame = self.to_frame().head(self.rows_shown)
        kinds = ["tracks time" if proxy else "changed" for proxy in frame["proxy"]]
        measure = "AUC of the column alone (0.5 is chance)"
        return draw_flagged(ax, frame["column"].to_list(), frame["auc"].to_list(), kinds, self.title(), measure, 0.5)
