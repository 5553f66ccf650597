"""What drives the prediction."""

import numpy as np

from tablewood.explain.importance.result import Importance
from tablewood.explain.wording import count, figure, joined
from tablewood.plots.shortening import shorten_apart
from tablewood.report.charts.axis import Axis
from tablewood.report.charts.kinds import Figure, Key, Row, Rows
from tablewood.report.words import name

_MOST_BARS = 12


def clear_columns(importance: Importance) -> tuple[str, ...]:
    """Those that matter more than chance could explain, the most important first."""
    return importance.columns[: int((importance.values > (importance.noise_floor or 0)).sum())]


def drivers_figure(importance: Importance) -> Figure:
    values, errors, clear = importance.values[:_MOST_BARS], importance.errors[:_MOST_BARS], clear_columns(importance)
    labels = shorten_apart(importance.columns[:_MOST_BARS], 48)
    rows = [
        Row(
            label,
            _rounded(value, float(np.abs(values).max())),
            bar=(0, value),
            tone="first" if place < len(clear) else "muted",
            whisker=(value - error, value + error),
        )
        for place, (label, value, error) in enumerate(zip(labels, values.tolist(), errors.tolist(), strict=True))
    ]
    measure = importance.measure.partition(" from ")[0]  # the score of a sample would only rival the reported one
    keys = [Key(measure, "first" if clear else "muted", "bar"), Key("one standard error each way", "whisker")]
    keys += [Key("could be chance", "muted", "bar")] if 0 < len(clear) < len(rows) else []
    chart = Rows(Axis.from_zero([values - errors, values + errors]), rows, keys)
    return Figure("How much worse the model does with one column shuffled", _caption(importance, clear), chart)


def _caption(importance: Importance, clear: tuple[str, ...]) -> str:
    rows, columns, values = count(importance.rows, "held-out row"), len(importance.columns), importance.values
    if not clear:
        return (
            f"On {rows}, no single column matters more than chance could explain: the columns may stand in for each "
            "other, or the rows are too few."
        )
    lead = f"{name(clear[0])} matters most" if columns > 1 else f"{name(clear[0])} is the model's only column"
    if len(clear) > 1:
        ratio = values[0] / values[1]
        lead += f", {ratio:,.1f} times as much as " if ratio >= 1.5 else ", followed by "
        lead += joined([name(column) for column in clear[1 : 2 if ratio >= 1.5 else 3]])
    some = "all" if len(clear) == columns else f"{len(clear):,}"
    counted = f"{some} of the model's {columns:,} columns clearly {'matter' if len(clear) > 1 else 'matters'}"
    shown = f"; the first {_MOST_BARS} are shown" if columns > _MOST_BARS else ""
    return f"{lead}. Measured on {rows}" + (f", where {counted}{shown}." if columns > 1 else ".")


def _rounded(value: float, largest: float) -> str:
    """With the decimals of the largest, so that the figures line up."""
    pattern = figure(largest)
    return figure(value) if "e" in pattern else f"{value:z,.{max(len(pattern.partition('.')[2]) - 1, 0)}f}"
