"""The bytes of a saved table: unpacked, a chunk at a time, and as often as they are needed."""

import gzip
import os
import tempfile
import weakref
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

from tablewood.errors import TablewoodError
from tablewood.table.files.workbook import check_extent
from tablewood.table.limits import check_unpacked_size
from tablewood.table.parsing.words import show

CHUNK_BYTES = 8 * 2**20

_ZIP, _GZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}
_TOP_BYTES = 2**16
_START = 8  # bytes that tell the format


class SavedFile:
    """`is_held`: the table will be held in memory whole, which limits the size that it may unpack to."""

    def __init__(self, path: str | os.PathLike[str], is_held: bool) -> None:
        self.path, self.is_held = Path(os.path.expanduser(path)), is_held
        self.share_read = 0.0  # by the pass that read last
        if self.path.is_dir() or self.path.is_char_device():
            raise TablewoodError("It is a folder or a device. Give the path of a file.")
        if self.path.is_fifo():  # a pipe can be read only once
            with open(self.path, "rb") as pipe:
                self.path = self._copy(iter(partial(pipe.read, CHUNK_BYTES), b""))
        with open(self.path, "rb") as file:
            start = file.read(_START)
            self._is_gzip = start.startswith(_GZIP)
            self._member = _table_within(file) if start.startswith(_ZIP) else None
            self.is_packed = self._is_gzip or self._member is not None
            self.start = self._unpacked(file).read(_START)
        if self.is_packed and self.start.startswith(_ZIP):
            raise TablewoodError("It holds a workbook or another archive. Unpack it, and give that file.")
        self.is_workbook = self.start.startswith((_ZIP, _OLD_WORKBOOK))

    def chunks(self, for_top: bool = False) -> Iterator[bytes]:
        """`for_top`: small ones, for a reader that will stop early."""
        with open(self.path, "rb") as file:
            stream, size, unpacked = self._unpacked(file), os.fstat(file.fileno()).st_size, 0
            while chunk := stream.read(min(CHUNK_BYTES, _TOP_BYTES) if for_top else CHUNK_BYTES):
                unpacked += len(chunk)
                if self.is_packed:
                    check_unpacked_size(unpacked, file.tell(), self.is_held)
                self.share_read = file.tell() / max(size, file.tell())
                yield chunk

    def unpack_to_disk(self) -> Path:
        """For a format that is read out of order."""
        return self._copy(self.chunks()) if self.is_packed else self.path

    def _unpacked(self, file: IO[bytes]) -> IO[bytes] | gzip.GzipFile:
        file.seek(0)
        if self._member is not None:
            return zipfile.ZipFile(file).open(self._member)
        return gzip.GzipFile(fileobj=file) if self._is_gzip else file

    def _copy(self, chunks: Iterable[bytes]) -> Path:
        with tempfile.NamedTemporaryFile(prefix="tablewood-", delete=False) as copy:
            weakref.finalize(self, Path(copy.name).unlink, missing_ok=True)
            for chunk in chunks:
                copy.write(chunk)
        return Path(copy.name)


def _table_within(file: IO[bytes]) -> str | None:
    """The name of the one file in a zip archive; None if the archive is a workbook."""
    archive = zipfile.ZipFile(file)
    is_workbook = bool(_WORKBOOK_PARTS.intersection(archive.namelist()))
    unpacked = sum(member.file_size for member in archive.infolist())
    check_unpacked_size(unpacked, os.fstat(file.fileno()).st_size, is_held=is_workbook)
    if is_workbook:
        check_extent(archive)
        return None
    names = [name for name in archive.namelist() if not name.endswith("/") and not Path(name).name.startswith(".")]
    if len(names) != 1:
        raise TablewoodError(
            f"It holds {len(names)} files ({show(names)}). Unpack it, and give the one with the table."
        )
    return names[0]
