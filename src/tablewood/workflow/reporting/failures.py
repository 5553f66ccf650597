"""Where the held-out predictions go wrong. The model is not asked again: the study kept them."""

import numpy as np
import polars as pl

from tablewood.explain.evaluation_result import VALIDATION, Evaluation
from tablewood.explain.scored import Scored
from tablewood.report.charts.kinds import Figure
from tablewood.report.figures.amounts import MISS_SHARES, fit_figure, misses_figure
from tablewood.report.figures.classes import class_figures
from tablewood.report.figures.means import Means, time_figure
from tablewood.report.words import Units, name
from tablewood.workflow.study import Study

_MOST_BANDS, _FEWEST_IN_BAND, _FEWEST_PERIODS = 10, 15, 3


def failure_figures(study: Study, units: Units) -> list[Figure]:
    held, classes = study.held_out, getattr(study.model, "classes_", None)
    truth, predicted, target = held.truth, held.predictions, name(study.target)
    rows = Scored(truth, predicted, None)
    if classes is None:
        figures = [_fit(rows, study, units), _misses(np.abs(predicted - truth), held.weights, target, units)]
        quantity = f"average {target}"
    else:
        frame = pl.DataFrame({"metric": [study.metric], VALIDATION: [study.score.value]})
        figures = class_figures(Evaluation(target, classes, True, {VALIDATION: rows}, frame, study.score.level, 0))
        if len(classes) == 2:
            predicted, quantity = predicted[:, 1], f"share of {target} = {name(classes[1])}"
        else:
            truth, predicted = predicted.argmax(axis=1) == truth, predicted.max(axis=1)
            quantity = "share of rows given the right class"
    if held.times is not None and len((means := band_means(held.times, truth, predicted)).rows) >= _FEWEST_PERIODS:
        figures.append(time_figure(means, study.time or held.times.name, quantity, units))
    return figures


def band_means(by: pl.Series, actual: np.ndarray, predicted: np.ndarray) -> Means:
    """Bands of about equal numbers of rows, in the order of `by`. Equal values share a band."""
    frame = pl.DataFrame({"by": by, "actual": actual.astype(np.float64), "predicted": predicted})
    frame = frame.fill_nan(None).drop_nulls("by")
    bands = int(np.clip(len(frame) // _FEWEST_IN_BAND, 1, _MOST_BANDS))
    band = (pl.col("by").rank("min").cast(pl.Int64) - 1) * bands // pl.len()
    middle = pl.col("by").sort().get(pl.len() // 2)
    means = frame.group_by(band.alias("band")).agg(middle, pl.mean("actual", "predicted"), pl.len()).sort("band")
    return Means(means["by"].to_list(), *(means[column].to_numpy() for column in ("actual", "predicted", "len")))


def _fit(rows: Scored, study: Study, units: Units) -> Figure:
    means = band_means(pl.Series(rows.predicted), rows.truth, rows.predicted)
    return fit_figure(rows, means, study.target, units, study.metric == "rmsle")


def _misses(misses: np.ndarray, weights: np.ndarray | None, target: str, units: Units) -> Figure:
    shares = {label: share for label, share in MISS_SHARES.items() if share == 0.5 or len(misses) * (1 - share) >= 2}
    sizes = np.quantile(misses, list(shares.values()), weights=weights, method="inverted_cdf").tolist()
    return misses_figure(dict(zip(shares, sizes, strict=True)), float(misses.max()), len(misses), target, units)
