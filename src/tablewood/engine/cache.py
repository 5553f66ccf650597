"""Compiled kernels, kept on disk for later runs.

Numba's own cache misses a change to a callee in another file, fails the call when the disk is full, and numbers its
files, so that two processes or machines that compile at once can leave one's code under the other's entry. Here a
file is named after all that its code depends on.
"""

import hashlib
import inspect
import os
import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from tablewood.atomic import check_outputs, write_atomically
from tablewood.errors import TablewoodError

_ENGINE = Path(__file__).parent


class DiskCache(NullCache):
    """Of one kernel, which must not be a closure."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name, self._home = f"{function.__module__}.{function.__name__}", Path(inspect.getfile(function)).parent

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            parts = pickle.loads(zlib.decompress(self._path(sig, target_context.codegen()).read_bytes()))
        except (OSError, zlib.error):  # absent or damaged
            return None
        return CompileResult._rebuild(target_context, *parts)

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # it holds addresses of this process
            return
        with suppress(TablewoodError), write_atomically(self._path(sig, cres.codegen)) as file:
            file.write(zlib.compress(dumps(cres._reduce()), level=0))  # for the checksum

    def _path(self, signature: Any, codegen: Any) -> Path:
        config: Any = numba.config
        compiler = sys.version, numba.__version__, llvmlite.__version__, config.BOUNDSCHECK, codegen.magic_tuple()
        variant = _digest(repr((signature, compiler)).encode())
        return _folder() / _version(self._home) / f"{self._name}-{variant}"


def can_keep() -> bool:
    try:
        check_outputs([_folder() / "kernel"])
    except TablewoodError:
        return False
    return True


def _folder() -> Path:
    return Path(os.environ.get("TABLEWOOD_CACHE_DIR") or user_cache_path("tablewood"))


@cache
def _version(home: Path) -> str:
    """Of every source that kernels in `home` may call: those beside them, and those beside this file."""
    return _digest(b"".join(path.read_bytes() for path in sorted({*_ENGINE.glob("*.py"), *home.glob("*.py")})))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
