"""Contributions, and their views."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.result import Result
from tablewood.explain.subject import find_class
from tablewood.explain.wording import cell, count, figure
from tablewood.models.links import Scale, finish

if TYPE_CHECKING:
    from tablewood.plots.style import Axes

LOGARITHMIC = ("log", "log1p")


@dataclass(frozen=True, repr=False, eq=False)
class Contributions(Result):
    """`baseline + values.sum(axis=1)` is the prediction, on the scale that `scale` names."""

    method: str
    scale: Scale
    target: str | None
    columns: tuple[str, ...]
    classes: np.ndarray | None
    baseline: Any  # for a row of which nothing is known: a float, or one for each class
    values: np.ndarray  # (rows, columns), or (rows, columns, classes)
    prediction: np.ndarray  # in the target's own units, or probabilities of shape (rows, classes)
    read: Callable[[], pl.DataFrame]  # `data` waits until it is wanted, since typing may cost more than explaining
    shared: tuple[tuple[str, ...], ...] = ()  # pairs of columns that share what a formula of the two contributes
    approximation: str = ""  # why the values are approximate, as a sentence

    @property
    def approximate(self) -> bool:
        return bool(self.approximation)

    @cached_property
    def data(self) -> pl.DataFrame:
        """The rows that were explained."""
        return self.read()

    @property
    def are_factors(self) -> bool:
        return self.scale in LOGARITHMIC

    @property
    def factors(self) -> np.ndarray:
        """For a log target: what each column multiplies the target by, or for "log1p", 1 + the target."""
        if not self.are_factors:
            raise TablewoodError(f"Only a model of a log target has factors. These add up ({self.scale}): use .values.")
        return np.exp(self.values)

    def row(self, index: int) -> "Contributions":
        """One row's contributions, by its position in X."""
        rows = len(self.values)
        if not isinstance(index, (int, np.integer)) or not -rows <= index < rows:
            raise TablewoodError(f"There is no row {index!r:.40}. Give a position from 0 to {rows - 1:,}.")
        one = [int(index) % rows]
        return replace(
            self, values=self.values[one], prediction=self.prediction[one], read=partial(pl.DataFrame, self.data[one])
        )

    def to_frame(self) -> pl.DataFrame:
        """A line for each row, column and class."""
        rows, columns, *classes = np.indices(self.values.shape).reshape(self.values.ndim, -1)
        frame = {"row": pl.Series(rows), "column": pl.Series(self.columns).gather(columns)}
        if self.classes is not None:
            frame["class"] = pl.Series(self.classes.tolist()).gather(classes[0])
        frame["contribution"] = pl.Series(self.values.ravel())
        return pl.DataFrame(frame | ({"factor": pl.Series(self.factors.ravel())} if self.are_factors else {}))

    def plot(self, ax: Any = None, *, row: int | None = None, label: Any = None, top: int = 12) -> "Axes":
        """A waterfall for one row, or a beeswarm of them all, with the `top` columns, for the class `label`."""
        from tablewood.explain.contributions.drawing import draw

        if not isinstance(top, (int, np.integer)) or top < 1:
            raise TablewoodError(f"top={top!r:.40} is not a number of columns. Give 1 or more.")
        return draw(self if row is None else self.row(row), ax, label, top)

    def of_class(self, label: Any = None) -> tuple[str, float, np.ndarray, np.ndarray]:
        """What is predicted, in words, with its baseline, values and predictions.

        The default is the second of two classes; of more, a single row's likeliest, or the one that moves most.
        """
        target = self.target or "the prediction"
        index = None if label is None else find_class(label, self.classes)
        if self.classes is None:
            return target, self.baseline, self.values, self.prediction
        labels = self.classes.tolist()
        if index is None:
            sizes = self.prediction[0] if len(self.values) == 1 else np.abs(self.values).sum(axis=(0, 1))
            index = 1 if len(labels) == 2 else int(sizes.argmax())
        name = f"the {self.scale} of {self.target or 'class'} = {labels[index]}"
        return name, float(self.baseline[index]), self.values[:, :, index], self.prediction[:, index]

    def title(self) -> str:
        kind = "SHAP" if self.method == "shap" else "path" if self.approximate else "Path"
        kind = "Approximate " * self.approximate + kind
        return f"{kind} contributions to {self.of_class()[0]}, for {count(len(self.values), 'row')}"

    def shown(self) -> pl.DataFrame:
        values = self.of_class()[2]
        sizes = np.abs(values).mean(axis=0)
        frame: dict[str, Any] = {"column": self.columns}
        if len(values) > 1:
            frame |= {"typical factor": np.exp(sizes)} if self.are_factors else {"mean size": sizes}
        else:
            frame["value"] = list(map(value_in_words, self.data.row(0)))
            frame |= {"factor": np.exp(values[0])} if self.are_factors else {"contribution": values[0]}
        return pl.DataFrame(frame)[np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), self.rows_shown)]]

    def notes(self) -> list[str]:
        _, baseline, values, prediction = self.of_class()
        start, end = baseline, baseline + values[0].sum()
        if self.are_factors:
            start, end = finish(np.array([[start]]), self.scale)[0], prediction[0]
        notes = [f"Baseline {figure(start)}" + (f"; prediction {figure(end)}" if len(values) == 1 else "")]
        notes[0] += (
            f", a probability of {figure(prediction[0])}." if len(values) == 1 and self.scale == "log-odds" else "."
        )
        if (hidden := int(values.any(axis=0).sum()) - self.rows_shown) > 0:
            notes.insert(0, f"And {count(hidden, 'more column')}; see .to_frame().")
        if self.scale == "log1p":
            notes.append(f"The factors multiply 1 + {self.target or 'the target'}, whose logarithm the model learned.")
        notes += [self.approximation] * self.approximate
        return notes + [f"{one} and {other} share equally what their formula adds." for one, other in self.shared]


def value_in_words(value: Any) -> str:
    """A cell as it was written: 1995 and 22 keep no decimals."""
    if isinstance(value, float):
        return cell(int(value)) if value.is_integer() and abs(value) < 1e15 else f"{value:.6g}"
    return "missing" if value is None else cell(value)
