"""A study's own records, as the text and tables of a report."""

import math
from collections.abc import Sequence

from tablewood.explain.wording import cell, count, direction, figure, percent
from tablewood.report.contents import Overview
from tablewood.report.tables import Table
from tablewood.report.words import name
from tablewood.workflow.records import ColumnRole
from tablewood.workflow.study import Study

_IN_USE = ("target", "used", "derived")
_MOST_COLUMNS = 200


def overview_of(study: Study) -> Overview:
    facts = [count(study.rows, "row"), count(study.columns, "column")]
    return Overview(
        target=study.target,
        facts=[study.source, *facts] if study.source else facts,
        verdict=study.verdict,
        findings=study.findings,
        used_columns=frozenset(one.name for one in study.column_roles if one.role in _IN_USE),
        validation=_validation(study),
        scores=_scores(study),
        decisions=_decisions(study),
    )


def columns_table(roles: Sequence[ColumnRole]) -> Table:
    """Of a very wide table, the columns that matter to the model."""
    if len(roles) > _MOST_COLUMNS:
        roles = sorted(roles, key=lambda one: (one.role != "target", one.role not in _IN_USE))[:_MOST_COLUMNS]
    rows = []
    for one in roles:
        gaps = "-" if one.missing is None else percent(one.missing)
        rows.append([name(one.name), one.kind, gaps, cell(one.distinct, is_count=True), one.role])
    return Table(["Column", "Kind", "Gaps", "Values", "Role"], rows, ["Gaps", "Values"])


def _validation(study: Study) -> dict[str, str]:
    left_out = f" Left out: {count(study.rows_without_target, 'row')} with no {name(study.target)}."
    rows = f"Trained on {count(study.training_rows, 'row')}; validated on {study.split}."
    facts = {
        "Task": study.task_reason + left_out * bool(study.rows_without_target),
        "Metric": study.metric_reason,
        "Split": study.split_reason,
        "Rows": rows,
    }
    if study.other_split is not None:
        way, score = study.other_split
        facts["Other split"] = (
            f"With a {way} split, {study.metric} is {figure(score)}, against {figure(study.score.value)}."
        )
    if study.model is not study.held_out.model:
        facts["Final model"] = f"Fitted again on all {count(study.rows, 'row')}. This page describes the validated one."
    return facts


def _scores(study: Study) -> Table:
    sets = {"Training": "training", "Out of bag": "out_of_bag", "Held out": "validation"}
    sets = {
        key: field for key, field in sets.items() if not all(math.isnan(getattr(one, field)) for one in study.scores)
    }
    rows = [[one.model, *(figure(getattr(one, field)) for field in sets.values())] for one in study.scores]
    return Table([direction(study.metric), *sets], rows, list(sets))


def _decisions(study: Study) -> Table:
    scores = f"{study.metric}, before and after"
    rows = [
        [
            one.action,
            "yes" if one.taken else "no",
            "" if one.before is None or one.after is None else f"{figure(one.before)} → {figure(one.after)}",
            one.undo or "",
        ]
        for one in study.decisions
    ]
    return Table(["Change", "Made", scores, "To undo"], rows, [scores])
