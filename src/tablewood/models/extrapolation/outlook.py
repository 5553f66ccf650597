"""How to predict the future: choices that small forests try on the earlier rows, judged on the later ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tablewood.models.extrapolation.proxies import EVERY_ROW, RECENT, cut_proxies, directions
from tablewood.models.extrapolation.trend import STEEPEST_GROWTH, Trend
from tablewood.models.job import Job, Rows
from tablewood.models.probe import Probe

_SHARES_CARRIED = (1.0, 0.5)  # of a slope: many trends slow down
_PASSES = 3  # each measures what the last one left: the forests' own noise makes one pass fall a little short
_MOST_ROWS = 30_000
_PERIODS = 8  # errors that are close in time move together, so evidence is counted by period
_STANDARD_ERRORS = 2.0
_LEAST_RISE = 0.5  # over the training period, in typical errors
_LEAST_GAIN = 0.02  # of the loss
_LASTING = 0.25  # the share of a late shift, in loss, that is expected to last
_LEAST_UNKNOWN = 0.05  # the share of the times' variance that other columns must leave, for a slope to be measured


class Outlook(NamedTuple):
    alike: float = 0.0  # the share of the latest rows that proxies of time may not tell apart
    trend: Trend | None = None  # of all the rows
    past_trend: Trend | None = None  # of the earlier rows

    @contextmanager
    def cutting_proxies(self, job: Job) -> Iterator[None]:
        """Changes the job's own matrices, and changes them back."""
        if job.past is None or job.times is None:
            yield
            return
        earlier = job.times[job.splits[0].train]
        with _cut(job.rows.matrix, job.times, self.alike), _cut(job.past.train.matrix, earlier, self.alike):
            yield

    def without_trend(self, job: Job) -> Job:
        if self.trend is None or self.past_trend is None or job.past is None or job.times is None:
            return job
        sides = zip((job.past.train, job.past.valid), job.splits[0], strict=True)
        train, valid = (self.past_trend.taken_from(rows, job.times[positions]) for rows, positions in sides)
        past = job.past._replace(train=train, valid=valid)
        return replace(job, rows=self.trend.taken_from(job.rows, job.times), past=past)

    def prepare(self, rows: Rows, times: np.ndarray, trend: Trend | None) -> Rows:
        """Proxies are cut off in the rows' own matrix."""
        cut_proxies(rows.matrix, times, self.alike)
        return rows if trend is None else trend.taken_from(rows, times)


def choose_outlook(job: Job, column: str | int | None, seed: int, threads: int, trend_only: bool = False) -> Outlook:
    """A trend is tried only for numbers, and only along a `column` that the model reads."""
    if job.past is None or job.times is None:
        return Outlook()
    earlier, later = (job.times[rows] for rows in job.splits[0])
    (train, earlier), (valid, later) = _sample(job.past.train, earlier), _sample(job.past.valid, later)
    probe, feature = Probe(job.n_classes, seed, threads), None if job.n_classes else _time_feature(job, column)
    rivals = []
    if feature is not None and (before := _trends(train, earlier, feature, probe)):
        now = {trend.is_growth: trend for trend in _trends(*_sample(job.rows, job.times), feature, probe)}
        for then in before:
            if then.is_growth in now and then.slope * now[then.is_growth].slope > 0:
                rivals += [_carrying(then, now[then.is_growth], share) for share in _SHARES_CARRIED]
    if trend_only and not rivals:
        return Outlook()
    with _cut(train.matrix, earlier, EVERY_ROW) as has_proxies:
        rivals += [Outlook()] * has_proxies
    if not rivals:
        return Outlook(RECENT)

    def predict(outlook: Outlook) -> np.ndarray:
        trend = outlook.past_trend
        with _cut(train.matrix, earlier, outlook.alike):
            raw = probe.predict(train if trend is None else trend.taken_from(train, earlier), valid.matrix)
        return raw if trend is None else trend.put_back(raw, later)

    def losses(raw: np.ndarray) -> np.ndarray:
        each = probe.losses(valid, raw)[np.argsort(later)]
        return np.array([period.mean() for period in np.array_split(each, min(_PERIODS, len(each)))])

    best = Outlook(RECENT)
    to_beat = losses(predict(best))
    if has_proxies:
        # It is plainer, so needs no proof. But only with the time can the refit learn a change that came lately.
        timeless = predict(Outlook(EVERY_ROW))
        own = losses(timeless)
        if to_beat.mean() - own.mean() > _LASTING * probe.shift(valid, timeless):
            best, to_beat = Outlook(EVERY_ROW), own
    for rival in rivals:  # the plainest first, and each must be proven better than the best before it
        if _is_material(rival, to_beat.mean() ** 0.5, train) and _is_proven(
            to_beat - (own := losses(predict(rival))), to_beat.mean()
        ):
            best, to_beat = rival, own
    return best


