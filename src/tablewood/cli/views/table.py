"""What was found in a table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tablewood.cli.terminal import text
from tablewood.cli.views.parts import findings, grid, heading, name, notes
from tablewood.diagnose.drift.result import Drift
from tablewood.explain.wording import count
from tablewood.workflow.plain import as_plain

if TYPE_CHECKING:  # `tablewood drift` needs nothing of the study
    from tablewood.workflow.checking import Check


def check_view(found: "Check") -> list[Any]:
    """The findings come last, where a long list of columns cannot push them off the screen."""
    profile = found.profile
    rows = [
        [
            name(one.column, 24),
            one.kind,
            f"{one.gaps:,}" if one.gaps else "",
            f"{one.distinct:,}",
            text(one.values) + text(f" ({one.read_with})" * bool(one.read_with), "dim"),
        ]
        for one in profile.columns[: profile.rows_shown]
    ]
    hidden = len(profile.columns) - len(rows)
    return [
        text(profile.title(), "bold"),
        grid(rows, "<<>>w", ["column", "kind", "gaps", "distinct", "values"]),
        *notes([*[f"And {count(hidden, 'more column')}; see --json."] * bool(hidden), *profile.notices]),
        *heading(count(len(found.findings), "finding") + ", the worst first" if found.findings else "No findings"),
        *[findings(found.findings)] * bool(found.findings),
        *notes(["To look for leaks too, add --target COLUMN."] * (found.target is None)),
    ]


def drift_view(found: Drift, notices: Sequence[str]) -> list[Any]:
    frame = found.to_frame().select("column", "auc", "change")
    rows = [[name(column, 24), f"{auc:.2f}", change] for column, auc, change in frame.iter_rows()]
    table = [text(""), grid(rows, "<>w", ["column", "AUC alone", "change"])] if rows else []
    return [text(found.title(), "bold"), *table, *notes([*found.notes(), *notices])]


def drift_values(found: Drift) -> dict[str, Any]:
    return as_plain({"auc": found.auc, "auc_without": found.auc_without}) | as_plain(found)
