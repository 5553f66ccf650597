"""How a job is declared: a generator that yields our ways of doing it, and then the peers'.

@job("Forest: fit")
def fit(case):
    yield ours("array", lambda: forest().fit(case.train.array, case.train.y), loss=lambda model: ...)
    yield peer("intelex", ...)

Only the call is timed, so whatever it needs is made before the yield.
"""

from collections.abc import Callable
from dataclasses import dataclass

from shapes import SHAPES

THREADS = 2
JOBS = []


@dataclass(frozen=True)
class Entry:
    name: str  # ours: the interface; a peer's: the library
    call: Callable
    loss: Callable | None  # of what the call returned
    is_ours: bool
    against: tuple[str, ...] = ()  # the interfaces that a peer is compared with; all, if none is named


@dataclass(frozen=True)
class Job:
    name: str
    entries: Callable
    shapes: tuple[str, ...]
    patience: float  # a peer is stopped after this many times our slowest time
    peers_of: str | None  # the job whose peers stand in on a table where this one yields none


def job(name, shapes=SHAPES, patience=5.0, peers_of=None):
    return lambda entries: JOBS.append(Job(name, entries, tuple(shapes), patience, peers_of))


def ours(interface, call, loss=None):
    return Entry(interface, call, loss, is_ours=True)


def peer(library, call, loss=None, against=()):
    return Entry(library, call, loss, is_ours=False, against=tuple(against))
