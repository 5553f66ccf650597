"""Predictions at each point of a column: lines along a scale, or dots down a list of levels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tablewood.explain.dependence.labels import Points
from tablewood.explain.wording import count
from tablewood.plots.shortening import shorten_apart
from tablewood.report.charts.axis import NARROW, Axis
from tablewood.report.charts.kinds import TONES, Counts, Key, Plane, Row, Rows, Series
from tablewood.report.words import Units

MOST_LEVELS = 8
_MOST_IN_OWN_ORDER = 4  # more levels are sorted by their prediction
_FEW_POINTS = 12
_STUB = 0.02  # half the length of a single row's line at a point that stands apart


@dataclass(frozen=True)
class Curves:
    points: Points
    names: Sequence[str]  # of the bold curves
    bold: np.ndarray  # (curves, points); NaN where a curve has no value
    faint: np.ndarray  # (single rows, points)
    quantity: str
    units: Units

    @property
    def shown(self) -> np.ndarray:
        """The points that are drawn: all of a scale, or the commonest levels."""
        if self.points.ruler().is_scale:
            return np.arange(len(self.points.counts))
        return np.sort(np.argsort(-self.points.counts, kind="stable")[:MOST_LEVELS])

    def chart(self) -> Plane | Rows:
        return self._along_scale() if self.points.ruler().is_scale else self._down_levels()

    def _along_scale(self) -> Plane:
        ruler, counts = self.points.ruler(), self.points.counts
        x, apart = ruler.positions, ruler.apart
        lines = [Series(x[~apart], line[~apart], "faint") for line in self.faint]
        for at, heights in zip(x[apart], self.faint.T[apart], strict=True):
            lines += [Series(at + np.array([-_STUB, _STUB]), np.full(2, height), "faint") for height in heights]
        dots = []
        for curve, tone in zip(self.bold, TONES, strict=False):
            joined = ~apart & ~np.isnan(curve)
            marked = (apart | (joined.sum() <= _FEW_POINTS)) & ~np.isnan(curve)
            lines.append(Series(x[joined], curve[joined], tone))
            dots.append(Series(x[marked], curve[marked], tone))
        # The bar of a point that stands apart is cut off, so that it does not dwarf the others.
        most = max(int(counts[~apart].max()), 1)
        strip = Counts(x, np.minimum(counts / most, 1))
        keys = [*self._keys("line"), Key(f"rows near each value, up to {most:,}", "muted", "bar")]
        return Plane(Axis.along(ruler), self._axis(0), self._in_words(), lines, dots, None, strip, keys)

    def _down_levels(self) -> Rows:
        order, labels = self.shown, shorten_apart(self.points.ruler().labels, 44)
        if len(order) > _MOST_IN_OWN_ORDER:
            order = order[np.argsort(-np.nan_to_num(self.bold[0, order], nan=-np.inf), kind="stable")]
        rows = []
        for place in order.tolist():
            values = self.bold[:, place].tolist()
            dots = [(value, tone) for value, tone in zip(values, TONES, strict=False) if not np.isnan(value)]
            known = [value for value, _ in dots]
            text = " to ".join(dict.fromkeys(map(self.units, (min(known), max(known))))) if known else ""
            note = count(int(self.points.counts[place]), "row")
            rows.append(Row(labels[place], text, note, dots=dots, strokes=self.faint[:, place].tolist()))
        return Rows(self._axis(NARROW), rows, self._keys("dot"))

    def _axis(self, room: int) -> Axis:
        """It spans the bold curves and most of the faint ones: a few extreme rows must not flatten the average."""
        values = self.bold[:, self.shown].ravel()
        if len(self.faint):
            reach = [0.1, 0.9] if len(self.bold) == 1 else [0.25, 0.75]
            values = np.append(values, np.quantile(self.faint[:, self.shown], reach, axis=0))
        shares = self.units.are_shares
        return Axis.over(self.quantity, values.clip(0, 1) if shares else values, shares=shares, room=room)

    def _keys(self, mark: str) -> list[Key]:
        pairs = zip(self.names, TONES, strict=False)
        keys = [Key(name, tone, "dot" if mark == "dot" else "line") for name, tone in pairs]
        whose = f" for {self.names[0]}" if len(self.names) > 1 else ""
        return [*keys, Key(f"single rows{whose}", "faint")] if len(self.faint) else keys

    def _in_words(self) -> str:
        labels, parts = self.points.ruler().labels, []
        some = np.unique(np.linspace(0, len(labels) - 1, 6).round().astype(int))
        for name, curve in zip(self.names, self.bold, strict=True):
            values = (f"{self.units(curve[at])} at {labels[at]}" for at in some if not np.isnan(curve[at]))
            parts.append(f"{name}: {'; '.join(values)}.")
        return " ".join(parts)
