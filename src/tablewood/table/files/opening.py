"""From a path to frames: choosing the reader by what the file holds, and naming the file in every error."""

import gzip
import os
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.notices import quietly
from tablewood.table.files.columnar import COLUMNAR_STARTS, open_columnar
from tablewood.table.files.delimited import Delimited, find_separator
from tablewood.table.files.grid import Pieces
from tablewood.table.files.json_rows import COMMENTED_JSON, JSON_START, open_json
from tablewood.table.files.layout import name_and_trim
from tablewood.table.files.saved import SavedFile
from tablewood.table.files.text import TextFile
from tablewood.table.files.workbook import read_workbook

_DAMAGE = (
    EOFError,
    zlib.error,
    gzip.BadGzipFile,
    zipfile.BadZipFile,
    RuntimeError,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)


class CastFile(NamedTuple):
    frame: pl.DataFrame
    separator: str | None  # of delimited text, whose floats all had a certain decimal point


def read_file(path: str | os.PathLike[str], sheet: str | int | None) -> pl.DataFrame:
    return read_cast(path, sheet, None).frame


def read_cast(path: str | os.PathLike[str], sheet: str | int | None, as_written: Collection[str] | None) -> CastFile:
    """Plain numbers may come as numbers, but for the columns `as_written`. None stands for all."""
    with _naming(path):
        pieces, separator = _open(SavedFile(path, is_held=True), sheet, as_written)
        return CastFile(pl.concat(pieces()), separator)


def has_semicolons(path: str | os.PathLike[str]) -> bool:
    """Between its cells. Only the top is read."""
    with _naming(path), quietly():
        saved = SavedFile(path, is_held=False)
        if saved.is_workbook or saved.start.startswith(COLUMNAR_STARTS):
            return False
        start = TextFile(saved).start
        return not JSON_START.match(start) and find_separator(start) == ";"


class FilePieces:
    """A file as frames of a few megabytes, which together are what `read_file` gives. It can be read many times."""

    def __init__(self, path: str | os.PathLike[str], sheet: str | int | None) -> None:
        self._path = path
        with _naming(path):
            self._saved = SavedFile(path, is_held=False)
            self._pieces = _open(self._saved, sheet, None)[0]

    def __iter__(self) -> Iterator[tuple[pl.DataFrame, float]]:
        """Each piece, and about the share of the file that ends with it."""
        with _naming(self._path):
            for piece in self._pieces():
                yield piece, self._saved.share_read


def _open(saved: SavedFile, sheet: str | int | None, as_written: Collection[str] | None) -> tuple[Pieces, str | None]:
    if saved.is_workbook:
        header, body = read_workbook(b"".join(saved.chunks()), sheet)
        return name_and_trim(header, partial(iter, [body])), None
    if sheet is not None:
        raise TablewoodError("It is not a workbook, so it has no sheets. Leave out sheet= / --sheet.")
    if saved.start.startswith(COLUMNAR_STARTS):
        return open_columnar(saved), None
    text = TextFile(saved)
    if JSON_START.match(text.start):
        return open_json(text, saved.is_held), None
    if COMMENTED_JSON.match(text.start):
        raise TablewoodError("It is JSON below a comment or a code fence. Delete the lines that are not JSON.")
    table = Delimited(text)
    bodies: Pieces = table.bodies
    if saved.is_held:
        bodies = partial(iter, (as_written is not None and table.cast_bodies(as_written)) or list(bodies()))
    return name_and_trim(table.header, bodies), table.separator


@contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except TablewoodError as error:
        raise TablewoodError(f"Cannot read {path}. {error}") from None
    except _DAMAGE as error:
        raise TablewoodError(
            f"Cannot read {path}: it is damaged or cut short ({error!s:.200}). Save it again."
        ) from error
    except OSError as error:
        raise TablewoodError(f"Cannot read {path!s:.300}: {error.strerror or error}. Check the path.") from error
    except MemoryError:
        raise TablewoodError(f"Cannot read {path}: it does not fit in memory. Use fewer rows or columns.") from None
