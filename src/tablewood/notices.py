"""Telling the user, through a TablewoodWarning, how a sound result came about."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tablewood.errors import TablewoodWarning

_QUIET = ContextVar("quiet", default=False)


def notify(message: str) -> None:
    """Warn at the user's own line, however deep the call."""
    if _QUIET.get():
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("tablewood."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, TablewoodWarning, stacklevel=level)


@contextmanager
def quietly() -> Iterator[None]:
    """For work whose notices were given already. Unlike a warnings filter, this leaves other threads alone."""
    token = _QUIET.set(True)
    try:
        yield
    finally:
        _QUIET.reset(token)
