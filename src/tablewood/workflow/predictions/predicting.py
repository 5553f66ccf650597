"""Predictions as a table to hand on, made a block at a time."""

import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from tablewood.atomic import check_outputs
from tablewood.engine.shapley.sharing import Method
from tablewood.errors import TablewoodError
from tablewood.explain.contributions import contributions
from tablewood.models.large.predicting import with_threads
from tablewood.models.settings import refuse, thread_count
from tablewood.notices import quietly
from tablewood.table.names import find_column
from tablewood.table.notices import Unseen, counting_unseen, warn_of_unseen
from tablewood.table.parts.folders import input_files, stack
from tablewood.table.parts.opening import open_large
from tablewood.table.parts.parts import Parts
from tablewood.table.parts.runners import in_turn, running
from tablewood.table.sources import is_dask
from tablewood.table.writing import check_csv_name, write_csv
from tablewood.workflow.budget import Progress
from tablewood.workflow.predictions.feeding import Fed, as_model, blocks_for, feed, feed_array, model_file
from tablewood.workflow.predictions.reasons import reason_columns

OUT_OF_RANGE = "out_of_range"


@dataclass(frozen=True)
class Written:
    path: str
    rows: int
    columns: tuple[str, ...]
    out_of_range: int | None  # rows, if they were asked for


def predict(model: Any, table: Any, **options: Any) -> pl.DataFrame:
    """A row of predictions for each row of `table`, in its order.

    Args:
        model: a model, a study, or the path of either.
        keep: columns to copy across, as they were saved.
        probabilities: add each class's probability.
        interval: add the ends of an interval of this level, such as 0.9.
        out_of_range: add whether the row lies outside what training showed, and why.
        reasons: add this many of the columns that move the prediction most, with their effects.
        method: of the reasons: "shap", or the quicker "path".
        sheet: of a workbook.
        progress: called with the step at hand and the share of the work that is done.
    """
    return stack(list(_Request(as_model(model), **options).blocks(table)))


def write_predictions(model: Any, table: Any, path: str | os.PathLike[str], **options: Any) -> Written:
    """Write what `predict` gives as CSV, whole or not at all. Memory does not grow with the number of rows."""
    check_csv_name(path)
    check_outputs([path], [model_file(model) if isinstance(model, (str, os.PathLike)) else None, *input_files(table)])
    request = _Request(as_model(model), **options)
    rows = write_csv(request.blocks(table), path)
    return Written(os.fspath(path), rows, request.columns, request.flagged if request.out_of_range else None)


