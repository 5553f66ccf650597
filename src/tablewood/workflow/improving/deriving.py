"""Differences and ratios of two columns, which trees can only approach by many small steps."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tablewood.diagnose.fields import Field
from tablewood.diagnose.finding import Finding
from tablewood.explain.wording import figure
from tablewood.table.encoders.derived import derived_values
from tablewood.table.typed import TypedTable
from tablewood.workflow.framing.dates import counts_up_with
from tablewood.workflow.framing.problem import Problem
from tablewood.workflow.improving.bench import Bench
from tablewood.workflow.improving.leftovers import Leftovers
from tablewood.workflow.improving.recipe import Formula
from tablewood.workflow.improving.rules import adds, likely_adds
from tablewood.workflow.improving.screening import note_cleared, spell_placeholders, without_placeholders

_MOST_COLUMNS = 8  # the most needed numbers and dates, which are paired
_MOST_TRIED, _MOST_REFUSED, _MOST_AGES = 5, 2, 2
_CODE = re.compile(r"(?i:(\b|_)(id|code|zip|number|no)$)|[a-z]I[dD]$")
_YEARS = (1800, 2100)
_LIKE_SPREAD = 4.0  # two columns are in the same units, as far as one can tell, if their spreads are within this factor
_LEAST_SIGN = 3.0  # in standard deviations of what chance gives


class _Side(NamedTuple):
    column: str
    kind: str  # "date", "year" or "amount"
    values: np.ndarray


class _Idea(NamedTuple):
    name: str
    formula: Formula
    columns: tuple[str, str]
    is_span: bool  # of time: an age, or the days between two dates


def derive_columns(bench: Bench) -> None:
    """Spans of time are tried first; then the differences and ratios that the forest's errors follow."""
    lab, trial = bench.at_hand
    table = without_placeholders(bench, bench.placeholders).applied_to(lab.train.table)
    sides = _sides(bench, table)
    known = {(formula[1], frozenset(formula[::2])) for formula in table.preparation.derived.values()}
    ideas = [
        idea
        for pair in combinations(sides, 2)
        for idea in _ideas(*pair)
        if (idea.formula[1], frozenset(idea.formula[::2])) not in known
        and idea.name not in (*table.source_columns, *table.preparation.derived)
    ]
    if not ideas:
        return bench.skip("derive", "No two numbers or dates that matter can be subtracted or divided.")
    signs = _signs(Leftovers(lab, trial), table, ideas, sides)
    spans = [idea for idea in signs if idea.is_span][:_MOST_AGES]
    others = [idea for idea, sign in signs.items() if not idea.is_span and sign > _LEAST_SIGN]
    if not spans and not others:
        return bench.skip("derive", "The forest's errors follow no difference or ratio of two columns.")
    paired, refused = set[frozenset[str]](), 0
    for idea in [*spans, *others]:
        if len(paired) == _MOST_TRIED or (refused >= _MOST_REFUSED and not idea.is_span):
            break
        if frozenset(idea.columns) not in paired and idea.name not in bench.recipe.derived:
            paired.add(frozenset(idea.columns))
            refused += not _consider(bench, idea) and not idea.is_span


def _consider(bench: Bench, idea: _Idea) -> bool:
    """Arithmetic on a placeholder means nothing, so one that did harm as a gap is tried again with the new column."""
    formula = " ".join(idea.formula)
    spelled = formula if idea.name == formula else f"{idea.name} = {formula}"
    recipe = replace(
        without_placeholders(bench, idea.columns), derived={**bench.recipe.derived, idea.name: idea.formula}
    )
    cleared = [name for name in recipe.missing if name not in bench.recipe.missing]
    action = f"Add {spelled}" + f", reading {spell_placeholders(bench, cleared)} as a gap" * bool(cleared)
    rule = likely_adds if idea.is_span else adds
    if taken := bench.consider("derive", action, (idea.name, *idea.columns), recipe, rule, 'skip=["derive"]'):
        decision, metric = bench.decisions[-1], bench.problem.metric.name
        before, after = float(decision.before or 0), float(decision.after or 0)
        message = (
            f"{spelled} tells the model more than its two columns do: {metric} {figure(before)} to {figure(after)}."
        )
        evidence = {"formula": formula, f"{metric} before": before, f"{metric} after": after}
        bench.findings.append(Finding("derived", idea.columns, message, "low", evidence, "The model computes it."))
        note_cleared(bench)
    return taken


