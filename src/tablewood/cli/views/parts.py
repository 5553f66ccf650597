"""What the views are built from."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from tablewood.cli.terminal import text
from tablewood.cli.wording import for_the_shell
from tablewood.diagnose.finding import Finding
from tablewood.explain.wording import cell

BAR_WIDTH = 20
_SEVERITY_STYLES = {"high": "bold red", "medium": "yellow", "low": "dim"}


def heading(words: str) -> list[Any]:
    return [text(""), text(words, "bold")]


def notes(sentences: Iterable[str]) -> list[Any]:
    said = [text(for_the_shell(sentence), "dim") for sentence in sentences]
    return [text(""), *said] if said else []


def name(words: object, width: int = 28, style: str = "") -> Text:
    """A column's name or a cell, on one line."""
    return text(cell(str(words), width), style)


def grid(rows: Iterable[Sequence[Any]], sides: str, header: Sequence[str] = ()) -> Any:
    """`sides` has "<" or ">" for each column, or "w" for one on the left that wraps."""
    table = Table(box=None, show_header=bool(header), header_style="dim", padding=(0, 1), pad_edge=False)
    for position, side in enumerate(sides):
        title = text(header[position] if header else "")
        table.add_column(title, justify="right" if side == ">" else "left", no_wrap=side != "w", overflow="fold")
    for row in rows:
        table.add_row(*(one if isinstance(one, Text) else text(one) for one in row))
    return Padding(table, (0, 0, 0, 2), expand=False)


def bar(share: float, style: str = "cyan", width: int = BAR_WIDTH) -> Text:
    halves = round(2 * width * max(share, 0))
    is_unicode = (getattr(sys.stdout, "encoding", None) or "").lower().startswith("utf")
    return text("━" * (halves // 2) + "╸" * (halves % 2) if is_unicode else "#" * (halves // 2), style)


def findings(found: Iterable[Finding]) -> Any:
    rows = (
        [text(one.kind, _SEVERITY_STYLES[one.severity]), for_the_shell(f"{one.message} {one.action}".rstrip())]
        for one in found
    )
    return grid(rows, "<w")
