"""Whether the parts of a table agree about its columns."""

from dataclasses import dataclass

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.parsing.dates import parse_date
from tablewood.table.parsing.numbers import parse_number
from tablewood.table.parsing.words import VALUE_GAPS, fold, show

_CELLS_SEEN = 20
_WORDS = "text"


@dataclass(frozen=True)
class Layout:
    """The order of columns may differ from part to part. Text that spells numbers or dates agrees with anything."""

    part: str
    columns: tuple[str, ...]
    sorts: dict[str, tuple[str, str]]  # column -> what it holds, and the first part that showed it

    @classmethod
    def of(cls, frame: pl.DataFrame, part: str) -> "Layout":
        sorts = {column.name: (sort, part) for column in frame.get_columns() if (sort := _sort_of(column))}
        return cls(part, tuple(frame.columns), sorts)

    def join(self, other: "Layout") -> "Layout":
        if (mine := set(self.columns)) != (theirs := set(other.columns)):
            lacking, extra = [name for name in self.columns if name not in theirs], sorted(theirs - mine)
            faults = [f"lacks {show(lacking)}"] * bool(lacking) + [f"adds {show(extra)}"] * bool(extra)
            raise TablewoodError(
                f"The parts of the table disagree: beside {self.part}, {other.part} {' and '.join(faults)}. "
                "Give every part the same columns, or leave that one out."
            )
        for name, (sort, part) in other.sorts.items():
            if (first := self.sorts.get(name)) and first[0] != sort:
                raise TablewoodError(
                    f"The parts of the table disagree: column {name!r} holds {first[0]} in {first[1]}, but {sort} in "
                    f"{part}. Save it with one type in every part."
                )
        return Layout(self.part, self.columns, other.sorts | self.sorts)


class Agreement:
    def __init__(self) -> None:
        self._layout: Layout | None = None

    def admit(self, frame: pl.DataFrame, part: str) -> pl.DataFrame:
        """The frame with its columns in the order of the first, unless it disagrees with one before it."""
        own = Layout.of(frame, part)
        self._layout = layout = own if self._layout is None else self._layout.join(own)
        return frame if own.columns == layout.columns else pl.DataFrame({name: frame[name] for name in layout.columns})


def _sort_of(column: pl.Series) -> str | None:
    if column.null_count() == len(column):
        return None
    if column.dtype in (pl.Date, pl.Datetime):
        return "dates"
    if column.dtype.is_numeric():  # pandas saves a column without values as NaN
        return None if column.dtype.is_float() and column.is_nan().all() else "numbers"
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return None
    texts = [text for text in set(column.head(_CELLS_SEEN).to_list()) if text and fold(text) not in VALUE_GAPS]
    return _WORDS if texts and all(parse_number(text) == parse_date(text) == (None, None) for text in texts) else None
