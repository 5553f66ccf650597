"""Keeping BLAS to the thread that calls it. Its own threads ignore n_jobs, and spin on a busy machine."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


class _BlasLimit:
    """The setting is the process's: the last caller resets it."""

    def __init__(self) -> None:
        self._lock, self._callers, self._undo = threading.Lock(), 0, ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._callers:
                self._undo.enter_context(_blas().limit(limits=1))
            self._callers += 1
        try:
            yield
        finally:
            with self._lock:
                self._callers -= 1
                if not self._callers:
                    self._undo.close()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


one_blas_thread = _BlasLimit()
