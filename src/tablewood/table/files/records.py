"""Delimited text, row by row: slow, but it takes whatever can be read and says where the trouble is."""

import csv
import re
from collections.abc import Iterable, Iterator

from tablewood.errors import TablewoodError
from tablewood.table.files.grid import filled
from tablewood.table.limits import MAX_CELL_LENGTH, check_cell_length, check_width
from tablewood.table.parsing.words import show

LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")

Record = tuple[list[str], int]  # a row, and the line on which it ends

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))


def read_records(run: bytes, later: Iterator[bytes], separator: str, lines_before: int) -> Iterator[Record]:
    """The rows of a run of lines, and of as many `later` runs as it takes to end with a whole row."""
    ended, source = False, list[str]()
    quoted_cell = re.compile(rf'(^|[{separator}]) *("(?:[^"]|"")*+")')

    def lines(data: bytes) -> Iterator[str]:
        nonlocal ended
        while data:
            text = data.decode()
            for line in LINE.finditer(text):
                if line.end() - line.start() > MAX_CELL_LENGTH:
                    check_width(text.count(separator, *line.span()) + 1)
                source.append(line[0])
                yield line[0]
            data = next(later, b"") if source else b""
        ended = True

    reader, start = csv.reader(lines(run), delimiter=separator, skipinitialspace=True), lines_before + 1
    try:
        for row in reader:
            record, end = "".join(source), lines_before + reader.line_num
            if ended:
                raise TablewoodError(f"Line {start} opens a quote that is never closed. Close it, or double it.")
            # The csv module allows text after a closing quote, so a lone quote would swallow whole rows.
            if end > start and re.search(rf"\0 *[^ \r\n{separator}]", quoted_cell.sub("\\1\0", record)):
                raise TablewoodError(
                    f"Line {start} opens a quote that runs on to the middle of a cell on line {end}. "
                    "Put quotes around a cell that holds a quote, and double that one."
                )
            if record.startswith(" ") or f"{separator} " in record:  # only spaces before a quote are not the cell's
                row = next(csv.reader([quoted_cell.sub(r"\1\2", record)], delimiter=separator))
            source.clear()
            check_width(len(row))
            yield row, end
            start = end + 1
    except csv.Error:
        check_cell_length(MAX_CELL_LENGTH + 1, f"Line {start}")


class FullRows:
    """Passes on the rows that have every cell, and keeps count of the lines."""

    def __init__(self, width: int, lines_read: int) -> None:
        self.width, self.lines_read = width, lines_read
        self._blank_lines = 0  # with one column these are gaps, unless they end the file

    def among(self, records: Iterable[Record]) -> Iterator[list[str]]:
        for row, self.lines_read in records:
            if len(row) == self.width:
                while self._blank_lines:
                    self._blank_lines -= 1
                    yield [""]
                yield row
            elif filled(row):
                raise TablewoodError(
                    f"Line {self.lines_read} has {len(row)} cells where the header has {self.width}: {show(row)}. "
                    "Give every row all its cells, and put quotes around a cell that holds the separator."
                )
            elif self.width == 1 and not row:
                self._blank_lines += 1
