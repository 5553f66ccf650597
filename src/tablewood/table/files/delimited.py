"""CSV and its relatives, with every cell kept as text."""

import csv
import itertools
import re
from collections.abc import Iterator

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.files.grid import TOP_ROWS, filled
from tablewood.table.files.layout import find_header, name_and_trim
from tablewood.table.limits import MAX_CELL_LENGTH, check_cell_length, check_width
from tablewood.table.parsing.words import show

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SAMPLE = 8_000  # characters that the separator is told from
_BATCH = 20_000  # rows held as Python objects at a time

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))


def read_delimited(text: str) -> pl.DataFrame:
    separator = _separator(text)
    top = list(itertools.islice(_records(text, separator), TOP_ROWS))
    position = find_header([row for row, _ in top])
    header, last_line = top[position]
    header = _fit_last_separator(header, [row for row, _ in top[position + 1 :] if filled(row)])
    body = _read_regular(text, separator, len(header), last_line)
    if body is None:
        records = _records(text.rstrip("\r\n"), separator)
        body = _read_row_by_row(itertools.islice(records, position + 1, None), len(header))
    return name_and_trim(header, body)


def _fit_last_separator(header: list[str], rows: list[list[str]]) -> list[str]:
    """Some programs end the header with a separator and not the rows, or the reverse."""
    if len(rows) > 1 and all(len(row) == len(header) + 1 and not filled(row[-1:]) for row in rows):
        return [*header, ""]
    if rows and not filled(header[-1:]) and all(len(row) == len(header) - 1 for row in rows):
        return header[:-1]
    return header


def _separator(text: str) -> str:
    import clevercsv  # slow to import, but csv.Sniffer is misled by titles and decimal commas

    sample = "".join(line[0] for line in itertools.islice(_LINE.finditer(text, 0, _SAMPLE), TOP_ROWS))
    dialect = clevercsv.Sniffer().detect(sample.replace("\0", ""), delimiters=[",", ";", "\t", "|"])
    return (dialect and dialect.delimiter) or ","


def _records(text: str, separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row, and the line on which it ends."""
    ended, source = False, list[str]()

    def lines() -> Iterator[str]:
        nonlocal ended
        for line in _LINE.finditer(text):
            if line.end() - line.start() > MAX_CELL_LENGTH:
                check_width(text.count(separator, *line.span()) + 1)
            source.append(line[0])
            yield line[0]
        ended = True

    reader, start = csv.reader(lines(), delimiter=separator, skipinitialspace=f'{separator} "' in text), 1
    try:
        for row in reader:
            if ended:
                raise TablewoodError(f"Line {start} opens a quote that is never closed. Close it, or double it.")
            if len(source) > 1 and _has_stray_quote("".join(source), separator):
                raise TablewoodError(
                    f"Line {start} opens a quote that runs on to the middle of a cell on line {reader.line_num}. "
                    "Put quotes around a cell that holds a quote, and double that one."
                )
            source.clear()
            check_width(len(row))
            yield row, reader.line_num
            start = reader.line_num + 1
    except csv.Error:
        check_cell_length(MAX_CELL_LENGTH + 1, f"Line {start}")


def _has_stray_quote(record: str, separator: str) -> bool:
    """Whether text follows a closing quote. The csv module allows that, so a lone quote would swallow whole rows."""
    marked = re.sub(rf'(^|[{separator}]) *"(?:[^"]|"")*+"', "\\1\0", record)
    return bool(re.search(rf"\0 *[^ \r\n{separator}]", marked))


def _read_regular(text: str, separator: str, width: int, skipped: int) -> pl.DataFrame | None:
    """The body, at Polars' speed, if every line is provably one full row. Polars pads short rows without a word."""
    start = next(itertools.islice(_LINE.finditer(text), skipped - 1, None)).end()
    data = text[start:].rstrip("\r\n").encode() + b"\n"
    quoted = b'"' in data
    if width == 1 or (quoted and f'{separator} "'.encode() in data):
        return None
    if b"\r" in data and data.count(b"\r") != data.count(b"\r\n"):
        return None
    rows, spare = data.count(b"\n"), data.count(separator.encode())
    spare -= rows * (width - 1)
    if spare < 0 or (spare and not quoted):
        return None
    try:
        schema = {f"column_{position}": pl.String for position in range(width)}
        body = pl.read_csv(data, has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if body.height != rows:
        return None
    if quoted and body.to_series(-1).has_nulls():
        inside_cells = body.select(pl.all().str.count_matches(separator, literal=True).sum())
        if sum(inside_cells.row(0)) != spare:
            return None
    return body


def _read_row_by_row(records: Iterator[tuple[list[str], int]], width: int) -> pl.DataFrame:
    schema = {f"column_{position}": pl.String for position in range(width)}
    rows = _full_rows(records, width)
    parts = [pl.DataFrame(schema=schema)]
    while batch := list(itertools.islice(rows, _BATCH)):
        parts.append(pl.DataFrame(batch, schema=schema, orient="row"))
    return pl.concat(parts).select(pl.all().replace("", None))


def _full_rows(records: Iterator[tuple[list[str], int]], width: int) -> Iterator[list[str]]:
    for row, line in records:
        if len(row) == width or (width == 1 and not row):
            yield row or [""]
        elif filled(row):
            raise TablewoodError(
                f"Line {line} has {len(row)} cells where the header has {width}: {show(row)}. "
                "Give every row all its cells, and put quotes around a cell that holds the separator."
            )
