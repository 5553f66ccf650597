"""One row's prediction, as the steps that lead to it from the average."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from tablewood.explain.contributions.result import Contributions
from tablewood.explain.wording import count, percent
from tablewood.report.charts.axis import Axis
from tablewood.report.charts.kinds import Figure, Row, Rows, Tone
from tablewood.report.words import Units, name, value

_MOST_STEPS = 6


class Steps(NamedTuple):
    code: int | None  # of the class whose probability is explained
    start: float
    sizes: np.ndarray  # one for each column
    end: float


class Example(NamedTuple):
    title: str
    reason: str  # why this row was chosen
    position: int  # in the user's table, from 0
    truth: Any  # an amount, or a label
    contributions: Contributions  # of this row alone
    steps: Steps


def example_figure(example: Example, units: Units, unquoted: Collection[str]) -> Figure:
    """The row's values in the columns of `unquoted` stay off the page."""
    result, (code, first, sizes, last) = example.contributions, example.steps
    order = np.argsort(-np.abs(sizes), kind="stable")[: np.count_nonzero(sizes)]
    shown = order[: _MOST_STEPS + (len(order) == _MOST_STEPS + 1)]
    totals = [first, *(first + sizes[shown].cumsum()).tolist(), last]
    labels = [_condition(result.columns[at], result.data[0, int(at)], unquoted) for at in shown]
    labels += [count(len(order) - len(shown), "other column")] if len(order) > len(shown) else []

    rows = [
        _total("Starting point", first, (50, 100), units),
        *(_step(label, start, end, units) for label, start, end in zip(labels, totals, totals[1:], strict=False)),
        _total("Predicted" if code is None else "Predicted chance", last, (0, 50), units),
    ]
    if code is None:
        rows.append(Row("Actual", units(example.truth), dots=[(example.truth, "third")], is_total=True))

    caption = f"Row {example.position + 1:,}, {example.reason}. {_outcome(example, code, units)}"
    if len(shown):
        caption += f" The largest step is {rows[1].text}, for {labels[0]}."
    axis = Axis.over("", [*totals, *([example.truth] if code is None else [0, 1])])
    return Figure(example.title, caption, Rows(Axis("", axis.low, axis.high), rows))


def _total(label: str, total: float, joint: tuple[int, int], units: Units) -> Row:
    return Row(label, units(total), dots=[(total, "guide")], joints=[(total, *joint)], is_total=True)


def _step(label: str, start: float, end: float, units: Units) -> Row:
    tone: Tone = "first" if end >= start else "second"
    return Row(label, units.change(end - start), bar=(start, end), tone=tone, joints=[(start, 0, 50), (end, 50, 100)])


def _condition(column: str, cell: Any, unquoted: Collection[str]) -> str:
    if cell is None:
        return f"{name(column)} missing"
    return name(column) if column in unquoted else f"{name(column)} = {value(cell)}"


def _event(result: Contributions, code: int) -> str:
    assert result.classes is not None
    return f"{name(result.target)} = {name(result.classes[code])}"


def _outcome(example: Example, code: int | None, units: Units) -> str:
    result, target = example.contributions, name(example.contributions.target)
    if code is None or result.classes is None:
        return f"The model predicted {units(result.prediction[0])}, and {target} was {units(example.truth)}."
    chances = dict(zip(result.classes.tolist(), result.prediction[0].tolist(), strict=True))
    words = f"The model gave {_event(result, code)} a chance of {percent(result.prediction[0, code])}"
    words += f"; it was {name(example.truth)}"
    if len(chances) > 2 and result.classes[code] != example.truth:
        words += f", to which it gave {percent(chances[example.truth])}"
    return f"{words}."
