"""The views that every result shares: the terminal, a notebook, a frame and a plot."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar

import polars as pl

from tablewood.explain.wording import aligned, cell, count

if TYPE_CHECKING:
    from tablewood.plots.style import Axes

_COUNTS = ("rows", "gaps", "distinct")  # such columns get a comma from 1,000; other whole numbers may be years


def html_table(title: str, frame: pl.DataFrame, notes: Sequence[str] = ()) -> str:
    """For a notebook, with every row and whole cells."""
    return _html(title, _cells(frame, None), _are_text(frame), notes)


class Result:
    """The base of results, which are declared `@dataclass(frozen=True, repr=False, eq=False)` and only hold data."""

    rows_shown: ClassVar[int] = 20
    widest_cell: ClassVar[int | None] = 60

    @property
    def approximate(self) -> bool:
        """Whether the model's answer was rescaled or sampled. The notes then say how."""
        return False

    def title(self) -> str:
        raise NotImplementedError

    def notes(self) -> list[str]:
        """Sentences printed under the table: which rows were used, what was left out."""
        return []

    def to_frame(self) -> pl.DataFrame:
        raise NotImplementedError

    def plot(self, ax: Any = None) -> "Axes":
        """Draw on `ax`, or on a new figure, and return the axes. `.figure.savefig(path)` writes a file."""
        raise NotImplementedError

    def shown(self) -> pl.DataFrame:
        """The table that is printed, where the whole frame is not what a reader wants first."""
        return self.to_frame()

    def __repr__(self) -> str:
        cells, is_text, notes = self._table()
        return "\n".join([self.title(), *([aligned(cells, is_text)] if len(cells) > 1 else []), *notes])

    def _repr_html_(self) -> str:
        return _html(self.title(), *self._table())

    def _table(self) -> tuple[list[list[str]], list[bool], list[str]]:
        frame = self.shown()
        hidden = len(frame) - self.rows_shown
        more = [f"And {count(hidden, 'more row')}; see .to_frame()."] if hidden > 0 else []
        return _cells(frame.head(self.rows_shown), self.widest_cell), _are_text(frame), more + self.notes()


def _cells(frame: pl.DataFrame, widest: int | None) -> list[list[str]]:
    """The heading, then the rows."""
    columns = (
        [column.name, *(cell(value, widest, column.name.endswith(_COUNTS)) for value in column.to_list())]
        for column in frame
    )
    return [list(row) for row in zip(*columns, strict=True)] or [[]]


def _are_text(frame: pl.DataFrame) -> list[bool]:
    return [not dtype.is_numeric() for dtype in frame.dtypes]


def _html(title: str, cells: list[list[str]], is_text: list[bool], notes: Sequence[str]) -> str:
    (heading, *rows), sides = cells, ["left" if text else "right" for text in is_text]

    def line(tag: str, row: list[str]) -> str:
        pairs = zip(row, sides, strict=True)
        inside = "".join(f'<{tag} style="text-align:{side}">{escape(text)}</{tag}>' for text, side in pairs)
        return f"<tr>{inside}</tr>"

    body = "".join(line("td", row) for row in rows)
    table = f"<table><thead>{line('th', heading)}</thead><tbody>{body}</tbody></table>" if rows else ""
    paragraphs = "".join(f"<p>{escape(note)}</p>" for note in notes)
    # The classes keep Jupyter's MathJax from reading dollar signs in the user's labels as formulas.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><strong>{escape(title)}</strong></p>{table}{paragraphs}</div>'
    )
