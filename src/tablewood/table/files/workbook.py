"""One sheet of a workbook, cell by cell."""

import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.files.grid import TOP_ROWS, Row
from tablewood.table.files.layout import find_header
from tablewood.table.limits import MAX_SHEET_CELLS
from tablewood.table.parsing.numbers import spell_among_text
from tablewood.table.parsing.words import fold, show

_SMALL_SHEET = MAX_SHEET_CELLS // 10  # cells; such a sheet may be in memory twice
_DAY_ZERO = "1899-12-31 "  # the date that a bare time of day is given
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


def read_workbook(data: bytes, sheet: str | int | None) -> tuple[Row, pl.DataFrame]:
    """The header, and the rows below it."""
    import fastexcel

    def view(name: str, dtype: Literal["string", "float", "boolean"]) -> pl.DataFrame:
        return fastexcel.read_excel(data).load_sheet(name, header_row=None, dtypes=dtype).to_polars()

    # fastexcel gives no cell's type. As text a number has nine decimals at most; as a float, text is parsed too;
    # as a boolean, text and dates are null.
    try:
        for name in _candidates(fastexcel.read_excel(data).sheet_names, sheet):
            if (texts := view(name, "string")).width > 1:  # a cover sheet of notes has one column
                break
        with ThreadPoolExecutor(2 if texts.height * texts.width <= _SMALL_SHEET else 1) as pool:
            views = [texts, *pool.map(view, [name, name], ["float", "boolean"])]
    except fastexcel.FastExcelError as error:
        raise TablewoodError(f"It is not a readable workbook ({error!s:.200}). Save it again as xlsx.") from error
    position = find_header(views[0].head(TOP_ROWS).rows())
    below = (view.slice(position + 1).get_columns() for view in views)
    body = pl.DataFrame([_column(*column) for column in zip(*below, strict=True)])
    return views[0].row(position), body


def _candidates(names: list[str], sheet: str | int | None) -> list[str]:
    """The sheets to try in turn. The last is taken however narrow it is."""
    if sheet is None:
        return names if len(names) == 1 else [*names, names[0]]
    by_name = {str(position): name for position, name in enumerate(names)} | {fold(name): name for name in names}
    if fold(str(sheet)) not in by_name:
        raise TablewoodError(f"It has no sheet {sheet!r}. Give one of {show(names, 20)} as sheet= / --sheet.")
    return [by_name[fold(str(sheet))]]


def _column(texts: pl.Series, numbers: pl.Series, truths: pl.Series) -> pl.Series:
    """Numbers where the sheet holds nothing else; otherwise text, with each number spelled so that it stays itself."""
    is_number = truths.is_not_null() & texts.cast(pl.Float64, strict=False).is_not_null()
    if is_number.any() and is_number.sum() == texts.count():
        whole = numbers.cast(pl.Int64, strict=False)
        return whole if whole.equals(numbers) else numbers
    if texts.str.starts_with(_DAY_ZERO).all():
        return texts.str.strip_prefix(_DAY_ZERO)
    rows = is_number.arg_true()
    spelled = pl.Series(list(map(spell_among_text, numbers.gather(rows))), dtype=pl.String)
    return texts.scatter(rows, spelled) if len(rows) else texts
