"""Making a model fit for later rows: without the columns that only follow time, and with more heed to recent rows."""

from dataclasses import replace

from tablewood.diagnose.drift.result import Drift
from tablewood.diagnose.drift.search import drift
from tablewood.table.column import Column
from tablewood.table.typed import TypedTable
from tablewood.workflow.improving.bench import Bench, Rule, helps, holds, likely_helps
from tablewood.workflow.improving.recipe import Recency
from tablewood.workflow.records import keep_option, listed

_MOST_TRIED = 6
_RECENCIES: dict[Recency, str] = {
    "weighted": "Weigh recent rows more",
    "only": "Learn from the recent half of the rows",
}


def find_drift(table: TypedTable, time: Column, n_jobs: int | None, seed: int) -> Drift:
    timed = replace(table, typed={**table.typed, time.name: time})
    return drift(timed, time=time.name, n_jobs=n_jobs, random_state=seed)


def drop_drifting(bench: Bench) -> None:
    """A proxy of time goes unless that does harm; any other column that drifts, only where that helps."""
    problem = bench.problem
    if problem.time is None:
        return bench.skip("drift", "The split does not follow time.")
    if not set(bench.columns) - {problem.time.name}:
        return bench.skip("drift", "There is no column but the time.")
    bench.drift = found = find_drift(bench.recipe.applied_to(problem.table), problem.time, problem.n_jobs, problem.seed)

    def consider(names: list[str], rule: Rule) -> bool:
        recipe = bench.recipe.without(names, "drift")
        return bench.consider("drift", f"Drop {listed(names)}", names, recipe, rule, keep_option(names))

    suspects = [name for name in dict.fromkeys([*found.proxies, *found.columns]) if name != problem.time.name]
    for name in [name for name in suspects if name in bench.droppable][:_MOST_TRIED]:
        if name in found.proxies and problem.time.name in bench.columns:
            consider([name], holds)
        else:
            consider([name], likely_helps)
    if problem.time.name in bench.droppable:
        consider([problem.time.name], helps)
    for finding in found.findings:
        dropped = [name for name in finding.columns if name in bench.recipe.dropped]
        tried = {name for one in bench.decisions if one.step == "drift" for name in one.columns}
        action = "Dropping did not help on later rows." if tried & set(finding.columns) else ""
        bench.findings.append(replace(finding, action=f"Dropped {listed(dropped)}." if dropped else action))


def favour_recent(bench: Bench) -> None:
    if bench.problem.time is None:
        return bench.skip("recent", "The split does not follow time.")
    for recency, action in _RECENCIES.items():
        if not bench.consider("recent", action, (), replace(bench.recipe, recency=recency), helps, 'skip=["recent"]'):
            break
