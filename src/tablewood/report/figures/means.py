"""Actual and predicted averages in bands of rows, and their course over time."""

from typing import Any, NamedTuple

import numpy as np

from tablewood.plots.ruler import Ruler
from tablewood.report.charts.axis import Axis
from tablewood.report.charts.kinds import Figure, Key, Plane, Series
from tablewood.report.words import Units, name, value


class Means(NamedTuple):
    middles: list[Any]  # of what the rows were banded by
    actual: np.ndarray
    predicted: np.ndarray
    rows: np.ndarray
    kind: str  # "average", or "geometric mean"

    def in_words(self, units: Units) -> str:
        pairs = zip(self.predicted, self.actual, strict=True)
        return "In order: " + "; ".join(f"predicted {units(one)}, actual {units(other)}" for one, other in pairs) + "."


def time_figure(means: Means, time: str, quantity: str, units: Units) -> Figure:
    ruler = Ruler(name(time), means.middles, np.zeros(len(means.middles), bool))
    lines = [Series(ruler.positions, means.predicted, "first"), Series(ruler.positions, means.actual, "second")]
    y = Axis.over(quantity, [means.actual, means.predicted], shares=units.are_shares)
    keys = [Key("predicted", "first"), Key("actual", "second")]
    gaps = means.predicted - means.actual
    worst, above = int(np.abs(gaps).argmax()), int((gaps > 0).sum())
    side, periods = ("above", above) if 2 * above >= len(gaps) else ("below", int((gaps < 0).sum()))
    caption = (
        f"The held-out rows, in {len(gaps)} periods. The prediction is {side} the actual figure in "
        f"{'all' if periods == len(gaps) else periods} of them. The widest gap is around "
        f"{value(means.middles[worst])}: {units(means.predicted[worst])} predicted, against "
        f"{units(means.actual[worst])}."
    )
    return Figure("Over time", caption, Plane(Axis.along(ruler), y, means.in_words(units), lines, lines, keys=keys))
