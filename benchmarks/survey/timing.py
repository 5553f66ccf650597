"""Timing the entries of one area, in a process that an alarm ends when an entry runs too long."""

import importlib
import json
import signal
import time
import warnings
from functools import cache

import contest
import shapes
from measures import reset_peak_memory, status_bytes

OUR_LIMIT, LEAST_PATIENCE = 300.0, 3.0  # seconds
MOST_CALLS, REPEAT_SECONDS = 7, 0.4
# A virtual machine may take seconds to supply a gigabyte that it has handed back, so such a call is made twice.
LONG_TABLE, TWICE_SECONDS = 1_000_000, 5.0


def records(log):
    """The last line for each entry. One that was never followed up stands for an entry that was stopped."""
    lines = map(json.loads, log.read_text().splitlines()) if log.exists() else ()
    return {(line["job"], line["shape"], line["name"]): line for line in lines}


def run_area(area, log, shape_names, job_words, seed, only_ours):
    warnings.simplefilter("ignore")
    importlib.import_module(f"jobs.{area}")
    jobs = [job for job in contest.JOBS if not job_words or any(word in job.name for word in job_words)]
    done = records(log)
    for shape in shape_names:
        case = None
        for job in jobs:
            if shape in job.shapes and (job.name, shape, None) not in done:
                case = case or shapes.load(shape, seed)
                run_job(job, case, log, done, only_ours)


def run_job(job, case, log, done, only_ours):
    def write(line):
        done[job.name, case.name, line["name"]] = line = {"job": job.name, "shape": case.name} | line
        with log.open("a") as file:
            print(json.dumps(line), file=file)

    slowest = 0.0
    for entry in job.entries(case):
        if only_ours and not entry.is_ours:
            break
        if (key := (job.name, case.name, entry.name)) not in done:
            _warm_up(job.name, entry.name, min(int(case.train.y.max()) + 1, 3) if case.classification else 0)
            limit = OUR_LIMIT if entry.is_ours else max(LEAST_PATIENCE, job.patience * slowest)
            line = {"name": entry.name, "is_ours": entry.is_ours, "against": entry.against}
            write(line | {"seconds": limit, "stopped": True})
            write(line | _measure(entry, limit, TWICE_SECONDS * (len(case.train) >= LONG_TABLE)))
        if entry.is_ours:
            slowest = max(slowest, done[key].get("seconds", 0.0))
    if not any(key[:2] == (job.name, case.name) and not line["is_ours"] for key, line in done.items()):
        for key, line in list(done.items()):
            if key[:2] == (job.peers_of, case.name) and line["name"] and not line["is_ours"]:
                write(line | {"job": job.name})
    write({"name": None})


@cache
def _warm_up(job_name, entry_name, classes):
    if entry := _miniatures(job_name, classes).get(entry_name):
        entry.call()


@cache
def _miniatures(job_name, classes):
    job = next(job for job in contest.JOBS if job.name == job_name)
    return {entry.name: entry for entry in job.entries(shapes.miniature(classes))}


def _calls_again(seconds, twice_seconds):
    is_quick = len(seconds) < MOST_CALLS and sum(seconds) < REPEAT_SECONDS
    return is_quick or (len(seconds) == 1 and seconds[0] < twice_seconds)


def _measure(entry, limit, twice_seconds):
    resident, times = reset_peak_memory(), []
    while not times or _calls_again([wall for wall, _ in times], twice_seconds):
        result = None
        signal.setitimer(signal.ITIMER_REAL, limit)
        start, cpu = time.perf_counter(), time.process_time()
        try:
            result = entry.call()
        except Exception as error:
            return {"error": f"{type(error).__name__}: {error}"[:200]}
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        times.append((time.perf_counter() - start, time.process_time() - cpu))
        if len(times) == 1:
            memory = status_bytes("VmHWM") - resident
    seconds, cpu = min(times)
    return {"seconds": seconds, "cpu": cpu, "memory": memory, "loss": entry.loss and entry.loss(result)}
