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
    truth, predicted, target, in_logs = held.truth, held.predictions, name(study.target), study.metric == "rmsle"
    rows, last = Scored(truth, predicted, None), []
    if classes is None:
        means = band_means(pl.Series(predicted), truth, predicted, in_logs)
        figures, quantity = [fit_figure(rows, means, target, units, in_logs)], f"{means.kind} of {target}"
        last = [_misses(np.abs(predicted - truth), held.weights, target, units)]
    else:
        frame = pl.DataFrame({"metric": [study.metric], VALIDATION: [study.score.value]})
        figures = class_figures(Evaluation(target, classes, True, {VALIDATION: rows}, frame, study.score.level, 0))
        if len(classes) == 2:
            predicted, quantity = predicted[:, 1], f"share of {target} = {name(classes[1])}"
        else:
            truth, predicted = predicted.argmax(axis=1) == truth, predicted.max(axis=1)
            quantity = "share of rows given the right class"
    if held.times is not None:
        periods = band_means(held.times, truth, predicted, in_logs)
        if len(periods.rows) >= _FEWEST_PERIODS:
            figures.append(time_figure(periods, held.times.name, quantity, units))
    return [*figures, *last]


def band_means(by: pl.Series, actual: np.ndarray, predicted: np.ndarray, in_logs: bool) -> Means:
    """Bands of about equal numbers of rows, in the order of `by`. Equal values share a band.

    A model of logarithms aims at the geometric mean; beside the plain one it would always seem too low.
    """
    frame = pl.DataFrame({"by": by, "actual": actual.astype(np.float64), "predicted": predicted})
    frame = frame.fill_nan(None).drop_nulls("by")
    bands = int(np.clip(len(frame) // _FEWEST_IN_BAND, 1, _MOST_BANDS))
    band = (pl.col("by").rank("min").cast(pl.Int64) - 1) * bands // pl.len()
    middle, both = pl.col("by").sort().get(pl.len() // 2), pl.col("actual", "predicted")
    centres = both.log1p().mean().exp() - 1 if in_logs else both.mean()
    means = frame.group_by(band.alias("band")).agg(middle, centres, pl.len()).sort("band")
    actual, predicted, rows = (means[column].to_numpy() for column in ("actual", "predicted", "len"))
    return Means(means["by"].to_list(), actual, predicted, rows, "geometric mean" if in_logs else "average")


def _misses(misses: np.ndarray, weights: np.ndarray | None, target: str, units: Units) -> Figure:
    shares = {label: share for label, share in MISS_SHARES.items() if share == 0.5 or len(misses) * (1 - share) >= 2}
    sizes = np.quantile(misses, list(shares.values()), weights=weights, method="inverted_cdf").tolist()
    return misses_figure(dict(zip(shares, sizes, strict=True)), float(misses.max()), len(misses), target, units)
