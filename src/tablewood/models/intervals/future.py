"""Covering rows that come later than any in training, of which rows held out at random say little."""

from collections.abc import Iterator

import numpy as np

from tablewood.models.extrapolation.times import are_strays
from tablewood.models.intervals.band import Band, Stretch
from tablewood.models.intervals.held_out import SEED, USUAL_LEVEL, HeldOut, quantile
from tablewood.models.job import Rows
from tablewood.models.probe import Probe
from tablewood.table.schema import Schema
from tablewood.table.splits import time_split

_MOST_CLOCKS = 2
_LEAST_ROWS = 200
_LEAST_TIMES = 5
_PERIODS = 8
_MOST_STRETCH = 100.0


def periods_of(times: np.ndarray) -> np.ndarray:
    """Numbered from 0, each with an equal share of the rows."""
    return np.argsort(np.argsort(times, kind="stable")) * min(_PERIODS, len(times)) // len(times)


def margin_over_time(scores: np.ndarray, weights: np.ndarray, periods: np.ndarray) -> float:
    """One standard error. Errors that are close in time move together, so the evidence is counted by period."""
    each = np.array(
        [quantile(scores[periods == one], weights[periods == one], USUAL_LEVEL) for one in np.unique(periods)]
    )
    return 1 + float((each / each.mean()).std(ddof=1)) / len(each) ** 0.5 if len(each) > 1 and each.any() else 1.0


def stretches(band: Band, held: HeldOut, schema: Schema | None, highest: np.ndarray, threads: int) -> Iterator[Stretch]:
    """`highest` is each feature's greatest training value."""
    for feature in _clocks(held.matrix, schema)[:_MOST_CLOCKS]:
        times = held.matrix[:, feature]
        strays = are_strays(times, are_days=schema is not None and schema.features[feature].part == "elapsed")
        last = np.nanmax(times[~strays]) if strays.any() else highest[feature]
        if np.isfinite(last) and (factor := _needed_later(band, held.take(~strays), feature, threads)) > 1:
            yield Stretch(feature, float(last), factor)


def _clocks(matrix: np.ndarray, schema: Schema | None) -> list[int]:
    """The features that may tell the time: dates, the fullest first, and then numbers that rise with the rows."""
    parts = np.array(["value"] * matrix.shape[1] if schema is None else [one.part for one in schema.features])
    known = (~np.isnan(matrix)).sum(axis=0)
    dates = sorted(np.flatnonzero(parts == "elapsed").tolist(), key=lambda feature: -known[feature])
    counters = np.flatnonzero((parts == "value") & (matrix[1:] >= matrix[:-1]).all(axis=0)).tolist()
    return [
        one for one in dates + counters if known[one] >= _LEAST_ROWS and len(np.unique(matrix[:, one])) > _LEAST_TIMES
    ]


def _needed_later(band: Band, held: HeldOut, feature: int, threads: int) -> float:
    """By how much the band must widen to cover the latest rows, as a forest of the earlier ones predicts them."""
    sizes = band.expected_sizes(held.raw, held.matrix, threads)[:, 0]
    usual = quantile(np.abs(held.values - held.raw[:, 0]) / sizes**band.shape.power, held.weights, USUAL_LEVEL)
    earlier, later = (held.take(rows) for rows in time_split(held.matrix[:, feature]))
    raw = Probe(0, SEED, threads).predict(Rows(earlier.matrix, earlier.values, earlier.weights), later.matrix)
    sizes = band.expected_sizes(raw, later.matrix, threads)[:, 0]
    scores = np.abs(later.values - raw[:, 0]) / sizes**band.shape.power_ahead
    margin = margin_over_time(scores, later.weights, periods_of(later.matrix[:, feature]))
    return min(quantile(scores, later.weights, USUAL_LEVEL) * margin / usual, _MOST_STRETCH) if usual else 1.0
