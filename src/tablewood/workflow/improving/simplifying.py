"""Dropping the columns that a model can do without: first the unimportant ones, then the redundant ones.

Each drop is judged together with all before it, so that small losses cannot add up to a large one.
"""

from dataclasses import replace

import numpy as np

from tablewood.diagnose.finding import Finding
from tablewood.explain.wording import count
from tablewood.workflow.improving.bench import Bench
from tablewood.workflow.improving.lab import Trial
from tablewood.workflow.improving.leftovers import Leftovers
from tablewood.workflow.improving.ranking import Reliance
from tablewood.workflow.improving.rules import Rule, does_no_harm, holds
from tablewood.workflow.improving.twins import Pair, similar_pairs, twin_findings
from tablewood.workflow.records import keep_option, listed

# From the boldest cut to the mildest: the share of the loss by which shuffling a column may raise it, and the
# standard errors that may be added to that.
_CUTS = ((0.004, 2.5), (0.001, 1.0), (0.0, 1.0), (0.0, 0.0))
_NOTABLE, _MOST_SHOWN = 0.005, 5  # of the squared error; pairs
_STEEP, _PLAIN = 2.5, 3.5  # standard errors: of a slope in the errors, and of one in the target
_FEW_ROWS, _FEW_RARE, _RARE = 10_000, 500, 0.05
_MOST_ALONE = 3


def drop_needless(bench: Bench) -> None:
    start, ranking, pairs = bench.at_hand[1], bench.ranking, _pairs(bench)
    tried = len(bench.decisions)
    if len(bench.columns) < 2:
        return bench.skip("simplify", "There is only one column.")
    wanted = _still_wanted(bench)
    _drop_unimportant(bench, ranking, wanted, start)
    _drop_redundant(bench, [one for one in pairs if one.is_same or not (one.has_gaps and one.second in wanted)], start)
    if len(bench.decisions) == tried:
        bench.skip("simplify", "No column is clearly needless, and none repeats another.")
    for finding in twin_findings(pairs):
        dropped = [name for name in finding.columns if name in bench.recipe.dropped]
        bench.findings.append(replace(finding, action=f"Dropped {listed(dropped)}." if dropped else "All were kept."))


def _pairs(bench: Bench) -> list[Pair]:
    """Of like columns. The first of each is the more needed."""
    table = bench.recipe.applied_to(bench.problem.table)
    places = {name: place for place, name in enumerate(bench.ranking) if name in table.typed}
    if bench.pairs is None:
        bench.pairs = similar_pairs(table, list(places), bench.problem.threads)
    return [
        one if places[one.first] < places[one.second] else one._replace(first=one.second, second=one.first)
        for one in bench.pairs
        if one.first in places and one.second in places
    ]


def _still_wanted(bench: Bench) -> set[str]:
    """The columns that the forest's errors follow, alone or in pairs. The strongest pairs become findings."""
    left = Leftovers(*bench.at_hand)
    pairs = left.pairs([name for name in bench.ranking if name in bench.problem.table.typed])
    shown: set[str] = set()
    for pair, share in pairs.items():
        if share >= _NOTABLE and len(shown) < 2 * _MOST_SHOWN and shown.isdisjoint(pair):
            message = f"{listed(pair)} act together: the effect of one depends on the other."
            evidence = {"share of a forest's squared error that the pair explains": share}
            bench.findings.append(Finding("interaction", pair, message, "low", evidence))
            shown.update(pair)
    if _hides_harm(bench):
        shown |= {name for name, slope in left.slopes(of_the_target=True).items() if slope >= _PLAIN}
    return shown | {name for name, slope in left.slopes().items() if slope >= _STEEP}


def _hides_harm(bench: Bench) -> bool:
    """Whether the rows are too few to show what is lost with a weak column.

    The rows of a rare class are what count. And a forest gains by losing weak columns, where boosting does not.
    """
    rows = bench.problem
    if rows.n_classes and len(rows) - np.bincount(rows.truth).max() < min(_FEW_RARE, _RARE * len(rows)):
        return True
    return bench.is_for_a_blend and rows.time is None and len(rows) < _FEW_ROWS


def _drop_unimportant(bench: Bench, ranking: dict[str, Reliance], wanted: set[str], start: Trial) -> None:
    best = next(name for name in (*ranking, *bench.columns) if name in bench.problem.table.typed)
    free = [name for name in bench.droppable if name != best and name not in wanted]
    blank = [name for name in free if name not in ranking]  # they give no feature
    cuts = [[name for name in free if name in blank or _is_below(ranking[name], *cut)] for cut in _CUTS] + [blank]
    for names in filter(None, dict.fromkeys(map(tuple, cuts))):
        action = f"Drop {count(len(names), 'unimportant column')}"
        recipe, undo = bench.recipe.without(names, "unimportant"), 'skip=["simplify"]'
        if bench.consider("simplify", action, names, recipe, holds, undo, start):
            message = f"The score holds without {listed(names, 8)}."
            bench.findings.append(Finding("unimportant", names, message, "low", {"columns": len(names)}, "Dropped."))
            return


def _is_below(reliance: Reliance, share: float, errors: float) -> bool:
    return reliance.rise <= max(share, errors * reliance.noise)


def _drop_redundant(bench: Bench, pairs: list[Pair], start: Trial) -> None:
    """Of each pair, the column that the forest needs less goes."""
    kept, free = set(bench.columns), set(bench.droppable)
    twins: dict[str, Pair] = {}
    for pair in pairs:
        stays, goes = (pair.first, pair.second) if pair.second in free else (pair.second, pair.first)
        staying = {one.first for one in twins.values()}
        if {stays, goes} <= kept - twins.keys() and goes in free - staying:
            twins[goes] = pair._replace(first=stays, second=goes)

    def consider(names: list[str], rule: Rule) -> bool:
        action = "Drop " + listed([f"{name} (like {twins[name].first})" for name in names])
        recipe = bench.recipe.without(names, "redundant")
        return bench.consider("simplify", action, names, recipe, rule, keep_option(names), start)

    near = [name for name, pair in twins.items() if not pair.is_same]
    if near and not consider(near, holds) and len(near) > 1:
        for name in near[:_MOST_ALONE]:
            consider([name], holds)
    if same := [name for name in twins if name not in near]:  # no knowledge goes with these
        consider(same, does_no_harm)
    for name, pair in twins.items():
        if name in bench.recipe.dropped and not pair.is_same:
            message = f"{name} goes closely with {pair.first} (rank correlation {pair.similarity:.2f})."
            evidence = {"similarity": pair.similarity}
            bench.findings.append(
                Finding("redundant", (pair.first, name), message, "low", evidence, f"Dropped {name}.")
            )
