"""Sending a task to workers once, since it may hold a vocabulary or a model."""

import pickle
from typing import Any
from uuid import uuid4

import dask
from distributed.protocol.pickle import dumps

from tablewood.errors import TablewoodError
from tablewood.version import __version__


class Sent:
    """A task, which checks the version of every worker that it reaches, also of one that joined late."""

    def __init__(self, task: Any, version: str, size: int) -> None:
        self.task, self.version, self._size = task, version, size

    def __sizeof__(self) -> int:
        return self._size


def promise_of(task: Any) -> Any:
    """As bytes, so that Dask looks for no futures in it. Nothing is scattered, so a worker that is lost loses none."""
    return dask.delayed(_unpacked)(dumps(task), __version__, dask_key_name=f"tablewood-{uuid4().hex}")


def call(sent: Sent, *arguments: Any) -> Any:
    require_version(sent.version, __version__, "a worker")
    return sent.task(*arguments)


def require_version(mine: str, theirs: str, where: str) -> None:
    if theirs != mine:
        found = "no tablewood" if theirs == "none" else f"tablewood {theirs}"
        raise TablewoodError(
            f"The cluster has {found} on {where}, and this process has {mine}. Install the same version on the "
            f"scheduler and on every worker: pip install 'tablewood[dask]=={mine}'"
        )


def _unpacked(data: bytes, version: str) -> Sent:
    require_version(version, __version__, "a worker")
    return Sent(pickle.loads(data), version, len(data))
