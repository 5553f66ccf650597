"""Cutting work into short tasks, and running those on threads."""

from tablewood.threads import run_all, stop_flag

__all__ = ["blocks", "run_all", "stop_flag"]


def blocks(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `count` items."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
