"""What comes before any other change: leaks are dropped, and placeholders become gaps."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from tablewood.diagnose.finding import Finding
from tablewood.diagnose.leaks.result import Leaks
from tablewood.diagnose.leaks.search import leaks
from tablewood.diagnose.placeholders import placeholders
from tablewood.errors import TablewoodError
from tablewood.table.parsing.words import show
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.improving.bench import Bench
from tablewood.workflow.improving.recipe import Recipe
from tablewood.workflow.improving.rules import does_no_harm
from tablewood.workflow.records import Decision, keep_option, listed

_MOST_ALONE = 4  # placeholders that are tried one by one, where all together do harm


def named_target(problem: Problem) -> pl.Series:
    return pl.Series(problem.target, problem.labels.tolist() if problem.labels.dtype == object else problem.labels)


def find_leaks(problem: Problem) -> Leaks:
    table = problem.table
    return leaks(
        table,
        named_target(problem),
        task=problem.metric.task,
        metric=problem.metric.name,
        time=problem.time_name if problem.time_name in table.typed else None,
        keep=problem.keep,
        groups=problem.binding_groups,
        n_jobs=problem.n_jobs,
        random_state=problem.seed,
    )


def drop_leaks(bench: Bench, known: Sequence[str] | None = None) -> None:
    """In a fold, the leaks `known` from the whole table go too: one that the fold missed would flatter its score."""
    found, problem = find_leaks(bench.problem), bench.problem
    if known is not None:
        columns = {*known, *(() if found.leaves_nothing else found.columns)}
        return bench.begin(Recipe().without(columns if columns < set(bench.columns) else known, "leak"))
    if found.leaves_nothing:
        raise _leak_or_rule(problem.target, [one for one in found.findings if one.kind == "leak"], found.columns)
    bench.begin(Recipe().without(found.columns, "leak"))
    for finding in found.findings:
        if finding.kind == "leak":
            names, undo = finding.columns, keep_option(finding.columns)
            scores = finding.evidence["score with"], finding.evidence["score without"]
            bench.decisions.append(Decision("leaks", f"Drop {listed(names)}", names, True, *scores, undo))
            finding = replace(finding, action=f"Dropped. If it is known when predicting, give {undo}.")
        bench.findings.append(finding)


def clear_placeholders(bench: Bench) -> None:
    problem = bench.problem
    found = placeholders(bench.recipe.applied_to(problem.table), named_target(problem))
    values = {name: tuple(some) for name, some in found.values.items() if name not in problem.keep}
    undo = 'skip=["placeholders"]'

    def consider(names: Sequence[str]) -> bool:
        recipe = replace(bench.recipe, missing={**bench.recipe.missing, **{name: values[name] for name in names}})
        action = "Read as gaps: " + listed([f"{show(values[name])} in {name}" for name in names])
        return bench.consider("placeholders", action, names, recipe, does_no_harm, undo)

    if values and bench.trial is not None and not consider(list(values)) and len(values) > 1:
        for name in list(values)[:_MOST_ALONE]:
            consider([name])
    for finding in found.findings:
        is_cleared = all(name in bench.recipe.missing for name in finding.columns)
        bench.findings.append(
            replace(finding, action="It is read as a gap." if is_cleared else "It was left as it is.")
        )


def _leak_or_rule(target: str, findings: Sequence[Finding], columns: Sequence[str]) -> TablewoodError:
    names = keep_option(columns).removeprefix("keep=")
    return TablewoodError(
        f"{' '.join(one.message for one in findings)} Without {listed(columns)}, nothing is left to learn {target!r} "
        f"from, so a leak cannot be told from a rule. If it is known before {target!r} is, give keep={names}. "
        f"If not, give ignore={names}."
    )
