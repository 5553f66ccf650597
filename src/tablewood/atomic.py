"""Writing a file so that it is either whole or untouched."""

import os
import re
import secrets
import shutil
import socket
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import BinaryIO

from tablewood.errors import TablewoodError

PathLike = str | os.PathLike[str]

# For each file that is held back, the list in which it waits: as the user's name for it, its draft and its place.
_WAITING = ContextVar[dict[Path, list[tuple[PathLike, Path, Path]]] | None]("waiting", default=None)
_DRAFT = re.compile(r"\.tablewood-(?P<machine>[0-9a-f]{8})-(?P<process>[0-9]{1,9})-[0-9a-f]{8}\.part")
_ABANDONED_AFTER = 24 * 3600  # seconds without a write


@contextmanager
def write_atomically(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` only once the block has ended without an error."""
    with all_or_none([path]) as (final,), _refusing(path):
        draft = final.with_name(f".tablewood-{_machine()}-{os.getpid()}-{secrets.token_hex(4)}.part")
        try:
            final.parent.mkdir(parents=True, exist_ok=True)
            _remove_abandoned(final.parent, os.getpid())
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
def all_or_none(paths: Iterable[PathLike]) -> Iterator[list[Path]]:
    """Those of `paths` that the block writes replace their old files together, once it has ended without an error.

    It yields the files that they lead to.
    """
    whole: list[tuple[PathLike, Path, Path]] = []
    waiting, new_folders = {}, set[Path]()
    for path in paths:
        with _refusing(path):
            waiting[final := _destination(path)] = whole
            new_folders.update(folder for folder in final.parents if not folder.exists())
    token = _WAITING.set(waiting | (_WAITING.get() or {}))
    try:
        yield list(waiting)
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


@cache
def _remove_abandoned(folder: Path, _process: int) -> None:
    """The drafts of processes that were killed. Each process looks once, since a large folder is slow to list."""
    with suppress(OSError):
        for draft in filter(None, map(_DRAFT.fullmatch, os.listdir(folder))):
            with suppress(OSError):
                has_ended = draft["machine"] == _machine() and _has_ended(int(draft["process"]))
                if has_ended or time.time() - (folder / draft[0]).stat().st_mtime > _ABANDONED_AFTER:
                    (folder / draft[0]).unlink()


@cache
def _machine() -> str:
    """A name for the processes whose numbers mean the same to us: a folder may be shared by hosts and containers."""
    container = os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    return f"{zlib.crc32(os.fsencode(socket.gethostname() + container)):08x}"


def _has_ended(process: int) -> bool:
    if os.name == "nt":  # where signal 0 is Ctrl-C
        import psutil

        return not psutil.pid_exists(process)
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return True
    return False


def check_outputs(outputs: Iterable[PathLike], inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work is done, a file that cannot be written, or that is an input under any of its names."""
    sources = [os.path.expanduser(path) for path in inputs if isinstance(path, (str, os.PathLike))]
    for path in outputs:
        with _refusing(path):
            final = _destination(path)
            if final.exists() and any(os.path.exists(source) and final.samefile(source) for source in sources):
                raise TablewoodError(f"{path} is an input, and is never overwritten. Choose another path.")
            folder = next(parent for parent in final.parents if parent.exists())
            if not folder.is_dir():
                raise TablewoodError(f"Cannot write {path}: {folder.name} is not a folder. Choose another path.")
            tempfile.TemporaryFile(dir=folder).close()


def _destination(path: PathLike) -> Path:
    """A link is written through, and stays a link."""
    if not isinstance(path, (str, os.PathLike)) or "\0" in str(path):
        raise TablewoodError(f"Cannot write to {path!r:.60}. Give the path of a file.")
    final = Path(os.path.realpath(os.path.expanduser(path)))
    is_stream = os.fspath(path) in ("-", "/dev/stdout", "/dev/stderr")  # which may lead to a file that is in use
    if is_stream or str(path).endswith(("/", os.sep)) or (final.exists() and not final.is_file()):
        raise TablewoodError(f"Cannot write {path}: it is a folder or a device, not a file. Give the path of a file.")
    if final.exists() and not os.access(final, os.W_OK):  # a rename would replace it all the same
        raise TablewoodError(f"Cannot write {path}: it is read-only. Choose another path.")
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