@contextmanager
def _cut(matrix: np.ndarray, times: np.ndarray, share: float) -> Iterator[bool]:
    """Cuts proxies off for a while, and says whether there were any."""
    originals = cut_proxies(matrix, times, share)
    try:
        yield bool(originals)
    finally:
        for feature, values in originals.items():
            matrix[:, feature] = values


def _is_material(outlook: Outlook, error: float, rows: Rows) -> bool:
    """A trend too slight to matter could win only by the luck of its forest."""
    if (trend := outlook.past_trend) is None:
        return True
    return abs(trend.slope) * trend.span * (rows.values.mean() if trend.is_growth else 1) > _LEAST_RISE * error


def _carrying(then: Trend, now: Trend, share: float) -> Outlook:
    """Only the earlier slope is checked, so one that has since grown steeper is believed by half."""
    slope = min(now.slope, (now.slope + then.slope) / 2, key=abs)
    return Outlook(RECENT, replace(now, slope=share * slope), replace(then, slope=share * then.slope))


def _is_proven(gains: np.ndarray, loss: float) -> bool:
    if len(gains) < _PERIODS or not loss:
        return False
    shares = gains / loss
    return bool(shares.mean() > max(_STANDARD_ERRORS * shares.std(ddof=1) / len(shares) ** 0.5, _LEAST_GAIN))


def _sample(rows: Rows, times: np.ndarray) -> tuple[Rows, np.ndarray]:
    """Some rows that have a time, the first and the last among them."""
    chosen = np.flatnonzero(~np.isnan(times))
    if len(chosen) > _MOST_ROWS:
        chosen = np.random.default_rng(0).choice(chosen, _MOST_ROWS, replace=False)
        chosen = np.union1d(chosen, [np.nanargmin(times), np.nanargmax(times)])
    return rows.take(chosen), times[chosen]


def _time_feature(job: Job, column: str | int | None) -> int | None:
    """The feature that holds the times as they are: not filled in, clipped or taken as levels."""
    if column is None or job.schema is None:
        return None if column is None else int(column)
    for index, feature in enumerate(job.schema.features):
        if feature.column == column and np.array_equal(job.rows.matrix[:, index], job.times, equal_nan=True):  # type: ignore[arg-type]
            return index
    return None


def _trends(rows: Rows, times: np.ndarray, feature: int, probe: Probe) -> list[Trend]:
    """The slope of what other columns leave unexplained in the target, against what they leave in the time.

    So neither a season nor a change in the mix of rows is taken for a trend.
    """
    first, last = float(times.min()), float(times.max())
    if first == last:
        return []
    others = rows._replace(matrix=rows.matrix[:, directions(rows.matrix, times) == 0])
    share = (times - first) / (last - first)
    when = share - probe.expected(others._replace(values=share))
    if when.var() < _LEAST_UNKNOWN * share.var():
        return []

    def measured(is_growth: bool) -> Trend | None:
        trend = Trend(feature, 0.0, is_growth, first, last)
        for _ in range(_PASSES):
            rest = trend.taken_from(others, times)
            expected, weights = probe.expected(rest), 1.0 if rest.weights is None else rest.weights
            lever = when * expected if is_growth else when
            pulls = weights * lever * (rest.values - expected)
            if not trend.slope and abs(pulls.sum()) < _STANDARD_ERRORS * np.sqrt((pulls**2).sum()):
                return None  # chance explains it, even if each row errs alone
            step = pulls.sum() / max((weights * lever**2).sum(), 1e-300)
            rise = trend.slope * trend.span + float(step)
            if not abs(rise) < (STEEPEST_GROWTH if is_growth else np.inf):
                return None
            trend = replace(trend, slope=rise / trend.span)
        return trend

    return [trend for trend in (measured(False), measured(True) if rows.values.min() >= 0 else None) if trend]
