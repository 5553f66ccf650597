"""What comes before any other change: leaks are dropped, and placeholders become gaps."""

from collections.abc import Iterable, Sequence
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


def drop_leaks(bench: Bench) -> None:
    found, problem = find_leaks(bench.problem), bench.problem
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
    bench.placeholders = {name: tuple(some) for name, some in found.values.items() if name not in problem.keep}
    bench.findings += [replace(finding, action="It was left as it is.") for finding in found.findings]

    def consider(names: list[str]) -> bool:
        action, recipe = f"Read {spell_placeholders(bench, names)} as a gap", without_placeholders(bench, names)
        return bench.consider("placeholders", action, names, recipe, does_no_harm, 'skip=["placeholders"]')

    names = list(bench.placeholders)
    if names and bench.trial is not None and not consider(names) and len(names) > 1:
        for name in names[:_MOST_ALONE]:
            consider([name])
    note_cleared(bench)


def without_placeholders(bench: Bench, names: Iterable[str]) -> Recipe:
    found = {name: bench.placeholders[name] for name in names if name in bench.placeholders}
    return replace(bench.recipe, missing={**bench.recipe.missing, **found})


def spell_placeholders(bench: Bench, names: Iterable[str]) -> str:
    return listed([f"{show(bench.placeholders[name])} in {name}" for name in names])


def note_cleared(bench: Bench) -> None:
    for index, finding in enumerate(bench.findings):
        if finding.kind == "placeholder" and finding.columns[0] in bench.recipe.missing:
            bench.findings[index] = replace(finding, action="It is read as a gap.")


def _leak_or_rule(target: str, findings: Sequence[Finding], columns: Sequence[str]) -> TablewoodError:
    names = keep_option(columns).removeprefix("keep=")
    return TablewoodError(
        f"{' '.join(one.message for one in findings)} Without {listed(columns)}, nothing is left to learn {target!r} "
        f"from, so a leak cannot be told from a rule. If it is known before {target!r} is, give keep={names}. "
        f"If not, give ignore={names}."
    )
