"""How sure a forest is of each prediction, from how much its trees disagree."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from tablewood.engine.ensemble import Ensemble
from tablewood.engine.predict import find_leaves, mean_of_leaves
from tablewood.errors import TablewoodError
from tablewood.explain.changes.tables import opened
from tablewood.explain.groups import MOST_GROUPS, commonest, group_labels, rarer_note, rarer_words, summarise_groups
from tablewood.explain.kinds import forest_in, require_forest
from tablewood.explain.result import Result
from tablewood.explain.subject import Subject, as_subject
from tablewood.explain.wording import count, figure
from tablewood.notices import quietly
from tablewood.table.names import find_column
from tablewood.table.sources import as_frame
from tablewood.table.typed import TypedTable, type_table
from tablewood.threads import blocks, run_all

_CELLS_AT_ONCE = 1 << 18
_CAUTION = "The spread shows where the trees disagree. It is not an interval for the true value."


@dataclass(frozen=True, repr=False, eq=False)
class Confidence(Result):
    rows_shown: ClassVar[int] = 10

    target: str
    prediction: np.ndarray  # amounts or labels
    probability: np.ndarray | None  # of the predicted label
    spread: np.ndarray  # the standard deviation over the trees, of the amount or of that probability
    of_blend: bool = False  # the prediction is a blend's, and the trees are those of its forest

    @property
    def approximate(self) -> bool:
        return self.of_blend

    @property
    def cautions(self) -> list[str]:
        return [
            _CAUTION,
            *["The prediction is the blend's, and the spread is its forest's alone."] * self.of_blend,
        ]

    @property
    def measure(self) -> str:
        return "spread of the trees" + " of the blend's forest" * self.of_blend

    def title(self) -> str:
        return f"{self.target}: the least sure of {count(len(self.spread), 'row')}, by the spread of the trees"

    def notes(self) -> list[str]:
        return [f"The median spread is {figure(float(np.median(self.spread)))}.", *self.cautions]

    def to_frame(self) -> pl.DataFrame:
        """One row for each row of X, in order."""
        columns = {"row": np.arange(len(self.spread)), "prediction": self.prediction.tolist()}
        extra = {} if self.probability is None else {"probability": self.probability}
        return pl.DataFrame(columns | extra | {"spread": self.spread})

    def shown(self) -> pl.DataFrame:
        return self.to_frame().sort("spread", descending=True, maintain_order=True).head(self.rows_shown)

    def plot(self, ax: Any = None) -> Any:
        from tablewood.plots.columns import draw_scatter

        across, name = self.prediction, f"predicted {self.target}"
        if self.probability is not None:
            across, name = self.probability, f"probability of the {name}"
        return draw_scatter(ax, across, self.spread, f"Confidence in {count(len(across), 'row')}", name, self.measure)


@dataclass(frozen=True, repr=False, eq=False)
class GroupConfidence(Result):
    rows_shown: ClassVar[int] = MOST_GROUPS

    column: str
    per_row: Confidence
    frame: pl.DataFrame

    @property
    def approximate(self) -> bool:
        return self.per_row.approximate

    def title(self) -> str:
        return f"{self.per_row.target}: the mean spread of the trees, by {self.column}"

    def notes(self) -> list[str]:
        return [*rarer_note(self.frame), *self.per_row.cautions]

    def to_frame(self) -> pl.DataFrame:
        """Means for each group; null names the rows with a gap. `relative` is the spread over the prediction."""
        return self.frame

    def shown(self) -> pl.DataFrame:
        return commonest(self.frame)

    def plot(self, ax: Any = None) -> Any:
        from tablewood.plots.columns import counted
        from tablewood.plots.ranking import draw_ranking

        shown = self.shown()
        labels = counted(shown["group"], shown["rows"])
        return draw_ranking(
            ax,
            labels,
            shown["spread"].to_numpy(),
            self.title() + rarer_words(self.frame),
            self.per_row.measure,
            width=56,
        )


def confidence(forest: Any, X: Any, by: str | None = None) -> Confidence | GroupConfidence:
    """Each row's prediction, and the standard deviation of the trees' own. `by` names a column to group rows by.

    It takes a random forest: tablewood's, or scikit-learn's. For a blend, the spread is that of its forest.
    """
    if not isinstance(by, str | None):
        raise TablewoodError(f"by= takes the name of one column of X, not a {type(by).__name__}.")
    X = opened(forest, X)
    subject = as_subject(forest, X).holding(X)
    member = forest_in(subject)
    instead = "This model has " + ("predict_interval()." if subject.classes is None else "predict_proba().")
    trees, matrix = member or require_forest(subject, "Confidence", instead), subject.matrix(X)
    if not len(matrix):
        raise TablewoodError("The table has no rows. Give the rows to be predicted.")
    with quietly():
        result = _measure(subject, trees, matrix, None if member is None else subject.predict(X))
    if by is None:
        return result
    values = _column(subject, X, by)
    name = "prediction" if result.probability is None else "probability"
    columns = {name: getattr(result, name), "spread": result.spread}
    frame = summarise_groups(group_labels(values), columns, pl.mean(name), pl.mean("spread"))
    if subject.classes is None:
        frame = frame.with_columns(relative=(pl.col("spread") / pl.col(name).abs()).fill_nan(None))
    return GroupConfidence(values.name, result, frame)


def _measure(subject: Subject, trees: Ensemble, matrix: np.ndarray, of_blend: np.ndarray | None) -> Confidence:
    """In a blend, the forest gives probabilities, or amounts without the blend's trend."""
    (level, spread), codes, trend = np.empty((2, len(matrix))), np.empty(len(matrix), np.intp), subject.parts.trend
    if trees.n_outputs > 1:
        shape = len(trees.leaf_weights), trees.n_outputs
        chances = csr_array((trees.entry_values, trees.entry_outputs, trees.leaf_starts), shape)

    def measure(part: slice) -> None:
        rows = np.ascontiguousarray(matrix[part])
        leaves = find_leaves(trees, rows, 1).T
        votes: Any = trees.entry_values.take(leaves) if trees.n_outputs == 1 else None  # (trees, rows)
        if of_blend is not None:
            predicted = of_blend[part]
        else:
            predicted = subject.finish(mean_of_leaves(trees, rows, 1) if votes is None else votes.mean(axis=0)[:, None])
        if subject.classes is None:
            votes = votes if trend is None else trend.put_back(votes.T, rows[:, trend.feature]).T
            level[part], votes = predicted, subject.finish(votes.reshape(-1, 1))
        else:
            codes[part] = predicted.argmax(axis=1)
            level[part] = predicted[np.arange(len(rows)), codes[part]]
            votes = chances[leaves.ravel(), np.tile(codes[part], trees.n_trees)] if votes is None else votes
        spread[part] = votes.reshape(leaves.shape).std(axis=0)

    size = _CELLS_AT_ONCE // max(trees.n_trees, trees.n_outputs, matrix.shape[1])
    run_all(measure, blocks(len(matrix), max(size, 256)), subject.threads)
    prediction, probability = (level, None) if subject.classes is None else (subject.classes[codes], level)
    return Confidence(subject.target_name or "target", prediction, probability, spread, of_blend is not None)


def _column(subject: Subject, X: Any, name: str) -> pl.Series:
    """As the model reads it; but any other column of X will do too."""
    if subject.column_features.get(name):
        values = subject.values(X, name)
        if values.null_count() < len(values):
            return values
    if isinstance(X, TypedTable):
        return X.column(name).to_series()
    frame = as_frame(X)
    name = find_column(name, frame.columns)
    return type_table(frame.select(name)).frame[name]
