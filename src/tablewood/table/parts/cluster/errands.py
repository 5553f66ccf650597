"""Handing a whole piece of work to one worker, so that the rows which it must hold never come to this process."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar
from uuid import uuid4

import distributed

from tablewood.notices import notify, quietly
from tablewood.table.parts.cluster.runner import Cluster
from tablewood.table.parts.parts import Parts

Result = TypeVar("Result")


def run_errand(work: Callable[..., Result], parts: Parts, progress: Callable[..., object] | None) -> Result:
    """`work` takes the parts, whose passes it runs on the whole cluster; given `progress`, also that keyword."""
    topic, steps = f"tablewood-{uuid4().hex}", SimpleQueue[Any]()
    parts.client.subscribe_topic(topic, lambda event: steps.put(event[1]))
    try:
        with closing(Cluster(parts)) as runner:
            (errand,) = runner.run(partial(_run, work, replace(parts, client=None)), [progress and topic])
            errand.add_done_callback(lambda _: steps.put(None))
            for step in iter(steps.get, None) if progress else ():
                progress(*step)  # type: ignore[misc]
            result, notices = next(runner.fetch([errand]))
    finally:
        with suppress(Exception):  # a cluster that is gone sends nothing
            parts.client.unsubscribe_topic(topic)
    for notice in notices:
        notify(notice)
    return result


def _run(work: Callable[..., Result], parts: Parts, topic: str | None) -> tuple[Result, list[str]]:
    worker = distributed.get_worker()
    options = {"progress": lambda *step: worker.log_event(topic, step)} if topic else {}
    errand = worker.state.tasks[worker.get_current_task()]
    with distributed.worker_client() as client, quietly() as notices:
        return work(replace(parts, client=client, errand=errand), **options), notices
