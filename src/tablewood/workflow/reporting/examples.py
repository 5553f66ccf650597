"""Choosing three held-out rows to explain: a typical one, a sure one and a bad miss."""

import numpy as np

from tablewood.explain.contributions import contributions
from tablewood.explain.spread import confidence
from tablewood.explain.wording import count
from tablewood.report.figures.examples import Example
from tablewood.workflow.reporting.questions import Questions
from tablewood.workflow.reporting.steps import steps_of
from tablewood.workflow.study import Study

_CANDIDATES = 1_000  # for the sure row of a regression, which costs a prediction by every tree


def explained_rows(study: Study, questions: Questions) -> list[Example]:
    held, rows = study.held_out, questions.rows
    truth, predicted = held.truth[rows], held.predictions[rows]
    if predicted.ndim == 1:
        in_logs = study.metric == "rmsle"
        misses = np.abs(np.log1p(predicted) - np.log1p(truth) if in_logs else predicted - truth)
        sure, why_sure = _least_spread(questions, in_logs), "on which the trees agree best"
        worst = "A bad miss", f"the worst miss{' by ratio' * in_logs} among {count(len(rows), 'row')}"
    else:
        misses, why_sure = -predicted[np.arange(len(rows)), truth], "which is given the highest chance"
        sure = int((predicted[:, 1] if predicted.shape[1] == 2 else predicted.max(axis=1)).argmax())
        is_wrong = predicted[misses.argmax()].argmax() != truth[misses.argmax()]
        worst = "A bad miss" if is_wrong else "The closest call", f"the worst of {count(len(rows), 'row')}"
    # Of very few rows, one may be chosen twice; it is shown once.
    chosen = {_typical(misses, predicted): ("A typical row", "with a middling error")}
    chosen.setdefault(sure, ("A sure one", why_sure))
    chosen.setdefault(int(misses.argmax()), worst)

    result = contributions(questions.subject, questions.table.take(list(chosen)), background=questions.table)
    examples = []
    for index, (row, (title, reason)) in enumerate(chosen.items()):
        position, target, one = int(held.positions[rows[row]]), questions.targets[[row]].tolist()[0], result.row(index)
        examples.append(Example(title, reason, position, target, one, steps_of(one)))
    return examples


def _typical(misses: np.ndarray, predicted: np.ndarray) -> int:
    """Of amounts, the most usual prediction in the middle tenth of the errors: a median ratio may be a large sum."""
    order, middle, reach = np.argsort(misses, kind="stable"), (len(misses) - 1) // 2, len(misses) // 20
    if predicted.ndim > 1:
        return int(order[middle])
    near = order[middle - reach : middle + reach + 1]
    return int(near[np.abs(predicted[near] - np.median(predicted)).argmin()])


def _least_spread(questions: Questions, relative: bool) -> int:
    """The row on which the trees agree best. It is chosen without its true value, so it may yet be wrong."""
    rows = np.unique(np.linspace(0, len(questions.rows) - 1, _CANDIDATES).astype(int))
    found = confidence(questions.subject.model, questions.table.take(rows))
    spread, prediction = found.to_frame().select("spread", "prediction").to_numpy().T
    return int(rows[(spread / (1 + prediction) if relative else spread).argmin()])
