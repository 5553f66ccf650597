"""The files that a folder or a glob stands for, read as one table."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from tablewood.errors import TablewoodError
from tablewood.notices import quietly
from tablewood.table.files.opening import FilePieces, read_file
from tablewood.table.limits import check_width
from tablewood.table.parts.layout import Agreement
from tablewood.table.parts.listing import Levels, find_files
from tablewood.table.parts.parts import Parts

_FIRST_LINE = 2**16  # bytes


class File:
    def __init__(self, path: Path, sheet: str | int | None = None, levels: Levels | None = None) -> None:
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
    if not names_many(path):
        return [File(Path(os.path.expanduser(path)), sheet)]
    return [File(file, sheet, levels) for file, levels in find_files(path)]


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
    unlike, agreement = dict[object, File](), Agreement()
    for file in files:
        unlike.setdefault((_beginning(file.path), *file.levels), file)
    with quietly():
        for file in unlike.values() if len(unlike) > 1 else ():
            agreement.admit(next(file.frames()), file.name)


def _beginning(path: Path) -> object:
    with suppress(OSError, pl.exceptions.PolarsError), open(path, "rb") as file:
        line = file.readline(_FIRST_LINE)
        return str(pl.read_parquet_schema(file)) if line.startswith(b"PAR1") else line
    return path
