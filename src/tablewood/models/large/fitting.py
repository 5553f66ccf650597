"""Fitting a forest to a table whose cells are kept on disk, or on a cluster's workers."""

from functools import partial
from typing import Any

import numpy as np

from tablewood.engine.joining import Joiner
from tablewood.errors import TablewoodError
from tablewood.models.classifier import Classifier
from tablewood.models.extrapolation.outlook import Outlook
from tablewood.models.extrapolation.ranges import learn_ranges
from tablewood.models.fingerprint import Fingerprint
from tablewood.models.intervals.held_out import sample
from tablewood.models.intervals.pending import PendingBand
from tablewood.models.large.growing import Grower, draw_samples
from tablewood.models.large.labels import Labeller, Totals, label_rows
from tablewood.models.large.plan import Plan, make_plan
from tablewood.models.large.sampling import Sampling
from tablewood.models.training import check_feature_count
from tablewood.notices import notify
from tablewood.table.parts.learning import learn_whole
from tablewood.table.parts.store import Store, joined
from tablewood.table.schema import Schema
from tablewood.table.typed import TypedTable

_COPIES_OF_CELLS = 2  # a sample's pieces, and the block that they are joined into


def fit_forest(forest: Any, store: Store, labeller: Labeller, columns: TypedTable, outlook: Any = None) -> None:
    """`columns` are those of `store.values` to learn from. `outlook` gives an `Outlook` for the schema.

    With an outlook, the labeller's rule marks each row with its "time".
    """
    runner, budget = store.runner, store.budget
    rows, totals = label_rows(store, labeller, columns)
    learned, ends = learn_whole(store, rows)
    check_feature_count(width := len(learned.schema.features))
    ahead: Outlook = outlook(learned.schema) if outlook else Outlook()
    row_bytes = _COPIES_OF_CELLS * store.row_bytes + 8 * width * bool(ahead.alike)  # which copies the matrix
    plan = make_plan(forest._settings(), totals, _class_weights(forest, labeller, totals), width, row_bytes, budget)
    watched_share = 0 if rows.n_classes else len(sample(rows.n_rows, width)) / rows.n_rows

    count = len(plan.seeds)
    *samples, pieces = runner.split(partial(draw_samples, plan, watched_share), count + 1, rows.blocks)
    rows.blocks.clear()
    watched, grower = (
        runner.gather(joined, [pieces]),
        Grower(learned, plan, ahead, budget.for_sample - plan.sample_bytes),
    )
    grown = runner.gather(grower.grow, samples, watched * count, range(count), size=plan.sample_bytes)
    seeds = np.concatenate(plan.seeds)
    joiner, ranges, sums, counts = Joiner(width, plan.rules.n_outputs, len(seeds)), learn_ranges(ends), 0, 0
    for part in runner.fetch(grown):
        joiner.add(part.trees)
        ranges, sums, counts = ranges.widened(np.array(part.ranges)), sums + part.sums, counts + part.counts
    if watched_share:
        means = sums / np.where(counts, counts, np.nan)
        (band,) = runner.fetch(runner.gather(partial(grower.band, ranges, bool(totals.least >= 0)), watched, [means]))

    _become(forest, labeller, learned.schema)
    forest.ensemble_, forest.tree_seeds_, forest.ranges_ = joiner.finish(), seeds, ranges
    forest.sampling_ = Sampling(budget.total, rows.n_rows, count, plan.sample_rows)
    forest.fingerprint_ = Fingerprint(totals.digest.value, None)
    if watched_share:
        forest.band_ = PendingBand(band)
    _notify_of_cap(forest, plan, store)


def check_settings(forest: Any) -> None:
    """Refuse, before any row is read, what samples cannot honour."""
    settings = forest._settings()
    adding = settings["warm_start"] and forest.__sklearn_is_fitted__()
    remedies = {
        "oob_score=True": (settings["oob_score"], "Leave it out: tablewood.fit validates on rows that it holds out"),
        "bootstrap=False": (not settings["bootstrap"], "Leave it out: each tree must draw some of the rows"),
        "warm_start=True": (adding, "Set warm_start=False, and fit all the trees at once"),
    }
    for option, (is_given, remedy) in remedies.items():
        if is_given:
            raise TablewoodError(
                f"{option} needs the whole table in memory, and this one is past the budget or on a cluster. {remedy}."
            )


def _class_weights(forest: Any, labeller: Labeller, totals: Totals) -> np.ndarray:
    """The estimator weighs a table with one row for each class, of that class's whole weight."""
    if not labeller.n_classes:
        return np.ones(1)
    weighed: Any = Classifier._weigh(forest, labeller.target, totals.weights.astype(np.float64))
    if np.count_nonzero(weighed) < 2:
        raise TablewoodError("class_weight leaves one class at most, so there is nothing to learn. Give more a weight.")
    return weighed / np.where(totals.weights > 0, totals.weights, 1)


def _become(forest: Any, labeller: Labeller, schema: Schema) -> None:
    forest._start_afresh(labeller.target, labeller.roles.name, schema, len(schema.features), named=True)
    forest.is_member_, forest.record_, forest.row_groups_ = False, None, None


def _notify_of_cap(forest: Any, plan: Plan, store: Store) -> None:
    if plan.is_capped and np.diff(forest.ensemble_.tree_starts).max() >= plan.rules.max_leaves:
        notify(
            f"So that the model fits the budget of {store.budget}, each tree stops at its best "
            f"{plan.rules.max_leaves:,} leaves. A larger budget allows more."
        )
