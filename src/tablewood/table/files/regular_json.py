"""JSON Lines at Polars' speed, where it is provable that Polars reads them as json_rows.py would.

Polars turns a value of the wrong type into text or null, and drops unknown keys, without a word. So every line must
match a pattern: the keys of the first line, in its order, each with the one type that it has in the first lines.
"""

import json
import re
from typing import Any

import polars as pl

from tablewood.table.files.text import TextFile

_TOP_LINES, _MOST_KEYS = 100, 300
_KEY = re.compile(r"\w[\w -]*")  # which stands for itself in JSON and in a pattern
_WHOLE = "0|-?[1-9][0-9]{0,14}"
_PATTERNS = {
    pl.Int64: _WHOLE,
    pl.Float64: rf"{_WHOLE}|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+(?:[eE][-+]?[0-9][0-9]?)?|[eE][-+]?[0-9][0-9]?)",
    pl.Boolean: "true|false",
    pl.String: r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-cA-CefEF][0-9a-fA-F]{3})*"',  # no halves of UTF-16 pairs
}
_TYPES = {"int": pl.Int64, "float": pl.Float64, "float int": pl.Float64, "bool": pl.Boolean, "str": pl.String}


def read_regular_lines(text: TextFile) -> pl.DataFrame | None:
    if not (schema := _schema(next(text.lines(for_top=True)))):
        return None
    pairs = ", ?".join(f'"{key}": ?(?:null|{_PATTERNS[dtype]})' for key, dtype in schema.items())
    all_match = pl.first().str.contains(rf"^\{{{pairs}\}}$").all()
    frames = []
    try:
        for run in text.lines():
            if not pl.scan_lines(run).select(all_match).collect(engine="streaming").item():  # on every core
                return None
            frames.append(pl.read_ndjson(run, schema=schema))
    except (pl.exceptions.PolarsError, OSError):  # the latter where a line looks like compressed data
        return None
    return pl.concat(frames)


def _schema(top: bytes) -> dict[str, Any] | None:
    try:
        records = list(map(json.loads, top.splitlines()[:_TOP_LINES]))
        kinds = {key: {type(record[key]).__name__ for record in records} - {"NoneType"} for key in records[0]}
        schema = {key: _TYPES[" ".join(sorted(found))] for key, found in kinds.items()}
    except (ValueError, RecursionError, LookupError, TypeError):
        return None
    return schema if len(schema) <= _MOST_KEYS and all(map(_KEY.fullmatch, schema)) else None
