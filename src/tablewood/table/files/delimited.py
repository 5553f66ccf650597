"""CSV and its relatives."""

import re
from collections.abc import Collection, Iterator
from itertools import islice

import polars as pl

from tablewood.table.files.casting import Types, choose_types
from tablewood.table.files.grid import TOP_ROWS, filled
from tablewood.table.files.layout import find_header, header_names
from tablewood.table.files.records import LINE, FullRows, Record, read_records
from tablewood.table.files.regular import by_position, read_regular
from tablewood.table.files.text import TextFile, count_lines

_SEPARATORS = [",", ";", "\t", "|"]
_SAMPLE = 8_000  # characters that the separator is told from
_BATCH_CELLS = 500_000  # held as Python objects at a time
_LINE_END = re.compile(rb"\r\n?|\n|\Z")


class Delimited:
    def __init__(self, text: TextFile) -> None:
        self._text, self.separator = text, find_separator(text.start)
        top = list(islice(_every_record(text, self.separator), TOP_ROWS))
        position = find_header([row for row, _ in top])
        header, self._skipped = top[position]
        self._start = _size_of(self._skipped, text.lines(for_top=True))
        self._top = [row for row, _ in top[position + 1 :] if filled(row)]
        self.header = _fit_last_separator(header, self._top)

    def bodies(self) -> Iterator[pl.DataFrame]:
        """The rows below the header, as text."""
        separator, width = self.separator, len(self.header)
        runs, full_rows = self._text.lines(skipped=self._start), FullRows(width, self._skipped)
        types: Types = [pl.String] * width
        yield pl.DataFrame(schema=(schema := by_position(types)))
        for run in runs:
            if (body := read_regular(run, separator, types)) is not None:
                full_rows.lines_read += count_lines(run)
                yield body
                continue
            rows = full_rows.among(read_records(run, runs, separator, full_rows.lines_read))
            while batch := list(islice(rows, _BATCH_CELLS // width + 1)):
                yield pl.DataFrame(batch, schema=schema, orient="row").select(pl.all().replace("", None))

    def cast_bodies(self, as_written: Collection[str]) -> list[pl.DataFrame] | None:
        """The same with plain numbers as numbers, which halves the time and the memory. None where that fails."""
        if not self._top or any(len(row) != len(self.header) for row in self._top):
            return None
        types = choose_types(header_names(self.header), self._top, as_written)
        if set(types) == {pl.String}:
            return None
        bodies = []
        for run in self._text.lines(skipped=self._start):
            if (body := read_regular(run, self.separator, types)) is None:
                return None
            bodies.append(body)
        return [pl.concat(bodies)]


def _fit_last_separator(header: list[str], rows: list[list[str]]) -> list[str]:
    """Some programs end the header with a separator and not the rows, or the reverse."""
    if len(rows) > 1 and all(len(row) == len(header) + 1 and not filled(row[-1:]) for row in rows):
        return [*header, ""]
    if rows and not filled(header[-1:]) and all(len(row) == len(header) - 1 for row in rows):
        return header[:-1]
    return header


def find_separator(start: str) -> str:
    sample = "".join(line[0] for line in islice(LINE.finditer(start, 0, _SAMPLE), TOP_ROWS))
    if not any(separator in sample for separator in _SEPARATORS[1:]):  # nothing to choose from
        return ","
    import clevercsv  # slow to import, but csv.Sniffer is misled by titles and decimal commas

    dialect = clevercsv.Sniffer().detect(sample.replace("\0", ""), delimiters=_SEPARATORS)
    return (dialect and dialect.delimiter) or ","


def _every_record(text: TextFile, separator: str) -> Iterator[Record]:
    runs, line = text.lines(for_top=True), 0
    for run in runs:
        for row, line in read_records(run, runs, separator, line):  # noqa: B020
            yield row, line


def _size_of(lines: int, runs: Iterator[bytes]) -> int:
    """The bytes in the first lines."""
    size = 0
    while lines and (run := next(runs, b"")):
        start = 0
        while lines and start < len(run):
            lines, start = lines - 1, next(_LINE_END.finditer(run, start)).end()
        size += start
    return size
