"""The segments where a model does worst."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from tablewood.diagnose.finding import Finding
from tablewood.explain.result import Result
from tablewood.explain.wording import count, direction


class Segment(NamedTuple):
    segment: str  # its conditions
    rows: int
    share: float  # of all the rows
    score: float
    rest: float  # the score of the other rows
    bias: float


@dataclass(frozen=True, repr=False, eq=False)
class Segments(Result):
    widest_cell = 100

    metric: str
    segments: tuple[Segment, ...]  # the clearest first; they may overlap
    findings: tuple[Finding, ...]  # one for each
    remarks: tuple[str, ...]

    def title(self) -> str:
        if not self.segments:
            return "No segment of the rows is predicted clearly worse than the rest"
        return f"{count(len(self.segments), 'segment')} where the model does worst, by {direction(self.metric)}"

    def notes(self) -> list[str]:
        return list(self.remarks)

    def to_frame(self) -> pl.DataFrame:
        schema = dict.fromkeys(Segment._fields, pl.Float64) | {"segment": pl.String, "rows": pl.Int64}
        return pl.DataFrame(list(map(tuple, self.segments)), schema=schema, orient="row")

    def plot(self, ax: Any = None) -> Any:
        from tablewood.plots.checks import draw_segments

        labels = [f"{one.segment} ({count(one.rows, 'row')})" for one in self.segments]
        scores, rests = [one.score for one in self.segments], [one.rest for one in self.segments]
        return draw_segments(ax, labels, scores, rests, self.title(), self.metric)
