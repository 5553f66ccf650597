"""What `best_splits` and `split_scores` return."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from tablewood.errors import TablewoodError
from tablewood.explain.groups import far_ends
from tablewood.explain.result import Result
from tablewood.explain.trees.conditions import Phrasebook, Turn
from tablewood.explain.wording import count, figure
from tablewood.table.parsing.words import show, spell

_LEVELS_SHOWN = 3
_MANY_LEVELS = 30


class Scoring(NamedTuple):
    target: str
    criterion: str
    rows: int
    unsplit: float  # the score of all the rows together
    left_out: tuple[str, ...]

    def measure(self) -> str:
        return f"{self.criterion} of {self.target} (lower is better)"

    def notes(self) -> list[str]:
        return [f"With no split, the {count(self.rows, 'row')} score {figure(self.unsplit)}.", *self.left_out]


@dataclass(frozen=True, repr=False, eq=False)
class BestSplits(Result):
    widest_cell: ClassVar[int | None] = 100

    scoring: Scoring
    frame: pl.DataFrame
    words: Phrasebook
    turns: tuple[Turn, ...]  # the left side of each split
    constant: tuple[str, ...]  # columns that offer no split

    def title(self) -> str:
        return f"The best split of each column, by {self.scoring.measure()}"

    def notes(self) -> list[str]:
        notes = self.scoring.notes()
        lookups = (self.words.lookup(turn.feature) for turn in self.turns)
        if any(lookup and len(lookup.keys) > _MANY_LEVELS for lookup in lookups):
            notes.append("A column of many levels can fit these rows by chance; its score flatters it.")
        return notes + [f"No split was found in {show(self.constant)}."] * bool(self.constant)

    def to_frame(self) -> pl.DataFrame:
        """`rule` selects the left side. `threshold` is its highest value, for a column of numbers; else null."""
        return self._with_rules(None)

    def shown(self) -> pl.DataFrame:
        return self._with_rules(_LEVELS_SHOWN).select("column", "score", "left_rows", "rule")

    def plot(self, ax: Any = None) -> Any:
        from tablewood.plots.splits import draw_best_splits

        top = self.shown().head(self.rows_shown)
        return draw_best_splits(ax, top["rule"], top["score"].to_numpy(), self.scoring.unsplit, self.scoring.measure())

    def _with_rules(self, most_levels: int | None) -> pl.DataFrame:
        rules = [self.words.rule([turn], most_levels) for turn in self.turns]
        return self.frame.with_columns(pl.Series("rule", rules, pl.String))


@dataclass(frozen=True, repr=False, eq=False)
class SplitScores(Result):
    rows_shown: ClassVar[int] = 10

    scoring: Scoring
    column: str
    frame: pl.DataFrame
    highest: Any  # the column's last value, which leaves nothing on the right

    def at(self, threshold: Any) -> float:
        """The score of the split `column <= threshold`, for a number, or a moment such as "2011-03-01"."""
        thresholds = self.frame["threshold"]
        if thresholds.dtype == pl.List(pl.String):
            raise TablewoodError(f"{self.column} is split by levels, and has no thresholds. See .to_frame().")
        if thresholds.dtype.is_temporal():
            threshold = _as_moment(threshold)
        try:
            if spell(threshold) is None:
                raise TypeError
            place = int((thresholds <= threshold).sum()) - 1
        except (pl.exceptions.PolarsError, TypeError, NotImplementedError):
            raise TablewoodError(f"{threshold!r:.60} is not a value like {show(thresholds[:2])}. Give one.") from None
        if place < 0 and "gaps" in self.frame.columns:
            raise TablewoodError(f"No value of {self.column} is as low as {threshold}. The lowest is {thresholds[0]}.")
        one_sided = place < 0 or ("gaps" not in self.frame.columns and (pl.Series([self.highest]) <= threshold).all())
        return self.scoring.unsplit if one_sided else float(self.frame["score"][place])

    def title(self) -> str:
        return f"The best of {count(len(self.frame), 'split')} of {self.column}, by {self.scoring.measure()}"

    def notes(self) -> list[str]:
        by_levels = self.frame["threshold"].dtype == pl.List(pl.String)
        return (
            self.scoring.notes() + ["Each split moves its levels to the left side, in .to_frame()'s order."] * by_levels
        )

    def to_frame(self) -> pl.DataFrame:
        """A row for each split, from the lowest. For levels, the threshold lists those that join the left."""
        return self.frame

    def shown(self) -> pl.DataFrame:
        best = self.frame.sort("score", maintain_order=True).head(self.rows_shown)
        if best["threshold"].dtype == pl.List(pl.String):
            return best
        return best.with_columns(threshold=pl.Series([spell(value) for value in best["threshold"]]))

    def plot(self, ax: Any = None) -> Any:
        from tablewood.plots.splits import draw_split_scores

        frame, labels, hidden = self.frame, None, far_ends(self.frame["threshold"])
        frame = frame.filter(~pl.col("threshold").is_in(hidden)) if hidden else frame
        thresholds = frame["threshold"]
        if thresholds.dtype == pl.List(pl.String):
            thresholds, labels = pl.Series(np.arange(len(thresholds))), thresholds.list.join(", ").to_list()
        title = f"Splitting on {self.column}; dashed: no split"
        for threshold in hidden:
            title += f"; not shown: {spell(threshold)}, which scores {figure(self.at(threshold))}"
        scores, scoring = frame["score"].to_numpy(), self.scoring
        return draw_split_scores(
            ax, thresholds.to_numpy(), labels, scores, scoring.unsplit, title, self.column, scoring.measure()
        )


def _as_moment(value: Any) -> Any:
    """As moments are held: in UTC, without a zone. Anything else is left as it is."""
    try:
        moment = datetime.fromisoformat(spell(value) or "")
    except ValueError:
        return value
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
