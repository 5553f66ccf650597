"""The leaks and suspects of a table."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from tablewood.diagnose.finding import Finding
from tablewood.explain.result import Result
from tablewood.explain.wording import count, direction


@dataclass(frozen=True, repr=False, eq=False)
class Leaks(Result):
    target: str
    metric: str
    findings: tuple[Finding, ...]  # the leaks in the order found, then the columns that stay
    leaves_nothing: bool  # without the leaks nothing is left to learn from, so they may be the rule itself
    remarks: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        """Those to drop, in the order found."""
        return tuple(name for finding in self.findings if finding.kind == "leak" for name in finding.columns)

    def title(self) -> str:
        leaks = sum(finding.kind == "leak" for finding in self.findings)
        others = f", {len(self.findings) - leaks} more to look at" * (leaks < len(self.findings))
        return f"{self.target}: {count(leaks, 'leak') if leaks else 'no leak'}{others}"

    def notes(self) -> list[str]:
        notes = [finding.message for finding in self.findings[: self.rows_shown]]
        if self.leaves_nothing:
            notes.append(
                "Nothing else predicts the target, so a leak cannot be told from a rule. If these columns are known "
                "when predicting, name them in keep=; otherwise leave them out."
            )
        if self.columns:
            notes.append(f"Scores are {direction(self.metric)} of a small forest, out of bag.")
        return [*notes, *self.remarks]

    def to_frame(self) -> pl.DataFrame:
        """One row per finding. Both of a leak's scores are without the other leaks."""
        numbers = ("explained", "score with", "score without")
        records = [
            (one.kind, list(one.columns), one.evidence["mechanism"], *map(one.evidence.get, numbers), one.message)
            for one in self.findings
        ]
        schema: dict[str, Any] = {"kind": pl.String, "columns": pl.List(pl.String), "mechanism": pl.String}
        schema |= {name.replace(" ", "_"): pl.Float64 for name in numbers} | {"message": pl.String}
        return pl.DataFrame(records, schema=schema, orient="row")

    def shown(self) -> pl.DataFrame:
        return self.to_frame().drop("message")

    def plot(self, ax: Any = None) -> Any:
        """How much of the target each leak and suspect explains by itself."""
        from tablewood.plots.checks import draw_flagged

        found = self.findings[: self.rows_shown]
        labels = [f"{', '.join(one.columns)} ({one.evidence['mechanism']})" for one in found]
        shares, kinds = [one.evidence["explained"] for one in found], [one.kind for one in found]
        return draw_flagged(ax, labels, shares, kinds, self.title(), "share of the target explained")
