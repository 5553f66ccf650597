"""Choosing three held-out rows to explain: a typical one, a sure one and a bad miss."""

import numpy as np

from tablewood.explain.contributions import contributions
from tablewood.explain.spread import confidence
from tablewood.report.figures.examples import Example
from tablewood.workflow.reporting.questions import Questions
from tablewood.workflow.study import Study

_CANDIDATES = 1_000  # for the sure row of a regression, which costs a prediction by every tree


def explained_rows(study: Study, questions: Questions) -> list[Example]:
    held, rows = study.held_out, questions.rows
    truth, predicted = held.truth[rows], held.predictions[rows]
    if predicted.ndim == 1:
        in_logs = study.metric == "rmsle"
        misses = np.abs(np.log1p(predicted) - np.log1p(truth) if in_logs else predicted - truth)
        sure, is_wrong = _least_spread(questions, in_logs), True
    else:
        misses = -predicted[np.arange(len(rows)), truth]
        sure = int((predicted[:, 1] if predicted.shape[1] == 2 else predicted.max(axis=1)).argmax())
        is_wrong = predicted[misses.argmax()].argmax() != truth[misses.argmax()]
    # Of very few rows, one may be chosen twice; it is shown once.
    titles = {int(np.argsort(misses, kind="stable")[(len(rows) - 1) // 2]): "A typical row"}
    titles.setdefault(sure, "A sure one")
    titles.setdefault(int(misses.argmax()), "A bad miss" if is_wrong else "The closest call")

    table = questions.table.take(list(titles))
    result = contributions(questions.subject, table, background=questions.table)
    return [
        Example(title, int(held.positions[rows[row]]), questions.targets[[row]].tolist()[0], result.row(index))
        for index, (row, title) in enumerate(titles.items())
    ]


def _least_spread(questions: Questions, relative: bool) -> int:
    """The row on which the trees agree best. It is chosen without its true value, so it may yet be wrong."""
    rows = np.unique(np.linspace(0, len(questions.rows) - 1, _CANDIDATES).astype(int))
    found = confidence(questions.subject.model, questions.table.take(rows))
    spread, prediction = found.to_frame().select("spread", "prediction").to_numpy().T
    return int(rows[(spread / (1 + prediction) if relative else spread).argmin()])
