"""A forest's score against its number of trees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tablewood.explain.kinds import require_forest
from tablewood.explain.result import Result
from tablewood.explain.scored import choose_metric, is_training_table, read_scorable, take_target
from tablewood.explain.subject import as_subject
from tablewood.explain.wording import direction
from tablewood.models.voters import scores_by_trees


@dataclass(frozen=True, repr=False, eq=False)
class ErrorByTrees(Result):
    target: str
    metric: str
    scores: np.ndarray  # of the first tree, the first two, and so on
    on_training_rows: bool

    def title(self) -> str:
        return f"{self.target}: the score as trees are added" + ", on the training rows" * self.on_training_rows

    def notes(self) -> list[str]:
        return ["New rows will score worse. Give validation rows."] * self.on_training_rows

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame({"trees": np.arange(1, len(self.scores) + 1), self.metric: self.scores})

    def shown(self) -> pl.DataFrame:
        trees = pl.col("trees")
        return self.to_frame().filter((trees & (trees - 1) == 0) | (trees == len(self.scores)))

    def plot(self, ax: Any = None) -> Any:
        from tablewood.plots.evaluation import draw_error_by_trees

        return draw_error_by_trees(ax, self.scores, self.title(), direction(self.metric))


def error_by_trees(forest: Any, X: Any, y: Any = None, *, metric: str | None = None) -> ErrorByTrees:
    """The score of a forest's first tree, of its first two, and so on. `y` and `metric` are as in `evaluate`."""
    X, y, target = take_target(forest, X, y)
    subject = as_subject(forest, X).holding(X)
    instead = "Boosting and nets, alone or among a blend's .members_, keep their held-out loss over time in .losses_."
    trees, scorer = require_forest(subject, "The score by number of trees", instead), choose_metric(subject, metric)
    matrix = subject.matrix(X)
    truth, usable, _ = read_scorable(subject, y, len(matrix), target)
    scores = scores_by_trees(trees, matrix, truth[usable], usable, scorer, subject.finish, subject.threads)
    return ErrorByTrees(target, scorer.name, scores, is_training_table(subject, X, y))
