"""Writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from tablewood.errors import TablewoodError

PathLike = str | os.PathLike[str]

# For each file that is held back, the list in which it waits: as the user's name for it, its draft and its place.
_WAITING = ContextVar[dict[Path, list[tuple[PathLike, Path, Path]]] | None]("waiting", default=None)


@contextmanager
def write_atomically(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` only once the block has ended without an error."""
    with all_or_none([path]), _refusing(path):
        final = _destination(path)
        draft = final.parent / f".{secrets.token_hex(8)}.part"
        try:
            final.parent.mkdir(parents=True, exist_ok=True)
            with open(draft, "xb") as file:
                if final.exists():
                    shutil.copymode(final, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            (_WAITING.get() or {})[final].append((path, draft, final))
        except BaseException:
            _remove([draft], [])
            raise


@contextmanager
def all_or_none(paths: Iterable[PathLike]) -> Iterator[None]:
    """Those of `paths` that the block writes replace their old files together, once it has ended without an error."""
    whole: list[tuple[PathLike, Path, Path]] = []
    waiting, new_folders = {}, set[Path]()
    for path in paths:
        with _refusing(path):
            waiting[final := _destination(path)] = whole
            new_folders.update(folder for folder in final.parents if not folder.exists())
    token = _WAITING.set(waiting | (_WAITING.get() or {}))
    try:
        yield
        with ExitStack() as renames:  # which goes on to the others if Ctrl-C comes during one
            for one in reversed(whole):
                renames.callback(_publish, *one)
    except BaseException:
        _remove([draft for _, draft, _ in whole], sorted(new_folders, reverse=True))
        raise
    finally:
        _WAITING.reset(token)


def _publish(path: PathLike, draft: Path, final: Path) -> None:
    with _refusing(path):
        draft.replace(final)


def _remove(drafts: list[Path], folders: list[Path]) -> None:
    for remove in [*(draft.unlink for draft in drafts), *(folder.rmdir for folder in folders)]:
        with suppress(OSError):
            remove()


def check_outputs(outputs: Iterable[PathLike], inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work is done, a file that cannot be written, or that is an input under any of its names."""
    sources = [os.path.expanduser(path) for path in inputs if isinstance(path, (str, os.PathLike))]
    for path in outputs:
        with _refusing(path):
            final = _destination(path)
            if final.exists() and any(os.path.exists(source) and final.samefile(source) for source in sources):
                raise TablewoodError(f"{path} is an input, and is never overwritten. Choose another path.")
            if final.exists() and not os.access(final, os.W_OK):
                raise TablewoodError(f"Cannot write {path}: it is read-only. Choose another path.")
            folder = next(parent for parent in final.parents if parent.exists())
            if not folder.is_dir():
                raise TablewoodError(f"Cannot write {path}: {folder.name} is not a folder. Choose another path.")
            tempfile.TemporaryFile(dir=folder).close()


def _destination(path: PathLike) -> Path:
    """A link is written through, and stays a link."""
    final = Path(os.path.realpath(os.path.expanduser(path)))
    is_stream = os.fspath(path) in ("-", "/dev/stdout", "/dev/stderr")  # which may lead to a file that is in use
    if is_stream or (final.exists() and not final.is_file()):
        raise TablewoodError(f"Cannot write {path}: it is a folder or a device, not a file. Give the path of a file.")
    return final


@contextmanager
def _refusing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TablewoodError(
            f"Cannot write {path!s:.300}: {error.strerror or error}. "
            "Nothing was changed; free space or choose another path."
        ) from error
