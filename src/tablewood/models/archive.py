"""The container of a model file: a zip of one JSON document and some .npy arrays. Nothing in it is ever executed."""

import json
import math
import os
import zipfile
from typing import Any

import numpy as np
from numpy.lib import format as npy

from tablewood.atomic import write_atomically
from tablewood.errors import TablewoodError
from tablewood.version import __version__

FORMAT_VERSION = 2  # rises with anything that an earlier reader would not know, a new estimator or parameter too
_DOCUMENT = "model.json"
_MOST_GROWTH = 200  # times its own size, beyond a first 64 MB, that a file may unpack to


class UnreadableError(TablewoodError):
    """The file is not damaged, but cannot be opened or is of a newer format."""


def write_archive(path: str | os.PathLike[str], document: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Arrays are stored as they are: compressing them would take longer than growing the trees did."""
    header = {"format": "tablewood", "format_version": FORMAT_VERSION, "written_by": __version__}
    text = json.dumps(header | document, allow_nan=False)
    with write_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
        # A bare ZipInfo has a fixed date, so the same model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), text, zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array_header_1_0(member, npy.header_data_from_array_1_0(array))
                member.write(np.ascontiguousarray(array).view(np.uint8).data)


def read_archive(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Any error but UnreadableError means that the file is damaged."""
    try:
        file = open(os.path.expanduser(path), "rb")  # noqa: SIM115
    except OSError as error:
        raise UnreadableError(f"Cannot open the model {path}: {error.strerror}. Give the path of a .tw file.") from None
    with file, zipfile.ZipFile(file) as archive:
        if (
            sum(member.file_size for member in archive.infolist())
            > 2**26 + _MOST_GROWTH * os.fstat(file.fileno()).st_size
        ):
            raise ValueError("it unpacks to far more than any model does")
        with archive.open(_DOCUMENT) as member:
            document = json.loads(member.read(archive.getinfo(_DOCUMENT).file_size))
        version = document["format_version"]
        if document["format"] != "tablewood" or type(version) is not int or version < 1:
            raise ValueError("its format is unknown")
        if version > FORMAT_VERSION:
            raise UnreadableError(
                f"{path} has format version {version}, from a newer tablewood; this one ({__version__}) reads up to "
                f"version {FORMAT_VERSION}. Upgrade tablewood."
            )
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        return document, {member.filename.removesuffix(".npy"): _read_array(archive, member) for member in members}


def _read_array(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> np.ndarray:
    with archive.open(info) as member:
        npy.read_magic(member)
        shape, _, dtype = npy.read_array_header_1_0(member)
        if dtype.hasobject or len(shape) != 1 or math.prod(shape) * dtype.itemsize != info.file_size - member.tell():
            raise ValueError(f"{info.filename} is not a plain array of the size that it states")
        # Reading to the end makes zipfile compare the checksum.
        return np.frombuffer(bytearray(member.read(info.file_size)), dtype, shape[0])
