"""From a path to a frame: unpacking, and choosing the reader by what the file holds."""

import gzip
import io
import json
import os
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO

import chardet
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.notices import notify
from tablewood.table.files.delimited import read_delimited
from tablewood.table.files.workbook import check_extent, read_workbook
from tablewood.table.frames import RawColumns, from_dict, from_records, is_scalar, to_frame
from tablewood.table.limits import check_unpacked_size
from tablewood.table.parsing.words import show

_ZIP, _GZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"
# Unicode, and what spreadsheets save in the West and in East Asia. A table has too few words to tell single-byte
# encodings apart: offered more of them, the detector often reads a pound sign as a Polish or Cyrillic letter.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1252", "cp932", "gb18030", "cp949"]
_JSON = re.compile(r'[\s\[]*\{\s*["}]')
_JSON_DOCUMENT = re.compile(r"\s*(?:\[|\{[\r\n])")
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}
_DAMAGE = (
    EOFError,
    zlib.error,
    zipfile.BadZipFile,
    RuntimeError,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)


def read_file(path: str | os.PathLike[str], sheet: str | int | None) -> pl.DataFrame:
    try:
        return _read(_unpack(Path(path).expanduser().read_bytes()), sheet)
    except TablewoodError as error:
        raise TablewoodError(f"Cannot read {path}. {error}") from None
    except (gzip.BadGzipFile, *_DAMAGE) as error:
        raise TablewoodError(
            f"Cannot read {path}: it is damaged or cut short ({error!s:.200}). Save it again."
        ) from error
    except OSError as error:
        raise TablewoodError(f"Cannot read {path!s:.300}: {error.strerror or error}. Check the path.") from error
    except MemoryError:
        raise TablewoodError(f"Cannot read {path}: it does not fit in memory. Use fewer rows or columns.") from None


def _read(data: bytes, sheet: str | int | None) -> pl.DataFrame:
    if data.startswith((_ZIP, _OLD_WORKBOOK)):
        return read_workbook(data, sheet)
    if sheet is not None:
        raise TablewoodError("It is not a workbook, so it has no sheets. Leave out sheet= / --sheet.")
    if data.startswith(b"PAR1"):
        return pl.read_parquet(data)
    if data.startswith(b"ARROW1"):
        return pl.read_ipc(data)
    text = _decode(data)
    return to_frame(_read_json(text)) if _JSON.match(text) else read_delimited(text)


def _unpack(data: bytes) -> bytes:
    packed = io.BytesIO(data)
    if data.startswith(_GZIP):
        return _read_within_limit(gzip.GzipFile(fileobj=packed), packed)
    if not data.startswith(_ZIP):
        return data
    archive = zipfile.ZipFile(packed)
    check_unpacked_size(sum(member.file_size for member in archive.infolist()), len(data))
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        check_extent(archive)
        return data
    names = [name for name in archive.namelist() if not name.endswith("/") and not Path(name).name.startswith(".")]
    if len(names) != 1:
        raise TablewoodError(
            f"It holds {len(names)} files ({show(names)}). Unpack it, and give the one with the table."
        )
    return _read_within_limit(archive.open(names[0]), packed)


def _read_within_limit(stream: IO[bytes] | gzip.GzipFile, packed: IO[bytes]) -> bytes:
    unpacked = io.BytesIO()
    while block := stream.read(2**22):
        unpacked.write(block)
        check_unpacked_size(unpacked.tell(), packed.tell())
    if unpacked.getbuffer()[:4] == _ZIP:
        raise TablewoodError("It holds a workbook or another archive. Unpack it, and give that file.")
    return unpacked.getvalue()


def _decode(data: bytes) -> str:
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding and not encoding.lower().startswith(("utf", "ascii")):
        notify(f"The file is not Unicode, and is read as {encoding}. If its letters come out wrong, save it as UTF-8.")
    try:
        return data.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        raise TablewoodError(
            "It is not text in a known encoding, Parquet, Feather or a workbook. Save it as UTF-8 CSV."
        ) from None


def _read_json(text: str) -> RawColumns:
    """One object on each line, an array of them, or one object of columns, as pandas writes by default."""
    records = []
    lines = [text] if _JSON_DOCUMENT.match(text) else re.split(r"\r\n?|\n", text)
    for number, line in enumerate(lines):
        try:
            value = json.loads(line) if line.strip() else []
        except (ValueError, RecursionError) as error:
            line_number = number + getattr(error, "lineno", 1)
            raise TablewoodError(f"Line {line_number} is not valid JSON. Put one JSON object on each line.") from None
        records += value if isinstance(value, list) else [value]
    if len(records) == 1 and isinstance(records[0], dict) and not any(map(is_scalar, records[0].values())):
        return from_dict(records[0])
    return from_records(records)
