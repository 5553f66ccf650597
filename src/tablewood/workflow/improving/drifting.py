"""Making a model fit for later rows: without the columns that only follow time, and with more heed to recent rows."""

from dataclasses import replace

import numpy as np

from tablewood.diagnose.drift.result import Drift
from tablewood.diagnose.drift.search import drift
from tablewood.table.column import Column
from tablewood.table.parsing.dates import DAY
from tablewood.table.typed import TypedTable
from tablewood.workflow.framing.duplicates import fingerprints
from tablewood.workflow.improving.bench import Bench
from tablewood.workflow.improving.recipe import Recency
from tablewood.workflow.improving.rules import Rule, does_no_harm_later, helps, holds_later, likely_helps
from tablewood.workflow.records import keep_option, listed

_NO_HELP = "Dropping it for this reason did not help on later rows."
_NOT_TRIED = "Nothing was changed for this reason."
_MOST_TRIED = 3
_STRAYS = 0.1  # of neighbouring rows, that may differ: a day in one time zone is two in another
_NEEDED = 0.02  # of the later rows' loss. A column that they need as much is not tried without.
_RECENCIES: dict[Recency, str] = {
    "weighted": "Weigh recent rows more",
    "only": "Learn from the recent half of the rows",
}


def find_drift(table: TypedTable, time: Column, n_jobs: int | None, seed: int) -> Drift:
    timed = replace(table, typed={**table.typed, time.name: time})
    return drift(timed, time=time.name, n_jobs=n_jobs, random_state=seed)


def drop_drifting(bench: Bench) -> None:
    """A proxy of time goes unless that does harm; any other column that drifts, only where that helps.

    The time itself stays. Each fit decides anew how far to heed it, and the last may find a trend that these rows hide.
    """
    problem = bench.problem
    if problem.time is None:
        return bench.skip("drift", "The split does not follow time.")
    if not set(bench.columns) - {time := problem.time.name}:
        return bench.skip("drift", "There is no column but the time.")
    bench.drift = found = find_drift(bench.recipe.applied_to(problem.table), problem.time, problem.n_jobs, problem.seed)

    def consider(names: list[str], rule: Rule) -> bool:
        recipe = bench.recipe.without(names, "drift")
        return bench.consider("drift", f"Drop {listed(names)}", names, recipe, rule, keep_option(names))

    free = bench.droppable
    # Columns that the date alone decides stand in for each other, so that none is missed until all are gone.
    calendar = [name for name in free if name in found.proxies or (name in found.columns and _is_calendar(bench, name))]
    if time in bench.columns:
        if len(proxies := [name for name in found.proxies if name in free]) > 1:
            consider(proxies, holds_later)
        if len(calendar := [name for name in calendar if name in bench.columns]) > 1:
            consider(calendar, likely_helps)
    ranking = bench.ranking
    doubted = [name for name in found.columns if name in free and name in ranking and ranking[name].later < _NEEDED]
    doubted.sort(key=lambda name: name not in found.proxies)
    for name in doubted[:_MOST_TRIED]:
        consider([name], does_no_harm_later if name in found.proxies and time in bench.columns else helps)
    for finding in found.findings:
        dropped = [name for name in finding.columns if name in bench.recipe.dropped]
        tried = {name for one in bench.decisions if one.step == "drift" for name in one.columns}
        action = _NO_HELP if tried & set(finding.columns) else _NOT_TRIED
        bench.findings.append(replace(finding, action=f"Dropped {listed(dropped)}." if dropped else action))


def favour_recent(bench: Bench) -> None:
    if bench.problem.time is None:
        return bench.skip("recent", "The split does not follow time.")
    for recency, action in _RECENCIES.items():
        if not bench.consider("recent", action, (), replace(bench.recipe, recency=recency), helps, 'skip=["recent"]'):
            break


def _is_calendar(bench: Bench, name: str) -> bool:
    """Whether rows of one day, or of one time that is a number, agree in it, as they do in a month or a season."""
    rows = bench.at_hand[0].sample
    assert rows.time is not None
    times = np.floor(rows.time.values / DAY) if rows.time.reading.kind == "date" else rows.time.values
    order = np.argsort(rows.time.values)
    values, together = fingerprints([rows.table.typed[name]])[order], np.diff(times[order]) == 0
    return bool(2 * together.sum() > len(times) and (values[1:] != values[:-1])[together].mean() < _STRAYS)
