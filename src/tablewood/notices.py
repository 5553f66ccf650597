"""Telling the user, through a TablewoodWarning, how a sound result came about."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tablewood.errors import TablewoodWarning

_HELD_BACK = ContextVar[list[str] | None]("held_back", default=None)


def notify(message: str) -> None:
    """Warn at the user's own line, however deep the call."""
    if (held_back := _HELD_BACK.get()) is not None:
        held_back.append(message)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("tablewood."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, TablewoodWarning, stacklevel=level)


@contextmanager
def quietly() -> Iterator[list[str]]:
    """Notices go to the list in place of the user. Unlike a warnings filter, this leaves other threads alone."""
    token = _HELD_BACK.set(held_back := list[str]())
    try:
        yield held_back
    finally:
        _HELD_BACK.reset(token)
