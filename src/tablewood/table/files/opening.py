"""From a path to frames: choosing the reader by what the file holds, and naming the file in every error."""

import gzip
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.table.files.columnar import COLUMNAR_STARTS, open_columnar
from tablewood.table.files.delimited import open_delimited
from tablewood.table.files.grid import Pieces
from tablewood.table.files.json_rows import JSON_START, open_json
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


def read_file(path: str | os.PathLike[str], sheet: str | int | None) -> pl.DataFrame:
    with _naming(path):
        return pl.concat(_open(SavedFile(path, is_held=True), sheet)())


class FilePieces:
    """A file as frames of a few megabytes, which together are what `read_file` gives. It can be read many times."""

    def __init__(self, path: str | os.PathLike[str], sheet: str | int | None) -> None:
        self._path = path
        with _naming(path):
            self._saved = SavedFile(path, is_held=False)
            self._pieces = _open(self._saved, sheet)

    def __iter__(self) -> Iterator[tuple[pl.DataFrame, float]]:
        """Each piece, and about the share of the file that ends with it."""
        with _naming(self._path):
            for piece in self._pieces():
                yield piece, self._saved.share_read


def _open(saved: SavedFile, sheet: str | int | None) -> Pieces:
    if saved.is_workbook:
        header, body = read_workbook(b"".join(saved.chunks()), sheet)
        return name_and_trim(header, partial(iter, [body]))
    if sheet is not None:
        raise TablewoodError("It is not a workbook, so it has no sheets. Leave out sheet= / --sheet.")
    if saved.start.startswith(COLUMNAR_STARTS):
        return open_columnar(saved)
    text = TextFile(saved)
    if JSON_START.match(text.start):
        return open_json(text, saved.is_held)
    header, bodies = open_delimited(text)
    return name_and_trim(header, partial(iter, list(bodies())) if saved.is_held else bodies)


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
