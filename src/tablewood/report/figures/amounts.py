"""Where predictions of an amount go wrong."""

from collections.abc import Mapping

import numpy as np

from tablewood.explain.scored import Scored
from tablewood.explain.wording import count
from tablewood.report.charts.axis import WIDE, Axis
from tablewood.report.charts.kinds import Figure, Key, Plane, Row, Rows, Series
from tablewood.report.figures.means import Means
from tablewood.report.words import Units, name

MOST_DOTS = 1_500
MISS_SHARES = {"Half of the rows": 0.5, "8 rows in 10": 0.8, "9 rows in 10": 0.9, "99 rows in 100": 0.99}


def fit_figure(rows: Scored, means: Means, target: str, units: Units, in_logs: bool) -> Figure:
    """`means` are of bands of rows, from the lowest predictions to the highest."""
    some = np.random.default_rng(0).permutation(len(rows.truth))[:MOST_DOTS]
    truth, predicted = rows.truth[some], rows.predicted[some]
    values = np.concatenate([truth, predicted, means.actual, means.predicted])
    in_logs = in_logs and values.min() > 0
    scale = ", log scale" if in_logs else ""
    x = Axis.over(f"predicted {name(target)}{scale}", values, in_logs=in_logs, room=WIDE)
    y = Axis.over(f"actual {name(target)}{scale}", values, in_logs=in_logs)
    ends = np.array([x.low, x.high])
    lines = [Series(ends, ends, "guide"), Series(means.predicted, means.actual, "second")]
    keys = [Key("a row", "first", "dot"), Key("perfect", "guide")]

    which = "the held-out rows" if len(some) == len(rows.truth) else f"{len(some):,} held-out rows drawn at random"
    caption = f"Each dot is one of {which}; above the diagonal, the model predicted too little."
    if len(means.rows) > 1:
        keys.append(Key(means.kind, "second"))
        caption += (
            f" For the {means.rows[-1]:,} rows that it rates highest, it gives {units(means.predicted[-1])} against an "
            f"actual {units(means.actual[-1])}; for those that it rates lowest, {units(means.predicted[0])} against "
            f"{units(means.actual[0])}."
        )
    chart = Plane(x, y, means.in_words(units), lines, cloud=Series(predicted, truth), keys=keys)
    return Figure("Predicted against actual", caption, chart)


def misses_figure(misses: Mapping[str, float], largest: float, rows: int, target: str, units: Units) -> Figure:
    """`misses` has, for some of MISS_SHARES, the miss that so many rows stay within."""
    bars = [Row(label, f"within {units(miss)}", bar=(0, miss)) for label, miss in misses.items()]
    caption = (
        f"Of {count(rows, 'held-out row')}, half are predicted within {units(next(iter(misses.values())))} of the "
        f"actual {name(target)}. The largest miss is {units(largest)}."
    )
    return Figure("How large the misses are", caption, Rows(Axis.from_zero(list(misses.values())), bars))
