"""One row's prediction, as the steps that lead to it from the average."""

from typing import Any, NamedTuple

import numpy as np

from tablewood.explain.contributions.result import Contributions
from tablewood.explain.wording import count
from tablewood.models.links import finish
from tablewood.report.charts.axis import Axis
from tablewood.report.charts.kinds import Figure, Row, Rows
from tablewood.report.words import Units, name, percent, value

_MOST_STEPS = 6


class Example(NamedTuple):
    title: str
    position: int  # in the user's table, from 0
    truth: Any  # an amount, or a label
    contributions: Contributions  # of this row alone


def example_figure(example: Example, units: Units) -> Figure:
    result = example.contributions
    code = _explained_class(result)
    effects = result.values[0] if code is None else result.values[0, :, code]
    order = np.argsort(-np.abs(effects), kind="stable")[: np.count_nonzero(effects)]
    shown = order[: _MOST_STEPS + (len(order) == _MOST_STEPS + 1)]
    totals = _running_totals(result, shown, code).tolist()

    cells = result.data.row(0)
    labels = [(name(result.columns[at]), value(cells[at])) for at in shown]
    labels += [(count(len(order) - len(shown), "other column"), "")] if len(order) > len(shown) else []
    rows = [Row("Starting point", units(totals[0]), dots=[(totals[0], "guide")], is_total=True)]
    for (label, note), start, end in zip(labels, totals, totals[1:], strict=False):
        rows.append(Row(label, units.change(end - start), note, (start, end), "first" if end >= start else "second"))
    predicted = "Predicted" if code is None or result.classes is None else f"Chance of {name(result.classes[code])}"
    rows.append(Row(predicted, units(totals[-1]), dots=[(totals[-1], "guide")], is_total=True))
    if code is None:
        rows.append(Row("Actual", units(example.truth), dots=[(example.truth, "third")], is_total=True))

    caption = f"Row {example.position + 1:,}: {_outcome(example, code, units)}"
    if len(shown):
        largest = int(np.abs(np.diff(totals[: len(shown) + 1])).argmax())
        verb = "raised" if totals[largest + 1] > totals[largest] else "lowered"
        what = "prediction" if code is None else "chance"
        caption += f" The largest step is {' = '.join(labels[largest])}, which {verb} the {what}."
    axis = Axis.over("", [*totals, *([example.truth] if code is None else [0, 1])])
    return Figure(example.title, caption, Rows(Axis("", axis.low, axis.high), rows))


def _explained_class(result: Contributions) -> int | None:
    if result.classes is None:
        return None
    return 1 if len(result.classes) == 2 else int(result.prediction[0].argmax())


def _running_totals(result: Contributions, shown: np.ndarray, code: int | None) -> np.ndarray:
    """In the target's units or as probabilities: at the baseline, after each column shown, and after them all."""
    values = result.values[0].reshape(len(result.columns), -1)
    sums = np.vstack([np.zeros(values.shape[1]), values[shown].cumsum(axis=0), values.sum(axis=0)]) + result.baseline
    totals = finish(sums[:, 1:] if sums.shape[1] == 2 else sums, result.scale)  # two classes have one output
    return totals if code is None else totals[:, code].clip(0, 1)


def _outcome(example: Example, code: int | None, units: Units) -> str:
    result, target = example.contributions, name(example.contributions.target)
    if code is None or result.classes is None:
        return f"{target} was {units(example.truth)}, and the model predicted {units(result.prediction[0])}."
    chances, truth = dict(zip(result.classes.tolist(), result.prediction[0], strict=True)), name(example.truth)
    given = f"the model gave that a chance of {percent(chances.get(example.truth, 0))}"
    if result.classes[code] != example.truth:
        given += f", and {name(result.classes[code])} a chance of {percent(result.prediction[0, code])}"
    return f"{target} was {truth}; {given}."
