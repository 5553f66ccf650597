"""The result of `tw.fit`, and its views."""

import json
import os
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from tablewood.atomic import all_or_none, write_atomically
from tablewood.diagnose.drift.result import Drift
from tablewood.diagnose.segments.result import Segments
from tablewood.explain.wording import count, figure
from tablewood.notices import notify
from tablewood.workflow.plain import as_plain
from tablewood.workflow.records import ColumnRole, Decisions, Findings, Sampled, Skipped, keep_option
from tablewood.workflow.scores import Estimate, HeldOut, Scores

_WIDTH = 116


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Study:
    model: Any  # fitted on all the table's labelled rows
    target: str
    source: str | None  # the file's name
    settings: Mapping[str, Any]  # the options that differ from their defaults
    task: str
    task_reason: str
    metric_reason: str
    rows: int  # labelled
    rows_without_target: int
    columns: int  # that a model might have used
    time: str | None  # that the split follows
    split: str  # which rows were held out, in words
    split_reason: str
    training_rows: int  # of the validated model; of the last one, where there are folds
    validation_rows: int
    score: Estimate
    scores: Scores  # of models that saw training rows only
    other_split: tuple[str, float] | None
    has_signal: bool
    verdict: tuple[str, ...]
    kept_columns: tuple[str, ...]
    column_roles: tuple[ColumnRole, ...]
    importances: Mapping[str, float]  # each kept column's share of `held_out.importance`, largest first
    findings: Findings
    decisions: Decisions
    skipped: tuple[Skipped, ...]
    drift: Drift | None
    segments: Segments | None
    held_out: HeldOut
    seconds: float
    sampled: tuple[Sampled, ...] = ()  # the steps that saw only some rows of a table past the memory budget

    @property
    def metric(self) -> str:
        return self.scores.metric

    def summary(self) -> dict[str, Any]:
        """Everything but the models and the rows, as plain JSON values."""
        summary = {name: value for name, value in vars(self).items() if name not in ("model", "held_out")}
        tables = {name: summary[name] and summary[name].to_frame().to_dicts() for name in ("drift", "segments")}
        return as_plain(summary | tables | {"metric": self.metric, "scores": self.scores.models})

    def report(self, path: str | os.PathLike[str]) -> Any:
        """Write one HTML page that needs no other file."""
        return import_module("tablewood.workflow.reporting").write_report(self, path)

    def save(self, folder: str | os.PathLike[str], report: bool = True) -> tuple[Path, ...]:
        """Write model.tw, summary.json and report.html into `folder`, all or none, and return their paths."""
        model, summary, page = saved_files(folder)
        contents = {summary: json.dumps(self.summary(), indent=2, allow_nan=False).encode() + b"\n"}
        if report:
            contents[page] = import_module("tablewood.workflow.reporting").render_report(self).encode()
        with all_or_none([model, *contents]):
            for path, content in contents.items():
                with write_atomically(path) as file:
                    file.write(content)
            self.model.save(model)
        if not report and page.exists():
            notify(f"{page} is from an earlier study, and does not describe this model.")
        return model, *contents

    def _repr_html_(self) -> str:
        return str(import_module("tablewood.workflow.reporting").notebook_view(self))

    def __repr__(self) -> str:
        left_out = f" Left out: {count(self.rows_without_target, 'row')} with no {self.target}."
        head = f"{self.target}: {self.task} on {count(self.rows, 'row')} and {count(self.columns, 'column')}."
        result = f"{self.metric} {self.score}."
        if self.other_split is not None:
            result += f" With a {self.other_split[0]} split: {figure(self.other_split[1])}."
        lines = [
            f"{head} {self.task_reason}" + left_out * bool(self.rows_without_target),
            *self._warnings(),
            *self.verdict,
            "",
            *repr(self.scores).splitlines(),
            result,
            f"Trained on {count(self.training_rows, 'row')}; validated on {self.split}.",
            "",
            *self._changes(),
        ]
        return "\n".join(textwrap.fill(line, _WIDTH, subsequent_indent="  ", break_on_hyphens=False) for line in lines)

    def _warnings(self) -> list[str]:
        """Leaks, and whatever else is grave."""
        return [
            f"LEAK, DROPPED: {one.message} Undo with {keep_option(one.columns)}."
            if one.kind == "leak"
            else f"WARNING: {one.message}"
            for one in self.findings
            if one.severity == "high"
        ]

    def _changes(self) -> list[str]:
        done = [one.action for one in self.decisions if one.taken and one.step != "leaks"]
        lines = ["Changes: " + "; ".join(action[0].lower() + action[1:] for action in done) + "."] if done else []
        if cut := [step for step, reason in self.skipped if "budget" in reason and step != "budget"]:
            lines.append(f"Cut by the budget: {', '.join(cut)}.")
        kinds = list(dict.fromkeys(one.kind for one in self.findings))
        seen = f"{count(len(self.findings), 'finding')} ({', '.join(kinds)})" if kinds else "No findings"
        return [*lines, f"{seen} in {self.seconds:.1f} s; see .findings, .decisions and .skipped."]


def saved_files(folder: str | os.PathLike[str]) -> tuple[Path, Path, Path]:
    return Path(folder, "model.tw"), Path(folder, "summary.json"), Path(folder, "report.html")