def _sides(bench: Bench, table: TypedTable) -> list[_Side]:
    """Dates and years take part even where they matter little alone, as the year of a sale does beside an age."""
    times, amounts = list[_Side](), list[_Side]()
    for name, reliance in bench.ranking.items():
        if name not in table.typed or (kind := table.typed[name].reading.kind) not in ("number", "date"):
            continue
        matters, given = reliance.rise > 2 * reliance.noise and len(amounts) < _MOST_COLUMNS, table.typed[name].values
        if not (matters or kind == "date" or ((_YEARS[0] <= given) & (given <= _YEARS[1])).any()):
            continue
        if (values := derived_values((name, "+", 0), table)) is None:
            continue
        known = values[np.isfinite(values)]
        distinct, counts = np.unique(known, return_counts=True)
        if len(distinct) <= 2:
            continue
        low, high = np.quantile(known, [0.02, 0.98])
        if kind == "date":
            times.append(_Side(name, kind, values))
        elif _YEARS[0] <= low and high <= _YEARS[1] and (distinct == np.round(distinct)).all():
            times.append(_Side(name, "year", values))
        elif matters and 2 * counts.max() < len(known) and not _is_label(name, values, bench.at_hand[0].train):
            amounts.append(_Side(name, "amount", values))
    return times[:_MOST_COLUMNS] + amounts


def _is_label(name: str, values: np.ndarray, rows: Problem) -> bool:
    """A code or an id. Arithmetic on one means nothing, and would keep it from being dropped as a proxy of time."""
    if name == rows.time_name:
        return False
    is_clock = rows.time is not None and counts_up_with(values, rows.time)
    return is_clock or bool(_CODE.search(name)) or Field(name, "number", values).is_id


def _ideas(first: _Side, second: _Side) -> Iterator[_Idea]:
    kinds = {first.kind, second.kind}
    if kinds == {"date", "year"}:
        date, year = (first, second) if first.kind == "date" else (second, first)
        yield _Idea(
            f"age_from_{year.column}", (f"{date.column}.year", "-", year.column), (date.column, year.column), True
        )
    elif len(kinds) == 1:
        high, low = sorted((first, second), key=lambda side: -np.nanmedian(side.values))
        spreads = [np.ptp(np.nanquantile(side.values, [0.05, 0.95])) for side in (high, low)]
        if first.kind != "amount" or max(spreads) <= _LIKE_SPREAD * min(spreads):
            yield _plain(high, "-", low)
        if first.kind == "amount":
            for top, bottom in ((high, low), (low, high)):
                if np.nanmin(bottom.values) >= 0 and np.mean(bottom.values == 0) < 0.1:
                    yield _plain(top, "/", bottom)
                    break


def _plain(left: _Side, operator: str, right: _Side) -> _Idea:
    formula = (left.column, operator, right.column)
    return _Idea(" ".join(formula), formula, (left.column, right.column), left.kind != "amount")


def _signs(left: Leftovers, table: TypedTable, ideas: list[_Idea], sides: list[_Side]) -> dict[_Idea, float]:
    """How far the errors follow each idea's values, beyond how far they follow one of its columns. The most first."""
    alone, signs = {side.column: left.follow(side.values) for side in sides}, {}
    for idea in ideas:
        if (values := derived_values(idea.formula, table)) is not None:
            signs[idea] = left.follow(values) - max(0, *(alone[name] for name in idea.columns))
    return dict(sorted(signs.items(), key=lambda pair: -pair[1]))
