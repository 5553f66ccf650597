"""A forest's score against its number of trees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.result import Result
from tablewood.explain.scored import predict_out_of_bag, take_target
from tablewood.explain.subject import as_subject
from tablewood.explain.wording import direction
from tablewood.models.forest import Forest
from tablewood.models.metrics import find_metric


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
    """The score of the first tree of a tablewood forest, of the first two, and so on. `y` is as in `evaluate`."""
    subject = as_subject(forest)
    if not isinstance(model := subject.model, Forest):
        raise TablewoodError(f"error_by_trees takes a tablewood forest, not a {type(model).__name__}.")
    X, y, target = take_target(model, X, y)
    name = find_metric(metric or model.metric_, model._task).name
    scores = model.error_by_trees(X, y, name)
    weighted = model.record_ is not None and model.record_.weighted
    return ErrorByTrees(target, name, scores, not weighted and predict_out_of_bag(subject, X, y) is not None)
