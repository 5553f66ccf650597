"""The neural net for numbers and for classes."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from tablewood.errors import TablewoodError
from tablewood.models.classifier import Classifier
from tablewood.models.inputs import take_columns, target_name
from tablewood.models.job import Job, Learned, Rows
from tablewood.models.links import Scale
from tablewood.models.neural.nets import Nets
from tablewood.models.neural.recipe import write_recipe
from tablewood.models.regressor import Regressor
from tablewood.models.saving import Stored
from tablewood.models.settings import thread_count, tree_seeds
from tablewood.models.training import Training
from tablewood.models.validated import Validated
from tablewood.table.preparation import DateOrder, Preparation, as_preparation
from tablewood.table.stored import require

_RATE_ROWS = 100_000  # the least sample on which learning rates are tried


class Neural(Validated):
    nets_: Nets
    n_epochs_: int  # the epoch whose weights are kept
    losses_: np.ndarray  # of shape (epochs, 2): the rmse or log loss on the training rows, and on the held-out ones

    def _check_parameters(self) -> None:
        recipe = write_recipe(self._own_parameters(), 1, 0)
        thread_count(self.n_jobs)
        try:
            import_module("torch")
        except ImportError as error:
            raise TablewoodError(
                f'Training a net needs PyTorch ({error}). Run pip install ".[neural]" in a clone of tablewood, '
                "or pip install torch."
            ) from error
        from tablewood.models.neural.team import find_device

        find_device(recipe.device)

    def _learn(self, job: Job) -> Learned:
        from tablewood.models.neural.training import train

        trained = train(job, *self._settings(job.training))
        return Learned(
            {"nets_": trained.nets, "n_epochs_": trained.epochs, "losses_": trained.losses}, trained.held_out
        )

    def _try_rates(self, X: Any, y: Any, sample_weight: Any) -> np.ndarray:
        """Rising learning rates and the loss after each. This estimator stays as it is."""
        self._check_parameters()
        preparation = as_preparation(self.preparation, self.kinds, self.date_order)
        X, y, sample_weight, _ = take_columns(X, preparation, y, sample_weight, None)
        name = target_name(y, type(self).__name__)
        from tablewood.models.neural.training import RATES, try_rates

        training = self._choose_training(self._read_rows(X), y, sample_weight, None, name or "y")[1]
        recipe, seed, threads = self._settings(training)
        if (n_rows := len(training.values)) > (needed := max(len(RATES) * recipe.batch_size, _RATE_ROWS)):
            training = training.take(np.sort(np.random.default_rng(seed).choice(n_rows, needed, replace=False)))
        schema, matrix = training.encode()
        rows = Rows(matrix, training.values, training.weights)
        return try_rates(rows, schema, training.n_classes, recipe, seed, threads)

    def _settings(self, training: Training) -> tuple[Any, int, int]:
        recipe = write_recipe(self._own_parameters(), len(training.values), training.n_classes)
        return recipe, int(tree_seeds(self.random_state, 1)[0]), thread_count(self.n_jobs)

    def _raw(self, matrix: np.ndarray) -> np.ndarray:
        return self.nets_.predict(matrix, thread_count(self.n_jobs))

    def _store(self) -> Stored:
        document, arrays, _ = self.nets_.store()
        return Stored(document | {"epochs": self.n_epochs_}, arrays | {"losses": self.losses_.ravel()})

    def _restore(self, stored: Stored) -> None:
        self.nets_ = Nets.restore(stored, self._width, self._n_outputs)
        self.n_epochs_, self.losses_ = stored.field("epochs", int), stored.arrays["losses"].reshape(-1, 2)
        require(np.isfinite(self.losses_).all() and 0 < self.n_epochs_ <= len(self.losses_), "an epoch has no losses")


class NeuralRegressor(Regressor, Neural):
    """A neural net for numbers, on arrays or on raw tables. It is the mean of a few small nets, trained together.

    Training needs PyTorch; predicting does not. "auto" is chosen from the table's shape.

    Args:
        layers: the sizes of each net's hidden layers.
        n_estimators: the number of nets. Each held-out fold needs one, so there may be more.
        epochs: the length of the one cycle; "auto" goes on while held-out rows gain.
        learning_rate: at the top of the cycle; see `find_learning_rate`.
        output_range: (low, high) of the predictions; "auto" is the range of the training targets, None has no bounds.
        device: "auto" trains with CUDA when there is a card; or "cpu", "cuda", "cuda:1".
        time: a column of dates or numbers. The latest rows are then held out, in place of random ones.
        log_target, kinds, date_order, preparation: as in `ForestRegressor`.
    """

    def __init__(
        self,
        layers: Sequence[int] | str = "auto",
        *,
        n_estimators: int | str = "auto",
        epochs: int | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: float | str = "auto",
        weight_decay: float = 0.05,
        dropout: float = 0.0,
        output_range: Sequence[float | None] | str | None = "auto",
        device: str = "auto",
        time: str | int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        log_target: bool = False,
        kinds: dict[str, str] | None = None,
        date_order: DateOrder = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep_parameters(locals())


class NeuralClassifier(Classifier, Neural):
    """As `NeuralRegressor`, for classes, with `class_weight` in place of `log_target` and `output_range`."""

    def __init__(
        self,
        layers: Sequence[int] | str = "auto",
        *,
        n_estimators: int | str = "auto",
        epochs: int | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: float | str = "auto",
        weight_decay: float = 0.05,
        dropout: float = 0.0,
        device: str = "auto",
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
        return "log-odds"
