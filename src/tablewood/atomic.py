"""Writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tablewood.errors import TablewoodError


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` only once the block has ended without an error."""
    final = Path(path).expanduser().resolve()
    if final.exists() and not final.is_file():
        raise TablewoodError(f"Cannot write {path}: it is a folder or a device. Give the path of a file.")
    draft = final.parent / f".{secrets.token_hex(8)}.part"
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(draft, "xb") as file:
                if final.exists():
                    shutil.copymode(final, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TablewoodError(
            f"Cannot write {path}: {error.strerror or error}. Nothing was changed; free space or choose another path."
        ) from error
