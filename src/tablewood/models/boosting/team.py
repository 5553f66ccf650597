"""Several LightGBM boosters of one recipe, trained side by side and stopped together."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from tablewood.engine.ensemble import Ensemble
from tablewood.models.boosting.recipe import Recipe
from tablewood.models.boosting.screening import likely_features
from tablewood.models.class_loss import class_loss
from tablewood.models.imported.light_gbm import plain_trees
from tablewood.models.job import Rows
from tablewood.models.links import finish
from tablewood.table.forks import openmp_threads
from tablewood.table.splits import Split
from tablewood.threads import blocks, run_all

_MOST_STRIDE = 10  # rounds between two looks at the held-out rows
_STRIDE_CELLS = 100_000_000  # fewer rounds on a large table, so that Ctrl-C is seen soon
_LEAST_GAIN = 1e-4  # of the loss
_ZERO = 1e-33  # LightGBM reads a number under a hundredth of this as zero,
_HUGE = 1e299  # and one over ten times this as infinite
_FIXED = {"verbose": -1, "deterministic": True, "force_col_wise": True, "feature_pre_filter": False}

Check = Split | Rows | None  # a booster leaves out part of the rows, or is judged on later rows, or on none


class Team:
    """One booster for each check. A thread apiece is quicker than LightGBM's own threads on one booster."""

    def __init__(
        self, rows: Rows, checks: Sequence[Check], n_classes: int, recipe: Recipe, seed: int, threads: int
    ) -> None:
        import lightgbm  # slow to import, and not needed to predict

        self.recipe, self._threads, self._width = recipe, threads, rows.matrix.shape[1]
        self.looks: list[tuple[int, float]] = []  # the rounds so far, and the held-out loss
        self.best_rounds, self._best_loss, self._done = recipe.rounds, np.inf, 0
        self._is_numbers, self._is_checked = not n_classes, checks[0] is not None
        self._later_classes = checks[0] if n_classes and isinstance(checks[0], Rows) else None
        cells = rows.matrix.size * recipe.parameters["num_class"]
        self._stride = min(max(_STRIDE_CELLS // cells, 1), _MOST_STRIDE)
        # LightGBM holds targets as float32, which would round away the differences between large numbers.
        self._centre = 0.0 if n_classes else float(rows.values.mean())
        self._spread = 1.0 if n_classes else float(rows.values.std()) or 1.0
        self._units = units = _units(rows.matrix, threads)
        shared = _FIXED | recipe.parameters | {"num_threads": openmp_threads(threads)}

        def dataset(rows: Rows, features: Any, reference: Any = None) -> Any:
            weights = None if rows.weights is None else rows.weights / rows.weights.mean()
            labels = (rows.values - self._centre) / self._spread
            matrix = rows.matrix[:, features] if (units == 1).all() else rows.matrix[:, features] / units[features]
            settings = shared | (recipe.bins_of(matrix) if reference is None else reference.get_params())
            return lightgbm.Dataset(matrix, labels, reference, weights, params=settings).construct()

        self._boosters, self._features, self._can_split = [], [], True
        for index, check in enumerate(checks):
            own_seed, features = (seed + index) % 2**31, np.arange(self._width)
            if recipe.screened:
                learned = check.train if isinstance(check, Split) else np.arange(len(rows.values))
                features = likely_features(rows, learned, n_classes, recipe.screened, own_seed, threads)
            chosen = features if recipe.screened else slice(None)  # a slice copies nothing
            if recipe.screened or not index:
                whole = dataset(rows, chosen)
                self._can_split &= any(map(whole.feature_num_bin, range(len(features))))
            if isinstance(check, Split):
                train, valid = (whole.subset(part.tolist()).construct() for part in check)
            else:
                train, valid = whole, None if check is None else dataset(check, chosen, whole)
            own = {
                "num_threads": max(1, shared["num_threads"] // len(checks)),
                "seed": own_seed,
                "feature_fraction": recipe.shares[index % len(recipe.shares)],
            }
            self._boosters.append(lightgbm.Booster(shared | own, train))
            self._features.append(features)
            if valid is not None:
                self._boosters[-1].add_valid(valid, "held out")
        if not self._can_split:  # LightGBM then refuses new parameters, so it could not be silenced in other threads
            self._threads = 1

    @property
    def is_done(self) -> bool:
        return self._done >= min(self.recipe.rounds, self.best_rounds + self.recipe.patience)

    def train(self, progress: float = np.inf) -> Self:
        """Go on to the recipe's end, or until rounds x learning rate reaches `progress`."""
        recipe = self.recipe
        while not self.is_done and self._done * recipe.rate < progress:
            # Look often at first, when each round counts most.
            stride = min(self._stride, recipe.rounds - self._done, self._done + 1)
            loss = float(np.mean(run_all(partial(self._advance, stride), self._boosters, self._threads)))
            loss = loss**0.5 * self._spread if self._is_numbers else loss
            self._done += stride
            self.looks.append((self._done, loss))
            if recipe.stops_early and loss < self._best_loss * (1 - _LEAST_GAIN):  # NaN where no rows are held out
                self.best_rounds, self._best_loss = self._done, loss
        return self

    def loss_at(self, progress: float) -> float:
        """The lowest held-out loss by the time that `train(progress)` stopped."""
        before = sum(rounds * self.recipe.rate < progress for rounds, _ in self.looks)
        return min(loss for _, loss in self.looks[: before + 1])

    def trees(self) -> list[Ensemble]:
        def convert(index: int) -> Ensemble:
            trees = plain_trees(self._boosters[index].model_to_string(self.best_rounds), self._width)
            trees.splits["feature"] = self._features[index][trees.splits["feature"]]
            thresholds = trees.splits["threshold"]
            is_negative = thresholds < 0  # it must stay so, to keep zero on its side
            with np.errstate(over="ignore"):  # LightGBM writes infinity as 1e300
                thresholds *= self._units[trees.splits["feature"]]
            thresholds[is_negative & (thresholds == 0)] = np.nextafter(0, -1)
            return replace(trees, entry_values=trees.entry_values * self._spread + self._centre)

        return run_all(convert, range(len(self._boosters)), self._threads)

    def _advance(self, rounds: int, booster: Any) -> float:
        if self._can_split:  # LightGBM keeps its verbosity per thread, and this may be a new one
            booster.reset_parameter({"verbose": -1, "num_leaves": self.recipe.leaves_at(self._done)})
        for _ in range(rounds):
            booster.update()
        if not self._is_checked:
            return np.nan
        return booster.eval_valid(self._later_classes and partial(_loss_over_time, self._later_classes))[-1][2]


def _units(matrix: np.ndarray, threads: int) -> np.ndarray:
    """For each feature, a power of two in which LightGBM can tell its values apart: 1, but for p-values and such."""

    def has_tiny(rows: slice) -> np.ndarray:
        sizes = np.abs(matrix[rows])
        tiny = (sizes < _ZERO) & (sizes > 0)
        return tiny.any(axis=0) if tiny.any() else np.zeros(matrix.shape[1], bool)

    units, parts = np.ones(matrix.shape[1]), blocks(len(matrix), 2**17 // matrix.shape[1] + 1)
    for feature in np.flatnonzero(np.any(run_all(has_tiny, parts, threads), axis=0)):
        sizes = np.abs(matrix[:, feature], dtype=np.float64)
        sizes = sizes[(sizes > 0) & np.isfinite(sizes)]
        units[feature] = 2 ** np.floor(np.log2(max(sizes.min() / _ZERO, sizes.max() / _HUGE)))
    return units


def _loss_over_time(later: Rows, chances: np.ndarray, _: Any) -> tuple[str, float, bool]:
    """In the form that LightGBM asks of a metric."""
    chances = finish(chances.reshape(len(later.values), -1), "probability")
    return "loss", class_loss(chances, later.values, later.weights, over_time=True), False
