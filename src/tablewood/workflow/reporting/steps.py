"""One row's contributions in the target's own units, or in points of probability."""

import numpy as np

from tablewood.explain.contributions.result import Contributions
from tablewood.models.links import LINEAR, finish
from tablewood.report.figures.examples import Steps

_POINTS = 256


def steps_of(row: Contributions) -> Steps:
    """Logarithms and log-odds are all converted at one rate: the mean one on the straight way to the prediction.

    Converted one after another, a column would look large or small by its place in the list.
    """
    values, baseline = row.values[0].reshape(len(row.columns), -1), np.reshape(row.baseline, -1)
    code = None if row.classes is None else 1 if len(row.classes) == 2 else int(row.prediction[0].argmax())
    if len(baseline) == 2:  # two classes have one output
        values, baseline = values[:, 1:], baseline[1:]
    way = np.append(0, (np.arange(_POINTS) + 0.5) / _POINTS)[:, None] * values.sum(axis=0) + baseline
    finished = finish(way, row.scale)
    own, end = (finished, row.prediction[0]) if code is None else (finished[:, code], row.prediction[0, code])
    if row.scale in LINEAR:
        sizes = values[:, code if len(baseline) > 1 else 0]
    elif code is None:
        sizes = values[:, 0] * np.exp(way[1:]).mean()
    else:
        slopes = own[1:, None] * ((np.arange(finished.shape[1]) == code) - finished[1:])
        sizes = values @ slopes.mean(axis=0)[-len(baseline) :]
    return Steps(code, float(own[0]), sizes, float(end))
