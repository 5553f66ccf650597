"""Most fits are never asked for an interval, so the band is made when it is first used, saved or pickled."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.models.extrapolation.ranges import Ranges
from tablewood.models.intervals.band import Band, Shape
from tablewood.models.intervals.calibration import calibrate
from tablewood.models.intervals.future import stretches
from tablewood.models.intervals.held_out import HeldOut
from tablewood.notices import quietly
from tablewood.table.schema import Schema

_NO_BAND = Band(Shape(0), np.empty(0), np.empty(0), None)


class PendingBand:
    """Threads that ask at once each make the same band, so no lock is needed. Once it is made, the rows are let go."""

    def __init__(self, band: Band | Callable[[], Band]) -> None:
        self._band = band

    def get(self) -> Band:
        if not isinstance(band := self._band, Band):
            self._band = band = band()
        return band

    def __reduce__(self) -> tuple[Any, ...]:
        return PendingBand, (self.get(),)


def plan_band(
    find: Callable[[], HeldOut], schema: Schema | None, ranges: Ranges, stops_at_zero: bool, threads: int
) -> PendingBand:
    def make() -> Band:
        try:
            with quietly():
                held = find()
        except TablewoodError:  # too few rows to learn from without a fold; the model must still be saved
            return _NO_BAND
        if not len(held.values):
            return _NO_BAND
        band = calibrate(held, threads)
        ahead = tuple(stretches(band, held, schema, ranges.high, threads)) if held.times is None else ()
        return replace(band, shape=replace(band.shape, stops_at_zero=stops_at_zero, stretches=ahead))

    return PendingBand(make)
