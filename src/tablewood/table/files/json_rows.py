"""JSON: one object on each line, an array of them, or one object of columns, as pandas writes by default."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.files.grid import Pieces
from tablewood.table.files.regular_json import read_regular_lines
from tablewood.table.files.text import TextFile
from tablewood.table.frames import from_dict, from_records, is_scalar, to_frame
from tablewood.table.limits import check_width

JSON_START = re.compile(r'[\s\[]*\{\s*["}]')
# Read as CSV, such a file would give scraps of JSON for names and cells.
COMMENTED_JSON = re.compile(rf"(?:\s*+(?:#|//|```)[^\t\r\n]*+)++{JSON_START.pattern}")
_DOCUMENT = re.compile(r"\s*(?:\[|\{[\r\n])")


def open_json(text: TextFile, is_held: bool) -> Pieces:
    is_document = bool(_DOCUMENT.match(text.start))
    if is_held and not is_document and (frame := read_regular_lines(text)) is not None:
        return partial(iter, [frame])
    if not is_held and not is_document:
        samples, rows = _survey(_batches(text))
        if rows > 1:
            return partial(_frames, text, samples)
    batches = [_records([b"".join(text.chunks())], 0)] if is_document else _batches(text)
    records = [record for batch in batches for record in batch]
    is_columns = len(records) == 1 and isinstance(records[0], dict) and not any(map(is_scalar, records[0].values()))
    return partial(iter, [to_frame(from_dict(records[0]) if is_columns else from_records(records))])


def _batches(text: TextFile) -> Iterator[list[Any]]:
    lines_before = 0
    for run in text.lines():
        lines = run.splitlines()
        yield _records(lines, lines_before)
        lines_before += len(lines)


def _records(lines: list[bytes], lines_before: int) -> list[Any]:
    records = []
    for number, line in enumerate(map(bytes.decode, lines), lines_before):
        try:
            value = json.loads(line) if line.strip() else []
        except (ValueError, RecursionError) as error:
            line_number = number + getattr(error, "lineno", 1)
            raise TablewoodError(f"Line {line_number} is not valid JSON. Put one JSON object on each line.") from None
        records += value if isinstance(value, list) else [value]
    return records


def _survey(batches: Iterator[list[Any]]) -> tuple[dict[str, list[Any]], int]:
    """For each key in the file, a value of each type that it has, with the largest integer; and the number of rows."""
    found: dict[str, dict[type, Any]] = {}
    rows = 0
    for batch in batches:
        for record in batch:
            rows += 1
            if not isinstance(record, dict):
                raise TablewoodError(f"Row {rows} is {record!r:.60}. Put one JSON object on each line.")
            for key, value in record.items():
                by_type = found.get(key) or found.setdefault(key, {})
                if type(value) is not int or abs(value) >= abs(by_type.get(int, 0)):
                    by_type[type(value)] = value
        check_width(len(found))
    return {key: list(by_type.values()) for key, by_type in found.items()}, rows


def _frames(text: TextFile, samples: dict[str, list[Any]]) -> Iterator[pl.DataFrame]:
    """Rows of the samples are added and cut off again, so that each column gets the type it has in the whole file."""
    depth = max(map(len, samples.values()), default=0)
    padding = [{key: values[place % len(values)] for key, values in samples.items()} for place in range(depth)]
    for batch in _batches(text):
        yield to_frame(from_records(padding + batch)).slice(depth)
