"""A study on about one screen. The report has the rest."""

import math
import re
from typing import Any

from tablewood.cli.terminal import text
from tablewood.cli.views.parts import bar, findings, grid, heading, name, notes
from tablewood.cli.wording import for_the_shell
from tablewood.explain.wording import count, direction, figure, left_out
from tablewood.workflow.study import Study

_COLUMNS_SHOWN, _FINDINGS_SHOWN, _OPTIONS_SHOWN = 6, 3, 2
_OPTION = r"""--[a-z-]+ (?:'[^']*'|"'"|[^\s'])+"""  # with its value, as the shell quotes it


def study_view(study: Study) -> list[Any]:
    size = f"{count(study.rows, 'row')} and {count(study.columns, 'column')}"
    return [
        text(f"{study.target}: {study.task} on {size}", "bold"),
        text(" ".join([for_the_shell(study.task_reason), *left_out(study.rows_without_target, study.target)]), "dim"),
        text(""),
        text(for_the_shell(" ".join(study.verdict))),
        *_problems(study),
        *_scores(study),
        *_drivers(study),
        *_changes(study),
        *notes(f"Left out {step}: {reason}" for step, reason in study.skipped if "budget" in reason),
    ]


def _problems(study: Study) -> list[Any]:
    """Every grave one, however many there are."""
    shown = [
        one
        for place, one in enumerate(study.findings)
        if one.severity == "high" or (one.severity == "medium" and place < _FINDINGS_SHOWN)
    ]
    rest = study.findings[len(shown) :]
    kinds = ", ".join(dict.fromkeys(one.kind for one in rest))
    said = f"The report has {count(len(rest), 'more finding' if shown else 'minor finding')}: {kinds}."
    more = [grid([[text(said, "dim")]], "w")] if rest else []
    return [*heading("Findings"), *[findings(shown)] * bool(shown), *more] if study.findings else []


def _scores(study: Study) -> list[Any]:
    score, rows = study.score, []
    for one in study.scores:
        style = "bold" if one.model == score.model else ""
        ends = f"{score.level:.0%} interval {figure(score.low)} to {figure(score.high)}"
        remark = ends if style and not math.isnan(score.low) else ""
        rows.append([text(one.model, style), text(figure(one.validation), style), text(remark, "dim")])
    said = f"Trained on {count(study.training_rows, 'row')}; validated on {study.split}."
    if study.other_split is not None:
        said += f" With a {study.other_split[0]} split: {figure(study.other_split[1])}."
    return [*heading(f"Validation: {direction(study.metric)}"), grid(rows, "<><"), grid([[text(said, "dim")]], "w")]


def _drivers(study: Study) -> list[Any]:
    top = [(column, share) for column, share in list(study.importances.items())[:_COLUMNS_SHOWN] if share > 0]
    if not study.has_signal or not top:
        return []
    rows = ([name(column), f"{share:.0%}", bar(share / top[0][1])] for column, share in top)
    return [*heading("Main columns, by what shuffling each one costs"), grid(rows, "<><")]


def _undo(keywords: str) -> str:
    options = re.findall(_OPTION, shell := for_the_shell(keywords)) or shell.splitlines()
    return "\n".join(options) if len(options) <= _OPTIONS_SHOWN else f"{options[0].split()[0]} COLUMN"


def _changes(study: Study) -> list[Any]:
    rows = [[one.action, text(_undo(one.undo or ""), "dim")] for one in study.decisions if one.taken]
    return [*heading("Changes, and how to undo them"), grid(rows, "ww")] if rows else []
