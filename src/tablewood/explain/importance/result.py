"""What tw.importance returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from scipy.special import ndtri

from tablewood.explain.changes.sampling import whole_number
from tablewood.explain.result import Result
from tablewood.explain.wording import figure

if TYPE_CHECKING:
    from tablewood.plots.style import Axes

FALSE_ALARMS = 0.01  # the chance that any useless column of a table is taken for a real one
_TITLES = {
    "permutation": "Permutation importance",
    "drop": "Drop-column importance",
    "impurity": "Impurity importance",
    "shap": "SHAP importance",
}


@dataclass(frozen=True, repr=False, eq=False)
class Importance(Result):
    columns: tuple[str, ...]  # or groups, parts or levels; the most important first
    values: np.ndarray
    errors: np.ndarray  # standard errors
    noise_floor: float | None  # None for impurity, SHAP and training rows, which credit noise that was fitted
    method: str
    measure: str  # what the values are, in words
    basis: str  # the rows behind them, as a sentence
    rows: int
    out_of_bag: bool = False
    metric: str | None = None
    score: float | None = None  # with nothing shuffled or dropped
    levels_of: str | None = None  # the column whose levels are ranked
    on_training_rows: bool = False  # scored by a model that learned them
    approximation: str = ""  # why the values are approximate, as a sentence

    @property
    def approximate(self) -> bool:
        return bool(self.approximation)

    def title(self) -> str:
        return f"{_TITLES[self.method]}: {self._measured}"

    def notes(self) -> list[str]:
        if self.on_training_rows:
            caution = "The model was fitted on these rows, so what it memorised counts. Give validation rows."
            return [self.basis, caution]
        if self.noise_floor is None:
            caution = "This method also credits noise that the model has fitted; permutation does not."
            return [self.basis, caution, *[self.approximation] * self.approximate]
        above = f"{(self.values > self.noise_floor).sum():,} of {len(self.values):,} are above it"
        return [self.basis, f"The noise floor is {figure(self.noise_floor)}; {above}."]

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame({"column": list(self.columns), "importance": self.values, "error": self.errors})

    def plot(self, ax: Any = None, *, top: int = 20) -> "Axes":
        """Bars for the first `top`, with one standard error on each side, and the noise floor."""
        from tablewood.plots.ranking import draw_ranking

        shown = slice(whole_number("top", top, 1))
        title = _TITLES[self.method] + (f" of the levels of {self.levels_of}" if self.levels_of else "")
        title += f": the first {top} of {len(self.columns):,}" if top < len(self.columns) else ""
        measure = self._measured + (", out of bag" if self.out_of_bag else "")
        labels = [name.removeprefix(f"{self.levels_of} = ") for name in self.columns[shown]]
        return draw_ranking(ax, labels, self.values[shown], title, measure, self.errors[shown], self.noise_floor)

    @property
    def _measured(self) -> str:
        return self.measure + ", on the training rows" * self.on_training_rows + ", approximate" * self.approximate


def noise_floor(values: np.ndarray, errors: np.ndarray) -> float:
    """A line above every value that chance could explain: at the top of their error bars, unless that would pass a
    value that it cannot. On rows that the model has not seen, a useless column's expected importance is zero.
    """
    by_chance = values <= -ndtri(FALSE_ALARMS / len(values)) * errors
    highest = values[by_chance].max(initial=0)
    halfway = (highest + values[values > highest].min(initial=np.inf)) / 2
    return float(min((np.abs(values) + errors)[by_chance].max(initial=0), halfway))
