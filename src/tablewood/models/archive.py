"""The container of a model file: a zip of one JSON document and some .npy arrays. Nothing in it is ever executed."""

import io
import json
import os
import re
import zipfile
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from tablewood.atomic import write_atomically
from tablewood.engine.ensemble import SPLIT
from tablewood.errors import TablewoodError
from tablewood.table.parsing.words import valid_text
from tablewood.table.stored import require
from tablewood.version import __version__

FORMAT_VERSION = 2  # rises with anything that an earlier reader would not know, a new estimator or parameter too
_DOCUMENT = "model.json"
_FREE_BYTES, _MOST_GROWTH = 2**26, 200  # a file may unpack to these, and then to this many times its own size
_SMALL = 2**22  # bytes of a file that is put together in memory
_PIECE = 2**18  # bytes that stay in the processor's cache between the checksum and the copy
# NumPy's own reader evaluates each header as Python, which takes longer than the rest of a small file does.
_HEADER = re.compile(r"\{'descr': (.{5,200}), 'fortran_order': False, 'shape': \((\d{1,18}),\), \} *\n")
_TYPES = {repr(npy.dtype_to_descr(dtype)): dtype for dtype in (SPLIT, *map(np.dtype, "?bBhHiIqQfd"))}


class UnreadableError(TablewoodError):
    """The file is not damaged, but cannot be opened or is of a newer format."""


def write_archive(path: str | os.PathLike[str], document: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Arrays are stored as they are: compressing them would take longer than growing the trees did."""
    header = {"format": "tablewood", "format_version": FORMAT_VERSION, "written_by": __version__}
    try:
        text = json.dumps(header | document, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError) as error:
        raise TablewoodError(
            f"A model file cannot hold one of the parameters or labels ({error}). Use plain, finite numbers and text."
        ) from error
    with write_atomically(path) as file:
        if sum(array.nbytes for array in arrays.values()) > _SMALL:
            _write_members(file, text, arrays)
        else:  # zipfile goes back to each member's header, which costs several system calls
            _write_members(whole := io.BytesIO(), text, arrays)
            file.write(whole.getbuffer())


def _write_members(file: BinaryIO, text: str, arrays: dict[str, np.ndarray]) -> None:
    packing = zipfile.ZIP_DEFLATED if len(text) < _FREE_BYTES else zipfile.ZIP_STORED  # or it might not open
    with zipfile.ZipFile(file, "w") as archive:
        # A bare ZipInfo has a fixed date, so the same model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), text, packing, compresslevel=1)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array_header_1_0(member, npy.header_data_from_array_1_0(array))
                member.write(np.ascontiguousarray(array).view(np.uint8).data)


def read_archive(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Any error but UnreadableError means that the file is damaged."""
    with _open(path) as file, zipfile.ZipFile(file) as archive:
        members, most = archive.infolist(), _FREE_BYTES + _MOST_GROWTH * os.fstat(file.fileno()).st_size
        require(sum(member.file_size for member in members) <= most, "it unpacks to far more than any model does")
        # zipfile unpacks the other kinds without a limit, whatever size they state.
        packings = {member.compress_type for member in members}
        require(packings <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}, "it is packed in an unknown way")
        with archive.open(_DOCUMENT) as member:
            document = _parse(member.read(archive.getinfo(_DOCUMENT).file_size).decode())
        version = document["format_version"]
        require(document["format"] == "tablewood" and type(version) is int and version >= 1, "its format is unknown")
        if version > FORMAT_VERSION:
            raise UnreadableError(
                f"{path} has format version {version}, from a newer tablewood; this one ({__version__}) reads up to "
                f"version {FORMAT_VERSION}. Upgrade tablewood."
            )
        arrays = [member for member in members if member.filename.endswith(".npy")]
        return document, {member.filename.removesuffix(".npy"): _read_array(archive, member) for member in arrays}


def _open(path: str | os.PathLike[str]) -> BinaryIO:
    try:
        return open(os.path.expanduser(path), "rb")
    except OSError as error:
        raise UnreadableError(f"Cannot open the model {path}: {error.strerror}. Give the path of a .tw file.") from None


def _parse(text: str) -> Any:
    document = json.loads(text, parse_constant=_refuse_constant)
    may_have_half_a_pair = "\\ud" in text or "\\uD" in text
    return json.loads(valid_text(json.dumps(document, ensure_ascii=False))) if may_have_half_a_pair else document


def _refuse_constant(name: str) -> None:
    raise ValueError(f"it holds {name}, which JSON does not have")


def _read_array(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> np.ndarray:
    with archive.open(info) as member:
        start = member.read(npy.MAGIC_LEN + 2)
        text = member.read(int.from_bytes(start[npy.MAGIC_LEN :], "little"))
        header, size = _HEADER.fullmatch(text.decode()), info.file_size - len(start) - len(text)
        if not header or header[1] not in _TYPES or int(header[2]) * _TYPES[header[1]].itemsize != size:
            raise ValueError(f"{info.filename} is not a plain array of the size that it states")
        array = np.empty(int(header[2]), _TYPES[header[1]])
        content = array.view(np.uint8).data
        for place in range(0, size, _PIECE):  # reading to the end makes zipfile compare the checksum
            content[place : place + _PIECE] = member.read(_PIECE)
        return array
