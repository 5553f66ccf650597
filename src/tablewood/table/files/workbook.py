"""One sheet of a workbook, with every cell as text."""

import re
import zipfile
from typing import Any

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.files.layout import TOP_ROWS, find_header, name_and_trim
from tablewood.table.limits import MAX_SHEET_CELLS
from tablewood.table.parsing.words import fold, show

_DECLARED_END = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})([0-9]{1,7})"')
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})([0-9]{1,7})"[^<>/]*>')


def check_extent(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell in a far corner would exhaust the memory."""
    for name in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            declared = _DECLARED_END.findall(archive.open(name).read(4096))
            # Formatting alone can stretch the declared range, so it only says when to look at the cells.
            if _area(declared) > MAX_SHEET_CELLS and _area(_FILLED_CELL.findall(archive.read(name))) > MAX_SHEET_CELLS:
                raise TablewoodError(
                    f"A sheet spans more than the limit of {MAX_SHEET_CELLS:,} cells. "
                    "Delete stray cells far from the table, or save it as CSV."
                )


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    letters = max((column for column, _ in cells), key=lambda column: (len(column), column), default=b"")
    width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
    return width * max((int(row) for _, row in cells), default=0)


def read_workbook(data: bytes, sheet: str | int | None) -> pl.DataFrame:
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        grid = _cells(book, _choose(book, sheet))
    except fastexcel.FastExcelError as error:
        raise TablewoodError(f"It is not a readable workbook ({error!s:.200}). Save it again as xlsx.") from error
    position = find_header(grid.head(TOP_ROWS).rows())
    return name_and_trim(grid.row(position), grid.slice(position + 1))


def _choose(book: Any, sheet: str | int | None) -> str:
    names = book.sheet_names
    if sheet is None:  # a cover sheet of notes has one column
        return next((name for name in names if book.load_sheet(name, header_row=None, n_rows=1).width > 1), names[0])
    by_name = {str(position): name for position, name in enumerate(names)} | {fold(name): name for name in names}
    if fold(str(sheet)) not in by_name:
        raise TablewoodError(f"It has no sheet {sheet!r}. Give one of {show(names, 20)} as sheet= / --sheet.")
    return by_name[fold(str(sheet))]


def _cells(book: Any, sheet: str) -> pl.DataFrame:
    texts, numbers = (
        book.load_sheet(sheet, header_row=None, dtypes=dtype).to_polars() for dtype in ("string", "float")
    )
    # fastexcel spells a number with nine decimals at most; where that lost something, spell it in full.
    return texts.select(
        pl.when(pl.col(number.name).cast(pl.Float64, strict=False) != number)
        .then(number.cast(pl.String))
        .otherwise(pl.col(number.name))
        .alias(number.name)
        for number in numbers.get_columns()
    )
