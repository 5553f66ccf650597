"""The one home of the compiler's options."""

import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from tablewood.engine.cache import DiskCache, can_keep

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so arrays need no reference counts. No fastmath: it removes the tests for NaN.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# An unsigned index spares the test for a negative one, which Numba adds to every signed look-up.
at: Any = numba.uintp
int64: Any = numba.int64  # inside a kernel, this is what `int` means; `int()` would keep a narrow type


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled._cache = DiskCache(function)
    return cast(Function, compiled)


def routine(function: Function, forceinline: bool = False) -> Function:
    """Compile a function that only kernels call."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": forceinline}
    compiled: Any = numba.njit(**options)(function)
    # Left alone, Numba compiles one more copy for each constant argument, and for each counter's first value.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda args, keywords: resolve(tuple(map(numba.types.unliteral, args)), keywords)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a routine into its callers: passing tuples of arrays costs more than a short body does."""
    return routine(function, forceinline=True)


def pasted(function: Function) -> Function:
    """For a thin layer with one caller. Each compiled layer optimises all that lies below it again, taking seconds."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


class _CompileNotice(event.Listener):
    """Explains the wait, once. Numba sends the event only when its cache has no answer."""

    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.said = True
            later = (
                "later runs skip this" if can_keep() else "set TABLEWOOD_CACHE_DIR to a writable folder to keep them"
            )
            print(f"tablewood is compiling its kernels for this machine; {later}.", file=sys.stderr, flush=True)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())

if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit a lock that nobody releases.
    _release = global_compiler_lock.release
    os.register_at_fork(before=global_compiler_lock.acquire, after_in_parent=_release, after_in_child=_release)
