"""Where predictions of a class go wrong, and what their probabilities are worth."""

import numpy as np

from tablewood.explain.evaluation_result import Evaluation
from tablewood.explain.wording import count, percent
from tablewood.plots.shortening import shorten_apart
from tablewood.report.charts.axis import WIDE, Axis
from tablewood.report.charts.kinds import Figure, Key, Matrix, Plane, Row, Rows, Series
from tablewood.report.words import name

_MOST_IN_MATRIX = 10
_HARDEST = 8
_ENOUGH_ROWS = 20  # for a band's rate to be worth quoting
_SLIGHT = 0.02  # a lean in probability that is not worth a word
_UNIT = np.array([0.0, 1.0])


def class_figures(evaluation: Evaluation) -> list[Figure]:
    assert evaluation.classes is not None
    labels, counts = shorten_apart(evaluation.classes.tolist(), 28), evaluation.confusion
    figures = []
    if len(labels) <= _MOST_IN_MATRIX:
        chart = Matrix(f"actual {name(evaluation.target)}", "predicted", labels, counts)
        figures.append(Figure("Right and wrong, by class", _confusion_in_words(counts, labels), chart))
    if len(labels) > 2:
        figures.append(_hardest_figure(counts, labels))
    elif counts.sum(axis=1).all():
        figures.append(_ranking_figure(evaluation, labels))
    return [*figures, _calibration_figure(evaluation, labels)]


def _confusion_in_words(counts: np.ndarray, labels: list[str]) -> str:
    right = f"The likeliest class is right in {counts.trace():,} of {count(int(counts.sum()), 'held-out row')}."
    wrong = counts - np.diag(counts.diagonal())
    if not wrong.any():
        return right
    actual, predicted = np.unravel_index(wrong.argmax(), wrong.shape)
    return (
        f"{right} The commonest mistake is to predict {labels[predicted]} where the truth is {labels[actual]} "
        f"({wrong[actual, predicted]:,} of {count(int(counts[actual].sum()), 'such row')})."
    )


def _hardest_figure(counts: np.ndarray, labels: list[str]) -> Figure:
    sizes, wrong = counts.sum(axis=1), counts - np.diag(counts.diagonal())
    rates = wrong.sum(axis=1) / np.maximum(sizes, 1)
    order = [code for code in np.lexsort((-sizes, -rates)) if sizes[code]][:_HARDEST]
    rows = []
    for code in order:
        taken = f", often taken for {labels[wrong[code].argmax()]}" if wrong[code].any() else ""
        note = f"{wrong[code].sum():,} of {sizes[code]:,}{taken}"
        rows.append(Row(labels[code], percent(rates[code]), note, (0, rates[code])))
    overall = wrong.sum() / sizes.sum()
    caption = f"The model misses {percent(rates[order[0]])} of the rows of class {labels[order[0]]}, against "
    caption = f"{caption}{percent(overall)} of all rows." if wrong.any() else "The model misses no held-out row."
    caption += f" The {len(order)} hardest of {len(labels):,} classes are shown." if len(order) < len(labels) else ""
    keys = [Key("share of the class that is missed", "first", "bar"), Key("all classes", "guide")]
    return Figure("The hardest classes", caption, Rows(Axis.from_zero(rates), rows, keys, overall))


def _ranking_figure(evaluation: Evaluation, labels: list[str]) -> Figure:
    """The ROC curve, put as what a manager asks: how many cases are found among the likeliest rows."""
    sizes = evaluation.confusion.sum(axis=1)
    code = int(sizes[1] <= 2 * sizes[0])  # the second class, unless it is by far the commoner
    false, true = evaluation.roc(code)
    taken = np.linspace(0, 1, 101)
    found = np.interp(taken, (false * sizes[1 - code] + true * sizes[code]) / sizes.sum(), true)
    event = f"{name(evaluation.target)} = {labels[code]}"
    x = Axis.over("share of rows taken, the likeliest first", _UNIT, shares=True, room=WIDE)
    y = Axis.over(f"share of {event} found", _UNIT, shares=True)
    best = Series(np.array([0, sizes[code] / sizes.sum(), 1]), np.array([0.0, 1, 1]), "muted")
    lines = [best, Series(_UNIT, _UNIT, "guide"), Series(taken, found)]
    keys = [Key("this model", "first"), Key("at random", "guide"), Key("perfect", "muted")]
    caption = (
        f"The fifth of the rows that the model ranks highest holds {percent(found[20])} of the {sizes[code]:,} with "
        f"{event}; the top half holds {percent(found[50])}."
    )
    words = "; ".join(f"the top {share}% hold {percent(found[share])}" for share in (10, 20, 30, 50, 80)) + "."
    return Figure("How well it ranks the rows", caption, Plane(x, y, words, lines, keys=keys))


def _calibration_figure(evaluation: Evaluation, labels: list[str]) -> Figure:
    said, happened, rows = evaluation.calibration().to_numpy().T
    event = f"{name(evaluation.target)} = {labels[1]}" if len(labels) == 2 else "its likeliest class"
    x = Axis.over(f"chance given to {event}", _UNIT, shares=True, room=WIDE)
    y = Axis.over("how often it was so", _UNIT, shares=True)
    full = rows >= _ENOUGH_ROWS
    bands = [Series(said[full], happened[full]), Series(said[~full], happened[~full], "muted")]
    keys = [Key("a band of rows", "first", "dot")] if full.any() else []
    keys += [Key(f"under {_ENOUGH_ROWS} rows", "muted", "dot")] if not full.all() else []
    words = [
        f"the model said {percent(one)} for {count(int(size), 'row')}, and it was so in {percent(other)} of them"
        for one, other, size in zip(said, happened, rows, strict=True)
    ]
    gaps = np.abs(said - happened)
    caption = "There are too few held-out rows to tell whether the probabilities can be taken at their word."
    if full.any():
        gap, lean = np.average(gaps, weights=rows), np.average(said - happened, weights=rows)
        side = f", and mostly too {'high' if lean > 0 else 'low'}" if abs(lean) > max(gap / 2, _SLIGHT) else ""
        caption = (
            f"On average, the stated chances are {100 * gap:.1f} points from what happened{side}. "
            f"At the widest gap, {words[int(np.where(full, gaps, -1).argmax())]}."
        )
    lines = [Series(_UNIT, _UNIT, "guide"), bands[0]]
    chart = Plane(x, y, "; ".join(words) + ".", lines, bands, keys=[*keys, Key("perfect", "guide")])
    return Figure("Can the probabilities be trusted?", caption, chart)
