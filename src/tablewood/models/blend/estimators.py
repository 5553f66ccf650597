"""The blends for numbers and for classes."""

from collections.abc import Mapping, Sequence
from typing import Any

from tablewood.models.blend.blend import Blend
from tablewood.models.classifier import Classifier
from tablewood.models.links import Scale
from tablewood.models.regressor import Regressor
from tablewood.models.settings import refuse
from tablewood.table.preparation import DateOrder, Preparation


class BlendRegressor(Regressor, Blend):
    """A weighted mean of unlike models of numbers, on arrays or on raw tables. It needs no tuning.

    Args:
        members: estimators, or the names "forest", "boosting" and "neural"; the first two unless given. Copies of
            them are fitted, and kept in `members_`.
        weights: one for each member. Unless given, they are learned from held-out rows.
        time: a column of dates or numbers. The latest rows are then held out, in place of random ones.
        trend: whether to carry a trend in `time` forward, where those rows show that it helps.
        log_target, kinds, date_order, preparation: as in `ForestRegressor`.
    """

    trend: bool

    def __init__(
        self,
        members: Sequence[Any] | None = None,
        *,
        weights: Sequence[float] | None = None,
        time: str | int | None = None,
        trend: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
        log_target: bool = False,
        kinds: dict[str, str] | None = None,
        date_order: DateOrder = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _may_carry_trend(self) -> bool:
        if self.trend not in (True, False):
            refuse("trend", self.trend, "True or False")
        return bool(self.trend)


class BlendClassifier(Classifier, Blend):
    """As `BlendRegressor`, for classes, with scikit-learn's `class_weight` in place of `trend` and `log_target`.

    Its probabilities are calibrated on held-out rows. Given `weights`, they are the members' plain weighted mean.
    """

    def __init__(
        self,
        members: Sequence[Any] | None = None,
        *,
        weights: Sequence[float] | None = None,
        time: str | int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        class_weight: Mapping[Any, float] | str | None = None,
        kinds: dict[str, str] | None = None,
        date_order: DateOrder = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def _scale(self) -> Scale:
        return "probability" if self.mixer_.calibration is None else "log-odds"