@dataclass
class _Request:
    model: Any
    keep: str | Sequence[str] | None = None
    probabilities: bool = False
    interval: float | None = None
    out_of_range: bool = False
    reasons: int = 0
    method: Method = "shap"
    sheet: str | int | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        self.columns: tuple[str, ...] = ()
        self.flagged = 0
        has_classes = self.model._task == "classification"
        if self.probabilities and not has_classes:
            raise TablewoodError(
                "This model predicts amounts, which have no probabilities. For a range, give interval=0.9."
            )
        if self.interval is not None and has_classes:
            raise TablewoodError("This model predicts classes, which have no interval. Give probabilities=True.")
        if self.interval is not None and not (isinstance(self.interval, float) and 0 < self.interval < 1):
            refuse("interval", self.interval, "a share between 0 and 1, such as 0.9")
        if type(self.reasons) is not int or self.reasons < 0:
            refuse("reasons", self.reasons, "a number of columns, such as 3")
        if self.method not in ("shap", "path"):
            refuse("method", self.method, "shap or path")

    def blocks(self, table: Any) -> Iterator[pl.DataFrame]:
        unseen, is_remote = Unseen(), is_dask(table) or (isinstance(table, Parts) and table.client is not None)
        yield from (self._on_cluster if is_remote else self._here)(table, unseen)
        warn_of_unseen(unseen)

    def _on_cluster(self, table: Any, unseen: Unseen) -> Iterator[pl.DataFrame]:
        sent = replace(self, model=with_threads(self.model, 1), progress=None)
        with running(open_large(table, self.model.memory), 1) as runner:  # type: ignore[arg-type]
            for done, (frame, flagged, more) in enumerate(runner.fetch(runs := runner.scan(sent._of_run)), 1):
                self.columns, self.flagged = tuple(frame.columns), self.flagged + flagged
                unseen.update(more)
                yield frame
                if self.progress is not None:
                    self.progress("Predicting", done / len(runs))

    def _of_run(self, run: Any, number: int) -> tuple[pl.DataFrame, int, Unseen]:
        own = replace(self)  # a worker's threads share the one that was sent
        return pl.concat(list(own._here(run, unseen := Unseen()))), own.flagged, unseen

    def _here(self, table: Any, unseen: Unseen) -> Iterator[pl.DataFrame]:
        """One block is read while another is predicted. Reasons take so long that this would only delay Ctrl-C."""
        if self.keep or self.reasons or self.sheet is not None or (fed := feed_array(self.model, table)) is None:
            blocks = blocks_for(self.model, table, self.sheet, self.reasons > 0)
            asked_once = not (self.reasons or self.out_of_range or self.interval)
            fed = ((one, blocks.share_read) for one in feed(self.model, blocks, asked_once=asked_once))
        threads = 1 if self.reasons else min(thread_count(self.model.n_jobs), 2)
        for frame, flagged, more, share in in_turn(self._of_block, enumerate(fed), threads):
            self.columns, self.flagged = tuple(frame.columns), self.flagged + flagged
            with counting_unseen(unseen):
                warn_of_unseen(more)
            yield frame
            if self.progress is not None:
                self.progress("Predicting", share)

    def _of_block(self, numbered: tuple[int, tuple[Fed, float]]) -> tuple[pl.DataFrame, int, Unseen, float]:
        number, (fed, share) = numbered
        if self.reasons and not number:
            self._background = fed.rows  # with which a model that has no trees compares every row
        keep = [self.keep] if isinstance(self.keep, str) else self.keep or ()
        columns = {name: fed.cells[name] for name in (find_column(name, fed.cells.columns) for name in keep)}
        with quietly() if number else nullcontext():
            answers = self._answers(fed, unseen := Unseen())
        for name, values in answers.items():
            while name in columns:
                name = f"predicted_{name}"
            columns[name] = values
        return pl.DataFrame(columns), int(answers[OUT_OF_RANGE].sum()) if self.out_of_range else 0, unseen, share

    def _reasons(self, fed: Fed) -> dict[str, pl.Series]:
        # Without rows there is nothing to explain, but the columns must be there.
        rows, background = (fed.rows, self._background) if len(fed.rows) else [fed.cells.clear(1)] * 2
        found = reason_columns(contributions(self.model, rows, self.method, background=background), self.reasons)
        return {name: column.head(len(fed.rows)) for name, column in found.items()}

    def _answers(self, fed: Fed, unseen: Unseen) -> dict[str, pl.Series]:
        model, name = self.model, self.model.target_name_ or "prediction"
        with counting_unseen(unseen):
            matrix = model._matrix(fed.rows if model.schema_ is None else fed.typed)
        with counting_unseen(Unseen()):
            is_enough = fed.rows is fed.typed or (model.schema_ is None and all(getattr(model, "shares_matrix_", ())))
            outputs = model._finish(model._raw(matrix)) if is_enough else model._predict(fed.rows)
            more: dict[str, pl.Series] = {}
            if self.probabilities:
                more |= {f"probability_{label}": pl.Series(outputs[:, i]) for i, label in enumerate(model.classes_)}
            if self.interval is not None:
                low, high = model.predict_interval(fed.rows, self.interval).T
                more |= {f"{name}_low": pl.Series(low), f"{name}_high": pl.Series(high)}
            if self.out_of_range:
                found = model.out_of_range(fed.rows)
                why = pl.Series(found.reasons.tolist(), dtype=pl.String).replace("", None)
                more |= {OUT_OF_RANGE: pl.Series(found.flags), f"{OUT_OF_RANGE}_reason": why}
            if self.reasons:
                more |= self._reasons(fed)
        while name in more:
            name = f"predicted_{name}"
        if model._task == "regression":
            return {name: pl.Series(outputs), **more}
        return {name: pl.Series(model.classes_.tolist(), strict=False).gather(outputs.argmax(axis=1)), **more}
