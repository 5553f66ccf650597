"""The score beside its baseline, the models compared, the worst segments, and drift."""

from collections.abc import Mapping

import numpy as np

from tablewood.diagnose.drift.result import Drift
from tablewood.diagnose.segments.result import Segments
from tablewood.explain.wording import count, direction, figure, joined, percent
from tablewood.models.metrics import METRICS
from tablewood.plots.shortening import shorten
from tablewood.report.charts.axis import Axis
from tablewood.report.charts.kinds import Figure, Key, Row, Rows
from tablewood.report.words import METRIC_MEANINGS, name

_MOST_ROWS = 8
_GAINS = {
    "log_loss": "lower penalty",
    "accuracy": "fewer mistakes",
    "auc": "fewer pairs out of order",
    "r2": "less squared error",
}
_CHANCE = 0.5  # as an AUC


def headline_figure(metric: str, score: float, baseline: float, has_signal: bool) -> Figure:
    spell = percent if metric == "accuracy" else figure
    rows = [
        Row("This model", spell(score), bar=_bar(score)),
        Row("Baseline: one answer for every row", spell(baseline), bar=_bar(baseline), tone="muted"),
    ]
    error, plain = (1 - one if METRICS[metric].higher_is_better else one for one in (score, baseline))
    title = "Beside the baseline" if has_signal else "No better than the baseline, as far as can be told"
    if has_signal and error < plain:
        title = f"{percent(1 - error / plain)} {_GAINS.get(metric, 'less error')} than the baseline"
    caption = f"By {direction(metric)}: {METRIC_MEANINGS[metric]}."
    return Figure(title, caption, Rows(Axis.from_zero([score, baseline]), rows))


def models_figure(
    metric: str, scores: Mapping[str, float], chosen: str, ends: tuple[float, float], level: float
) -> Figure:
    """`ends` bound the score of the chosen model."""
    interval = ends if np.isfinite(ends).all() else None
    rows = [
        Row(model, figure(score), "", _bar(score), "first", interval, is_total=True)
        if model == chosen
        else Row(model, figure(score), bar=_bar(score), tone="muted")
        for model, score in scores.items()
    ]
    others = [f"{model} {figure(score)}" for model, score in scores.items() if model != chosen]
    within = f" ({level:.0%} interval {figure(ends[0])} to {figure(ends[1])})" if interval else ""
    caption = (
        f"By {direction(metric)} on held-out rows, the {chosen} scores {figure(scores[chosen])}{within}. "
        f"Beside it: {joined(others)}."
    )
    sign = 1 if METRICS[metric].higher_is_better else -1
    if any(sign * score > sign * scores[chosen] for model, score in scores.items() if model != "baseline"):
        caption += f" The {chosen} was chosen beforehand: to pick the best of these would flatter the score."
    if np.isnan(scores[chosen]):
        caption = f"The metric {metric} is undefined on the held-out rows, which all have the same target."
    keys = [Key(f"{level:.0%} interval", "whisker")] if interval else []
    return Figure("The models compared", caption, Rows(Axis.from_zero([*scores.values(), *ends]), rows, keys))


def segments_figure(found: Segments) -> Figure:
    segments, spell = found.segments[:_MOST_ROWS], percent if found.metric == "accuracy" else figure
    rows = [
        Row(
            shorten(one.segment, 120),
            spell(one.score),
            f"{count(one.rows, 'row')}, {percent(one.share)}",
            _bar(one.score),
            "second",
            dots=[(one.rest, "guide")],
        )
        for one in segments
    ]
    first = segments[0]
    caption = (
        f"The clearest is where {shorten(first.segment, 120)}: {found.metric} is {spell(first.score)} there, against "
        f"{spell(first.rest)} elsewhere." + " Groups may overlap." * (len(segments) > 1)
    )
    keys = [Key(f"{found.metric} in the group", "second", "bar"), Key("in all other rows", "guide", "dot")]
    axis = Axis.from_zero([[one.score, one.rest] for one in segments])
    return Figure("Groups of rows with the worst predictions", caption, Rows(axis, rows, keys))


def drift_figure(drift: Drift, new: str, dropped: frozenset[str]) -> Figure:
    """`new` says which rows were compared with the others."""
    frame = drift.to_frame()
    rows = [
        Row(
            name(column) + " (left out)" * (column in dropped),
            f"{auc:.2f}",
            shorten(change, 120),
            (_CHANCE, max(auc, _CHANCE)),
            "second" if is_proxy else "first",
        )
        for column, auc, is_proxy, change in frame.head(_MOST_ROWS).select("column", "auc", "proxy", "change").rows()
    ]
    shown = f" The first {len(rows)} of {len(frame):,} are shown." if len(rows) < len(frame) else ""
    caption = (
        f"A forest tells {new} from the others with an AUC of {drift.auc:.2f}, where 0.5 is chance and 1 is always. "
        f"Without {'these columns' if len(frame) > 1 else 'this column'}, it is {drift.auc_without:.2f}. "
        f"A bar shows the AUC of its column alone.{shown}"
    )
    keys = {"second": Key("only tracks time", "second", "bar"), "first": Key("has changed", "first", "bar")}
    used = [key for tone, key in keys.items() if any(row.tone == tone for row in rows)]
    return Figure("What tells new rows from old", caption, Rows(Axis("", _CHANCE, 1), rows, used))


def _bar(score: float) -> tuple[float, float] | None:
    return (0, score) if np.isfinite(score) else None
