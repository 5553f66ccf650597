"""Fitting a blend and asking it, for numbers and for classes alike."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tablewood.errors import DivergenceError, TablewoodError
from tablewood.models.base import Model
from tablewood.models.blend.members import (
    ask_apart,
    can_share,
    choose_members,
    fit_apart,
    ignored_columns,
    names_of,
    read_as,
)
from tablewood.models.blend.mixing import Mixer, mix_classes, mix_numbers
from tablewood.models.extrapolation.outlook import Outlook
from tablewood.models.extrapolation.trend import Trend
from tablewood.models.forest import Forest
from tablewood.models.job import Job, Learned
from tablewood.models.links import Scale
from tablewood.models.saving import Stored
from tablewood.models.settings import is_number, refuse, tree_seeds
from tablewood.models.validated import Validated
from tablewood.notices import notify, quietly
from tablewood.table.sources import has_no_names
from tablewood.table.stored import from_json, require, to_json

_FOREST_START = 0.5  # a forest's weight beside that of another member, before any random folds are seen
_RAREST, _HEAVIEST = 1e-9, 1e100


class Blend(Validated):
    members: Sequence[Any] | None
    weights: Sequence[float] | None

    members_: list[Any]  # fitted
    shares_matrix_: tuple[bool, ...]  # for each member: whether it reads this blend's matrix; see members.py
    mixer_: Mixer
    trend_: Trend | None
    ignored_: tuple[str, ...] = ()  # columns that are kept from another library's members

    @property
    def weights_(self) -> np.ndarray:
        """Each member's weight. They add up to 1."""
        self._check_fitted()
        return np.array(self.mixer_.weights)

    @property
    def feature_importances_(self) -> np.ndarray:
        """The weighted mean of the members' shares of the fall in impurity. Only trees have them."""
        used = [(weight, member) for weight, member in zip(self.weights_, self.members_, strict=True) if weight]
        for _, member in used:
            if len(getattr(member, "feature_importances_", ())) != self.n_features_in_:
                raise AttributeError(f"{type(member).__name__} has no feature_importances_. Use tablewood.importance.")
        return np.sum([weight * member.feature_importances_ for weight, member in used], axis=0)

    def predict_members(self, X: Any) -> dict[str, np.ndarray]:
        """Each member's numbers, with any trend, or its probabilities, by name: "forest", "boosting" and so on."""
        matrix, results = self._matrix(X), {}
        for index, name in enumerate(names_of(self.members_)):
            raw = self._with_trend(self._member_raw(index, matrix, X), matrix)
            is_numbers, scale = self._task == "regression", self._member_scales[index]
            results[name] = self._finish(raw) if is_numbers else self.mixer_.chances(raw, scale)
        return results

    def _check_parameters(self) -> None:
        members = choose_members(self, 0)
        for member in members:
            if isinstance(member, Validated):
                member._check_parameters()
        if self.weights is not None:
            self._given_weights(len(members))

    def _given_weights(self, count: int) -> tuple[float, ...]:
        given = np.asarray(self.weights, object)
        if not (given.shape == (count,) and all(is_number(one, 0, _HEAVIEST) for one in given) and given.any()):
            refuse("weights", self.weights, f"None, or {count} numbers from 0, one for each member")
        weights = given.astype(np.float64)
        return tuple((weights / weights.sum()).tolist())

    def _learns_from_jobs(self) -> bool:
        return False

    def _learn_with(self, job: Job, outlook: Outlook, X: Any) -> Learned:
        seed = int(tree_seeds(self.random_state, 1)[0])
        given, steady = choose_members(self, seed), outlook.without_trend(job)
        if not all(can_share(member, self) for member in given) and _turns_negative(job, steady):
            # A member that is fitted apart may take logarithms, and so refuse that target.
            outlook, steady = Outlook(outlook.alike), job
        steady = replace(steady, is_rough=len(given) == 1 and not job.n_classes)
        scale: Scale = "log1p" if getattr(self, "log_target", False) else "target"
        members: list[Any] = []
        sharing, raws = [], []
        for index, member in enumerate(given):
            try:
                if shares := can_share(member, self):
                    learned = member._learn(steady)
                    member._keep(steady, learned, job.target.name, not has_no_names(X), alone=False)
                    raw: Any = learned.held_out
                else:
                    read_as(self, member)
                    raw = fit_apart(member, X, steady, scale, needs_held_out=self.weights is None or not job.n_classes)
            except DivergenceError as error:
                if self.weights is not None or len(given) - index + len(members) == 1:
                    raise
                notify(f"The member {type(member).__name__} is left out of the blend. {error}")
                continue
            members.append(member)
            sharing.append(shares)
            raws.append(raw)

        scales = _scales(members, sharing, "probability" if job.n_classes else scale)
        mixer = self._learn_mixer(steady, members, raws, scales)
        held_out = np.empty((0, 0)) if job.n_classes else mixer.mix(raws, scales)
        if outlook.past_trend is not None and job.times is not None:
            held_out = outlook.past_trend.put_back(held_out, job.times[job.held])
        attributes = {"members_": members, "shares_matrix_": tuple(sharing), "mixer_": mixer, "trend_": outlook.trend}
        return Learned(attributes | {"ignored_": ignored_columns(job)}, held_out)

    def _learn_mixer(self, job: Job, members: list[Any], raws: list[np.ndarray], scales: list[Scale]) -> Mixer:
        if self.weights is not None:
            return Mixer(self._given_weights(len(members)))
        start = np.array([_FOREST_START if isinstance(one, Forest) and job.past is None else 1.0 for one in members])
        held, over_time = job.checked_rows, job.past is not None
        if not job.n_classes:
            return mix_numbers(raws, held, start / start.sum(), over_time)
        totals = np.bincount(job.rows.values.astype(np.intp), job.rows.weights, job.n_classes)
        shares = np.maximum(totals / totals.sum(), _RAREST)  # a class may have rows of no weight alone
        return mix_classes(raws, scales, held, shares, start / start.sum(), over_time)

    @property
    def _member_scales(self) -> list[Scale]:
        return _scales(
            self.members_, self.shares_matrix_, "probability" if self._task == "classification" else self._scale
        )

    def _member_raw(self, index: int, matrix: np.ndarray, X: Any) -> np.ndarray:
        member = self.members_[index]
        if self.shares_matrix_[index]:
            return member._raw(matrix)
        if X is None:
            raise TablewoodError(f"The member {type(member).__name__} reads the table itself, and not its features.")
        with quietly():  # the blend's own schema has given the notices
            classes, columns = getattr(self, "classes_", None), tuple(getattr(self, "feature_names_in_", ()))
            return ask_apart(member, X, classes, self._scale, columns, self.ignored_)

    def _raw(self, matrix: np.ndarray, X: Any = None) -> np.ndarray:
        raws = [
            self._member_raw(index, matrix, X) if weight else None for index, weight in enumerate(self.mixer_.weights)
        ]
        return self._with_trend(self.mixer_.mix(raws, self._member_scales), matrix)

    def _matrix_and_raw(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        matrix = self._matrix(X)
        return matrix, self._raw(matrix, X)

    def _with_trend(self, raw: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        return raw if self.trend_ is None else self.trend_.put_back(raw, matrix[:, self.trend_.feature])

    def _store(self) -> Stored:
        document = {"shares_matrix": self.shares_matrix_, "mixer": self.mixer_, "trend": self.trend_}
        return Stored(to_json(document), {}, tuple(self.members_))

    def _restore(self, stored: Stored) -> None:
        self.members_, document = list(stored.members), stored.document
        self.shares_matrix_ = from_json(tuple[bool, ...], document["shares_matrix"])
        self.mixer_, self.trend_ = from_json(Mixer, document["mixer"]), from_json(Trend | None, document["trend"])
        require(len(self.members_) == len(self.shares_matrix_) == len(self.mixer_.weights), "a member is missing")
        classes, calibration = getattr(self, "classes_", np.empty(0)).tolist(), self.mixer_.calibration
        require(calibration is None or len(calibration.shares) == len(classes), "the calibration lacks a class")
        require(self.trend_ is None or (self.trend_.feature < self._width and not classes), "the trend has no feature")
        for member, shares in zip(self.members_, self.shares_matrix_, strict=True):
            own = getattr(member, "classes_", np.empty(0)).tolist()
            require(member._task == self._task and set(own) <= set(classes), "a member has another target")
            if shares:
                reads_alike = member._width == self._width and member.schema_ == self.schema_
                require(reads_alike and own == classes, "a member does not fit the blend")


def _turns_negative(job: Job, steady: Job) -> bool:
    """Whether taking out the trend gives the target its first negative value."""
    if steady.past is None:
        return False
    return bool(min(steady.rows.values.min(), steady.past.train.values.min()) < 0 <= job.rows.values.min())


def _scales(members: Sequence[Model], sharing: Sequence[bool], apart: Scale) -> list[Scale]:
    return [member._scale if shares else apart for member, shares in zip(members, sharing, strict=True)]
