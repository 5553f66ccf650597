"""What `evaluate` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.result import Result
from tablewood.explain.scored import Scored
from tablewood.explain.wording import count, direction, figure
from tablewood.models.metrics import auc
from tablewood.table.parsing.words import show

TRAINING, OUT_OF_BAG, VALIDATION = "training", "out_of_bag", "validation"
_CLASSES_DRAWN, _CURVES_DRAWN = 30, 8
_CALIBRATION_BINS = 10


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Result):
    target: str
    classes: np.ndarray | None
    has_probabilities: bool
    sets: Mapping[str, Scored]  # the last is the one that the score, the intervals and the plots describe
    frame: pl.DataFrame
    level: float
    rows_without_target: int  # or without weight
    whole: tuple[int, Any] | None = None  # the rows and their confusion, where the set holds only a sample of them

    @property
    def scored_on(self) -> str:
        """Which rows: "validation", "out_of_bag" or "training"."""
        return list(self.sets)[-1]

    @property
    def metric(self) -> str:
        return self.frame["metric"][0]

    @property
    def score(self) -> float:
        return self.frame[self.scored_on][0]

    @property
    def interval(self) -> tuple[float, float]:
        return self.frame.select("low", "high").fill_null(np.nan).row(0)

    @property
    def baseline(self) -> float:
        """The score of the best constant: for the training rows where they were given, otherwise for these."""
        return self.frame["baseline"][0]

    @property
    def rows(self) -> int:
        return len(self._scored.truth) if self.whole is None else self.whole[0]

    @property
    def residuals(self) -> np.ndarray:
        """Actual less predicted, for each scored row."""
        self._require("residuals")
        return self._scored.truth - self._scored.predicted

    @property
    def confusion(self) -> np.ndarray:
        """Counts of rows, of shape (actual, predicted), in the order of `classes`."""
        self._require("confusion")
        if self.whole is not None:
            return self.whole[1]
        rows, size = self._scored, self._scored.predicted.shape[1]
        return np.bincount(rows.truth * size + rows.labels, minlength=size * size).reshape(size, size)

    def roc(self, code: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The false and the true positive rate at each threshold, for `classes[code]` against the rest."""
        self._require("roc")
        if code not in range(size := self._scored.predicted.shape[1]):
            raise TablewoodError(f"roc takes a position in .classes, from 0 to {size - 1}, not {code!r:.40}.")
        positive, scores = self._scored.truth == code, self._scored.predicted[:, int(code)]
        if positive.all() or not positive.any():
            raise TablewoodError("A ROC curve needs rows of the class and rows of the others. Add rows.")
        thresholds = np.append(np.unique(scores), np.inf)[::-1]
        false, true = (1 - np.searchsorted(np.sort(scores[s]), thresholds) / s.sum() for s in (~positive, positive))
        return false, true

    def calibration(self) -> pl.DataFrame:
        """The rows in ten bins of probability: of the second class, or with more classes of the likeliest one."""
        self._require("calibration")
        truth, predicted = self._scored[:2]
        codes = np.ones_like(truth) if predicted.shape[1] == 2 else predicted.argmax(axis=1)
        chances = predicted[np.arange(len(truth)), codes]
        bins = np.searchsorted(np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1], chances)
        rows, expected, happened = (np.bincount(bins, part) for part in (None, chances, truth == codes))
        some = rows > 0
        means = {"predicted": expected[some] / rows[some], "observed": happened[some] / rows[some]}
        return pl.DataFrame(means | {"rows": rows[some]})

    def title(self) -> str:
        return f"{self.target}: {direction(self.metric)} is {figure(self.score)} on {self._rows_in_words}"

    def notes(self) -> list[str]:
        notes = {
            OUT_OF_BAG: [
                "This is the forest's training table, so each row is scored by the trees that did not see it."
            ],
            TRAINING: ["The model was fitted on these targets: new rows will score worse. Give validation rows."],
        }.get(self.scored_on, [])
        if self.scored_on == OUT_OF_BAG and (never := len(self.sets[TRAINING].truth) - self.rows):
            notes.append(f"Left out: {count(never, 'row')} with no such tree.")
        if self.whole is not None:
            others = "The baseline" + ", auc" * (self.classes is not None)
            notes.append(
                f"{others}, the intervals' widths and the plots rest on a sample of {len(self._scored.truth):,}."
            )
        if weighted := self._scored.weights is not None:
            notes.append("Scores are weighted; the plots count each row once.")
        if self.rows_without_target:
            lacking = f"no {self.target}" + " or no weight" * weighted
            notes.append(f"Left out: {count(self.rows_without_target, 'row')} with {lacking}.")
        return notes

    def to_frame(self) -> pl.DataFrame:
        """A row for each metric. `low` and `high` bound the score in the column before them."""
        return self.frame

    def shown(self) -> pl.DataFrame:
        ends = self.frame.select("low", "high").rows()
        spans = [None if low is None else f"{figure(low)} to {figure(high)}" for low, high in ends]
        frame = self.frame.drop("low", "high").with_columns(pl.Series(f"{self.level * 100:g}% interval", spans))
        # Rows given alone may be another library's training rows, which nothing can tell.
        names = {OUT_OF_BAG: "out-of-bag"} if len(self.sets) > 1 else {VALIDATION: "model"}
        return frame.rename(names, strict=False)

    def plot(self, ax: Any = None, kind: str | None = None) -> Any:
        """`kind` is "residuals" or "predictions" for amounts; "confusion", "roc" or "calibration" for classes."""
        from tablewood.plots import evaluation as plots

        kind = self._kinds[0] if kind is None else kind
        self._require(kind)
        truth, predicted = self._scored[:2]
        rows = self._rows_in_words
        if self.classes is None:
            return plots.draw_errors(
                ax, truth, predicted, kind == "residuals", self.metric == "rmsle", self.target, rows
            )
        if kind == "confusion":
            return plots.draw_confusion(ax, *self._largest_confusion(self.classes), self.target, rows)
        if kind == "calibration":
            event = f"{self.target} is {self.classes[1]}" if len(self.classes) == 2 else "the likeliest class is right"
            expected, observed, counts = self.calibration().to_numpy().T
            return plots.draw_calibration(ax, expected, observed, counts, event, rows)
        codes = [1] if len(self.classes) == 2 else np.unique(truth).tolist()
        areas = {code: auc((truth == code).astype(np.intp), predicted[:, [code, code]]) for code in codes}
        worst = sorted(codes, key=areas.__getitem__)[:_CURVES_DRAWN]
        curves = {f"{self.classes[code]} (auc {areas[code]:.3f})": self.roc(code) for code in worst}
        which = f"; the {len(worst)} hardest of {len(codes):,} classes" if len(worst) < len(codes) else ""
        return plots.draw_roc(ax, curves, f"{self.target}: ROC on {rows}{which}")

    @property
    def _scored(self) -> Scored:
        return self.sets[self.scored_on]

    @property
    def _rows_in_words(self) -> str:
        return count(self.rows, {TRAINING: "training row", OUT_OF_BAG: "out-of-bag row"}.get(self.scored_on, "row"))

    @property
    def _kinds(self) -> tuple[str, ...]:
        if self.classes is None:
            return "residuals", "predictions"
        return ("confusion", "roc", "calibration") if self.has_probabilities else ("confusion",)

    def _require(self, kind: str) -> None:
        if kind not in self._kinds:
            raise TablewoodError(f"This model's evaluation has no {kind!r}. It has {show(self._kinds)}.")

    def _largest_confusion(self, classes: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """The rarer of many classes are pooled."""
        counts, labels = self.confusion, [str(label) for label in classes]
        if len(labels) <= _CLASSES_DRAWN:
            return counts, labels
        kept = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[: _CLASSES_DRAWN - 1])
        pool = np.zeros((_CLASSES_DRAWN, len(labels)))
        pool[np.arange(len(kept)), kept] = 1
        pool[-1] = 1 - pool.sum(axis=0)
        return pool @ counts @ pool.T, [*(labels[code] for code in kept), f"({len(labels) - len(kept):,} others)"]
