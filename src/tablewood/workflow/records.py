"""What a study saw, did and left undone."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from tablewood.diagnose.finding import Finding
from tablewood.explain.result import html_table
from tablewood.explain.wording import count, figure, joined

_SEVERITIES = ("high", "medium", "low")
_NAMES_SHOWN = 4


@dataclass(frozen=True)
class Decision:
    """A change that was tried. The scores are a small forest's, in the study's metric, on inner rows."""

    step: str
    action: str
    columns: tuple[str, ...]
    taken: bool
    before: float | None = None
    after: float | None = None
    undo: str | None = None  # the option of `tw.fit` that undoes it

    def __str__(self) -> str:
        scores = "" if self.before is None or self.after is None else f": {figure(self.before)} -> {figure(self.after)}"
        undo = f". Undo with {self.undo}" if self.undo else ""
        return f"{'done' if self.taken else 'not done':8}  {self.action}{scores}{undo}"


class Skipped(NamedTuple):
    step: str
    reason: str


class Sampled(NamedTuple):
    step: str
    rows: int  # of the sample on which it ran


class ColumnRole(NamedTuple):
    name: str
    kind: str
    missing: float | None  # the share of gaps. These two are None for a column that was not read.
    distinct: int | None
    role: str


class Findings(tuple[Finding, ...]):
    """The worst first."""

    def __new__(cls, findings: Iterable[Finding] = ()) -> "Findings":
        return super().__new__(
            cls, sorted(findings, key=lambda one: (_SEVERITIES.index(one.severity), one.kind != "leak"))
        )

    def to_frame(self) -> pl.DataFrame:
        names = pl.List(pl.String)
        schema = {"kind": pl.String, "severity": pl.String, "columns": names, "message": pl.String, "action": pl.String}
        return _frame(self, schema)

    def __repr__(self) -> str:
        return (
            "\n".join(f"{one.severity:6}  {one.kind}: {one.message} {one.action}".rstrip() for one in self)
            or "No findings."
        )

    def _repr_html_(self) -> str:
        return html_table(count(len(self), "finding"), self.to_frame().drop("columns"))


class Decisions(tuple[Decision, ...]):
    """In the order in which they were made."""

    def to_frame(self) -> pl.DataFrame:
        schema = {"step": pl.String, "action": pl.String, "columns": pl.List(pl.String), "taken": pl.Boolean}
        return _frame(self, schema | {"before": pl.Float64, "after": pl.Float64, "undo": pl.String})

    def __repr__(self) -> str:
        return "\n".join(map(str, self)) or "No change was tried."

    def _repr_html_(self) -> str:
        return html_table(f"{count(len(self), 'change')} tried", self.to_frame().drop("columns"))


def listed(names: Sequence[str], most: int = _NAMES_SHOWN) -> str:
    """ "a", "a and b", "a, b, c and 7 more"."""
    shown = list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return joined(shown)


def keep_option(names: Sequence[str]) -> str:
    return f"keep={json.dumps(list(names), ensure_ascii=False)}"


def _frame(records: Iterable[Any], schema: dict[str, Any]) -> pl.DataFrame:
    return pl.DataFrame([[getattr(record, name) for name in schema] for record in records], schema, orient="row")
