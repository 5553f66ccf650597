"""The memory budget: what the user may write, the default, and how it is shared out."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any

from tablewood.errors import TablewoodError

Memory = str | float | None

LIBRARIES = 600 * 10**6  # Python with its libraries loaded, and what a file reader holds
READER = 150 * 10**6  # of that, what is free again by the time that trees grow
LEAST_ROOM = 200 * 10**6
_DEFAULT_SHARE = 0.5
_MOST_BLOCK_BYTES = 96 * 10**6
_AMOUNT = re.compile(r"\s*(\d{1,12}(?:\.\d*)?|\.\d+)\s*([KMGT]?)(i?)B?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Budget:
    """For one process. The shares follow from the total alone, so that a model does not depend on the machine."""

    total: int  # bytes

    def __str__(self) -> str:
        return in_words(self.total)

    @property
    def room(self) -> int:
        return self.total - LIBRARIES

    @property
    def for_block(self) -> int:
        """Of raw cells. Working on a block takes about three times as much."""
        return min(self.room // 12, _MOST_BLOCK_BYTES)

    @property
    def for_levels(self) -> int:
        return self.room // 8

    @property
    def for_model(self) -> int:
        return self.room // 5

    @property
    def for_sample(self) -> int:
        return self.room * 11 // 20 + READER


def least_budget() -> int:
    return LIBRARIES + LEAST_ROOM


def read_budget(memory: Any, available: int | None = None) -> Budget:
    """None means a share of what is `available`: by default, of the machine's or the container's total."""
    least = least_budget()
    if memory is None:
        return Budget(max(int((available or total_memory()) * _DEFAULT_SHARE), least))
    if isinstance(memory, Real) and not isinstance(memory, bool) and abs(float(memory)) < 2**63:
        total = int(float(memory))
    elif isinstance(memory, str) and (found := _AMOUNT.fullmatch(memory)):
        total = int(float(found[1]) * (1024 if found[3] else 1000) ** " KMGT".index(found[2].upper() or " "))
    else:
        raise TablewoodError(
            f'memory={memory!r:.60} is not allowed. It takes an amount such as "4GB" or "900MB", or a number of bytes.'
        )
    if total < least:
        raise TablewoodError(
            f"A memory budget of {in_words(total)} is too small to work in: Python and its libraries take about "
            f"{in_words(LIBRARIES)} of it. Give memory= / --memory at least {in_words(least)}."
        )
    return Budget(total)


def in_words(size: float) -> str:
    power = sum(size >= 1000**power for power in range(1, 5))
    return f"{size / 1000**power:.4g} {('bytes', 'kB', 'MB', 'GB', 'TB')[power]}"


@cache
def total_memory() -> int:
    if not hasattr(os, "sysconf"):  # Windows
        import psutil

        return int(psutil.virtual_memory().total)
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *container_limits()])


def container_limits(groups: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")) -> list[int]:
    """Those of this process's control group and of the groups above it, in either version of the interface."""
    limits = []
    with suppress(OSError):
        for line in groups.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            top, file = (root / "memory", "memory.limit_in_bytes") if controllers else (root, "memory.max")
            group = Path(name.lstrip("/"))
            for folder in (group, *group.parents) if not controllers or "memory" in controllers else ():
                with suppress(OSError, ValueError):  # no such file, or the word "max"
                    limits.append(int((top / folder / file).read_text()))
    return limits
