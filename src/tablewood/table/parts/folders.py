"""The files that a folder or a glob stands for, read as one table."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.notices import notify, quietly
from tablewood.table.files.opening import FilePieces, read_file
from tablewood.table.limits import check_width
from tablewood.table.parsing.words import natural_order, show
from tablewood.table.parts.layout import Agreement
from tablewood.table.parts.parts import Parts

_TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", ".parq", ".pq", ".feather", ".arrow", ".ipc", ".jsonl", ".ndjson"}
_TABLE_SUFFIXES |= {".xlsx", ".xls", ".ods", ".part", ".gz", ".zip"}
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_FIRST_LINE = 2**16  # bytes


class File:
    """`levels` are the columns that its folders name, as in sales/year=2024/part-0.parquet."""

    def __init__(self, path: Path, sheet: str | int | None = None, levels: dict[str, str | None] | None = None) -> None:
        self.name, self.path, self.sheet, self.levels = str(path), path.absolute(), sheet, levels or {}

    def frames(self) -> Iterator[pl.DataFrame]:
        return (piece for piece, _ in self.pieces())

    def pieces(self) -> Iterator[tuple[pl.DataFrame, float]]:
        return ((self._completed(piece), share) for piece, share in FilePieces(self.path, self.sheet))

    def whole(self) -> pl.DataFrame:
        return self._completed(read_file(self.path, self.sheet))

    def _completed(self, frame: pl.DataFrame) -> pl.DataFrame:
        check_width(frame.width)
        more = {name: level for name, level in self.levels.items() if name not in frame.columns}
        return frame.with_columns(pl.lit(level, pl.String).alias(name) for name, level in more.items())


class FolderPieces:
    """As `FilePieces`, for a folder or a glob."""

    def __init__(self, path: str | os.PathLike[str], sheet: str | int | None) -> None:
        self._files = list_files(path, sheet)
        check_headers(self._files)

    def __iter__(self) -> Iterator[tuple[pl.DataFrame, float]]:
        agreement = Agreement()
        for done, file in enumerate(self._files):
            for piece, share in file.pieces():
                yield agreement.admit(piece, file.name), (done + share) / len(self._files)


def names_many(path: str | os.PathLike[str]) -> bool:
    """Whether it is a folder or a glob. A file that exists is itself, whatever its name holds."""
    text = os.path.expanduser(path)
    return os.path.isdir(text) or (glob.has_magic(text) and not os.path.lexists(text))


def list_files(path: str | os.PathLike[str], sheet: str | int | None = None) -> list[File]:
    """In natural order. Hidden files, markers such as _SUCCESS, and files of no bytes are not parts."""
    text = os.path.expanduser(path)
    if not names_many(text):
        return [File(Path(text), sheet)]
    if is_folder := os.path.isdir(text):
        top, found = Path(text), _within(Path(text))
    else:
        top = next(folder for folder in Path(text).parents if not glob.has_magic(str(folder)))
        matches = map(Path, glob.glob(text, recursive=True))
        found = list({file for match in matches for file in (_within(match) if match.is_dir() else [match])})
    found = [file for file in found if file.stat().st_size and not _is_hidden(file.name)]
    if not found:
        problem = f"The folder {path} holds no table" if is_folder else f"No file matches {path}"
        raise TablewoodError(f"{problem}. Check the path; the current folder is {os.getcwd()}.")
    found.sort(key=lambda file: natural_order(str(file)))
    return [File(file, sheet, _levels(file.relative_to(top))) for file in found]


def input_files(table: Any) -> list[Any]:
    """What an output must not replace."""
    if isinstance(table, (str, os.PathLike)) and names_many(table):
        with quietly():
            return [file.path for file in list_files(table)]
    return [part.path for part in table.parts if isinstance(part, File)] if isinstance(table, Parts) else [table]


def read_files(path: str | os.PathLike[str], sheet: str | int | None) -> pl.DataFrame:
    """The whole table in memory, with each column in a type that holds all of its parts."""
    agreement = Agreement()
    return stack([agreement.admit(file.whole(), file.name) for file in list_files(path, sheet)])


def stack(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Frames with the same columns."""
    if all(frame.schema == frames[0].schema for frame in frames):
        return pl.concat(frames)
    columns = {}
    for name in frames[0].columns:
        pieces = [frame[name].alias("cells") for frame in frames]
        # A part in which the column is empty has no say in its type.
        pieces = [pl.Series("cells", [None] * len(one)) if one.null_count() == len(one) else one for one in pieces]
        try:
            columns[name] = pl.concat([one.to_frame() for one in pieces], how="vertical_relaxed").to_series()
        except pl.exceptions.PolarsError as error:
            raise TablewoodError(
                f"The parts of the table disagree about the type of column {name!r} ({error!s:.200}). "
                "Save it with one type in every part."
            ) from None
    return pl.DataFrame(columns)


def check_headers(files: list[File]) -> None:
    """Find a file that disagrees before all the others have been read. Of files that begin alike, one is opened."""
    unlike = list({(_beginning(file.path), *file.levels): file for file in reversed(files)}.values())
    unlike.sort(key=files.index)
    agreement = Agreement()
    with quietly():
        for file in unlike if len(unlike) > 1 else ():
            agreement.admit(next(file.frames()), file.name)


def _beginning(path: Path) -> object:
    with suppress(OSError, pl.exceptions.PolarsError), open(path, "rb") as file:
        line = file.readline(_FIRST_LINE)
        return str(pl.read_parquet_schema(file)) if line.startswith(b"PAR1") else line
    return path


def _within(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder, onerror=_refuse_unreadable, followlinks=True):
        folders[:] = [name for name in folders if not _is_hidden(name)]
        found += [Path(parent, name) for name in names if not _is_hidden(name) and Path(parent, name).is_file()]
    tables = [file for file in found if file.suffix.lower() in _TABLE_SUFFIXES]
    if tables and (others := sorted(file.name for file in set(found) - set(tables))):
        notify(f"In {folder}, files that are not named like tables are left out: {show(others)}.")
    return tables or found


def _refuse_unreadable(error: OSError) -> None:
    raise TablewoodError(f"Cannot read {error.filename}: {error.strerror}. Check the path.")


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name


def _levels(path: Path) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in path.parts[:-1] if "=" in folder[1:])
    return {unquote(name): None if level == _NO_VALUE else unquote(level) for name, level in pairs}
