"""The result of `tw.fit`, and its views."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl

from tablewood.atomic import write_atomically
from tablewood.explain.wording import aligned, count, direction, figure

_COLUMNS_SHOWN = 6


@dataclass(frozen=True)
class Score:
    """One model's score on three sets of rows. NaN where the metric is undefined or does not apply."""

    model: str
    training: float
    out_of_bag: float
    validation: float


@dataclass(frozen=True, repr=False)
class Scores:
    """Every model tried, the baseline first: `scores["forest"].validation`."""

    metric: str
    models: tuple[Score, ...]

    def __getitem__(self, model: str) -> Score:
        return {score.model: score for score in self.models}[model]

    def __iter__(self) -> Iterator[Score]:
        return iter(self.models)

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame([asdict(score) for score in self.models]).fill_nan(None)

    def __repr__(self) -> str:
        heading = [direction(self.metric), "training", "out-of-bag", "validation"]
        rows = [[f"  {s.model}", *map(figure, (s.training, s.out_of_bag, s.validation))] for s in self.models]
        return aligned([heading, *rows])


@dataclass(frozen=True, repr=False)
class Study:
    model: Any  # fitted on all the table's labelled rows
    target: str
    task: str
    task_reason: str
    rows: int  # labelled
    rows_without_target: int
    columns: int
    split: str  # which rows were held out, in words
    training_rows: int
    validation_rows: int
    scores: Scores  # of a model that saw the training rows only
    importances: Mapping[str, float]  # each column's share of the splits' gain, largest first

    @property
    def metric(self) -> str:
        return self.scores.metric

    def summary(self) -> dict[str, Any]:
        """Everything but the model, as plain JSON values."""
        summary = {name: value for name, value in vars(self).items() if name != "model"}
        scores = self.scores.to_frame().to_dicts()
        return summary | {"metric": self.metric, "scores": scores, "importances": dict(self.importances)}

    def save(self, folder: str | os.PathLike[str]) -> tuple[Path, Path]:
        """Write model.tw and summary.json into `folder`, and return their paths."""
        model, summary = saved_files(folder)
        # Nested, so that the summary is replaced only once the model is whole, and neither if the disk is full.
        with write_atomically(summary) as file:
            file.write(json.dumps(self.summary(), indent=2, allow_nan=False).encode() + b"\n")
            file.flush()
            self.model.save(model)
        return model, summary

    def __repr__(self) -> str:
        left_out = f" Left out: {count(self.rows_without_target, 'row')} with no {self.target}."
        top = list(self.importances.items())[:_COLUMNS_SHOWN]
        lines = [
            f"{self.target}: {self.task} on {count(self.rows, 'row')} and {count(self.columns, 'column')}",
            self.task_reason + (left_out if self.rows_without_target else ""),
            f"Trained on {count(self.training_rows, 'row')}; validated on {self.split}.",
            "",
            repr(self.scores),
            "",
            "Most important columns, by share of the splits' gain",
            aligned([[f"  {name}", f"{share:.1%}"] for name, share in top]),
        ]
        if self.training_rows < self.rows:
            lines += ["", f"The final model was then fitted on all {self.rows:,} rows."]
        return "\n".join(lines)


def saved_files(folder: str | os.PathLike[str]) -> tuple[Path, Path]:
    return Path(folder, "model.tw"), Path(folder, "summary.json")
